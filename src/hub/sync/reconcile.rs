//! Builds the resulting versions of a note that two machines have both changed. Nothing here writes
//! a file.

use crate::ids::NoteId;
use crate::notes::edit::accept::rule_hash;
use crate::notes::edit::proofs::ConfirmedValues;
use crate::notes::edit::retirement::{Ending, Retirement};
use crate::notes::file::history::{self, QUOTED_FROM_KEY, QUOTES_KEY, union};
use crate::notes::file::lesson::ProposalKind;
use crate::notes::file::note::Note;
use crate::notes::file::set_keys;
use crate::notes::file::set_keys::Yaml::{Plain, Quotes, Text, Texts};
use crate::notes::index::card::Standing;
use crate::notes::learn::draft::file_stem;
use crate::notes::{ARCHIVED, REVIEW, stem_of};

/// Why the edit that lost waits for review.
const CONFLICT: &str = "another machine changed the same note at the same time";

/// Returns the winner of a conflict with the loser's extra proofs and quotes added, confirmed if
/// the loser is, and pinned as `is_pinned` says. `None` if that changes nothing or the keys cannot be
/// edited.
pub fn merge_into_winner(winner: &Note, loser: &Note, is_pinned: bool) -> Option<Note> {
    let mut sessions = winner.front.sessions();
    let mut gained = loser.front.sessions();
    gained.retain(|session| !sessions.contains(session));
    let proofs = winner.front.proofs().saturating_add(gained.len() as u64);
    let confirmed = ConfirmedValues::of(winner);
    let quotes = history::later_quotes_with(winner, loser.front.later_quotes.clone());
    let repeated_in = union(&winner.front.repeated_in, &loser.front.repeated_in);
    let quoted_from = union(&winner.front.quoted_from, &loser.front.quoted_from);
    let mut changes = Vec::new();
    if quotes.len() > winner.front.later_quotes.len() {
        changes.push((QUOTES_KEY, Quotes(&quotes)));
    }
    if quoted_from != winner.front.quoted_from {
        changes.push((QUOTED_FROM_KEY, Texts(&quoted_from)));
    }
    if repeated_in != winner.front.repeated_in {
        changes.push(("repeated_in", Texts(&repeated_in)));
    }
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
    set_keys::with_keys(winner, &changes)
}

/// Returns a copy of the note with the retirement keys set, or `None` if its front matter cannot be
/// edited line by line.
pub fn as_retired(note: &Note, reason: &str) -> Option<Note> {
    let retirement = Retirement::now(Ending::Retired, reason);
    retirement.apply_to(note, &NoteId(note.front.id.clone()))
}

/// Turns the loser of a conflict into a proposal to replace the winner, and returns its path and
/// text. The same conflict always gives the same path. All paths are relative to the knowledge
/// base.
pub fn loser_as_proposal(loser: &Note, winner: &Note) -> (String, String) {
    let stem = file_stem(&format!("other edit {}", loser.title()), &loser.text);
    let (id, doubt) = (NoteId::of_stem(&stem).0, CONFLICT);
    let (targets, winners_rule) = ([winner.front.id.clone()], rule_hash(winner));
    let mut keys = vec![
        ("id", Text(&id)),
        ("title", Text(loser.title())),
        ("held_because", Text(doubt)),
    ];
    if loser.front.has_rule() {
        keys.push(("kind", Plain(&ProposalKind::Reversal)));
        keys.push(("targets", Texts(&targets)));
        keys.push(("replaces_rule", Text(&winners_rule)));
        keys.push(("reason", Text(doubt)));
    }
    let has_ended = Standing::of(&loser.path, &loser.front).has_ended();
    let folder = if has_ended { ARCHIVED } else { REVIEW };
    match set_keys::with_keys(loser, &keys) {
        Some(proposal) => (format!("{folder}/{stem}.md"), proposal.text),
        // Keep the file name, since it may serve as the note's title.
        None => (
            format!("{folder}/{stem}/{}.md", stem_of(&loser.path)),
            loser.text.clone(),
        ),
    }
}
