//! The sweep, which queues the quiet transcripts that have unread turns, and the sessions whose end
//! hook was killed.

pub mod forecast;
pub mod past;
pub mod scope;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::gates::hold::Hold;
use super::pause::SwitchedOff;
use super::reader::SessionReader;
use super::writer;
use crate::app::App;
use crate::config::{Config, Settings};
use crate::scrub::Scrubber;
use crate::session::cascade::{FilterResult, RequestedBy};
use crate::session::harness::transcripts::{self, Cleanup, Transcript};
use crate::session::record::SessionRecord;
use crate::session::record::marker::SessionStatus;
use crate::session::transcript::ended::ended_at;
use crate::store::errors::finding::{Finding, Severity};
use crate::store::errors::kind::{ClearedBy, ErrorKind};
use crate::store::installation::{self, Installation};
use crate::store::queue::entry::{Entry, QueueLine, Trigger, entries};
use crate::store::stamps::Pause;
use crate::store::{Examined, State, damage};
use crate::sys::clock::{self, Time};
use crate::sys::document::Document;
use crate::sys::{disk, text};
use forecast::Forecast;
use scope::SweepScope;

/// The result of a sweep.
#[derive(Default)]
pub struct SweepResult {
    pub scanned: usize,
    pub entries: Vec<Entry>,
    pub estimated_tokens: u64,
    /// How many waiting transcripts each harness is about to delete.
    pub near_cleanup: Vec<(Cleanup, usize)>,
    /// An error message for each transcript folder that could not be read.
    pub unreadable: Vec<String>,
}

impl SweepResult {
    fn mean_tokens(&self) -> u64 {
        self.estimated_tokens / (self.entries.len() as u64).max(1)
    }
}

struct Sweeper<'a> {
    app: &'a App,
    now: Time,
    /// Created on the first changed file, since most sweeps find none.
    reader: Option<SessionReader<'a>>,
    queued: HashSet<PathBuf>,
    /// The transcripts in the archive. Only the user or the session's own hook queues them again.
    archived: HashSet<PathBuf>,
    /// The transcripts that the ledger records as dropped, as a fallback for a damaged archive.
    /// Loaded on the first file that is worth queueing.
    dropped: Option<HashSet<PathBuf>>,
    scope: SweepScope<'a>,
    swept: SweepResult,
}

/// Returns the reason why no sweep may run, if there is one. The user asks for a backfill, so it
/// ignores `idle_disabled`.
pub fn switched_off(config: &Config, pause: &Document<Pause>, is_backfill: bool) -> Option<String> {
    if let Some(hold) = Hold::switched_off(config, pause) {
        Some(hold.reason)
    } else if config.settings.idle_disabled && !is_backfill {
        Some("the sweep is switched off".into())
    } else {
        None
    }
}

/// Runs one sweep. If `since` is set, it is a backfill, which queues every unread session of that
/// period at low priority.
fn queue_unread(app: &App, since: Option<Duration>) -> Result<SweepResult> {
    let state = &app.state;
    let settings = app.settings();
    if let Err(problems) = app.config.require_valid() {
        if !settings.dry_run {
            app.state.errors.raise(
                Severity::Error,
                ErrorKind::ConfigInvalid,
                &problems.to_string(),
                &app.scrubber,
            );
        }
        return Err(problems);
    }
    if settings.dry_run {
        damage::check(&state.root)?;
    } else {
        damage::repair(&state.root)?;
    }
    let now = clock::now();
    let waiting = state.queue.lines()?;
    let mut sweep = Sweeper::new(app, &waiting, now)?;
    let unfinished = sweep.unfinished_sessions()?;
    let examined_before = state.examined.load().unwrap_or_default();
    let examined = sweep.quiet_files(since, &examined_before)?;

    let mut swept = sweep.swept;
    let all_waiting: Vec<_> = entries(&waiting).chain(&swept.entries).collect();
    swept.near_cleanup = near_cleanup(&all_waiting, &app.config, &app.state.installation, now);
    if settings.dry_run {
        return Ok(swept);
    }
    state.queue.append_synced(&swept.entries)?;
    // Saved after the append: a file must not count as examined before its entry is on disk.
    if examined != examined_before {
        state.examined.save(&examined)?;
    }
    for (marker, status) in unfinished {
        // If a hook holds the record, the next sweep looks again.
        let _ = state.sessions.update(&marker.session, |current| {
            // A hook or a drain may have updated the marker meanwhile.
            if current.learning == marker.learning {
                current.set_status(status, now);
            }
        });
    }
    report(app.settings(), &app.state, &app.scrubber, &swept);
    Ok(swept)
}

