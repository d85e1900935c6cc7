//! The checks that need only the settings and the state folder.

use nix::unistd::{AccessFlags, access};

use super::{Check, Level, Patient};
use crate::base::{clock, disk, text};
use crate::drain::hold::Hold;
use crate::health::HOOK_PATIENCE;
use crate::model::marker::{EmptyReason, Marker, SessionStatus};
use crate::state::attempts::MIN_FREE_BYTES;
use crate::state::drain_lock::Holder;

const DRY_STREAK: u64 = 5;
const PENDING: u64 = 5;
const UNENDED_SESSIONS: usize = 5;

pub fn settings(patient: &Patient<'_>) -> Check {
    match patient.app.config.require_valid() {
        Ok(()) => Check::ok("valid"),
        Err(problems) => Check::broken(
            "invalid_setting",
            problems.to_string(),
            "An invalid setting stops every run before it spends anything.",
            "correct it, then reflect-drain config check",
        ),
    }
}

pub fn switch(patient: &Patient<'_>) -> Check {
    let app = patient.app;
    match Hold::switched_off(app) {
        _ if app.state.pause.exists() => Check::broken(
            "paused",
            "paused",
            "Somebody ran `reflect-drain pause`.",
            "reflect-drain resume",
        ),
        Some(hold) => {
            let source = app.config.source(if app.config.is_nested() {
                "nested"
            } else {
                "disabled"
            });
            Check::broken(
                "disabled",
                hold.reason,
                "The kill switch is set.",
                format!("unset {source}"),
            )
        }
        None if app.settings().dry_run => {
            let source = app.config.source("dry_run");
            Check::broken(
                "dry_run",
                format!("every run is a dry run, by {source}"),
                "A trial setting was left on.",
                format!("unset {source}"),
            )
        }
        None => Check::ok("on"),
    }
}

pub fn state_folder(patient: &Patient<'_>) -> Check {
    let (state, notes) = (
        &patient.app.state,
        &patient.app.settings().global_learnings_path,
    );
    for folder in [&state.root, notes] {
        let Some(existing) = folder.ancestors().find(|ancestor| ancestor.exists()) else {
            continue;
        };
        let place = existing.display();
        if !existing.is_dir() || access(existing, AccessFlags::W_OK | AccessFlags::X_OK).is_err() {
            let likely = "It is no folder, belongs to another user or lies on a read-only disk.";
            return Check::broken(
                "unwritable",
                format!("{place} cannot be written"),
                likely,
                format!("ls -ld {place}"),
            );
        }
        if disk::free_space(existing).is_some_and(|free| free < MIN_FREE_BYTES) {
            let likely = "No call is made while its answer could not be saved.";
            return Check::broken(
                "disk_full",
                format!("the disk of {place} is full"),
                likely,
                format!("free some space; see df -h {place}"),
            );
        }
    }
    match state
        .queue
        .lines()
        .and_then(|queued| state.attempts.open().map(|_| queued.len()))
    {
        Ok(depth) => Check::ok(format!("{}, {depth} queued", state.root.display())),
        Err(error) => Check::broken(
            "state_unreadable",
            format!("{error:#}"),
            "The file is damaged or too large.",
            "move that file aside",
        ),
    }
}

