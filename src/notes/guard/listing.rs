//! Views for listing the guards and for testing them against a tool call.

use std::path::Path;
use std::slice;

use anyhow::Result;
use serde::Serialize;

use super::key;
use super::stops::{self, GuardMatch, Matcher};
use crate::config::Config;
use crate::guard::ParsedToolCall;
use crate::guard::patterns::GuardAction;
use crate::guard::shell::{CommandWords, ShellParseError};
use crate::notes::Notebook;
use crate::notes::index::Index;
use crate::notes::index::card::Card;
use crate::notes::report::{self, Filter, NoteList, StandingFilter};
use crate::project::Project;
use crate::scrub::Scrubber;
use crate::session::harness::hooks::HookEvent;
use crate::session::harness::{self, installed_hooks};
use crate::session::tool_effect::ToolEffect;
use crate::store::installation::Installation;
use crate::sys::document::Document;

/// Returns the notes that have a guard and, if `project` is given, apply in it: first the notes in
/// use, then the held notes.
pub(super) fn guarded(index: &Index, project: Option<Project>) -> Vec<&Card> {
    let filter = Filter {
        standings: StandingFilter::All,
        project,
    };
    let admits = filter.predicate(index);
    let mut cards: Vec<_> = index.cards().iter().collect();
    cards.retain(|card| card.guard().is_some() && card.standing.is_live_or_held() && admits(card));
    cards.sort_by_key(|card| (card.standing, &card.file));
    cards
}

pub fn list(
    notebook: &Notebook,
    scrubber: &Scrubber,
    project: Option<Project>,
) -> Result<NoteList> {
    let index = Index::open(notebook)?;
    let cards = guarded(&index, project).into_iter();
    Ok(NoteList {
        notes: cards
            .map(|card| report::view(scrubber, &index, card))
            .collect(),
        skipped: skipped(&index),
    })
}

/// Returns an error message for each broken guard, and for each unreadable note file, which may
/// have held a guard.
pub(super) fn skipped(index: &Index) -> Vec<String> {
    let mut skipped = report::skipped(index);
    skipped.extend(key::broken(index).into_iter().map(|it| it.problem));
    skipped
}

/// Returns the reason why guards are inactive, or `None` if they are active.
pub fn why_inactive(config: &Config, installation_file: &Document<Installation>) -> Option<String> {
    if let Some(reason) = stops::why_off(config) {
        return Some(reason);
    }
    let mut files = Vec::from_iter(harness::ALL.iter().map(|it| (*it, it.hook_settings().file)));
    if let Some(installation) = installation_file.load() {
        for (name, file) in installation.all_hook_files() {
            files.extend(harness::named(&name.0).map(|it| (it, file.to_owned())));
        }
    }
    for (harness, file) in files {
        if installed_hooks::has_ours_for(HookEvent::ToolCall, harness, &file) {
            return None;
        }
    }
    Some("no agent has their hook; `reflect-drain install` adds it".into())
}

/// The result of testing one tool call against the guards.
#[derive(Serialize)]
pub struct GuardTestResult {
    /// The action of the first guard that matches. `None` if the call is allowed.
    pub action: Option<GuardAction>,
    pub notes: Vec<GuardMatch>,
    /// The simple commands parsed from the call's shell line. If the line could not be parsed,
    /// `unread` says why.
    pub commands: Vec<CommandWords>,
    pub unread: Option<ShellParseError>,
    #[serde(skip)]
    pub skipped: Vec<String>,
}

/// Tests `act` against the guards, as if it were the first tool call of a session that starts in
/// `folder`. Nothing is recorded.
pub fn test(
    matcher: Matcher<'_>,
    notebook: &Notebook,
    act: &ToolEffect,
    folder: &Path,
) -> Result<GuardTestResult> {
    let index = Index::open(notebook)?;
    let project = matcher.repositories.enter_project(folder);
    let call = ParsedToolCall::new(slice::from_ref(act), folder, folder);
    let stops = index.with_database(|database| {
        stops::stops(
            matcher,
            database,
            &database.guards()?,
            Some(&project),
            &call,
        )
    })?;
    Ok(GuardTestResult {
        action: stops.first().map(|stop| stop.action),
        notes: stops,
        commands: call.commands,
        unread: call.parse_error,
        skipped: skipped(&index),
    })
}