/// Returns what a backfill of this period would add to a queue of the `waiting` lines, without changing
/// anything.
pub fn preview_backfill(app: &App, since: Duration, waiting: &[QueueLine]) -> Result<SweepResult> {
    app.config.require_valid()?;
    let mut sweep = Sweeper::new(app, waiting, clock::now())?;
    sweep.quiet_files(Some(since), &Examined::default())?;
    Ok(sweep.swept)
}

/// Sweeps for a scheduled run, and returns the entries found. An error is recorded and not
/// returned, so that the run continues.
pub fn sweep_quietly(app: &App) -> Vec<Entry> {
    if !app.config.problems.is_empty()
        || switched_off(&app.config, &app.state.pause, false).is_some()
    {
        return Vec::new();
    }
    match queue_unread(app, None) {
        Ok(swept) => swept.entries,
        Err(error) => {
            if !app.settings().dry_run {
                let message = format!("the sweep failed: {error:#}");
                app.state.errors.raise(
                    Severity::Error,
                    ErrorKind::SweepFailed,
                    &message,
                    &app.scrubber,
                );
            }
            Vec::new()
        }
    }
}

impl<'a> Sweeper<'a> {
    fn new(app: &'a App, waiting: &[QueueLine], now: Time) -> Result<Self> {
        Ok(Self {
            app,
            now,
            reader: None,
            queued: waiting.iter().map(|line| line.name().to_owned()).collect(),
            archived: app.state.archive.transcripts()?,
            dropped: None,
            scope: SweepScope::of(&app.config, &app.state),
            swept: SweepResult::default(),
        })
    }

    /// Considers for queueing the sessions that no end hook queued. Returns each session's marker
    /// and new status.
    fn unfinished_sessions(&mut self) -> Result<Vec<(SessionRecord, SessionStatus)>> {
        let mut dealt_with = Vec::new();
        for marker in self.app.state.sessions.all() {
            let path = Path::new(&marker.transcript_path);
            let trigger = match marker.status() {
                SessionStatus::Handoff => Trigger::SessionEnd,
                // The session should be in the queue but is not, so the queue was damaged.
                SessionStatus::Undrained
                    if !self.queued.contains(path) && !self.archived.contains(path) =>
                {
                    Trigger::SessionEnd
                }
                SessionStatus::Started if self.is_too_old_for_scan(&marker) => Trigger::Idle,
                _ => continue,
            };
            if !self.queued.contains(path) && path.is_file() {
                self.add_if_worth_queueing(Entry::new(path, &marker.session, trigger, self.now))?;
            }
            let status = if self.queued.contains(path) {
                SessionStatus::Undrained
            } else {
                SessionStatus::NotIngested
            };
            dealt_with.push((marker, status));
        }
        Ok(dealt_with)
    }

    /// Whether a session that never ended is too old for the scan of quiet files, as after a week
    /// with the lid closed.
    fn is_too_old_for_scan(&self, marker: &SessionRecord) -> bool {
        let max_age = self.app.settings().idle_max_age_sec;
        let path = Path::new(&marker.transcript_path);
        marker.is_stuck_in(SessionStatus::Started, max_age, self.now)
            && disk::modified_at(path).is_none_or(|at| clock::older_than(at, max_age, self.now))
            && !self.archived.contains(path)
    }

