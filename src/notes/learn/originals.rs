//! Finds an existing note with the same rule as a draft.

use super::draft::Draft;
use super::quote;
use super::similarity::NormalizedRule;
use super::trust::RuleHistory;
use crate::ids::NoteId;
use crate::notes::file::history::Wording;
use crate::notes::file::lesson::{Lesson, Scope};
use crate::notes::index::card::{Card, Standing};
use crate::notes::index::coverage::Coverage;
use crate::notes::index::{Index, IndexedNote};
use crate::notes::search::terms::{self, Term};
use crate::sys::clock::{self, Time};

const MAX_COMPARED: usize = 20;

/// What the existing notes say about a draft's rule: a duplicate, and any earlier retirement.
pub struct Originals {
    /// A note with the same rule that is in use, held or quarantined, if there is one.
    pub duplicate: Option<IndexedNote>,
    /// A candidate with the same rule, if there is one.
    pub candidate: Option<IndexedNote>,
    /// Whether the rule was retired or reversed before. `RuleHistory::None` if a note in use has
    /// it.
    pub past: RuleHistory,
}

/// Searches for the draft's rule among the notes that apply in its project, skipping those in
/// `except`.
pub fn of(draft: &Draft<'_>, index: &Index, except: &[&NoteId]) -> Originals {
    let lesson = &draft.lesson;
    let coverage = Coverage::new(index, draft.provenance.project.as_ref());
    let could_be_it = |card: &Card| {
        // A note for one project is not a duplicate of a global rule.
        let is_narrower =
            lesson.scope == Scope::Global && card.project.is_some() && !card.standing.is_rejected();
        card.is_a_rule() && coverage.covers(card) && !is_narrower && !except.contains(&&card.id)
    };
    let claim = NormalizedRule::of(lesson);
    let words = format!("{} {} {}", lesson.title, lesson.rule, lesson.key_insight);

    let mut same = Vec::new();
    let mut candidate = None;
    let mut past = RuleHistory::None;
    for card in most_similar(index, &words, could_be_it) {
        if card.updated > draft.said.at && was_reworded_from(&claim, card, draft.said.at, index) {
            past = past.max(RuleHistory::ReversedLater);
        }
        // Most notes are ruled out without reading their files.
        if !card.standing.is_rejected()
            && card
                .stated_rule()
                .is_some_and(|rule| !claim.may_repeat(rule))
        {
            continue;
        }
        let Ok(mut found) = index.load(card) else {
            continue;
        };
        let other = &found.note.front.lesson;
        let other_claim = NormalizedRule::of(other);
        if claim.repeats(&other_claim) {
            // For a merged note, use the note that it was merged into.
            if found.standing == Standing::Merged {
                let Ok(survivor) = index.load(index.survivor(card)) else {
                    continue;
                };
                found = survivor;
            }
            past = past.max(history_of(&found, draft.said.at));
            if found.standing == Standing::Candidate {
                if candidate
                    .as_ref()
                    .is_none_or(|it: &IndexedNote| it.updated < found.updated)
                {
                    candidate = Some(found);
                }
            } else if !found.standing.has_ended() {
                same.push(found);
            }
        } else if history_of(&found, draft.said.at) == RuleHistory::RetiredLater
            && (quote::overlap(&lesson.evidence, &other.evidence) || claim.resembles(&other_claim))
        {
            past = past.max(RuleHistory::SimilarRetiredLater);
        }
    }
    let same = same.into_iter().min_by_key(|found| found.standing);
    if same
        .as_ref()
        .is_some_and(|it| it.standing == Standing::Live)
    {
        past = RuleHistory::None;
    }
    Originals {
        duplicate: same,
        candidate,
        past,
    }
}

/// Whether the note had this rule when it was said, and has got other words since.
fn was_reworded_from(rule: &NormalizedRule, card: &Card, said_at: Time, index: &Index) -> bool {
    let is_it = |wording: &Wording| {
        wording.merged_from.is_empty()
            && clock::parse(&wording.until).is_some_and(|until| said_at < until)
            && rule.repeats(&NormalizedRule::of(&Lesson::of_rule(&wording.rule)))
    };
    card.has_earlier_wordings
        && index
            .read(card)
            .is_ok_and(|it| it.front.earlier_wordings.iter().any(is_it))
}

/// Returns the wanted notes that have the greatest share of terms in common with `text`. It scans
/// the cards, since the database would have to be rebuilt after each new note.
fn most_similar<'a>(
    index: &'a Index,
    text: &str,
    is_wanted: impl Fn(&Card) -> bool,
) -> Vec<&'a Card> {
    let mut ours = terms::of_note(text);
    ours.sort_unstable();
    ours.dedup();
    // A test of one bit rules out nearly every term.
    let bit = |term: Term| 1_u128 << (term % u128::BITS);
    let bits = ours.iter().fold(0, |bits, term| bits | bit(*term));
    let mut alike = Vec::new();
    for card in index.cards().iter().filter(|card| is_wanted(card)) {
        let is_ours = |(term, _): &_| bits & bit(*term) != 0 && ours.binary_search(term).is_ok();
        let shared = card.terms().filter(is_ours).count();
        if shared > 0 {
            alike.push((
                shared as f64 / (ours.len() + card.terms().len()) as f64,
                card,
            ));
        }
    }
    let best_first = |a: &(f64, &Card), b: &(f64, &Card)| {
        b.0.total_cmp(&a.0).then_with(|| a.1.file.cmp(&b.1.file))
    };
    if alike.len() > MAX_COMPARED {
        alike.select_nth_unstable_by(MAX_COMPARED, best_first);
        alike.truncate(MAX_COMPARED);
    }
    alike.sort_unstable_by(best_first);
    alike.into_iter().map(|(_, card)| card).collect()
}

/// Returns whether the note was retired or reversed, and whether that was before or after
/// `said_at`.
pub(super) fn history_of(found: &IndexedNote, said_at: Time) -> RuleHistory {
    let was_later = said_at < found.note.front.retired_at().unwrap_or(found.updated);
    match found.standing {
        Standing::Retired | Standing::Refused if was_later => RuleHistory::RetiredLater,
        Standing::Retired | Standing::Refused => RuleHistory::RetiredEarlier,
        Standing::Reversed if was_later => RuleHistory::ReversedLater,
        _ => RuleHistory::None,
    }
}
