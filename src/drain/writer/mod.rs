//! The writers. Each is one module that implements [`Writer`], and no code outside this module
//! branches on a specific writer.

mod agentic;
mod answer;
pub mod checkup;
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
mod selection;

use std::env;
use std::path::Path;

use anyhow::{Context, Result};
use strum::VariantArray;

use crate::config::{Billing, Price, Settings, WriterKind};
use crate::ids::WriterName;
use crate::session::cascade::cues::Cues;
use crate::store::attempt::{Attempt, Spool, Work};
use crate::store::breaker::{Breaker, Breakers};
use crate::store::drain_lock::DrainLock;
use crate::store::errors::kind::ErrorKind;
use crate::store::ledger::usage::Usage;
use crate::store::queue::entry::Entry;
use crate::store::quota::QuotaReadings;
use crate::sys::child::Finished;
use crate::sys::text;
use claude::{ClaudeWriter, Tools};
use reply::Reply;
use routing::CallVariables;
pub use selection::{configured, for_harness, for_own_work, needed, signatures, with_account};

/// Returns the implementation of a writer that a setting names.
pub fn of(kind: WriterKind) -> &'static dyn Writer {
    match kind {
        WriterKind::Extract => &ClaudeWriter(Tools::None),
        WriterKind::Rules => &rules::RulesWriter,
        WriterKind::Command => &command::CommandWriter,
        WriterKind::Agentic => &ClaudeWriter(Tools::Allowed),
        WriterKind::Codex => &codex::CodexWriter,
    }
}

/// Returns every writer that this program has.
pub fn all() -> impl Iterator<Item = &'static dyn Writer> {
    WriterKind::VARIANTS.iter().copied().map(of)
}

/// The instructions that tell a model what to do with a slice.
const INSTRUCTIONS: &str = include_str!("../../../policies/extract-prompt.md");

/// Returns the instructions that precede the prompt for this kind of work.
fn instructions(work: &Work) -> &'static str {
    match work {
        Work::Learn(_) | Work::RefreshSkill => INSTRUCTIONS,
        Work::Tidy(_) => include_str!("../../../policies/tidy-prompt.md"),
    }
}

/// Turns a slice into an answer. No method has a default, so a new writer must implement every one.
pub trait Writer: Sync {
    fn properties(&self) -> WriterProperties;

    /// The program that the writer runs, if any.
    fn program<'a>(&self, settings: &'a Settings) -> Option<&'a str>;

    /// The model's name, as the ledger records it.
    fn model(&self, settings: &Settings) -> String;

    /// Identifies who receives the slice. A hub gives a job only to a writer with the same
    /// signature as the job's submitter.
    fn signature(&self, settings: &Settings) -> String;

    /// Ends the sentence "An excerpt of the session …", to say who receives it.
    fn destination(&self, settings: &Settings) -> String;

    /// Describes the call for a dry run. The caller appends the entry's path.
    fn describe_call(&self, settings: &Settings, entry: &Entry) -> String;

    /// The error message for a call that printed nothing. `stderr` is already scrubbed.
    fn describe_no_output(&self, exit_code: i32, stderr: &str) -> String;

    /// Makes one call and waits for it to finish.
    fn call(&self, call: &Call<'_>) -> Result<Reply>;

    /// Rebuilds the reply from the output that a call had spooled when the drain was killed.
    fn recover(&self, attempt: &Attempt, spool: &Spool) -> Result<Reply>;

    /// Checks the program's version and login, at no cost. `ask` runs the program with the given
    /// arguments. `None` if the writer has nothing to check.
    fn check(&self, settings: &Settings, ask: &RunProgram<'_>) -> Option<Checkup>;
}

/// Runs a writer's program with the given arguments, and returns how it ended and its stdout.
pub type RunProgram<'a> = dyn Fn(&[&str]) -> (Finished, String) + 'a;

/// The result of checking a writer's program. Each text is shown to the user.
pub enum Checkup {
    Ready {
        state: String,
    },
    /// The program may work, but is older than any version that was tested.
    Old {
        state: String,
        fix: String,
    },
    DoesNotStart {
        state: String,
        fix: String,
    },
    /// The program starts, but no call would be made with it.
    Unusable {
        state: String,
        fix: String,
    },
    LoggedOut {
        state: String,
    },
}

/// The fixed properties of a writer.
pub struct WriterProperties {
    pub kind: WriterKind,
    /// The key of the writer's breaker and quota. Writers that fail together, such as those with
    /// one login, share an account. The account with a harness's own vendor has the harness's name.
    pub account: &'static str,
    pub metering: Metering,
    /// The subscription login whose quota the writer uses, if any.
    pub login: Option<Login>,
    /// Whether the writer can use related notes in its prompt.
    pub reads_known_notes: bool,
    /// Whether the writer may use tools, which it needs to edit a skill.
    pub has_tools: bool,
}

/// How the cost of a call is determined, unless the `prices` setting overrides it.
#[derive(Clone, Copy)]
pub enum Metering {
    /// A call costs nothing, passes every gate, and is not reserved before it is made.
    Free,
    /// A call counts against the budget, but its price is not known.
    Unpriced,
    /// The writer reports its cost in dollars. The function gives a model's price as a fallback.
    Reported(fn(&str) -> Price),
    /// The writer reports only tokens. The function gives a model's price for them.
    Estimated(fn(&str) -> Price),
}

/// How a writer logs in to a subscription.
pub struct Login {
    /// The environment variables that can hold a credential. The timer is never given them.
    pub variables: &'static [&'static str],
    /// The variable for an API key. When it is set, calls are billed to the key and use no quota.
    pub key_variable: &'static str,
    /// Reads the quota usage that the user's own sessions have left on disk. The argument is a
    /// profile's folder, or `None` for the main profile.
    pub saved_quota_readings: fn(Option<&Path>) -> QuotaReadings,
    /// The shell command that logs in.
    pub command: &'static str,
    /// How to log in so that the timer is logged in too.
    pub advice: &'static str,
}

