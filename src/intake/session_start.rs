//! What a new session is given: its notes, and one line if the loop needs a person.

use super::hook::{self, Hook};
use super::launch;
use crate::app::App;
use crate::base::clock::{self, Time};
use crate::base::project::Project;
use crate::base::text;
use crate::drain::breaker::{self, Position};
use crate::harness::Harness;
use crate::install::takeover;
use crate::model::error_kind::ErrorKind;
use crate::model::marker::{EmptyReason, Recall, SessionStarts, SessionState};
use crate::notes::recall::{self, Recalled};

pub fn greet(hook: &Hook<'_>) -> Option<String> {
    let (app, now) = (hook.app, clock::now());
    let before = app.state.session_starts.load().unwrap_or_default();
    let recalled = recall_for(hook);
    let recall = Recall {
        sources: recalled
            .as_ref()
            .map(|recalled| recalled.ids.clone())
            .unwrap_or_default(),
        dry_streak: if matches!(recalled, Ok(_) | Err(EmptyReason::PolicyDenied)) {
            0
        } else {
            before.last_recall.dry_streak + 1
        },
        empty_reason: recalled.as_ref().err().copied(),
    };
    let was_told = before
        .last_notice
        .is_some_and(|told| clock::within(told, clock::DAY, now));
    let notice = (!was_told)
        .then(|| trouble(app, now))
        .flatten()
        .map(|trouble| format!("reflect-drain: {trouble}. Run `reflect-drain doctor`."));

    hook.mark(|marker| {
        marker.state = SessionState::Active;
        marker.recall = recall.clone();
        if let Some(transcript) = hook.payload.transcript(hook.harness, hook.event) {
            marker.transcript_path = transcript.to_string_lossy().into_owned();
        }
    });
    hook.log(&format!(
        "recalled {}",
        text::counted(recall.sources.len(), "note")
    ));
    let after = SessionStarts {
        last_recall: recall,
        last_notice: notice.as_ref().map(|_| now).or(before.last_notice),
    };
    if after != before {
        let _ = app.state.session_starts.save(&after);
    }
    if app.state.queue.may_have_work().unwrap_or(true)
        && launch::obstacle(app).is_none()
        && let Err(error) = launch::drain(app)
    {
        hook::record_failure(app, hook.event, "Error", &format!("{error:#}"));
    }
    output(
        hook.harness,
        recalled.ok().map(|recalled| recalled.context),
        notice,
    )
}

fn recall_for(hook: &Hook<'_>) -> Result<Recalled, EmptyReason> {
    let settings = hook.app.settings();
    if settings.disabled
        || !settings
            .recall
            .0
            .unwrap_or_else(|| !takeover::has_recall_hook(hook.harness))
    {
        return Err(EmptyReason::PolicyDenied);
    }
    recall::recall(
        &hook.app.notebook,
        hook.payload.folder().map(Project::of).as_ref(),
        settings,
        &hook.app.scrubber,
    )
}

/// In our own words only, since it may reach the model.
fn trouble(app: &App, now: Time) -> Option<&'static str> {
    if app.settings().disabled || app.state.pause.exists() {
        return None;
    }
    if !app.config.problems.is_empty() {
        return Some("a setting is invalid, so no session is being learned from");
    }
    let breaker = app.timer_writer().breaker(&app.state.breakers);
    let fault = breaker.fault.as_ref()?;
    let burned_budget = || {
        let is_recent = |time| !clock::older_than(time, clock::DAY, now);
        app.state.errors.all().iter().any(|error| {
            error.is(ErrorKind::BudgetAllFailures) && error.time().is_some_and(is_recent)
        })
    };
    match fault.kind {
        ErrorKind::Auth => Some("the writer's login has expired, so sessions are waiting"),
        ErrorKind::Billing => Some("the writer's account has no credit, so sessions are waiting"),
        ErrorKind::Install => Some("the writer cannot be run, so sessions are waiting"),
        ErrorKind::Store => Some("notes cannot be stored, so sessions are waiting"),
        _ if breaker::position(&breaker, app.settings(), now) != Position::Closed => {
            Some("the writer keeps failing and its breaker is open")
        }
        _ if clock::older_than(fault.since, clock::DAY, fault.at) || burned_budget() => {
            Some("the writer has had a day of failures")
        }
        _ => None,
    }
}

fn output(
    harness: &dyn Harness,
    context: Option<String>,
    notice: Option<String>,
) -> Option<String> {
    if context.is_none() && notice.is_none() {
        return None;
    }
    Some(harness.start_reply(context, notice).to_string())
}