pub fn sessions(patient: &Patient<'_>) -> Check {
    let (markers, settings, now) = (
        patient.app.state.markers.all(),
        patient.app.settings(),
        patient.now,
    );
    let stuck = |status, limit| {
        markers
            .iter()
            .filter(|marker| marker.is_stuck_in(status, limit, now))
            .collect::<Vec<_>>()
    };
    let count = |markers: &[&Marker]| text::counted(markers.len(), "session");
    let (killed, unreported) = (
        stuck(SessionStatus::Handoff, HOOK_PATIENCE),
        stuck(SessionStatus::Detached, settings.watch_drain_running_sec),
    );
    if !killed.is_empty() {
        let likely = "The end hook was killed before it queued the session. The sweep catches such sessions.";
        return Check::broken(
            "hook_killed",
            format!("{} stuck at `handoff`", count(&killed)),
            likely,
            "reflect-drain run --scheduled",
        );
    }
    if !unreported.is_empty() {
        let (state, likely) = (
            format!("{} stuck at `detached`", count(&unreported)),
            "A drain was started for each and never reported.",
        );
        return Check::found(
            Level::Symptom,
            "drain_not_reporting",
            state,
            likely,
            "reflect-drain run --force",
        );
    }
    if let Some(behind) = markers.iter().find(|marker| {
        marker.captured.pending >= PENDING
            && clock::older_than(marker.learning.at, settings.watch_drain_stale_sec, now)
    }) {
        let state = format!(
            "session {} was captured {} times with no result",
            behind.session, behind.captured.pending
        );
        return Check::found(
            Level::Symptom,
            "pending_growing",
            state,
            "A growing `pending` means that hooks work and drains do not.",
            "reflect-drain run --force",
        );
    }
    if let Some(dry) = recall(patient, &markers) {
        return dry;
    }
    let old = markers
        .iter()
        .rev()
        .filter(|marker| clock::older_than(marker.updated_at, clock::DAY, now));
    if old
        .take_while(|marker| marker.status() == SessionStatus::Started)
        .count()
        >= UNENDED_SESSIONS
    {
        let likely = "Their end hook never ran, so only the sweep finds them.";
        return Check::warn(
            "end_hook_silent",
            "several sessions started and never ended",
            likely,
            "reflect-drain install",
        );
    }
    Check::ok(format!(
        "{} in the last 30 days, none stuck",
        text::counted(markers.len(), "session")
    ))
}

fn recall(patient: &Patient<'_>, markers: &[Marker]) -> Option<Check> {
    let latest = || {
        markers
            .iter()
            .rev()
            .map(|marker| marker.recall.clone())
            .find(|recall| recall.empty_reason.is_some() || !recall.sources.is_empty())
    };
    let last = Some(
        patient
            .app
            .state
            .session_starts
            .load()
            .unwrap_or_default()
            .last_recall,
    )
    .filter(|recall| *recall != Default::default())
    .or_else(latest)?;
    let (level, likely, fix) = match last
        .empty_reason
        .filter(|_| last.dry_streak >= DRY_STREAK)?
    {
        EmptyReason::PolicyDenied => return None,
        EmptyReason::BudgetExhausted => (
            Level::Broken,
            "Reading the notes takes longer than `recall_timeout`.",
            "reflect-drain notes list",
        ),
        EmptyReason::BreakerOpen => (
            Level::Broken,
            "The notes folder cannot be read.",
            "reflect-drain notes list",
        ),
        EmptyReason::NoEvidence => (
            if last.dry_streak >= 2 * DRY_STREAK {
                Level::Symptom
            } else {
                Level::Warn
            },
            "No note in use belongs to these projects. They may be held for review, or none was written.",
            "reflect-drain notes list --all",
        ),
    };
    Some(Check::found(
        level,
        "recall_dry",
        format!(
            "recall has been dry for {} session starts in a row",
            last.dry_streak
        ),
        likely,
        fix,
    ))
}

pub fn lock(patient: &Patient<'_>) -> Check {
    let (state, now) = (&patient.app.state, patient.now);
    let is_long_ago =
        |time| clock::older_than(time, patient.app.settings().watch_drain_running_sec, now);
    let last_row = state.ledger.last_written().filter(|at| *at <= now);
    match state.drain_lock.holder() {
        Holder::Nobody => Check::ok("free"),
        Holder::Stale { pid } => {
            let owner = pid.map_or("it names no process".into(), |pid| {
                format!("process {pid} is gone")
            });
            let fix = "reflect-drain run --force";
            Check::broken(
                "stale_lock",
                format!("the lock is stale: {owner}"),
                "A drain was killed. The next one takes the lock over.",
                fix,
            )
        }
        // A long run that goes on settling entries is only busy.
        Holder::Live { pid, since } if is_long_ago(since) && last_row.is_none_or(is_long_ago) => {
            Check::broken(
                "wedged_drain",
                format!(
                    "process {pid} has held the lock since {}",
                    clock::relative(since, now)
                ),
                "The drain is wedged or was stopped. Ending it loses no entry; a call in progress is charged.",
                format!("kill {pid}"),
            )
        }
        Holder::Live { pid, .. } => Check::ok(format!("a drain is running (pid {pid})")),
    }
}
