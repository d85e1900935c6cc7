//! Reports a loop that has stopped. Numbers go in the context and never in the message, so that
//! repeats merge into one record.

use std::collections::BTreeMap;

use anyhow::Result;

use super::HOOK_PATIENCE;
use crate::app::App;
use crate::base::clock::{self, Time};
use crate::base::{disk, platform};
use crate::install::scheduler::{self, Jobs};
use crate::model::error_kind::ErrorKind;
use crate::model::finding::{Finding, Severity};
use crate::model::installation::Scheduler;
use crate::model::marker::SessionStatus;
use crate::reflect::handoff;
use crate::state::drain_lock::Holder;

const INGEST_LOG: &str = ".memory-ingest-log.yaml";

fn finding<const N: usize>(
    kind: ErrorKind,
    message: impl Into<String>,
    context: [(&str, String); N],
) -> Finding {
    let is_error = matches!(
        kind,
        ErrorKind::StaleLock | ErrorKind::ConfigInvalid | ErrorKind::State
    );
    Finding {
        severity: if is_error {
            Severity::Error
        } else {
            Severity::Warn
        },
        source: "maintenance".into(),
        kind: kind.to_string(),
        message: message.into(),
        context: serde_json::json!(BTreeMap::from(context)),
    }
}

pub fn watch(app: &App) -> Result<Vec<Finding>> {
    let now = clock::now();
    let queued = app.state.queue.lines();
    let depth = queued.as_ref().map_or(0, Vec::len);
    let unreadable = queued
        .err()
        .map(|error| finding(ErrorKind::State, format!("{error:#}"), []));
    let invalid = app
        .config
        .require_valid()
        .err()
        .map(|error| finding(ErrorKind::ConfigInvalid, error.to_string(), []));
    let findings = [
        unreadable,
        invalid,
        drain(app, depth, now),
        ingest(app, now),
    ]
    .into_iter()
    .flatten();
    let findings: Vec<_> = findings
        .chain(timers(app, depth))
        .chain(markers(app, now))
        .map(|found| found.scrubbed(&app.scrubber))
        .collect();

    let log = app.state.logs.watch(app.settings().idle_log_max_bytes);
    log.write(&format!("watch start queue_depth={depth}"));
    findings.iter().for_each(|found| {
        log.write(&format!(
            "emit {} {}: {}",
            found.severity, found.kind, found.message
        ))
    });
    log.write("watch end");
    app.state.errors.append(&findings).map(|()| findings)
}

fn drain(app: &App, depth: usize, now: Time) -> Option<Finding> {
    let (state, settings) = (&app.state, app.settings());
    let seconds_since = |time| {
        clock::age(time, now)
            .unwrap_or_default()
            .as_secs()
            .to_string()
    };
    let queue_depth = ("queue_depth", depth.to_string());
    Some(match state.drain_lock.holder() {
        Holder::Stale { pid } => {
            let context = [
                ("lock_dir", state.drain_lock.path.display().to_string()),
                ("pid", pid.map(|pid| pid.to_string()).unwrap_or_default()),
            ];
            finding(
                ErrorKind::StaleLock,
                "drain lock exists but pid is not running",
                context,
            )
        }
        Holder::Live { pid, since }
            if clock::older_than(since, settings.watch_drain_running_sec, now) =>
        {
            finding(
                ErrorKind::RunningLong,
                format!(
                    "drain has been running for over {}s",
                    settings.watch_drain_running_sec.as_secs()
                ),
                [
                    ("pid", pid.to_string()),
                    ("elapsed_sec", seconds_since(since)),
                    queue_depth,
                ],
            )
        }
        Holder::Live { .. } => return None,
        Holder::Nobody if depth == 0 => return None,
        Holder::Nobody if !state.logs.has_drain_log() => finding(
            ErrorKind::NoLog,
            "pending queue exists but drain log is missing",
            [queue_depth],
        ),
        Holder::Nobody => match state.logs.last_drain_start() {
            None => finding(
                ErrorKind::NeverStarted,
                "pending queue exists but no drain start found",
                [queue_depth],
            ),
            Some(start) if clock::older_than(start, settings.watch_drain_stale_sec, now) => {
                finding(
                    ErrorKind::NotRunning,
                    format!(
                        "pending queue has not had a drain start for over {}s",
                        settings.watch_drain_stale_sec.as_secs()
                    ),
                    [
                        queue_depth,
                        ("last_start_epoch", start.timestamp().to_string()),
                        ("age_sec", seconds_since(start)),
                    ],
                )
            }
            Some(_) => return None,
        },
    })
}

