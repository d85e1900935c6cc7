//! Views for listing the guards and for testing them against a tool call.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::checker::{Checker, FiredGuard};
use super::enforce::{self, Moment};
use super::key;
use super::places::{self, Matcher};
use crate::config::Config;
use crate::guard::call::ParsedToolCall;
use crate::guard::firing;
use crate::guard::patterns::GuardAction;
use crate::guard::shell::{CommandWords, ShellParseError, ShellParser};
use crate::notes::Notebook;
use crate::notes::index::Index;
use crate::notes::index::card::Card;
use crate::notes::index::database::Freshness;
use crate::notes::report::{self, Filter, NoteList, NoteView, StandingFilter, stats};
use crate::project::Project;
use crate::scrub::Scrubber;
use crate::session::harness::hooks::HookEvent;
use crate::session::harness::{self, installed_hooks};
use crate::session::record::guards::GuardRecord;
use crate::session::tool_effect::ToolUse;
use crate::store::State;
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

/// Returns the guarded notes, each with its event counts.
pub fn list(
    state: &State,
    notebook: &Notebook,
    scrubber: &Scrubber,
    project: Option<Project>,
) -> Result<NoteList> {
    let index = Index::open(notebook)?;
    let counts = stats::by_note(state, &index).unwrap_or_default();
    let view = |card: &Card| NoteView {
        events: Some(counts.get(&card.id).copied().unwrap_or_default()),
        ..report::view(scrubber, &index, card)
    };
    Ok(NoteList {
        notes: guarded(&index, project).into_iter().map(view).collect(),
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
    if let Some(reason) = enforce::why_off(config) {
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
    /// The action of the strictest guard that fires, if any does.
    pub action: Option<GuardAction>,
    pub notes: Vec<FiredGuard>,
    /// The simple commands parsed from the call's shell line. If the line could not be parsed,
    /// `unread` says why.
    pub commands: Vec<CommandWords>,
    pub unread: Option<ShellParseError>,
    #[serde(skip)]
    pub skipped: Vec<String>,
}

/// A made-up session, which `guards test` plays through the guards.
pub struct Trial<'a> {
    pub folder: &'a Path,
    /// The branch to assume, in place of the one that is checked out.
    pub branch: Option<&'a str>,
    /// The calls that the session has made, in order.
    pub earlier: &'a [ToolUse],
    pub moment: Moment<'a>,
}

/// Says which guards would fire at the trial's last moment. Nothing is recorded.
pub fn test(
    matcher: Matcher<'_>,
    notebook: &Notebook,
    trial: &Trial<'_>,
) -> Result<GuardTestResult> {
    let index = Index::open(notebook)?;
    let project = matcher.repositories.enter_project(trial.folder);
    let parser = ShellParser::new(&matcher.config.commands);
    let parse =
        |tool| ParsedToolCall::new(tool, &parser, trial.folder, places::top_of(trial.folder));
    let call = match trial.moment {
        Moment::Call(tool) => Some(parse(tool)),
        Moment::Finish { .. } => None,
    };
    let fired = index.with_database(|database| {
        let (guards, project) = (database.guards()?, || Some(&project));
        let mut checker = Checker::new(matcher, database, &guards, &project);
        checker.assumed_branch = trial.branch;
        let mut record = GuardRecord::default();
        for tool in trial.earlier {
            firing::take_steps(&checker.watch_call(&parse(tool)), &mut record);
        }
        let watching = match &call {
            Some(call) => checker.watch_call(call),
            None => checker.watch_finish(trial.folder, &record),
        };
        let matches = trial.moment.decide(&watching, "", &mut record);
        checker.describe(&watching, &matches, Freshness::Current)
    })?;
    let fired = fired.unwrap_or_default();
    let commands = call.iter().flat_map(|call| &call.commands);
    Ok(GuardTestResult {
        action: fired.first().map(|it| it.action),
        notes: fired,
        commands: commands.map(|command| command.words.clone()).collect(),
        unread: call.and_then(|call| call.parse_error),
        skipped: skipped(&index),
    })
}
