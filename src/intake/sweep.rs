//! Queues the quiet transcripts that have unread turns, and the sessions whose end hook was killed.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::transcripts::{self, Transcript};
use crate::app::App;
use crate::base::clock::{self, Time};
use crate::base::disk::{self, Durability};
use crate::cascade::{Cascade, Gate};
use crate::config::Harness;
use crate::drain::hold::Hold;
use crate::model::entry::{Entry, Line, Trigger};
use crate::model::error_kind::ErrorKind;
use crate::model::finding::Severity;
use crate::model::marker::{Marker, SessionStatus};
use crate::model::names::HarnessName;
use crate::state::Examined;
use crate::writer;

/// Claude Code deletes a transcript after 30 days.
const NEAR_CLEANUP: Duration = Duration::from_secs(25 * 86_400);

#[derive(Default)]
pub struct Swept {
    pub scanned: usize,
    pub entries: Vec<Entry>,
    pub estimated_tokens: u64,
    /// Waiting transcripts that the harness is about to delete.
    pub near_cleanup: usize,
}

struct Sweep<'a> {
    app: &'a App,
    now: Time,
    /// Loaded for the first changed file; most sweeps find none.
    cascade: Option<Cascade<'a>>,
    queued: HashSet<String>,
    /// Dropped or given up on, so only a person or the session's own hook brings them back.
    archived: HashSet<String>,
    swept: Swept,
}

/// Why no sweep may run, if none may. A backfill is asked for, so it passes the sweep's own switch.
pub fn switched_off(app: &App, is_backfill: bool) -> Option<String> {
    let own_switch = || {
        (app.settings().idle_disabled && !is_backfill).then(|| "the sweep is switched off".into())
    };
    Hold::switched_off(app)
        .map(|hold| hold.reason)
        .or_else(own_switch)
}

/// With `since`, a backfill: every unread session of that span, at low priority.
pub fn sweep(app: &App, since: Option<Duration>) -> Result<Swept> {
    if let Err(problems) = app.config.require_valid() {
        if !app.settings().dry_run {
            app.raise(
                Severity::Error,
                ErrorKind::ConfigInvalid,
                &problems.to_string(),
            );
        }
        return Err(problems);
    }
    let (state, settings, now) = (&app.state, app.settings(), clock::now());
    let waiting = state.queue.lines()?;
    let paths = |lines: &[Line]| {
        lines
            .iter()
            .map(|line| line.transcript().to_str().unwrap_or_default().to_owned())
            .collect()
    };
    let (queued, archived) = (paths(&waiting), paths(&state.archive.lines()?));
    let mut sweep = Sweep {
        app,
        now,
        cascade: None,
        queued,
        archived,
        swept: Swept::default(),
    };
    let orphans = sweep.orphans()?;
    let before = state.examined.load().unwrap_or_default();
    let examined = sweep.quiet_files(since, &before)?;

    let mut swept = sweep.swept;
    let entries = crate::model::entry::entries(&waiting).chain(&swept.entries);
    swept.near_cleanup = entries
        .filter(|entry| is_near_cleanup(app, entry, now))
        .count();
    if settings.dry_run {
        return Ok(swept);
    }
    state.queue.append(&swept.entries, Durability::Synced)?;
    // Only now: a file must not count as examined before its entry is safe.
    if examined != before {
        state.examined.save(&examined)?;
    }
    for (marker, status) in orphans {
        state.markers.update(&marker.session, |current| {
            if current.learning == marker.learning {
                current.set_status(status, clock::now());
            }
        })?;
    }
    report(app, &swept);
    Ok(swept)
}

