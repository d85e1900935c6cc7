//! Every session that the drain knows, with what became of it, what it taught and what it cost.

pub mod words;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::Result;

use super::queue::{self, LineView};
use crate::app::App;
use crate::ids::NoteId;
use crate::store::ledger::outcome::RecordedOutcome;
use crate::store::ledger::row::Row;
use crate::store::queue::entry::Trigger;
use crate::sys::clock::Time;

#[derive(Default)]
pub struct SessionSummary {
    /// The transcript's path. Empty for a line of the queue or the archive that is not a valid entry.
    pub transcript: PathBuf,
    pub id: String,
    pub project: Option<String>,
    /// When the session was last queued.
    pub at: Option<Time>,
    /// Whether the entry is work of `notes tidy` or of reflect's, and no session.
    pub is_upkeep: bool,
    /// The last outcome. One that only says that nothing is new does not replace a success.
    pub outcome: Option<RecordedOutcome>,
    /// The session's line in the queue or, if it has none there, in the archive.
    pub line: Option<LineView>,
    /// The notes that the session made or changed.
    pub notes: Vec<NoteId>,
    pub usd: f64,
    pub is_estimated: bool,
    pub calls: Vec<SentCall>,
}

/// A call that sent a slice of the session to a writer.
pub struct SentCall {
    pub at: Option<Time>,
    pub slice_hash: Option<u32>,
}

impl SessionSummary {
    pub fn is_waiting(&self) -> bool {
        self.line.as_ref().is_some_and(|it| it.archived.is_none())
    }

    pub fn is_archived(&self) -> bool {
        self.line.as_ref().is_some_and(|it| it.archived.is_some())
    }

    fn add_row(&mut self, row: Row) {
        if row.is_charged() || row.is_success() {
            self.calls.push(SentCall {
                at: row.at,
                slice_hash: row.call.slice_hash,
            });
        }
        for id in row.notes.ids() {
            if !self.notes.contains(id) {
                self.notes.push(id.clone());
            }
        }
        self.usd += row.bill.usd;
        self.is_estimated |= row.bill.has_estimated_dollars();
        self.is_upkeep = is_upkeep(row.trigger.as_ref());
        self.at = row.queued_at.or(row.at).or(self.at);
        self.project = row.call.project.or(self.project.take());
        if let Some(id) = row.session {
            self.id = id;
        }
        let was_learned = self.outcome.as_ref().is_some_and(|it| it.is_success());
        if !(was_learned && row.outcome.leaves_nothing_to_learn()) {
            self.outcome = Some(row.outcome);
        }
    }

    fn add_line(&mut self, line: LineView) {
        self.at = line.queued_at.or(self.at);
        self.is_upkeep = is_upkeep(Trigger::parse_stored(&line.trigger).as_ref());
        self.project = self.project.take().or(line.project.clone());
        if self.id.is_empty() {
            self.id.clone_from(&line.session_id);
        }
        self.line = Some(line);
    }
}

fn is_upkeep(trigger: Option<&Trigger>) -> bool {
    matches!(trigger, Some(Trigger::Tidy | Trigger::SkillRefresh))
}

/// The sessions in the order in which they were first seen.
#[derive(Default)]
struct SessionList {
    sessions: Vec<SessionSummary>,
    positions: HashMap<PathBuf, usize>,
}

impl SessionList {
    fn get_or_add(&mut self, transcript: PathBuf) -> &mut SessionSummary {
        let mut position = self.sessions.len();
        if !transcript.as_os_str().is_empty() {
            position = *self.positions.entry(transcript.clone()).or_insert(position);
        }
        if position == self.sessions.len() {
            self.sessions.push(SessionSummary {
                transcript,
                ..SessionSummary::default()
            });
        }
        &mut self.sessions[position]
    }
}

/// Lists the sessions of the ledger, the queue and the archive, the last queued first.
pub fn list(app: &App) -> Result<Vec<SessionSummary>> {
    let mut rows = Vec::new();
    app.state.ledger.newest_first(|row| {
        if !row.transcript.as_os_str().is_empty() {
            rows.push(row);
        }
        ControlFlow::Continue(())
    })?;
    let mut list = SessionList::default();
    for row in rows.into_iter().rev() {
        list.get_or_add(row.transcript.clone()).add_row(row);
    }
    for line in queue::archived(&app.config, &app.state)?
        .into_iter()
        .chain(queue::waiting(app)?)
    {
        list.get_or_add(line.transcript_path.clone()).add_line(line);
    }
    list.sessions.reverse();
    list.sessions.sort_by_key(|session| Reverse(session.at));
    Ok(list.sessions)
}