impl Login {
    /// Returns the first credential variable that is set in this process, if any.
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
    /// The environment variables that select the login of the session's own profile.
    pub variables: CallVariables,
    pub cues: &'a Cues,
    pub spool: &'a Spool,
    /// The drain lock. A child process inherits it, and keeps other drains out while it lives.
    pub lock: &'a DrainLock,
}

impl PartialEq for dyn Writer {
    fn eq(&self, other: &Self) -> bool {
        self.properties().kind == other.properties().kind
    }
}

impl dyn Writer {
    pub fn name(&self) -> &'static str {
        self.properties().kind.into()
    }

    pub fn account(&self) -> &'static str {
        self.properties().account
    }

    /// Returns the account name for a profile, each of which has its own breaker and quota. `None`
    /// is the main profile.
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

    /// Returns the breaker of this writer's login in a profile. `None` is the main profile.
    pub fn breaker(&self, breakers: &Breakers, profile: Option<&Path>) -> Breaker {
        breakers.load(&self.account_in(profile))
    }

    pub fn is_free(&self) -> bool {
        matches!(self.properties().metering, Metering::Free)
    }

    /// Returns the variable whose API key this process's calls are billed to, if any. Such calls
    /// use no quota.
    pub fn key_in_use(&self, settings: &Settings) -> Option<&'static str> {
        let variable = self.properties().login?.key_variable;
        let is_set = env::var(variable).is_ok_and(|key| !key.trim().is_empty());
        if is_set && settings.billing == Billing::Auto {
            Some(variable)
        } else {
            None
        }
    }

    /// Returns advice for the user on fixing an error of this kind from this writer.
    pub fn fix_for(&self, kind: ErrorKind) -> String {
        match self.properties().login {
            Some(login) if kind == ErrorKind::Auth => {
                format!("{}, then reflect-drain run --force", login.command)
            }
            _ => kind.fix().into(),
        }
    }

    /// Returns the price from the `prices` setting, or else the model's built-in price.
    pub fn price(&self, settings: &Settings, model: &str) -> Option<Price> {
        let own = settings.prices.get(self.name()).copied();
        match self.properties().metering {
            Metering::Free => None,
            Metering::Unpriced => own,
            Metering::Reported(listed) | Metering::Estimated(listed) => {
                own.or_else(|| Some(listed(model)))
            }
        }
    }

    /// Whether this writer's calls count towards the dollars spent.
    pub fn has_price(&self, settings: &Settings) -> bool {
        match self.properties().metering {
            Metering::Free => false,
            Metering::Unpriced => settings.prices.get(self.name()).is_some(),
            Metering::Reported(_) | Metering::Estimated(_) => true,
        }
    }

    /// Estimates the cost in dollars of a call with this usage.
    pub fn cost(&self, usage: Usage, model: &str, settings: &Settings) -> f64 {
        self.price(settings, model)
            .map_or(0.0, |price| usage.cost(price))
    }

    /// Whether the cost that the writer reports is used, and not our own estimate.
    pub fn reports_dollars(&self, settings: &Settings) -> bool {
        matches!(self.properties().metering, Metering::Reported(_))
            && settings.prices.get(self.name()).is_none()
    }
}

/// Returns the writer with this stored name, or an error if this version has no such writer.
pub fn named(name: &WriterName) -> Result<&'static dyn Writer> {
    let writer = all().find(|writer| writer.name() == name.0);
    writer.with_context(|| format!("there is no `{name}` writer; upgrade reflect-drain"))
}

/// Estimates how many tokens a call with this prompt sends, including the instructions.
pub fn estimate_tokens(prompt: &str) -> u64 {
    text::estimate_tokens(prompt) + text::estimate_tokens(INSTRUCTIONS)
}
