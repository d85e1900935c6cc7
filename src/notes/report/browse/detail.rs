//! One note, with its evidence and its history.

use anyhow::Result;

use super::library::Library;
use crate::ids::NoteId;
use crate::notes::file::front_matter::Front;
use crate::notes::index::card::Card;
use crate::notes::report::{self, Evidence, NoteView, stats};
use crate::scrub::Scrubber;
use crate::session::record::events::NoteEvent;
use crate::store::State;
use crate::store::note_events::EventLog;
use crate::sys::clock::{self, Time};

/// The most proofs, merges and events that a history shows, of each.
const MAX_HISTORY_ITEMS: usize = 30;

/// Everything that the page of one note shows.
pub struct Detail {
    pub note: NoteView,
    pub key_insight: String,
    pub tags: Vec<String>,
    /// The note's body, as scrubbed Markdown.
    pub body: String,
    /// The note's history, oldest first.
    pub history: Vec<HistoryItem>,
}

/// One item in a note's history.
pub struct HistoryItem {
    pub at: Option<Time>,
    pub what: HistoryEvent,
}

/// What happened to a note, in one item of its history.
pub enum HistoryEvent {
    /// The note was created. Either field is empty if the note does not record it.
    Written {
        by: String,
        session: String,
    },
    Proved {
        session: String,
    },
    Event {
        event: NoteEvent,
        session: String,
    },
    Edited,
    MergedFrom(NoteId),
    Retired {
        reason: String,
    },
    ReplacedBy(NoteId),
}

pub fn detail(
    state: &State,
    scrubber: &Scrubber,
    library: &Library,
    card: &Card,
) -> Result<Detail> {
    let index = &library.index;
    let note = index.read(card)?;
    let front = &note.front;
    Ok(Detail {
        note: NoteView {
            events: stats::of_note(state, index, card).ok(),
            evidence: Some(Evidence::of(front)),
            ..report::view(scrubber, index, card)
        },
        key_insight: scrubber.clean(&front.lesson.key_insight),
        tags: card.tags().map(str::to_owned).collect(),
        body: scrubber.clean(note.body()),
        history: history(&state.events, scrubber, card, front),
    })
}

fn history(
    event_log: &EventLog,
    scrubber: &Scrubber,
    card: &Card,
    front: &Front,
) -> Vec<HistoryItem> {
    let step = |at, what| HistoryItem { at, what };
    let written = HistoryEvent::Written {
        by: front.writer.clone(),
        session: front.session_id.clone(),
    };
    let mut steps = vec![step(Some(card.created), written)];
    let mut proofs = front.sessions();
    proofs.retain(|session| *session != front.session_id);
    for session in newest(proofs) {
        steps.push(step(None, HistoryEvent::Proved { session }));
    }
    for id in newest(front.merged_from.clone()) {
        steps.push(step(None, HistoryEvent::MergedFrom(NoteId(id))));
    }

    let mut dated = events(event_log, &card.id);
    if !front.edited_by.is_empty() {
        // A later proof also sets `updated`, so it gives the edit's time only if there is one
        // proof.
        let at = clock::parse(&front.updated).filter(|_| front.proofs() == 1);
        dated.push(step(at, HistoryEvent::Edited));
    }
    dated.sort_by_key(|step| step.at);
    steps.extend(dated);

    if card.standing.has_ended() {
        let reason = scrubber.clean(&front.retired_reason);
        steps.push(step(front.retired_at(), HistoryEvent::Retired { reason }));
    }
    let links = card.links();
    let successors = [&links.merged_into, &links.superseded_by, &links.replaced_by];
    if let Some(id) = successors.into_iter().flatten().next() {
        steps.push(step(None, HistoryEvent::ReplacedBy(id.clone())));
    }
    steps
}

/// Returns the note's latest events from the event log. `Taught` is left out, and so is `Given`,
/// which happens in nearly every session and is only counted.
fn events(event_log: &EventLog, id: &NoteId) -> Vec<HistoryItem> {
    let mut steps = Vec::new();
    // The log is only informative, so the note is shown even if the log cannot be read.
    let _ = event_log.each_row(|row| {
        if !matches!(row.event, NoteEvent::Given | NoteEvent::Taught) && row.notes.contains(id) {
            steps.push(HistoryItem {
                at: Some(row.ts),
                what: HistoryEvent::Event {
                    event: row.event,
                    session: row.session,
                },
            });
        }
    });
    newest(steps)
}

fn newest<T>(mut all: Vec<T>) -> Vec<T> {
    all.split_off(all.len().saturating_sub(MAX_HISTORY_ITEMS))
}
