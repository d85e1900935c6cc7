//! The versions of a note that come of two machines' changes to it. Nothing here writes a file.

use std::path::Path;

use anyhow::Result;

use super::card::Standing;
use super::draft::file_stem;
use super::edit::Yaml::{Plain, Text, Texts};
use super::fingerprint::have_one_scope;
use super::index::{Found, Index};
use super::note::Note;
use super::operations::{Confirmed, RetiredBy, Retirement};
use super::trust::Doubt;
use super::{ARCHIVED, REVIEW, edit, stem_of};
use crate::base::{clock, text};
use crate::model::lesson::Kind;
use crate::model::names::NoteId;

/// The winner with the proofs that only the loser has, confirmed if the loser is, and with this pin.
/// `None` if that changes nothing.
pub fn with_gains(winner: &Note, loser: &Note, is_pinned: bool) -> Option<Note> {
    let mut sessions = winner.front.sessions();
    let mut gained = loser.front.sessions();
    gained.retain(|session| !sessions.contains(session));
    let proofs = winner.front.proofs().saturating_add(gained.len() as u64);
    let confirmed = Confirmed::of(winner);
    let mut changes = Vec::new();
    if !gained.is_empty() {
        sessions.append(&mut gained);
        changes.push(("proof_count", Plain(&proofs)));
        changes.push(("source_sessions", Texts(&sessions)));
    }
    if winner.front.is_speculative() && !loser.front.is_speculative() {
        changes.extend(confirmed.keys());
    }
    if is_pinned != winner.front.is_pinned() {
        changes.push(("pinned", Plain(&is_pinned)));
    }
    if changes.is_empty() {
        return None;
    }
    edit::with_keys(winner, &changes)
}

/// The note with the keys that retire it. `None` if its layout forbids them.
pub fn as_retired(note: &Note, reason: &str) -> Option<Note> {
    let retirement = Retirement {
        by: RetiredBy::Person,
        reason,
        at: clock::now(),
    };
    retirement.written_into(note, &NoteId(note.front.id.clone()))
}

/// The file and the text of the version that lost a conflict, as a proposal to put it in the winner's
/// place. The same conflict gives the same file. The notes' paths are relative to the knowledge base.
pub fn as_other_edit(loser: &Note, winner: &Note) -> (String, String) {
    let stem = file_stem(&format!("other edit {}", loser.title()), &loser.text);
    let (id, doubt) = (NoteId::of_stem(&stem).0, Doubt::Conflict.to_string());
    let (targets, winners_rule) = ([winner.front.id.clone()], rule_hash(winner));
    let mut keys = vec![
        ("id", Text(&id)),
        ("title", Text(loser.title())),
        ("held_because", Text(&doubt)),
    ];
    if loser.front.has_rule() {
        keys.push(("kind", Plain(&Kind::Reversal)));
        keys.push(("targets", Texts(&targets)));
        keys.push(("replaces_rule", Text(&winners_rule)));
        keys.push(("reason", Text(&doubt)));
    }
    let has_ended = Standing::of(&loser.path, &loser.front).has_ended();
    let folder = if has_ended { ARCHIVED } else { REVIEW };
    match edit::with_keys(loser, &keys) {
        Some(proposal) => (format!("{folder}/{stem}.md"), proposal.text),
        // Its file's name may be its title.
        None => (
            format!("{folder}/{stem}/{}.md", stem_of(&loser.path)),
            loser.text.clone(),
        ),
    }
}

fn rule_hash(note: &Note) -> String {
    text::digest(
        text::printable(&note.instruction_through(str::to_owned)).as_bytes(),
        4,
    )
}

/// The note in use whose place an edit that lost is to take. An id that is only a file's name may be
/// another note's too, so such a note must still have the rule that won.
pub(super) fn replaced_by(index: &Index, edit: &Note) -> Result<Option<Found>> {
    // Those that state the id, and have another rule by now. Only a single one is surely meant.
    let mut reworded = Vec::new();
    for card in index.cards() {
        if (card.standing == Standing::Live || card.is_half_retired())
            && edit.front.targets.contains(&card.own_id)
        {
            let found = index.found(card)?;
            let states_its_id = card.own_id != stem_of(Path::new(&card.file));
            let is_in_scope = have_one_scope(&found.note, edit);
            if is_in_scope && rule_hash(&found.note) == edit.front.replaces_rule {
                return Ok(Some(found));
            } else if states_its_id && (is_in_scope || !found.note.front.created.is_empty()) {
                reworded.push(found);
            }
        }
    }
    Ok(reworded.pop().filter(|_| reworded.is_empty()))
}