    /// Considers for queueing the quiet transcripts that have changed. Returns the new record of
    /// examined files.
    fn quiet_files(&mut self, since: Option<Duration>, before: &Examined) -> Result<Examined> {
        let settings = self.app.settings();
        let ages = settings.idle_threshold_sec..=since.unwrap_or(settings.idle_max_age_sec);
        let (trigger, mut room) = match since {
            Some(_) => (Trigger::Backfill, u64::MAX),
            None => (Trigger::Idle, settings.idle_max_per_sweep),
        };
        let profiles = self.scope.profiles.clone();
        for profile in &profiles {
            let root = profile.layout(settings).root;
            if let Err(error) = disk::optional(fs::read_dir(&root)) {
                self.swept
                    .unreadable
                    .push(format!("{}: {error}", disk::cannot_read(&root)));
            }
        }
        let mut found = transcripts::list(&profiles, settings);
        if since.is_none() {
            found.retain(|it| !self.scope.was_hooked_after(it.path.as_ref(), it.modified));
        } else {
            // A backfill may take weeks, so the transcripts that will be deleted soonest go first.
            found.sort_by_key(|transcript| transcript.deleted_at.unwrap_or(Time::MAX_UTC));
        }
        let mut examined = Vec::new();
        for Transcript {
            path,
            harness,
            modified,
            ..
        } in found
        {
            let Some(age) = clock::age(modified, self.now) else {
                continue;
            };
            let mut quiet_for = age;
            if since.is_some_and(|since| age <= since)
                && let Some(ended) = ended_at(path.as_ref())
            {
                quiet_for = clock::age(ended, self.now).unwrap_or(age);
            }
            if !ages.contains(&quiet_for) {
                continue;
            }
            self.swept.scanned += 1;
            let is_unchanged =
                since.is_none() && before.get(&path) == Some(&clock::epoch(modified));
            if !is_unchanged {
                let file = Path::new(&path);
                let is_taken =
                    |place: &PathBuf| self.queued.contains(place) || self.archived.contains(place);
                if room == 0 || transcripts::possible_paths(file).iter().any(is_taken) {
                    continue;
                }
                let mut entry = Entry::for_file(file, trigger.clone());
                entry.harness = Some(harness.stored_name());
                if self.add_if_worth_queueing(entry)? {
                    room -= 1;
                }
            }
            if age <= settings.idle_max_age_sec {
                examined.push((path, clock::epoch(modified)));
            }
        }
        Ok(examined.into_iter().collect())
    }

    /// Adds the entry to the sweep's result if its transcript has turns to send, or an error that
    /// the drain should report. Returns whether it was added.
    fn add_if_worth_queueing(&mut self, mut entry: Entry) -> Result<bool> {
        let app = self.app;
        let reader = match &mut self.reader {
            Some(reader) => reader,
            empty => empty.insert(SessionReader::new(
                &app.config,
                &app.scrubber,
                &app.state,
                &app.exclusion,
            )?),
        };
        if let Ok(slice) = reader.slice(entry.subject.name(), RequestedBy::Automatic) {
            // A file's name may hold only the start of the id that the session's hooks know it by.
            if let (Some(guessed), Some(id)) =
                (&entry.session, slice.advance.cursor.reader.session_id)
                && id.starts_with(guessed)
                && text::is_plain_name(&id)
            {
                entry.session = Some(id);
            }
            match slice.filter {
                // A harness may touch a file long after its session.
                FilterResult::Send
                    if entry.is(&Trigger::Idle)
                        && slice.shown.last_time.is_some_and(|time| {
                            self.scope.was_hooked_after(entry.subject.name(), time)
                        }) =>
                {
                    return Ok(false);
                }
                FilterResult::Send => {
                    self.swept.estimated_tokens += writer::estimate_tokens(&slice.dialogue)
                }
                FilterResult::UnknownFormat => {}
                FilterResult::OwnRun
                | FilterResult::NoSignal
                | FilterResult::NoNewTurns
                | FilterResult::Excluded
                | FilterResult::Disabled
                | FilterResult::Erased
                | FilterResult::Headless => {
                    return Ok(false);
                }
            }
        }
        let dropped = match &mut self.dropped {
            Some(dropped) => dropped,
            empty => empty.insert(app.state.ledger.dropped()?),
        };
        let places = transcripts::possible_paths(entry.subject.name());
        if entry.is_from_sweep() && places.iter().any(|place| dropped.contains(place)) {
            return Ok(false);
        }
        self.queued.insert(entry.subject.name().to_owned());
        self.swept.entries.push(entry);
        Ok(true)
    }
}

