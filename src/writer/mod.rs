//! The writers. Each is one file behind [`Writer`], and no other folder asks which one it has.

mod agentic;
mod answer;
mod claude;
mod codex;
mod command;
mod extract;
pub mod fence;
mod phrases;
pub mod process;
pub mod reply;
pub mod routing;
mod rules;

use std::env;
use std::path::Path;

use anyhow::{Context, Result};

use crate::base::child::Finished;
use crate::base::text;
use crate::cascade::cues::Cues;
use crate::config::{Billing, Price, Settings};
use crate::model::attempt::{Attempt, Work};
use crate::model::breaker::Breaker;
use crate::model::entry::Entry;
use crate::model::error_kind::ErrorKind;
use crate::model::names::WriterName;
use crate::model::quota::Readings;
use crate::model::usage::Usage;
use crate::state::attempts::Spool;
use crate::state::breakers::Breakers;
use crate::state::drain_lock::DrainLock;
use reply::Reply;
use routing::CallVariables;

/// Every writer that a setting can name.
pub const ALL: &[&dyn Writer] = &[
    &extract::Extract,
    &rules::Rules,
    &command::UsersCommand,
    &agentic::Agentic,
    &codex::Codex,
];

/// What a model is asked to do with a slice.
const INSTRUCTIONS: &str = include_str!("../../policies/extract-prompt.md");

/// What a model is told before the prompt of a call.
fn instructions(work: &Work) -> &'static str {
    match work {
        Work::Learn(_) | Work::RefreshSkill => INSTRUCTIONS,
        Work::Tidy(_) => include_str!("../../policies/tidy-prompt.md"),
    }
}

/// Something that turns a slice into an answer. No method has a default, so the compiler asks a new
/// writer for each.
pub trait Writer: Sync {
    fn traits(&self) -> Traits;

    /// The program that it runs, if it runs one.
    fn program<'a>(&self, settings: &'a Settings) -> Option<&'a str>;

    /// What the settings lack for it to work, if anything.
    fn missing_setting(&self, settings: &Settings) -> Option<String>;

    /// What the ledger calls its model.
    fn model(&self, settings: &Settings) -> String;

    /// Names who receives the text. A hub gives a job only to a writer with its submitter's.
    fn signature(&self, settings: &Settings) -> String;

    /// Ends the sentence "An excerpt of the session …", to say who receives it.
    fn destination(&self, settings: &Settings) -> String;

    /// What a dry run says that it would have called for this entry, up to the entry's path.
    fn describe_call(&self, settings: &Settings, entry: &Entry) -> String;

    /// The error for a run that printed nothing. `stderr` is scrubbed.
    fn describe_silence(&self, exit_code: i32, stderr: &str) -> String;

    /// Makes one call, to its end.
    fn call(&self, call: &Call<'_>) -> Result<Reply>;

    /// What a call left behind when the drain was killed.
    fn recover(&self, attempt: &Attempt, spool: &Spool) -> Result<Reply>;

    /// Asks the program about its version and login, at no cost. `ask` runs it with some arguments
    /// and returns its stdout too. `None` if there is nothing to ask.
    fn check(&self, settings: &Settings, ask: &Ask<'_>) -> Option<Checkup>;
}

pub type Ask<'a> = dyn Fn(&[&str]) -> (Finished, String) + 'a;

/// What a writer's program says when it is asked about itself. Each text is for a person.
pub enum Checkup {
    Ready {
        state: String,
    },
    /// It may work, but is older than any version that was tested.
    Old {
        state: String,
        fix: String,
    },
    DoesNotStart {
        state: String,
        fix: String,
    },
    /// It starts, but no call would be made with it.
    Unusable {
        state: String,
        fix: String,
    },
    LoggedOut {
        state: String,
    },
}

/// What is fixed about a writer.
pub struct Traits {
    /// In settings, ledger rows and notes.
    pub name: &'static str,
    /// Writers that fail together, such as those of one login, share this and so share a breaker
    /// and a quota. That of an agent's own vendor has the agent's name.
    pub account: &'static str,
    pub metering: Metering,
    /// The subscription whose quota it uses, if any.
    pub login: Option<Login>,
    /// Whether it can make use of related notes in its prompt.
    pub reads_known_notes: bool,
    /// Whether it may use tools, as it must to edit a skill.
    pub has_tools: bool,
}

/// What a call costs, unless the `prices` setting says.
#[derive(Clone, Copy)]
pub enum Metering {
    /// Nothing. It passes every gate, and is not reserved before it is made.
    Free,
    /// It counts as a call, at a price that is not known.
    Unpriced,
    /// The writer reports its dollars. Where it did not, this gives the model's price.
    Reported(fn(&str) -> Price),
    /// The writer reports only tokens, and this gives the model's price for them.
    Estimated(fn(&str) -> Price),
}

pub struct Login {
    /// The variables that can hold it. The timer is never given them.
    pub variables: &'static [&'static str],
    /// With this one set, calls are billed to a key and use no quota.
    pub key_variable: &'static str,
    /// How full the plan is, where the person's own sessions have left that on disk. It is given the
    /// folder of any profile but the main one.
    pub free_readings: fn(Option<&Path>) -> Readings,
    /// What logs in.
    pub command: &'static str,
    /// How to log in so that the timer is logged in too.
    pub advice: &'static str,
}

