//! The `explain` view of one session: what happened to it, or why it was never seen, and what
//! happens next.

mod locate;
mod next;

use std::collections::BTreeSet;
use std::fmt;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde::Serialize;
use serde_with::SerializeDisplay;

use crate::app::App;
use crate::ids::NoteId;
use crate::notes::Notebook;
use crate::notes::index::Index;
use crate::session::record::SessionRecord;
use crate::store::hub::job::JobState;
use crate::store::hub::view;
use crate::store::ledger::Ledger;
use crate::store::ledger::outcome::RecordedOutcome;
use crate::store::ledger::row::Row;
use crate::store::queue::entry::{Entry, QueueLine, Trigger};
use crate::sys::clock::Time;
use crate::sys::disk;
use locate::MIN_PREFIX;
use next::Next;

/// Everything that `explain` reports about one session.
#[derive(Serialize)]
pub struct Explanation {
    pub transcript: PathBuf,
    pub session: Option<String>,
    pub marker: Option<SessionRecord>,
    /// Each time that the session was queued or settled, oldest first.
    pub events: Vec<SessionEvent>,
    pub notes: Vec<NoteNow>,
    pub next: Next,
}

#[derive(Serialize)]
pub struct SessionEvent {
    pub at: Option<Time>,
    pub what: SessionEventKind,
    pub detail: String,
}

/// The kind of an [`SessionEvent`]: the session was queued, or was settled with an outcome.
#[derive(SerializeDisplay)]
pub enum SessionEventKind {
    Queued,
    Settled(RecordedOutcome),
}

impl fmt::Display for SessionEventKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Queued => out.write_str("queued"),
            Self::Settled(outcome) => outcome.fmt(out),
        }
    }
}

/// The current state of a note that the session created or changed.
#[derive(Serialize)]
pub struct NoteNow {
    pub id: NoteId,
    pub title: String,
    /// A note's standing, or `deleted`.
    pub standing: String,
}

pub fn explain(app: &App, name: &str) -> Result<Explanation> {
    ensure!(
        !name.trim().is_empty(),
        "give a transcript's path or a session id"
    );
    explanation(
        app,
        name,
        locate::transcript(&app.config, &app.state, name)?,
    )
}

/// Explains a session only if the drain or a harness knows its transcript, so that `name` cannot
/// select any other file.
#[cfg_attr(not(feature = "serve"), allow(dead_code))]
pub fn explain_known(app: &App, name: &str) -> Result<Option<Explanation>> {
    if name.trim().is_empty() {
        return Ok(None);
    }
    let transcript = locate::known(&app.config, &app.state, name)?;
    transcript.map(|it| explanation(app, name, it)).transpose()
}

/// Explains the session that is known as `name` and has this transcript.
pub fn explanation(app: &App, name: &str, transcript: PathBuf) -> Result<Explanation> {
    let state = &app.state;
    let queued = state.queue.lines()?;
    let archived = state.archive.lines()?;
    let is_its_line = |line: &QueueLine| is_same(line.name(), &transcript);

    let rows = rows_of(&state.ledger, &transcript)?;
    let mut waiting: Vec<&Entry> = Vec::new();
    for line in queued.iter().filter(|line| is_its_line(line)) {
        waiting.extend(line.entry.as_deref());
    }
    let mut jobs = view::jobs(&app.config, &app.state);
    jobs.retain(|(line, _)| is_its_line(line));
    jobs.sort_by_key(|(_, job)| job.state == JobState::Archived);
    waiting.extend(jobs.iter().filter_map(|(line, _)| line.entry.as_deref()));
    let marker = state.sessions.get(name).or_else(|| {
        let mut markers = state.sessions.all().into_iter();
        markers.rfind(|marker| is_same(marker.transcript_path.as_ref(), &transcript))
    });
    // The archive keeps a line even when its transcript was queued again and learned from.
    let is_archived = archived.iter().any(is_its_line) && !rows.last().is_some_and(Row::is_success);

    let next = if let Some(ahead) = queued.iter().position(is_its_line) {
        next::when_queued(app, &queued[ahead], ahead)?
    } else if let Some((line, job)) = jobs.first() {
        next::when_on_hub(&app.config, &app.state, line, job)?
    } else if is_archived {
        Next::Archived(transcript.clone())
    } else if !rows.is_empty() || marker.is_some() || transcript.is_file() {
        next::when_not_queued(app, &transcript, marker.as_ref(), !rows.is_empty())?
    } else {
        bail!(
            "no transcript or session is known as `{name}`; give its path, or at least \
             {MIN_PREFIX} characters of its id"
        );
    };
    Ok(Explanation {
        session: session_of(marker.as_ref(), &rows, &waiting),
        marker: marker.map(SessionRecord::without_contexts),
        events: events(&rows, &waiting),
        notes: notes_now(&app.notebook, &rows),
        next,
        transcript,
    })
}