impl Sweep<'_> {
    /// Returns each marker that was dealt with, and its new status.
    fn orphans(&mut self) -> Result<Vec<(Marker, SessionStatus)>> {
        let mut settled = Vec::new();
        for marker in self.app.state.markers.all() {
            let path = Path::new(&marker.transcript_path);
            // Past this age the scan would never look at it, as after a week with the lid closed.
            let max_age = self.app.settings().idle_max_age_sec;
            let is_forgotten = || {
                path.metadata()
                    .ok()
                    .is_none_or(|file| clock::older_than(disk::modified(&file), max_age, self.now))
            };
            let trigger = match marker.status() {
                SessionStatus::Handoff => Trigger::SessionEnd,
                SessionStatus::Started
                    if marker.is_stuck_in(SessionStatus::Started, max_age, self.now)
                        && is_forgotten()
                        && !self.archived.contains(&marker.transcript_path) =>
                {
                    Trigger::Idle
                }
                _ => continue,
            };
            let is_waiting = self.queued.contains(&marker.transcript_path)
                || (path.is_file()
                    && self.offer(Entry::new(path, &marker.session, trigger, self.now))?);
            settled.push((
                marker,
                if is_waiting {
                    SessionStatus::Undrained
                } else {
                    SessionStatus::NotIngested
                },
            ));
        }
        Ok(settled)
    }

    /// Returns what is now known to have been examined.
    fn quiet_files(&mut self, since: Option<Duration>, before: &Examined) -> Result<Examined> {
        let settings = self.app.settings();
        let ages = settings.idle_threshold_sec..=since.unwrap_or(settings.idle_max_age_sec);
        let limit = if since.is_some() {
            u64::MAX
        } else {
            settings
                .idle_max_per_sweep
                .saturating_add(self.swept.entries.len() as u64)
        };
        let mut examined = Vec::new();
        for Transcript {
            path,
            harness,
            modified,
        } in transcripts::list(&settings.harnesses, settings)
        {
            let Some(age) = clock::age(modified, self.now).filter(|age| ages.contains(age)) else {
                continue;
            };
            self.swept.scanned += 1;
            let is_known = since.is_none() && before.get(&path) == Some(&clock::epoch(modified));
            if !is_known {
                if self.swept.entries.len() as u64 >= limit
                    || self.queued.contains(&path)
                    || self.archived.contains(&path)
                {
                    continue;
                }
                let trigger = if since.is_some() {
                    Trigger::Backfill
                } else {
                    Trigger::Idle
                };
                self.offer(Entry {
                    harness: Some(HarnessName(harness.to_string())),
                    ..transcripts::entry_for(path.as_ref(), trigger)
                })?;
            }
            if age <= settings.idle_max_age_sec {
                examined.push((path, clock::epoch(modified)));
            }
        }
        Ok(examined.into_iter().collect())
    }

    /// Takes the entry if it has turns to send, or a fault that the drain should report.
    fn offer(&mut self, entry: Entry) -> Result<bool> {
        let cascade = match &mut self.cascade {
            Some(cascade) => cascade,
            empty => empty.insert(Cascade::new(
                &self.app.config,
                &self.app.scrubber,
                &self.app.state,
            )?),
        };
        if let Ok(slice) = cascade.slice(entry.transcript.as_path()) {
            match slice.gate {
                Gate::Send => {
                    self.swept.estimated_tokens += writer::estimate_tokens(&slice.dialogue)
                }
                Gate::UnknownFormat => {}
                Gate::OwnRun | Gate::NoSignal | Gate::NoNewTurns | Gate::Excluded => {
                    return Ok(false);
                }
            }
        }
        self.queued.insert(entry.transcript.display().to_string());
        self.swept.entries.push(entry);
        Ok(true)
    }
}

fn is_near_cleanup(app: &App, entry: &Entry, now: Time) -> bool {
    entry
        .transcript
        .as_path()
        .starts_with(transcripts::root(Harness::Claude, app.settings()))
        && entry
            .transcript
            .as_path()
            .metadata()
            .is_ok_and(|file| clock::older_than(disk::modified(&file), NEAR_CLEANUP, now))
}

fn report(app: &App, swept: &Swept) {
    let line = json!({"scanned": swept.scanned, "enqueued": swept.entries.len(), "entries": swept.entries});
    app.state
        .logs
        .sweep(app.settings().idle_log_max_bytes)
        .write(&format!("idle sweep: {line}"));
    if swept.near_cleanup > 0 {
        app.raise(
            Severity::Warn,
            ErrorKind::CleanupNear,
            "queued transcripts are near Claude Code's 30-day clean-up",
        );
    }
}

/// For a scheduled run, which goes on to drain whatever becomes of its sweep.
pub fn sweep_quietly(app: &App) -> Vec<Entry> {
    if !app.config.problems.is_empty() || switched_off(app, false).is_some() {
        return Vec::new();
    }
    match sweep(app, None) {
        Ok(swept) => swept.entries,
        Err(error) => {
            if !app.settings().dry_run {
                app.raise(
                    Severity::Error,
                    ErrorKind::State,
                    &format!("the sweep failed: {error:#}"),
                );
            }
            Vec::new()
        }
    }
}