impl Login {
    /// The variable that holds a login in this process, if one does.
    pub fn variable_in_use(&self) -> Option<&'static str> {
        self.variables
            .iter()
            .copied()
            .find(|name| env::var_os(name).is_some())
    }
}

/// All that a writer is given for one call.
pub struct Call<'a> {
    pub attempt: &'a Attempt,
    pub prompt: &'a str,
    pub settings: &'a Settings,
    /// They choose the login of the session's own profile.
    pub variables: CallVariables,
    pub cues: &'a Cues,
    pub spool: &'a Spool,
    /// A child keeps other drains out for as long as it lives.
    pub lock: &'a DrainLock,
}

impl PartialEq for dyn Writer {
    fn eq(&self, other: &Self) -> bool {
        self.traits().name == other.traits().name
    }
}

impl dyn Writer {
    pub fn name(&self) -> &'static str {
        self.traits().name
    }

    pub fn account(&self) -> &'static str {
        self.traits().account
    }

    /// Names the login of a profile, whose breaker and quota are its own. `None` is the main profile.
    pub fn account_in(&self, profile: Option<&Path>) -> String {
        match profile {
            Some(folder) => format!(
                "{}-{}",
                self.account(),
                text::digest(folder.as_os_str().as_encoded_bytes(), 8)
            ),
            None => self.account().to_owned(),
        }
    }

    /// This writer's breaker. One from before breakers had accounts was never a free writer's.
    pub fn breaker(&self, breakers: &Breakers, profile: Option<&Path>) -> Breaker {
        breakers.load(
            &self.account_in(profile),
            !self.is_free() && profile.is_none(),
        )
    }

    pub fn is_free(&self) -> bool {
        matches!(self.traits().metering, Metering::Free)
    }

    /// The variable whose API key this process's calls are billed to, if any. They use no quota.
    pub fn key_in_use(&self, settings: &Settings) -> Option<&'static str> {
        let variable = self.traits().login?.key_variable;
        let is_set = env::var(variable).is_ok_and(|key| !key.trim().is_empty());
        if is_set && settings.billing == Billing::Auto {
            Some(variable)
        } else {
            None
        }
    }

    /// What to do about an error of this kind from one of its calls.
    pub fn fix_for(&self, kind: ErrorKind) -> String {
        match self.traits().login {
            Some(login) if kind == ErrorKind::Auth => {
                format!("{}, then reflect-drain run --force", login.command)
            }
            _ => kind.fix().into(),
        }
    }

    /// The user's price for it, or else the one that we know.
    pub fn price(&self, settings: &Settings, model: &str) -> Option<Price> {
        let own = settings.prices.get(self.name()).copied();
        match self.traits().metering {
            Metering::Free => None,
            Metering::Unpriced => own,
            Metering::Reported(listed) | Metering::Estimated(listed) => {
                own.or_else(|| Some(listed(model)))
            }
        }
    }

    /// Whether its calls add to the dollars that are spent.
    pub fn has_price(&self, settings: &Settings) -> bool {
        match self.traits().metering {
            Metering::Free => false,
            Metering::Unpriced => settings.prices.get(self.name()).is_some(),
            Metering::Reported(_) | Metering::Estimated(_) => true,
        }
    }

    /// Our guess at what a call with this usage costs, in dollars.
    pub fn cost(&self, usage: Usage, model: &str, settings: &Settings) -> f64 {
        self.price(settings, model)
            .map_or(0.0, |price| usage.cost(price))
    }

    /// Whether the dollars that it reports are the ones that count.
    pub fn reports_dollars(&self, settings: &Settings) -> bool {
        matches!(self.traits().metering, Metering::Reported(_))
            && settings.prices.get(self.name()).is_none()
    }
}

/// The writer that a file names.
pub fn named(name: &WriterName) -> Result<&'static dyn Writer> {
    let writer = ALL.iter().copied().find(|writer| writer.name() == name.0);
    writer.with_context(|| format!("there is no `{name}` writer; upgrade reflect-drain"))
}

/// Roughly what a call with this prompt sends, the instructions included.
pub fn estimate_tokens(prompt: &str) -> u64 {
    text::estimate_tokens(prompt) + text::estimate_tokens(INSTRUCTIONS)
}
