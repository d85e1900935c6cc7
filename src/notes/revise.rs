//! Turns a writer's answer into operations on notes. Applying the same answer again, after a crash
//! at any point, ends in the same notes and the same report.

use anyhow::Result;

use super::card::{Card, Standing};
use super::coverage::Coverage;
use super::draft::{Draft, Speaker};
use super::index::{Index, KeptIndex};
use super::note::Note;
use super::operations::{Operations, Proof, Retirement};
use super::sameness::Claim;
use super::{ARCHIVED, Notebook, search};
use crate::base::{clock, text};
use crate::config::Review;
use crate::model::attempt::Shown;
use crate::model::lesson::{Action, Answer, Lesson, Provenance, Scope};
use crate::model::names::NoteId;
use crate::model::row::NoteChanges;
use crate::scrub::Scrubber;
use crate::state::journal::QueueLock;

const MAX_CREATES: usize = 12;
const DUPLICATE_CANDIDATES: usize = 20;

#[derive(Default)]
pub struct Applied {
    pub changes: NoteChanges,
    /// Why each action that had no effect was dropped.
    pub dropped: Vec<String>,
}

/// An answer, and all that decides what may come of it.
pub struct Revision<'a> {
    pub answer: &'a Answer,
    pub shown: &'a Shown,
    pub provenance: &'a Provenance,
    pub review: Review,
    pub scrubber: &'a Scrubber,
}

/// A note that an action is about.
struct Found {
    id: NoteId,
    standing: Standing,
    note: Note,
}

impl Found {
    fn read(index: &Index, card: &Card) -> Option<Self> {
        Some(Self {
            id: card.id.clone(),
            standing: card.standing,
            note: index.read(card).ok()?,
        })
    }
}

pub fn apply(
    revision: &Revision<'_>,
    notebook: &Notebook,
    kept: &mut KeptIndex,
    lock: &QueueLock<'_>,
) -> Result<Applied> {
    let applied = Applied {
        changes: NoteChanges::default(),
        dropped: revision.answer.dropped.clone(),
    };
    if revision.answer.actions.is_empty() {
        return Ok(applied);
    }
    let mut reviser = Reviser {
        revision,
        notes: Operations::with_index(notebook, kept.take(notebook)?, lock),
        applied,
    };
    if let Some(project) = &revision.provenance.project {
        reviser.notes.file_firmly(project, None);
    }

    let mut lessons = Vec::new();
    for action in &revision.answer.actions {
        if let Action::Create(lesson) = action {
            lessons.push(lesson);
        }
    }
    if lessons.len() > MAX_CREATES {
        let excess = text::counted(lessons.len() - MAX_CREATES, "CREATE");
        reviser.drop(format!("{excess} over the limit of {MAX_CREATES}"));
    }
    // New notes first, so that a crash never leaves a rule reversed without the one that replaces it.
    for lesson in lessons.into_iter().take(MAX_CREATES) {
        reviser.create(lesson)?;
    }
    for action in &revision.answer.actions {
        match action {
            Action::Create(_) => {}
            Action::Update { target } => reviser.update(target)?,
            Action::Delete { target, reason } => reviser.delete(target, reason)?,
        }
    }
    kept.keep(reviser.notes.into_index(), notebook);
    Ok(reviser.applied)
}

impl Revision<'_> {
    /// Whether the answer is about to archive this note.
    fn reverses(&self, id: &NoteId) -> bool {
        let deletes_it =
            |action: &Action| matches!(action, Action::Delete { target, .. } if target == id);
        self.shown.note_ids.contains(id) && self.answer.actions.iter().any(deletes_it)
    }

    /// Whether a new note with this speaker's quote waits for a person.
    fn holds(&self, speaker: Speaker) -> bool {
        match self.review {
            Review::None => false,
            Review::Unverified => speaker == Speaker::Nobody,
            Review::All => true,
        }
    }
}

struct Reviser<'a> {
    revision: &'a Revision<'a>,
    notes: Operations<'a>,
    applied: Applied,
}

fn record(ids: &mut Vec<NoteId>, id: NoteId) {
    if !ids.contains(&id) {
        ids.push(id);
    }
}

