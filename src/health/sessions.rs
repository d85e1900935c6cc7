//! Health checks of recent sessions: whether they were captured and drained, and whether recall
//! gave them notes.

use std::time::Duration;

use super::CheckContext;
use crate::session::record::SessionRecord;
use crate::session::record::marker::{EmptyReason, SessionStatus};
use crate::store::errors::condition::Condition;
use crate::store::errors::kind::ErrorKind;
use crate::store::errors::observation::Observation;
use crate::sys::clock::{self, Time};
use crate::sys::text;

/// How long a session may stay in its end hook before it counts as stuck. The hook takes
/// milliseconds, and a harness kills it after ten seconds.
const END_HOOK_TIMEOUT: Duration = Duration::from_secs(60);
const DRY_STREAK: u64 = 5;
const PENDING_CAPTURES_LIMIT: u64 = 5;
const UNENDED_SESSIONS: usize = 5;

pub fn markers(context: &CheckContext<'_>) -> Vec<Observation> {
    let markers = context.app.state.sessions.all();
    let settings = context.app.settings();
    let now = context.now;
    let sessions = text::counted(markers.len(), "session");

    let mut seen = vec![Observation::healthy(format!(
        "{sessions} in the last 30 days, none stuck"
    ))];
    seen.extend(killed_hooks(&markers, now));
    seen.extend(unreported_drains(
        &markers,
        settings.watch_drain_running_sec,
        now,
    ));
    seen.extend(growing_backlog(
        &markers,
        settings.watch_drain_stale_sec,
        now,
    ));
    seen.extend(missing_end_hooks(&markers, now));
    seen
}

fn killed_hooks(markers: &[SessionRecord], now: Time) -> Option<Observation> {
    let is_stuck =
        |marker: &&SessionRecord| marker.is_stuck_in(SessionStatus::Handoff, END_HOOK_TIMEOUT, now);
    let stuck: Vec<_> = markers.iter().filter(is_stuck).collect();
    Some(
        stuck_at(Condition::HookKilled, "handoff", &stuck)?
            .likely(
                "The end hook was killed before it queued the session. The sweep catches such \
                 sessions.",
            )
            .fix(ErrorKind::StuckHandoff.fix()),
    )
}

fn unreported_drains(markers: &[SessionRecord], limit: Duration, now: Time) -> Option<Observation> {
    let is_stuck =
        |marker: &&SessionRecord| marker.is_stuck_in(SessionStatus::Detached, limit, now);
    let stuck: Vec<_> = markers.iter().filter(is_stuck).collect();
    Some(
        stuck_at(Condition::DrainNotReporting, "detached", &stuck)?
            .likely("A drain was started for each and never reported.")
            .fix(ErrorKind::StuckDetached.fix()),
    )
}

/// Reports the sessions that are stuck in `status`. Returns `None` if `stuck` is empty.
fn stuck_at(condition: Condition, status: &str, stuck: &[&SessionRecord]) -> Option<Observation> {
    let latest = stuck.last()?;
    let sessions = text::counted(stuck.len(), "session");
    Some(
        Observation::new(condition, format!("{sessions} stuck at `{status}`"))
            .figure("count", stuck.len())
            .figure("session_id", &latest.session),
    )
}

fn growing_backlog(markers: &[SessionRecord], limit: Duration, now: Time) -> Option<Observation> {
    let behind = markers.iter().find(|marker| {
        marker.captured.pending >= PENDING_CAPTURES_LIMIT
            && clock::older_than(marker.learning.at, limit, now)
    })?;
    let state = format!(
        "session {} was captured {} times with no result",
        behind.session, behind.captured.pending
    );
    Some(
        Observation::new(Condition::PendingGrowing, state)
            .likely("A growing `pending` means that hooks work and drains do not.")
            .fix("reflect-drain run --force"),
    )
}

/// Reports a streak of sessions whose end hook never ran. Only the latest sessions that are over a
/// day old count, since newer sessions may still be open.
fn missing_end_hooks(markers: &[SessionRecord], now: Time) -> Option<Observation> {
    let in_a_row = markers
        .iter()
        .rev()
        .filter(|marker| clock::older_than(marker.updated_at, clock::DAY, now))
        .take_while(|marker| marker.status() == SessionStatus::Started);
    if in_a_row.count() < UNENDED_SESSIONS {
        return None;
    }
    Some(
        Observation::with_default_text(Condition::EndHookSilent)
            .likely("Their end hook never ran, so only the sweep finds them.")
            .fix("reflect-drain install"),
    )
}

pub fn recall(context: &CheckContext<'_>) -> Vec<Observation> {
    let Some(starts) = context.app.state.session_starts.load() else {
        return Vec::new();
    };
    let streak = starts.last_recall.dry_streak;
    if streak < DRY_STREAK {
        return Vec::new();
    }
    let (condition, likely, fix) = match starts.last_recall.empty_reason {
        None | Some(EmptyReason::PolicyDenied) => return Vec::new(),
        Some(EmptyReason::BudgetExhausted) => (
            Condition::RecallFailing,
            "Reading the notes takes longer than `recall_timeout`.",
            "reflect-drain notes list",
        ),
        Some(EmptyReason::BreakerOpen) => (
            Condition::RecallFailing,
            "The notes folder cannot be read.",
            "reflect-drain notes list",
        ),
        Some(EmptyReason::NoEvidence) => (
            if streak < 2 * DRY_STREAK {
                Condition::RecallDry
            } else {
                Condition::RecallLongDry
            },
            "No note in use belongs to these projects. They may be held for review, or none was \
             written.",
            "reflect-drain notes list --all",
        ),
    };
    let state = format!("recall has been dry for {streak} session starts in a row");
    vec![Observation::new(condition, state).likely(likely).fix(fix)]
}
