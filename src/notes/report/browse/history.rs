//! All that has happened to one note, from its file, the log of changes and the event log.

use std::cmp::Reverse;

use super::source::Source;
use crate::guard::Guard;
use crate::ids::NoteId;
use crate::notes::Notebook;
use crate::notes::file::note::Note;
use crate::notes::guard::key::GuardKey;
use crate::notes::index::card::{Card, Standing};
use crate::notes::undo::log::Actor;
use crate::notes::undo::versions::{self, LoggedChange, Version};
use crate::session::record::events::NoteEvent;
use crate::store::note_events::EventLog;
use crate::sys::clock::{self, Time};

pub struct HistoryItem {
    pub at: Time,
    /// False if it is known only to have happened at `at` or later.
    pub is_exact: bool,
    pub what: Happened,
}

/// What happened to a note. The texts are not scrubbed.
pub enum Happened {
    Written(Source),
    TaughtAgain {
        session: String,
    },
    Event {
        event: NoteEvent,
        session: String,
    },
    Reworded {
        old_rule: String,
    },
    /// The user changed something that has no variant of its own, such as the title.
    Edited,
    Pinned(bool),
    /// The note was filed under the project with this name, or else made global.
    Moved(Option<String>),
    /// The note got this guard, or lost the one that it had.
    Guarded(Option<Box<Guard>>),
    MergedFrom(NoteId),
    Accepted,
    Restored,
    Held,
    Ended {
        standing: Standing,
        reason: String,
    },
}

/// Returns the note's history, newest first. The logs are only informative, so one that cannot be read
/// is left out.
pub fn history(
    events: &EventLog,
    notebook: &Notebook,
    card: &Card,
    note: &Note,
) -> Vec<HistoryItem> {
    let mut items = in_file(card, note);
    let _ = events.each_row(|row| {
        // `Given` happens in nearly every session, and is only counted.
        if !matches!(row.event, NoteEvent::Given | NoteEvent::Taught)
            && row.notes.contains(&card.id)
        {
            let (event, session) = (row.event, row.session);
            items.push(dated(
                Some(row.ts),
                card,
                Happened::Event { event, session },
            ));
        }
    });
    let now = Version {
        file: card.file.clone().into(),
        text: note.text.clone(),
    };
    let changes = versions::changes_before(notebook, now).unwrap_or_default();
    for change in changes.iter().rev() {
        for what in differences(change).unwrap_or_default() {
            items.push(HistoryItem {
                at: change.at,
                is_exact: !change.has_later_edits,
                what,
            });
        }
    }
    let is_ending = |item: &HistoryItem| matches!(item.what, Happened::Ended { .. });
    if card.standing.has_ended() && !items.iter().any(is_ending) {
        items.push(dated(
            note.front.retired_at(),
            card,
            ending(card.standing, note),
        ));
    }
    // The file's times are in whole seconds.
    items.reverse();
    items.sort_by_key(|item| Reverse(item.at.timestamp()));
    items
}

fn dated(at: Option<Time>, card: &Card, what: Happened) -> HistoryItem {
    HistoryItem {
        at: at.unwrap_or(card.created),
        is_exact: at.is_some(),
        what,
    }
}

fn ending(standing: Standing, note: &Note) -> Happened {
    let reason = note.front.retired_reason.clone();
    Happened::Ended { standing, reason }
}

/// Returns what the note's own file records: its origin, its proofs, its wordings and its merges.
fn in_file(card: &Card, note: &Note) -> Vec<HistoryItem> {
    let front = &note.front;
    let mut items = vec![dated(
        Some(card.created),
        card,
        Happened::Written(Source::of(note)),
    )];
    for session in front.sessions() {
        if session != front.session_id {
            let quote = front.later_quotes.iter().find(|it| it.said_in == session);
            let at = quote.and_then(|quote| clock::parse(&quote.at));
            items.push(dated(at, card, Happened::TaughtAgain { session }));
        }
    }
    for wording in &front.earlier_wordings {
        if wording.merged_from.is_empty() {
            let old_rule = wording.rule.clone();
            items.push(dated(
                clock::parse(&wording.until),
                card,
                Happened::Reworded { old_rule },
            ));
        }
    }
    for id in &front.merged_from {
        let last_wording = front
            .earlier_wordings
            .iter()
            .rfind(|it| it.merged_from == *id);
        let at = last_wording.and_then(|wording| clock::parse(&wording.until));
        items.push(dated(at, card, Happened::MergedFrom(NoteId(id.clone()))));
    }
    items
}

/// Returns what a change did that the note's file does not record.
fn differences(change: &LoggedChange) -> Option<Vec<Happened>> {
    let parse = |version: &Version| Note::parse(&version.file, version.text.clone()).ok();
    let (old, new) = (parse(&change.before)?, parse(&change.after)?);
    let mut found = Vec::new();

    if old.front.is_pinned() != new.front.is_pinned() {
        found.push(Happened::Pinned(new.front.is_pinned()));
    }
    let place = |note: &Note| note.front.project().map(|it| (it.id, it.root));
    if place(&old) != place(&new) && change.operation.by != Actor::Upkeep {
        found.push(Happened::Moved(place(&new).map(|(name, _)| name)));
    }
    let guard = GuardKey::of(&new).into_valid();
    if GuardKey::of(&old).into_valid() != guard {
        found.push(Happened::Guarded(guard.map(Box::new)));
    }
    let standing = |note: &Note| Standing::of(&note.path, &note.front);
    match (standing(&old), standing(&new)) {
        (before, after) if before == after => {}
        (_, after) if after.has_ended() => found.push(ending(after, &new)),
        (before, Standing::Live) if before.has_ended() => found.push(Happened::Restored),
        (_, Standing::Live) => found.push(Happened::Accepted),
        _ => found.push(Happened::Held),
    }

    let wordings = |note: &Note| note.front.earlier_wordings.len();
    let is_by_user = change.operation.by == Actor::Command;
    if found.is_empty() && is_by_user && wordings(&old) == wordings(&new) {
        found.push(Happened::Edited);
    }
    Some(found)
}
