//! Recall: decides which notes an agent is given, and when. [`Recall::run`] lists the steps.

mod changes;
pub mod known;
mod lines;
mod message;
#[cfg(feature = "mcp")]
pub mod on_request;
pub mod preview;
mod prompt;
mod repository_rules;
mod start;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use serde::Serialize;

use crate::app::App;
use crate::config::Config;
use crate::ids::NoteId;
use crate::notes::for_agents::sendable;
use crate::notes::index::card::Standing;
use crate::notes::index::database::{Database, NoteNumber};
use crate::notes::search::{Hit, Query};
use crate::notes::share::outdated;
use crate::project::checkout::Checkout;
use crate::reflect::installed;
use crate::session::harness::Harness;
use crate::session::harness::hooks::HookEvent;
use crate::session::record::context::{AgentContext, GivenRule};
use crate::store::errors::finding::Severity;
use crate::store::errors::kind::ErrorKind;
use crate::sys::clock;
use lines::LineRenderer;
use message::{MessageLimits, RecallMessage};

/// Why a note is not given.
#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "snake_case", tag = "why", content = "see")]
pub enum OmissionReason {
    NoRoom,
    GivenBefore,
    /// The named note has the same rule, and is given instead.
    SameAs(NoteId),
    /// The agent already reads the rule in this file of the repository.
    InRepository(PathBuf),
    /// The note's file has been edited or moved since the index was built.
    Changed,
    /// The checkout lacks these files, which the rule names.
    FilesGone(Vec<String>),
    WeakMatch,
    /// Other notes match the prompt better.
    Outranked,
    /// The project has an exception to the note.
    Overridden,
    /// The note's project is excluded.
    Excluded,
    /// The note is held for review.
    Held,
}

/// The result of a recall.
#[derive(Default)]
pub struct Recalled {
    /// The message for the agent, wrapped in a tag that the cascade strips so that it is never
    /// learned again.
    pub text: Option<String>,
    /// The notes that are given, each with its rule as the agent reads it.
    pub given: Vec<(Hit, String)>,
    pub omitted: Vec<(Hit, OmissionReason)>,
    /// The state of the agent's context after this recall.
    pub context: AgentContext,
}

/// The inputs of one recall: a hook event in one agent's context.
pub struct Recall<'a> {
    pub app: &'a App,
    pub harness: &'static dyn Harness,
    pub event: HookEvent,
    pub prompt: Option<&'a str>,
    pub context: &'a AgentContext,
    pub deadline: Instant,
}

