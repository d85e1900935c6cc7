//! Records in a note that a session has taught its lesson again.

use anyhow::Result;

use super::operations::Operations;
use crate::notes::file::front_matter::{Confidence, Front, SPECULATIVE};
use crate::notes::file::history::{self, QUOTED_FROM_KEY, QUOTES_KEY, Quote};
use crate::notes::file::lesson::Provenance;
use crate::notes::file::note::Note;
use crate::notes::file::set_keys::Yaml::{self, Plain, Quotes, Text, Texts};
use crate::notes::index::IndexedNote;
use crate::sys::clock::{self, Time};

/// A session's teaching of a lesson that a note has already.
pub struct Teaching<'a> {
    pub provenance: &'a Provenance,
    pub at: Time,
    /// The words that taught it, scrubbed, if they were found in the session.
    pub quote: Option<Quote>,
}

/// The result of adding a proof to a note.
#[derive(PartialEq)]
pub enum ProofOutcome {
    Added,
    /// The session had been counted before.
    AlreadyCounted,
    /// The note's YAML is laid out in a way that cannot be edited line by line.
    NotEditable,
}

/// Counts a session as proof of a note, once, and keeps its quote. A speculative note is confirmed by
/// another session, or by its own once that has ended.
pub fn add_proof(
    notes: &mut Operations<'_>,
    found: &mut IndexedNote,
    teaching: &Teaching<'_>,
) -> Result<ProofOutcome> {
    let (front, provenance) = (&found.note.front, teaching.provenance);
    let mut sessions = front.sessions();
    let is_new_session = !sessions.contains(&provenance.session);
    let confirms = front.is_speculative() && (is_new_session || !provenance.speculative);
    let is_repeated_after_a_crash = front.attempt_id == provenance.key;

    let quotes = KeptQuotes::after(teaching, &found.note);
    let mut changes = quotes.changes_to(front);
    if !is_new_session && !confirms && !is_repeated_after_a_crash {
        if !changes.is_empty() {
            notes.set_keys(&mut found.note, &changes)?;
        }
        return Ok(ProofOutcome::AlreadyCounted);
    }

    let proofs = front.proofs() + 1;
    let confirmed = ConfirmedValues::of(&found.note);
    let time = clock::stamp(teaching.at.max(found.updated));
    if is_new_session {
        sessions.push(provenance.session.clone());
        changes.push(("proof_count", Plain(&proofs)));
        changes.push(("source_sessions", Texts(&sessions)));
    }
    if confirms {
        changes.extend(confirmed.keys());
    }
    changes.push(("updated", Plain(&time)));
    changes.push(("attempt_id", Text(&provenance.key)));
    if notes.set_keys(&mut found.note, &changes)? {
        Ok(ProofOutcome::Added)
    } else {
        Ok(ProofOutcome::NotEditable)
    }
}

/// Pins a note whose rule the user had to repeat although the agent had been given it. The note
/// gains no proof, but keeps the quote, is confirmed, and is given before any other from now on.
pub fn pin_as_failed(
    notes: &mut Operations<'_>,
    found: &mut IndexedNote,
    teaching: &Teaching<'_>,
) -> Result<()> {
    let front = &found.note.front;
    let confirmed = ConfirmedValues::of(&found.note);
    let time = clock::stamp(teaching.at.max(found.updated));
    let quotes = KeptQuotes::after(teaching, &found.note);
    let session = teaching.provenance.session.clone();
    let sessions = history::union(&front.repeated_in, &[session]);
    let mut changes = vec![
        ("pinned", Plain(&true)),
        ("updated", Plain(&time)),
        ("repeated_in", Texts(&sessions)),
    ];
    changes.extend(quotes.changes_to(front));
    if front.is_speculative() {
        changes.extend(confirmed.keys());
    }
    notes.set_keys(&mut found.note, &changes).map(drop)
}

/// A note's later quotes after a teaching, and the projects that they are from.
struct KeptQuotes {
    quotes: Vec<Quote>,
    quoted_from: Vec<String>,
}

impl KeptQuotes {
    fn after(teaching: &Teaching<'_>, note: &Note) -> Self {
        let project = teaching.provenance.project.as_ref();
        let (root, remote) = (
            project.map(|it| &*it.root),
            project.and_then(|it| it.remote.as_deref()),
        );
        Self {
            quotes: history::later_quotes_with(note, teaching.quote.clone()),
            quoted_from: history::quoted_from_with(&note.front, root, remote),
        }
    }

    /// Returns the keys to set in the note, which are none unless the quote is new.
    fn changes_to(&self, front: &Front) -> Vec<(&'static str, Yaml<'_>)> {
        let mut changes = Vec::new();
        if self.quotes.len() > front.later_quotes.len() {
            changes.push((QUOTES_KEY, Quotes(&self.quotes)));
            if self.quoted_from != front.quoted_from {
                changes.push((QUOTED_FROM_KEY, Texts(&self.quoted_from)));
            }
        }
        changes
    }
}

/// The tags and confidence that a speculative note gets when it is confirmed.
pub struct ConfirmedValues {
    tags: Vec<String>,
    confidence: Option<(f64, Confidence)>,
}

impl ConfirmedValues {
    pub fn of(note: &Note) -> Self {
        let mut tags = note.front.lesson.tags.clone();
        tags.retain(|tag| !tag.eq_ignore_ascii_case(SPECULATIVE));
        let number = note.front.confirmed_confidence;
        Self {
            tags,
            confidence: number.map(|number| (number, Confidence::of_number(number))),
        }
    }

    pub fn keys(&self) -> Vec<(&'static str, Yaml<'_>)> {
        let mut keys = vec![("tags", Texts(&self.tags))];
        if let Some((number, word)) = &self.confidence {
            keys.push(("confidence", Plain(word)));
            keys.push(("confidence_num", Plain(number)));
        }
        keys
    }
}