fn timers(app: &App, depth: usize) -> Vec<Finding> {
    let installed = app
        .state
        .installation
        .load()
        .map(|installation| installation.scheduler);
    let scheduler = installed
        .or(platform::IS_MACOS.then_some(Scheduler::Launchd))
        .filter(|_| !app.settings().watch_skip_launchd);
    let Some((scheduler, Jobs { drain, watchdog })) = scheduler
        .and_then(|scheduler| Some((scheduler, scheduler::jobs(scheduler, app.settings())?)))
    else {
        return Vec::new();
    };
    let [drain_kind, watchdog_kind] = match scheduler {
        Scheduler::Launchd => [
            ErrorKind::DrainLaunchdMissing,
            ErrorKind::MaintenanceLaunchdMissing,
        ],
        _ => [
            ErrorKind::DrainSystemdMissing,
            ErrorKind::MaintenanceSystemdMissing,
        ],
    };
    let mut findings = Vec::new();
    if depth > 0 && !scheduler::is_loaded(scheduler, &drain) {
        let message = format!("pending queue exists but {drain} is not loaded");
        findings.push(finding(
            drain_kind,
            message,
            [("queue_depth", depth.to_string()), ("label", drain)],
        ));
    }
    if !scheduler::is_loaded(scheduler, &watchdog) {
        findings.push(finding(
            watchdog_kind,
            format!("{watchdog} is not loaded"),
            [("label", watchdog)],
        ));
    }
    findings
}

fn ingest(app: &App, now: Time) -> Option<Finding> {
    let settings = app.settings();
    let path = settings.global_learnings_path.join(INGEST_LOG);
    let log = ("ingest_log", path.display().to_string());
    match path.metadata() {
        _ if settings.watch_disable_ingest => None,
        Ok(file) => {
            let (days, limit) = (
                (now - disk::modified(&file)).num_days(),
                settings.watch_ingest_stale_days,
            );
            let message = format!("ingest log is over {limit} days old");
            u64::try_from(days).is_ok_and(|days| days > limit).then(|| {
                finding(
                    ErrorKind::IngestStale,
                    message,
                    [log, ("age_days", days.to_string())],
                )
            })
        }
        Err(_) => handoff::reflect_cli(&app.config).map(|_| {
            finding(
                ErrorKind::IngestNeverRan,
                "ingest log is missing; run /reflect:ingest after consolidate",
                [log],
            )
        }),
    }
}

fn markers(app: &App, now: Time) -> Vec<Finding> {
    let markers = app.state.markers.all();
    let stuck = [
        (
            SessionStatus::Handoff,
            HOOK_PATIENCE,
            ErrorKind::StuckHandoff,
            "an end hook was killed before it queued its session",
        ),
        (
            SessionStatus::Detached,
            app.settings().watch_drain_running_sec,
            ErrorKind::StuckDetached,
            "a drain was started for a session and never reported",
        ),
    ];
    let found = stuck
        .into_iter()
        .filter_map(|(status, limit, kind, message)| {
            let sessions: Vec<_> = markers
                .iter()
                .filter(|marker| marker.is_stuck_in(status, limit, now))
                .collect();
            Some(finding(
                kind,
                message,
                [
                    ("count", sessions.len().to_string()),
                    ("session_id", sessions.last()?.session.clone()),
                ],
            ))
        });
    found.collect()
}