impl Recall<'_> {
    pub fn run(&self, database: &Database) -> Result<Recalled> {
        let mut context = self.context.clone();
        let project = self.context.project.as_ref();
        let selection = sendable(database, project, Standing::Live, &self.app.exclusion);
        let mut message = self.message(database);
        let is_excluded = project.is_some_and(|it| self.app.exclusion.excludes_project(it));
        // Do not suggest `notes search` in an excluded project: that command is for the user, and
        // shows excluded notes too.
        let may_search = !is_excluded;

        // At most prompts the index is unchanged, so only the matching notes are read.
        let is_behind = context.needs_start || context.fingerprint != Some(database.fingerprint());
        let mut applying = Vec::new();
        if is_behind {
            applying = start::ranked(database.cards(&selection.notes)?, clock::now());
        }
        // A note that is missing from an incomplete index may still be in use.
        let can_catch_up = is_behind && database.is_complete();
        if context.needs_start && !is_excluded {
            context.exported = message.lines.exported();
        }
        let mut has_withdrawn_all = context.given.is_empty() && context.exported.is_empty();
        if can_catch_up && self.is_kept_by_harness() {
            let merged = database.cards(&database.merged_into(&selection.notes))?;
            has_withdrawn_all = changes::withdraw(&mut message, &mut context, &applying, &merged);
            let outdated =
                outdated::outdated(&self.app.state.root, database, project, &context.exported)?;
            has_withdrawn_all &= changes::withdraw_exported(&mut message, &mut context, &outdated);
        }
        let mut new = Vec::new();
        if is_behind && !context.needs_start {
            new = changes::new_among(&applying, &context);
            message.lines.mark_as_new(&new);
        }

        let mut closest = Vec::new();
        if let Some(prompt) = self.prompt {
            let words = (self.harness.format().typed_part)(&prompt::searchable_text(prompt)?);
            if let Some(words) = words
                && !selection.notes.is_empty()
                && (is_behind || !context.has_them_all)
            {
                closest = self.closest(&words, database, &selection.notes)?;
            }
            prompt::fill(&mut message, &closest, &new);
            new.retain(|hit| message.can_still_give(hit));
        } else {
            start::fill(&mut message, &std::mem::take(&mut new), may_search);
        }
        if context.needs_start {
            start::fill(&mut message, &Vec::from_iter(&applying), may_search);
        }

        if can_catch_up {
            context.has_them_all = applying.iter().all(|hit| message.has(hit));
            context.known = Some(changes::known(&applying, &new));
            context.fingerprint =
                (has_withdrawn_all && new.is_empty()).then(|| database.fingerprint());
        }
        // If some notes were not read in time, the start's recall must run again.
        context.needs_start &= !database.is_complete();
        prompt::record_omissions(&mut message, &closest);
        let weighed = if self.prompt.is_some() {
            closest
        } else {
            applying
        };
        Ok(self.record_given(message.finish(weighed), context))
    }

    /// Whether this event's message stays in the context after a resume. A withdrawal is sent only
    /// then, since it must last as long as the rule that it withdraws.
    fn is_kept_by_harness(&self) -> bool {
        self.event != HookEvent::SessionStart
            || !self.harness.hook_settings().loses_start_context_on_resume
    }

    fn message<'a>(&'a self, database: &'a Database) -> RecallMessage<'a> {
        let limits = MessageLimits {
            chars: self.app.settings().recall_chars.0,
            harness: (self.harness.hook_settings().context_limit)(self.event),
        };
        let mut folder = self.context.folder.as_deref();
        let checkout = folder.map(Checkout::around).unwrap_or_default();
        // Some sub-agents are started without the repository's files.
        folder.take_if(|_| self.event == HookEvent::SubagentStart);
        let lines = LineRenderer::new(
            &self.app.scrubber,
            database,
            self.harness,
            folder,
            checkout,
            limits,
        );
        RecallMessage::new(lines, limits, &self.context.given)
    }

    fn closest(&self, words: &str, database: &Database, notes: &[NoteNumber]) -> Result<Vec<Hit>> {
        // Keep a quarter of the time for matching by words, in case the model is too slow.
        let left = self.deadline.saturating_duration_since(Instant::now());
        let query = Query::new(
            self.app.settings(),
            &self.app.notebook,
            words,
            &[words],
            self.deadline - left / 4,
        );
        let query = query.unwrap_or_else(|error| {
            let message = format!("a prompt was matched by words alone: {error:#}");
            self.app.state.errors.raise(
                Severity::Warn,
                ErrorKind::HookFailed,
                &message,
                &self.app.scrubber,
            );
            Query::by_words(words)
        });
        query.search(database, notes, prompt::MAX_CANDIDATES)
    }

    fn record_given(&self, recalled: Recalled, mut context: AgentContext) -> Recalled {
        for (hit, rule) in &recalled.given {
            context.given.push(GivenRule {
                key: hit.card.rule_key,
                rule: rule.clone(),
                at_start: self.event == HookEvent::SessionStart,
            });
        }
        Recalled {
            context,
            ..recalled
        }
    }
}

/// Returns the reason why recall is off for this harness, or `None` if it is on.
pub fn why_off(config: &Config, harness: &'static dyn Harness) -> Option<&'static str> {
    let settings = &config.settings;
    if !config.problems.is_empty() {
        // The invalid setting may have been meant to switch recall off, or to add a secret pattern.
        Some("a setting is invalid")
    } else if settings.disabled {
        Some("`disabled` is set")
    } else if settings.recall.0 == Some(false) {
        Some("`recall` is off")
    } else if settings.recall.0.is_none() && installed::has_recall_hook(harness) {
        Some("reflect's own recall hook is installed, and `recall` is auto")
    } else {
        None
    }
}
