//! The notes that a new session is given: its project's best and the global ones.

use std::time::Instant;

use super::Notebook;
use super::card::Card;
use super::coverage::Coverage;
use super::index::Index;
use crate::base::clock::{self, Time};
use crate::base::project::Project;
use crate::base::text;
use crate::config::Settings;
use crate::model::marker::EmptyReason;
use crate::model::names::NoteId;
use crate::scrub::Scrubber;
use crate::scrub::tags::{self, RECALL_TAG};

const OPENING: &str =
    "Notes from earlier sessions, best first. Follow them unless the user says otherwise.";
const HALF_LIFE_DAYS: f64 = 90.0;

/// As much of a rule as an agent is told.
pub const LESSON_CHARS: usize = 700;

/// Set aside for what stands around one lesson on its line.
const LINE_FRAME_CHARS: usize = 30;

/// After this many notes that do not fit, the rest are not read.
const MAX_TOO_LONG: usize = 5;

struct Hit<'a> {
    card: &'a Card,
    score: f64,
}

pub struct Recalled {
    /// Wrapped in a tag that the cascade strips, so that it is never learned again.
    pub context: String,
    pub ids: Vec<NoteId>,
}

/// Opens the index with as many of the changed notes as can be read within `recall_timeout`. Even
/// an incomplete index is saved, so each session start gets further than the last.
pub fn open_index(notebook: &Notebook, settings: &Settings) -> Result<Index, EmptyReason> {
    let deadline = Instant::now() + settings.recall_timeout;
    Index::open_by(notebook, Some(deadline)).or(Err(EmptyReason::BreakerOpen))
}

/// The best notes for a session of this project that fit `recall_chars`, or why there are none.
pub fn recall(
    index: &Index,
    project: Option<&Project>,
    settings: &Settings,
    scrubber: &Scrubber,
) -> Result<Recalled, EmptyReason> {
    let ranked = ranked(index, project, clock::now());
    let recalled = pack(index, &ranked, settings.recall_chars.0, scrubber);
    if !recalled.ids.is_empty() {
        Ok(recalled)
    } else if index.is_complete() {
        Err(EmptyReason::NoEvidence)
    } else {
        Err(EmptyReason::BudgetExhausted)
    }
}

/// The notes in use that apply to the project: pinned ones, then the person's own, then by rank.
fn ranked<'a>(index: &'a Index, project: Option<&Project>, now: Time) -> Vec<Hit<'a>> {
    let coverage = Coverage::new(index, project);
    let mut hits = Vec::new();
    for card in index.cards() {
        if coverage.gives(card) {
            hits.push(Hit {
                card,
                score: rank(card, now),
            });
        }
    }
    let class = |hit: &Hit<'_>| (hit.card.pinned, hit.card.is_persons);
    hits.sort_unstable_by(|a, b| {
        class(b)
            .cmp(&class(a))
            .then_with(|| b.score.total_cmp(&a.score))
            .then_with(|| a.card.file.cmp(&b.card.file))
    });
    hits
}

/// How much a note is worth with no query to go by.
fn rank(card: &Card, now: Time) -> f64 {
    let age_days = (now - card.updated).num_seconds().max(0) as f64 / 86_400.0;
    // Age takes away at most half: a rule that nobody had to repeat may simply be working.
    let freshness = 0.5 + 0.5 * (-age_days / HALF_LIFE_DAYS).exp2();
    let proof = 1.0 + (card.proofs as f64).ln();
    let nearness = if card.project.is_some() { 1.25 } else { 1.0 };
    let certainty = if card.speculative { 0.9 } else { 1.0 };
    card.confidence * proof * freshness * nearness * certainty
}

fn wrapped(lines: &str) -> String {
    format!("<{RECALL_TAG}>\n{OPENING}\n{lines}</{RECALL_TAG}>")
}

/// As many of the hits as fit in `max_chars`, a line for each, in their order.
fn pack(index: &Index, hits: &[Hit<'_>], max_chars: usize, scrubber: &Scrubber) -> Recalled {
    let mut room = max_chars.saturating_sub(text::char_count(&wrapped("")));
    let longest = LESSON_CHARS.min(room.saturating_sub(LINE_FRAME_CHARS));
    let mut lines = String::new();
    let mut ids = Vec::new();
    let mut too_long = 0;
    for Hit { card, .. } in hits {
        let Ok(note) = index.read(card) else { continue };
        let instruction = text::shorten(&note.instruction(scrubber), longest);
        let doubt = if card.speculative {
            " (unconfirmed)"
        } else {
            ""
        };
        let line = format!("- {}{doubt}\n", tags::defuse_tags(&instruction));
        let chars = text::char_count(&line);
        if chars > room {
            too_long += 1;
            if too_long > MAX_TOO_LONG {
                break;
            }
        } else if !lines.contains(&line) {
            room -= chars;
            lines += &line;
            ids.push(card.id.clone());
        }
    }
    Recalled {
        context: wrapped(&lines),
        ids,
    }
}
