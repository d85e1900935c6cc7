//! What a new session is given: its notes, and one line if the loop needs a person.

use super::hook::{self, Hook};
use super::launch;
use crate::app::App;
use crate::base::clock::{self, Time};
use crate::base::project::Project;
use crate::base::text;
use crate::health::{self, Depth};
use crate::install::takeover;
use crate::model::marker::{EmptyReason, Recall, SessionStarts, SessionState};
use crate::notes::coverage::Coverage;
use crate::notes::index::Index;
use crate::notes::operations::{FILING_TIME, Operations};
use crate::notes::recall::{self, Recalled};
use crate::state::journal::QueueLock;

/// Returns what the hook prints, if anything.
pub fn greet(hook: &Hook<'_>) -> Option<String> {
    let app = hook.app;
    let now = clock::now();
    let before = app.state.session_starts.load().unwrap_or_default();
    let recalled = recall_for(hook);
    let notice = notice(app, before.last_notice, now);

    let mut after = SessionStarts {
        last_recall: account_of(&recalled, &before.last_recall),
        last_notice: before.last_notice,
    };
    if notice.is_some() {
        after.last_notice = Some(now);
    }
    mark_started(hook, &after.last_recall);
    if after != before {
        let _ = app.state.session_starts.save(&after);
    }
    start_drain_if_work_waits(hook);

    let context = recalled.ok().map(|recalled| recalled.context);
    if context.is_none() && notice.is_none() {
        return None;
    }
    Some(hook.harness.start_reply(context, notice).to_string())
}

fn recall_for(hook: &Hook<'_>) -> Result<Recalled, EmptyReason> {
    let app = hook.app;
    let settings = app.settings();
    let is_wanted = match settings.recall.0 {
        Some(chosen) => chosen,
        None => !takeover::has_recall_hook(hook.harness),
    };
    // Settings that are not whole may have switched recall off, or held a pattern for a secret.
    if settings.disabled || !is_wanted || !app.config.problems.is_empty() {
        return Err(EmptyReason::PolicyDenied);
    }
    let index = recall::open_index(&app.notebook, settings)?;
    let recalled = recall::recall(&index, hook.project.as_ref(), settings, &app.scrubber);
    if let Some(project) = &hook.project {
        file_firmly(app, project, index);
    }
    recalled
}

/// Gives the project's notes its keys, so that they survive a later rename.
fn file_firmly(app: &App, project: &Project, index: Index) {
    let coverage = Coverage::new(&index, Some(project));
    let is_needed = index
        .cards()
        .iter()
        .any(|card| coverage.is_filed_loosely(card));
    if is_needed && let Some(lock) = QueueLock::take_if_idle(&app.state) {
        Operations::with_index(&app.notebook, index, &lock).file_firmly(project, FILING_TIME);
    }
}

/// What is kept of this recall. One that was switched off is not dry.
fn account_of(recalled: &Result<Recalled, EmptyReason>, last: &Recall) -> Recall {
    let mut recall = Recall::default();
    match recalled {
        Ok(recalled) => recall.sources.clone_from(&recalled.ids),
        Err(reason) => {
            recall.empty_reason = Some(*reason);
            if *reason != EmptyReason::PolicyDenied {
                recall.dry_streak = last.dry_streak + 1;
            }
        }
    }
    recall
}

/// The person is told at most once a day.
fn notice(app: &App, last_told: Option<Time>, now: Time) -> Option<String> {
    if last_told.is_some_and(|told| clock::within(told, clock::DAY, now)) {
        return None;
    }
    let trouble = health::assess(app, Depth::Quick).notice()?;
    Some(format!(
        "reflect-drain: {trouble}. Run `reflect-drain doctor`."
    ))
}

fn mark_started(hook: &Hook<'_>, recall: &Recall) {
    hook.mark(|marker| {
        marker.state = SessionState::Active;
        marker.set_recall(recall.clone());
        if let Some(transcript) = hook.payload.transcript(hook.harness, hook.event) {
            marker.transcript_path = transcript.to_string_lossy().into_owned();
        }
    });
    let notes = text::counted(recall.sources.len(), "note");
    hook.log(&format!("recalled {notes}"));
}

fn start_drain_if_work_waits(hook: &Hook<'_>) {
    let app = hook.app;
    if app.state.queue.may_have_work().unwrap_or(true)
        && launch::obstacle(app, hook.event).is_none()
        && let Err(error) = launch::drain(app, hook.event)
    {
        hook::record_failure(app, hook.event, "Error", &format!("{error:#}"));
    }
}