/// Whether `path` and `transcript` are the same file, perhaps through a symlinked folder.
fn is_same(path: &Path, transcript: &Path) -> bool {
    path == transcript
        || (path.file_name() == transcript.file_name() && disk::is_same_file(path, transcript))
}

/// Returns the transcript's ledger rows, oldest first.
fn rows_of(ledger: &Ledger, transcript: &Path) -> Result<Vec<Row>> {
    let file_name = transcript.file_name().unwrap_or_default().to_string_lossy();
    let mut rows = Vec::new();
    ledger.scan_for_text(&file_name, |row| {
        if is_same(&row.transcript, transcript) {
            rows.push(row);
        }
        ControlFlow::Continue(())
    })?;
    rows.reverse();
    Ok(rows)
}

fn session_of(marker: Option<&SessionRecord>, rows: &[Row], waiting: &[&Entry]) -> Option<String> {
    if let Some(marker) = marker {
        return Some(marker.session.clone());
    }
    let in_ledger = rows.iter().rev().find_map(|row| row.session.clone());
    in_ledger.or_else(|| waiting.iter().find_map(|entry| entry.session.clone()))
}

fn events(rows: &[Row], waiting: &[&Entry]) -> Vec<SessionEvent> {
    let mut events = Vec::new();
    // An entry that was tried several times was queued once.
    let mut told = BTreeSet::new();
    for row in rows {
        if row.queued_at.is_some() && told.insert(row.queued_at) {
            events.push(queued(row.queued_at, row.trigger.as_ref()));
        }
        events.push(settled(row));
    }
    for entry in waiting {
        if !told.contains(&entry.queued_at) {
            events.push(queued(entry.queued_at, entry.trigger.as_ref()));
        }
    }
    events
}

fn queued(at: Option<Time>, trigger: Option<&Trigger>) -> SessionEvent {
    let detail = match trigger {
        None => "by an unknown producer".into(),
        Some(Trigger::ByHand) => "by hand".into(),
        Some(trigger) => format!("by {trigger}"),
    };
    SessionEvent {
        at,
        what: SessionEventKind::Queued,
        detail,
    }
}

fn settled(row: &Row) -> SessionEvent {
    let mut parts = Vec::new();
    if let Some(chars) = row.call.prompt_chars {
        parts.push(format!("sliced to {chars} characters"));
    }
    if row.is_charged() {
        let about = if row.bill.estimated { "about " } else { "" };
        parts.push(format!(
            "charged {about}{} tokens, ${:.4}",
            row.bill.tokens, row.bill.usd
        ));
    }
    if !row.detail.is_empty() {
        parts.push(row.detail.clone());
    }
    SessionEvent {
        at: row.at,
        what: SessionEventKind::Settled(row.outcome.clone()),
        detail: parts.join("; "),
    }
}

fn notes_now(notebook: &Notebook, rows: &[Row]) -> Vec<NoteNow> {
    let mut ids = BTreeSet::new();
    for row in rows {
        ids.extend(row.notes.ids());
    }
    if ids.is_empty() {
        return Vec::new();
    }
    let index = Index::open_read_only(notebook).ok();
    let mut notes = Vec::new();
    for id in ids {
        let (title, standing) = match index.as_ref().and_then(|index| index.get(id)) {
            Some(card) => (card.title.clone(), card.standing.to_string()),
            None => (String::new(), "deleted".into()),
        };
        notes.push(NoteNow {
            id: id.clone(),
            title,
            standing,
        });
    }
    notes
}