fn near_cleanup(
    waiting: &[&Entry],
    config: &Config,
    installation_file: &Document<Installation>,
    now: Time,
) -> Vec<(Cleanup, usize)> {
    let mut found = Vec::new();
    if waiting.is_empty() {
        return found;
    }
    for profile in installation::known_profiles(config, installation_file) {
        let Some(cleanup) = profile.cleanup() else {
            continue;
        };
        let root = profile.layout(&config.settings).root;
        let mut count = 0;
        for entry in waiting {
            if entry.subject.name().starts_with(&root)
                && let Some(modified) = disk::modified_at(entry.subject.name())
                && clock::age(modified, now).is_some_and(|age| cleanup.is_near(age))
            {
                count += 1;
            }
        }
        if count > 0 {
            found.push((cleanup, count));
        }
    }
    found
}

fn report(settings: &Settings, state: &State, scrubber: &Scrubber, swept: &SweepResult) {
    let line = json!({"scanned": swept.scanned, "enqueued": swept.entries.len(), "entries": swept.entries});
    let log = state.logs.sweep(settings.idle_log_max_bytes);
    log.write(&format!("idle sweep: {line}"));
    state.errors.clear_resolved(|_, kind| match kind {
        ErrorKind::CleanupNear => swept.near_cleanup.is_empty(),
        kind => kind.cleared_by() == Some(ClearedBy::Sweep) && swept.unreadable.is_empty(),
    });
    for reason in &swept.unreadable {
        state
            .errors
            .raise(Severity::Error, ErrorKind::SweepFailed, reason, scrubber);
    }
    for (cleanup, _) in &swept.near_cleanup {
        let message = format!("queued transcripts are near {}", cleanup.name);
        let kind = ErrorKind::CleanupNear;
        state.errors.report(&[Finding {
            fix: Some(cleanup.how_to_keep.into()),
            ..Finding::from_drain(Severity::Warn, kind, &message, "", scrubber)
        }]);
    }
}

#[derive(Serialize)]
pub struct SweepReport {
    pub dry_run: bool,
    pub scanned: usize,
    pub sessions: usize,
    pub estimated_tokens: u64,
    #[serde(flatten)]
    pub forecast: Forecast,
    near_cleanup: usize,
    pub entries: Vec<Entry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unreadable: Vec<String>,
    /// The transcripts of `near_cleanup`, counted for each harness that is about to delete some.
    #[serde(skip)]
    pub cleanups: Vec<(Cleanup, usize)>,
}

/// Runs a sweep, unless sweeping is switched off. A dry run changes nothing, so it ignores the
/// switch.
pub fn sweep(app: &App, since: Option<Duration>) -> Result<Result<SweepReport, SwitchedOff>> {
    let settings = app.settings();
    if !settings.dry_run
        && let Some(reason) = switched_off(&app.config, &app.state.pause, since.is_some())
    {
        return Ok(Err(SwitchedOff { reason }));
    }
    let swept = queue_unread(app, since)?;
    Ok(Ok(SweepReport {
        dry_run: settings.dry_run,
        scanned: swept.scanned,
        sessions: swept.entries.len(),
        estimated_tokens: swept.estimated_tokens,
        forecast: forecast::forecast(&swept, settings),
        near_cleanup: swept.near_cleanup.iter().map(|(_, count)| count).sum(),
        entries: swept.entries,
        unreadable: swept.unreadable,
        cleanups: swept.near_cleanup,
    }))
}
