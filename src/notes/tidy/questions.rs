//! The part of tidying that needs a writer: builds its prompts, and turns its answers into
//! proposals.

use anyhow::Result;

use super::{Proposal, duplicates};
use crate::config::Settings;
use crate::ids::NoteId;
use crate::notes::file::lesson::{Answer, Lesson, ProposalKind, WriterAction};
use crate::notes::index::Index;
use crate::notes::index::card::{Card, Standing};
use crate::notes::index::coverage::Coverage;
use crate::notes::learn::draft::SENTENCE_CHARS;
use crate::notes::learn::known::Describer;
use crate::notes::learn::prompt::Prompt;
use crate::project::exclusion::Exclusion;
use crate::scrub::Scrubber;
use crate::store::attempt::{Question, Task};
use crate::sys::text;

/// Whether the note may be shown to a writer: it is in use, and not in an excluded project.
pub fn may_be_sent(card: &Card, exclusion: &Exclusion) -> bool {
    let filed = card.project.as_ref();
    card.standing == Standing::Live && !filed.is_some_and(|filed| filed.is_excluded(exclusion))
}

/// Builds the prompt for a question, with as many of its notes as may be sent and fit the size
/// limit.
pub fn prompt(
    question: &Question,
    index: &Index,
    settings: &Settings,
    exclusion: &Exclusion,
    scrubber: &Scrubber,
) -> Prompt {
    let mut cards = Vec::new();
    for id in &question.notes {
        cards.extend(index.get(id).filter(|card| may_be_sent(card, exclusion)));
    }
    let describer = Describer {
        index,
        scrubber,
        given: &[],
    };
    let known = |room| describer.lines(&cards, room);
    Prompt::about_notes(question.task, known, settings.max_input_chars.0)
}

/// Splits `cards` into the sets that one session is given together: each project's own notes plus
/// the global ones. So no call shows one project's notes beside another's.
pub fn given_together(index: &Index, cards: &[&Card]) -> Result<Vec<Vec<NoteId>>> {
    let mut sets = Vec::new();
    let mut left = cards.to_vec();
    left.retain(|card| card.project.is_some());
    while let Some(card) = left.pop() {
        let project = index.read(card)?.front.project();
        let coverage = Coverage::new(index, project.as_ref());
        left.retain(|other| !coverage.owns(other));
        let given = cards
            .iter()
            .filter(|card| coverage.is_live_and_covered(card));
        sets.push(given.map(|card| card.id.clone()).collect());
    }
    if sets.is_empty() {
        sets.push(cards.iter().map(|card| card.id.clone()).collect());
    }
    Ok(sets)
}

/// Returns the proposals in a writer's answer. If a requested summary is missing, one is built from
/// the notes' rules.
pub fn proposals(
    question: &Question,
    answer: &Answer,
    index: &Index,
    scrubber: &Scrubber,
) -> Vec<Proposal> {
    if question.task == Task::Summary {
        let written = answer
            .lessons()
            .find(|lesson| !lesson.rule.trim().is_empty());
        return Vec::from_iter(summary(&question.notes, written, index, scrubber));
    }
    let answer = answer.with_full_ids(&question.notes);
    let mut proposals = Vec::new();
    for action in &answer.actions {
        if let WriterAction::Merge(ids) = action {
            let shown = ids.iter().filter(|id| question.notes.contains(id));
            let mut cards = Vec::from_iter(shown.filter_map(|id| index.get(id)));
            cards.retain(|card| card.standing == Standing::Live);
            proposals.extend(duplicates::of_group(cards));
        }
    }
    for deletion in answer.deletions() {
        if question.notes.contains(&deletion.target) {
            let targets = vec![deletion.target.clone()];
            proposals.push(Proposal::new(
                ProposalKind::Contradiction,
                targets,
                &deletion.reason,
            ));
        }
    }
    proposals
}

/// Returns a proposal to merge notes into a new one. The new note is `written`, or else the notes'
/// rules joined together.
pub fn summary(
    ids: &[NoteId],
    written: Option<&Lesson>,
    index: &Index,
    scrubber: &Scrubber,
) -> Option<Proposal> {
    let mut rules = Vec::new();
    for id in ids {
        let rule = index.instruction(index.get(id)?, scrubber).ok()?;
        let stop = if rule.ends_with(char::is_alphanumeric) {
            "."
        } else {
            ""
        };
        let rule = format!("{rule}{stop}");
        if !rules.contains(&rule) {
            rules.push(rule);
        }
    }
    let lesson = written
        .cloned()
        .unwrap_or_else(|| Lesson::of_rule(&rules.join(" ")));
    let mut reason = "you grouped them in reflect's browser".to_owned();
    if text::char_count(&lesson.rule) > SENTENCE_CHARS {
        reason += "; together they are too long for one rule, so edit this before you accept it";
    }
    Some(Proposal {
        summary: Some(lesson),
        ..Proposal::new(ProposalKind::Merge, ids.to_vec(), reason)
    })
}
