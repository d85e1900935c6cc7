//! The notes that a new session is given: its project's best and the global ones.

use std::time::Instant;

use super::index::{Card, Index, Standing};
use crate::app::App;
use crate::base::project::Project;
use crate::base::{clock, text};
use crate::model::marker::EmptyReason;
use crate::scrub::tags::{self, RECALL_TAG};

const OPENING: &str =
    "Notes from earlier sessions, best first. Follow them unless the user says otherwise.";
const LESSON_CHARS: usize = 700;
const HALF_LIFE_DAYS: f64 = 90.0;

/// After this many notes that do not fit, the rest are not read.
const MAX_MISFITS: usize = 5;

pub struct Recalled {
    /// Wrapped in a tag that the cascade strips, so that it is never learned again.
    pub context: String,
    pub ids: Vec<String>,
}

/// Age takes away at most half: a rule that nobody had to repeat may simply be working.
fn rank(card: &Card, now: i64) -> f64 {
    let age_days = now.saturating_sub(card.updated).max(0) as f64 / 86_400.0;
    let freshness = 0.5 + 0.5 * (-age_days / HALF_LIFE_DAYS).exp2();
    let proof = 1.0 + (card.proofs as f64).ln();
    let nearness = if card.project_id.is_empty() {
        1.0
    } else {
        1.25
    };
    card.confidence * proof * freshness * nearness * if card.speculative { 0.9 } else { 1.0 }
}

pub fn recall(app: &App, project: Option<&Project>) -> Result<Recalled, EmptyReason> {
    let deadline = Instant::now() + app.settings().recall_timeout;
    let index = Index::open_by(app, Some(deadline)).map_err(|_| EmptyReason::BreakerOpen)?;
    let recalled = best_of(&index, app, project);
    let reason = if index.complete {
        EmptyReason::NoEvidence
    } else {
        EmptyReason::BudgetExhausted
    };
    // Even in part, so that each session start gets further than the last.
    index.save();
    if recalled.ids.is_empty() {
        Err(reason)
    } else {
        Ok(recalled)
    }
}

fn best_of(index: &Index, app: &App, project: Option<&Project>) -> Recalled {
    let now = clock::now().timestamp();
    let live = index
        .cards
        .iter()
        .filter(|card| card.standing == Standing::Live && card.applies_to(project));
    let mut ranked: Vec<_> = live.map(|card| (rank(card, now), card)).collect();
    ranked.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.file.cmp(&b.1.file)));

    let wrap = |lines: &str| format!("<{RECALL_TAG}>\n{OPENING}\n{lines}</{RECALL_TAG}>");
    let mut room = app
        .settings()
        .recall_chars
        .0
        .saturating_sub(text::char_count(&wrap("")));
    let longest = LESSON_CHARS.min(room.saturating_sub(30));
    let (mut lines, mut ids, mut misfits) = (String::new(), Vec::new(), 0);
    for (_, card) in ranked {
        let Ok(note) = index.read(card) else { continue };
        let doubt = if card.speculative {
            " (unconfirmed)"
        } else {
            ""
        };
        let line = format!(
            "- {}{doubt}\n",
            tags::defuse_tags(&text::shorten(&note.lesson(&app.scrubber), longest))
        );
        match room.checked_sub(text::char_count(&line)) {
            Some(left) if !lines.contains(&line) => {
                room = left;
                lines.push_str(&line);
                ids.push(card.id.clone());
            }
            Some(_) => {}
            None if misfits == MAX_MISFITS => break,
            None => misfits += 1,
        }
    }
    Recalled {
        context: wrap(&lines),
        ids,
    }
}