impl Reviser<'_> {
    fn drop(&mut self, reason: String) {
        self.applied.dropped.push(reason);
    }

    fn record_new(&mut self, id: NoteId, is_held: bool) {
        let changes = &mut self.applied.changes;
        if is_held {
            record(&mut changes.held, id);
        } else {
            changes.held.retain(|other| *other != id);
            changes.updated.retain(|other| *other != id);
            record(&mut changes.created, id);
        }
    }

    fn create(&mut self, lesson: &Lesson) -> Result<()> {
        let revision = self.revision;
        let speaker = Speaker::of(&lesson.evidence, revision.shown);
        let Some(draft) = Draft::new(lesson, speaker, revision.provenance, revision.scrubber)
        else {
            self.drop("a CREATE has no title".into());
            return Ok(());
        };
        let is_held = revision.holds(speaker);
        let Some(original) = self.original_of(&draft) else {
            self.notes.create(&draft, is_held)?;
            self.record_new(draft.id(), is_held);
            return Ok(());
        };
        let id = &original.id;
        if original.standing == Standing::Retired {
            self.drop(format!("a CREATE repeats {id}, which was retired"));
        } else if original.standing == Standing::Live && is_held && speaker == Speaker::Nobody {
            // A repeat that would itself be held proves nothing about a note that is in use.
            self.drop(format!(
                "a CREATE repeats {id} without a quote from the session"
            ));
        } else {
            self.repeat(original, is_held)?;
        }
        Ok(())
    }

    /// The note that already says what the draft does, if there is one.
    fn original_of(&self, draft: &Draft<'_>) -> Option<Found> {
        let index = self.notes.index();
        let lesson = &draft.lesson;
        let coverage = Coverage::new(index, draft.provenance.project.as_ref());
        let could_be_it = |card: &Card| {
            // One project's note does not stand in for a rule that was given for all of them.
            let is_narrower = lesson.scope == Scope::Global
                && card.project.is_some()
                && card.standing != Standing::Retired;
            card.standing != Standing::Reversed
                && !self.revision.reverses(&card.id)
                && coverage.covers(card)
                && !is_narrower
        };

        let mut originals = Vec::new();
        // The draft itself, if a crash has made us apply this answer again.
        if let Some(card) = index.get(&draft.id())
            && card.standing != Standing::Reversed
        {
            originals.extend(Found::read(index, card));
        }
        let claim = Claim::of(lesson);
        let query = format!("{} {} {}", lesson.title, lesson.rule, lesson.key_insight);
        for hit in search::search(index, &query, DUPLICATE_CANDIDATES, could_be_it) {
            if let Some(found) = Found::read(index, hit.card)
                && claim.repeats(&Claim::of(&found.note.front.lesson))
            {
                originals.push(found);
            }
        }
        originals.into_iter().min_by_key(|found| found.standing)
    }

    /// Takes a CREATE as proof of the note that it repeats. One that would go into use itself
    /// releases a held note.
    fn repeat(&mut self, mut original: Found, is_held: bool) -> Result<()> {
        let provenance = self.revision.provenance;
        let front = &original.note.front;
        let was_made_by_this_answer = front.attempt_id == provenance.key
            && front.created == clock::stamp(provenance.at)
            && front.proofs() == 1;
        if !was_made_by_this_answer {
            self.prove(&mut original)?;
        }
        // reflect's quarantine is not an answer's to lift.
        if original.standing == Standing::Held && !is_held && !original.note.front.is_quarantined()
        {
            self.notes.accept(original.note)?;
            self.record_new(original.id, false);
        } else if was_made_by_this_answer {
            self.record_new(original.id, original.standing == Standing::Held);
        }
        Ok(())
    }

    fn prove(&mut self, found: &mut Found) -> Result<()> {
        let id = found.id.clone();
        match self
            .notes
            .prove(&mut found.note, self.revision.provenance)?
        {
            Proof::Added => record(&mut self.applied.changes.updated, id),
            Proof::Known => {}
            Proof::Refused => self.drop(format!(
                "the front matter of {id} cannot be edited line by line"
            )),
        }
        Ok(())
    }

    /// The note that an action names, if the writer was shown it. If not, the action is dropped.
    fn offered(&mut self, action: &str, target: &NoteId) -> Option<Found> {
        let index = self.notes.index();
        if self.revision.shown.note_ids.contains(target)
            && let Some(card) = index.get(target)
            && let Some(found) = Found::read(index, card)
        {
            return Some(found);
        }
        let target = text::shorten(&self.revision.scrubber.clean(&target.0), 80);
        self.drop(format!(
            "{action} names `{target}`, which was not offered or is gone"
        ));
        None
    }

    fn update(&mut self, target: &NoteId) -> Result<()> {
        if let Some(mut found) = self.offered("UPDATE", target)
            && found.standing == Standing::Live
            && !self.revision.reverses(target)
        {
            self.prove(&mut found)?;
        }
        Ok(())
    }

    fn delete(&mut self, target: &NoteId, reason: &str) -> Result<()> {
        let found = match self.reversed_before_a_crash(target) {
            Some(found) => found,
            None => match self.offered("DELETE", target) {
                Some(found) if found.standing == Standing::Live => found,
                _ => return Ok(()),
            },
        };
        if !self
            .notes
            .index()
            .relative(&found.note.path)
            .starts_with(ARCHIVED)
        {
            let provenance = self.revision.provenance;
            let retirement = Retirement {
                by_answer: Some(&provenance.key),
                reason: &self.revision.scrubber.clean(reason),
                at: provenance.at,
            };
            self.notes.retire(target, found.note, &retirement)?;
        }
        record(&mut self.applied.changes.archived, target.clone());
        Ok(())
    }

    /// The note that this very answer has already marked as reversed under this id. By now the id
    /// may be another note's, which must not be reversed as well.
    fn reversed_before_a_crash(&self, target: &NoteId) -> Option<Found> {
        let index = self.notes.index();
        for card in index.cards() {
            if card.standing == Standing::Reversed
                && let Some(found) = Found::read(index, card)
                && found.note.front.attempt_id == self.revision.provenance.key
                && [&found.note.front.id, &found.note.front.retired_as].contains(&&target.0)
            {
                return Some(found);
            }
        }
        None
    }
}
