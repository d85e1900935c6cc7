//! Describes existing notes for a writer's prompt, one line each, within a limit.

use std::ops::Not;

use chrono::NaiveDate;
use serde::Serialize;

use super::draft::SENTENCE_CHARS;
use crate::guard::Guard;
use crate::guard::patterns::{GuardAction, WrittenGuard};
use crate::ids::NoteId;
use crate::notes::file::lesson::Scope;
use crate::notes::index::Index;
use crate::notes::index::card::{Card, Standing};
use crate::scrub::Scrubber;
use crate::session::cascade::frame::json_line;
use crate::sys::text;

/// How many notes that do not fit are skipped before the rest are left unread.
const MAX_TOO_LONG: usize = 5;

/// An existing note as it is shown to a writer, so that the writer can revise it.
#[serde_with::apply(bool => #[serde(skip_serializing_if = "Not::not")])]
#[derive(Serialize)]
struct KnownNote<'a> {
    id: &'a str,
    rule: String,
    scope: Scope,
    /// The day on which the note's lesson was last taught.
    date: NaiveDate,
    #[serde(skip_serializing_if = "Option::is_none")]
    guard: Option<ShownGuard>,
    /// Whether the session was given the note.
    given: bool,
    /// Whether the user ever had to repeat the rule to an agent that had been given it.
    repeated: bool,
    held: bool,
    candidate: bool,
    retired: bool,
}

#[derive(Serialize)]
#[serde(untagged)]
enum ShownGuard {
    Whole(WrittenGuard),
    /// Only what the guard does, where there is no room for its patterns.
    Action(GuardAction),
}

/// The lines of a prompt's `<known_notes>`, and the ids of their notes.
#[derive(Default)]
pub struct KnownLines {
    pub text: String,
    pub ids: Vec<NoteId>,
    /// Whether a note was left out for want of room.
    pub is_cut: bool,
}

impl KnownLines {
    pub fn followed_by(mut self, more: Self) -> Self {
        self.text += &more.text;
        self.ids.extend(more.ids);
        self.is_cut |= more.is_cut;
        self
    }
}

/// Describes the notes of one index.
pub struct Describer<'a> {
    pub index: &'a Index,
    pub scrubber: &'a Scrubber,
    /// The notes that the session was given.
    pub given: &'a [NoteId],
}

impl Describer<'_> {
    /// Returns a line for as many of `cards` as fit in `room` characters, the first ones first.
    ///
    /// A missing note is learned twice, so every note gets its line before any gets its guard's patterns.
    pub fn lines(&self, cards: &[&Card], mut room: usize) -> KnownLines {
        let mut known = KnownLines::default();
        let mut described = Vec::new();
        let mut too_long = 0;
        for card in cards {
            let Some(note) = self.describe(card) else {
                continue;
            };
            let line = json_line(&note) + "\n";
            if let Some(left) = room.checked_sub(text::char_count(&line)) {
                room = left;
                described.push((card, note, line));
            } else {
                known.is_cut = true;
                too_long += 1;
                if too_long > MAX_TOO_LONG {
                    break;
                }
            }
        }
        for (card, mut note, mut line) in described {
            if let Some(guard) = card.guard().and_then(|it| self.public_guard(it)) {
                note.guard = Some(ShownGuard::Whole(guard));
                let longer = json_line(&note) + "\n";
                let room_with_it = room + text::char_count(&line);
                if let Some(left) = room_with_it.checked_sub(text::char_count(&longer)) {
                    (room, line) = (left, longer);
                }
            }
            known.text += &line;
            known.ids.push(card.id.clone());
        }
        known
    }

    /// Returns the note with its rule scrubbed, or `None` if that takes its file, which cannot be read.
    fn describe<'a>(&'a self, card: &'a Card) -> Option<KnownNote<'a>> {
        let rule = self.index.instruction(card, self.scrubber).ok()?;
        Some(KnownNote {
            id: card.short_id(),
            rule: text::shorten(&rule, SENTENCE_CHARS),
            scope: match card.project {
                Some(_) => Scope::Project,
                None => Scope::Global,
            },
            date: card.updated.date_naive(),
            guard: card.guard().map(|guard| ShownGuard::Action(guard.action)),
            given: self.given.contains(&card.id),
            repeated: card.times_taught > card.proofs,
            held: card.standing == Standing::Held,
            candidate: card.standing == Standing::Candidate,
            retired: card.standing.is_rejected(),
        })
    }

    /// Returns a guard for the writer to see, unless the user has typed a secret into it.
    fn public_guard(&self, guard: &Guard) -> Option<WrittenGuard> {
        let patterns = guard.patterns();
        let is_public = patterns.all().all(|it| self.scrubber.clean(it) == *it);
        is_public.then(|| WrittenGuard::of(&patterns, guard.action))
    }
}
