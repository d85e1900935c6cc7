//! The keys that say that a note is out of use, and why.

use crate::ids::NoteId;
use crate::notes::file::front_matter::RetiredBy;
use crate::notes::file::note::Note;
use crate::notes::file::set_keys;
use crate::notes::file::set_keys::Yaml::{self, Plain, Text};
use crate::sys::clock::{self, Time};
use crate::sys::text;

const REASON_CHARS: usize = 600;

/// Why a note is taken out of use.
#[derive(Clone, Copy)]
pub enum Ending<'a> {
    Retired,
    Refused,
    /// The writer's answer with this attempt key reversed the note.
    Reversed(&'a str),
    /// The note was merged into the note with this id.
    Merged(&'a NoteId),
    /// The note is a proposal that has been accepted and applied.
    Applied,
}

pub struct Retirement<'a> {
    pub ending: Ending<'a>,
    /// The reason in words. The caller must have scrubbed this text.
    pub reason: &'a str,
    pub at: Time,
    /// The note that takes the retired one's place, if there is one.
    pub successor: Option<&'a NoteId>,
}

impl<'a> Retirement<'a> {
    pub fn now(ending: Ending<'a>, reason: &'a str) -> Self {
        Self {
            ending,
            reason,
            at: clock::now(),
            successor: None,
        }
    }

    /// Returns a copy of the note with the retirement keys set, or `None` if its front matter
    /// cannot be edited line by line.
    pub fn apply_to(&self, note: &Note, id: &NoteId) -> Option<Note> {
        let (by, detail) = match self.ending {
            Ending::Retired => (RetiredBy::User, None),
            Ending::Refused => (RetiredBy::Review, None),
            Ending::Reversed(key) => (RetiredBy::Writer, Some(("attempt_id", Text(key)))),
            Ending::Merged(into) => (RetiredBy::Merge, Some(("merged_into", Text(&into.0)))),
            Ending::Applied => (RetiredBy::Acceptance, None),
        };
        let time = clock::stamp(self.at);
        let reason = text::shorten(&text::one_line(self.reason), REASON_CHARS);
        let mut changes = vec![
            ("status", Plain(&"archived")),
            ("retired_by", Plain(&by)),
            ("retired_at", Plain(&time)),
            ("retired_reason", Text(&reason)),
        ];
        changes.extend(detail);
        if by == RetiredBy::User && !note.front.held_because.is_empty() && !note.front.is_retired()
        {
            changes.push(("retired_from", Plain(&"use")));
        }
        if let Some(successor) = self.successor {
            changes.push(("replaced_by", Text(&successor.0)));
        }
        if id.0 != note.front.id {
            changes.push(("retired_as", Text(&id.0)));
        }
        set_keys::with_keys(note, &changes)
    }
}

/// The keys that undo a retirement.
pub(super) fn unretire_keys() -> [(&'static str, Yaml<'static>); 4] {
    [
        ("status", Plain(&"active")),
        ("retired_by", Plain(&"null")),
        ("retired_at", Plain(&"null")),
        ("retired_reason", Plain(&"null")),
    ]
}
