//! Applies a writer's answer to the notes, as far as [`trust`] allows. It is idempotent: applying
//! the same answer again, after a crash at any point, gives the same notes and the same report.

mod reversal;

use anyhow::Result;

use super::draft::{self, Draft, MAX_RULE_CHARS, ProposedChange, SENTENCE_CHARS};
use super::mentions::{self, Mention};
use super::originals::{self, Originals};
use super::quote::{Attribution, Speaker};
use super::trust::{self, Decision, NewNote, Proposed, Proposer, RuleHistory};
use crate::config::Review;
use crate::guard::patterns::WrittenGuard;
use crate::ids::NoteId;
use crate::notes::Notebook;
use crate::notes::edit::operations::{Operations, PROJECT_KEYS_TIME_LIMIT};
use crate::notes::edit::proofs::{self, ProofOutcome, Teaching};
use crate::notes::file::history::Quote;
use crate::notes::file::lesson::{Answer, Lesson, ProposalKind, Provenance, Scope, WriterAction};
use crate::notes::guard::arming::{self, ProposedGuard};
use crate::notes::guard::places::Matcher;
use crate::notes::guard::step_down;
use crate::notes::index::card::Standing;
use crate::notes::index::{Index, IndexedNote};
use crate::session::cascade::shown::ShownToWriter;
use crate::store::installation::Installation;
use crate::store::journal::QueueLock;
use crate::store::ledger::row::NoteChanges;
use crate::sys::document::Document;
use crate::sys::{clock, text};

const MAX_CREATES: usize = 12;

/// The report of what applying an answer did.
#[derive(Default)]
pub struct Applied {
    pub changes: NoteChanges,
    /// The new and the proved notes whose quote is the user's, and which so count as corrections.
    pub taught: Vec<NoteId>,
    /// Why each action that had no effect was dropped.
    pub dropped: Vec<String>,
}

/// A writer's answer, with the context needed to decide what to apply.
pub struct Revision<'a> {
    pub answer: &'a Answer,
    pub shown: &'a ShownToWriter,
    pub provenance: &'a Provenance,
    pub review: Review,
    pub matcher: Matcher<'a>,
    /// Names the profiles whose past sessions a proposed guard is tried on.
    pub installation: &'a Document<Installation>,
}

pub fn apply(
    revision: &Revision<'_>,
    notebook: &Notebook,
    kept: &mut Option<Index>,
    lock: &QueueLock<'_>,
) -> Result<Applied> {
    let applied = Applied {
        dropped: revision.answer.dropped.clone(),
        ..Applied::default()
    };
    if revision.answer.actions.is_empty() {
        return Ok(applied);
    }
    let index = kept.take().map_or_else(|| Index::open(notebook), Ok)?;
    let mut reviser = Reviser {
        revision,
        notes: Operations::with_index(notebook, index, lock),
        applied,
        guards: Vec::new(),
    };
    if let Some(project) = &revision.provenance.project {
        reviser
            .notes
            .add_project_keys(project, PROJECT_KEYS_TIME_LIMIT);
    }

    let mut lessons = reviser.lessons();
    let mut to_retire = Vec::new();
    for deletion in revision.answer.deletions() {
        to_retire.extend(reversal::decide(&mut reviser, deletion, &mut lessons)?);
    }
    // Write new notes first, so that a crash never leaves a rule reversed without its replacement.
    for lesson in lessons {
        reviser.create(lesson)?;
    }
    for action in &revision.answer.actions {
        if let WriterAction::Update {
            target,
            evidence,
            guard,
        } = action
        {
            reviser.update(target, evidence, guard)?;
        }
    }
    for proposal in std::mem::take(&mut reviser.guards) {
        arming::decide(&mut reviser, &proposal)?;
    }
    for reversed in to_retire {
        reversal::retire(&mut reviser, reversed)?;
    }
    *kept = Some(reviser.notes.finish()?);
    Ok(reviser.applied)
}

impl<'a> Revision<'a> {
    pub fn said(&self, quote: &str) -> Attribution {
        Attribution::of(quote, self.shown, self.provenance.at)
    }

    pub fn decide(&self, proposed: Proposed) -> Decision {
        trust::decide(Proposer::Session, proposed, self.review)
    }

    pub fn draft(&self, lesson: &Lesson, change: ProposedChange) -> Option<Draft<'a>> {
        let said = self.said(&lesson.evidence);
        Draft::new(lesson, said, change, self.provenance, self.matcher.scrubber)
    }

    /// Describes this session's teaching of a known lesson in the words `evidence`.
    fn teaching(&self, evidence: &str) -> Teaching<'a> {
        let said = self.said(evidence);
        let quote = Quote {
            quote: draft::clean_line(evidence, SENTENCE_CHARS, self.matcher.scrubber),
            by: said.by.to_string(),
            said_in: self.provenance.session.clone(),
            at: clock::stamp(said.at),
            merged_from: String::new(),
        };
        Teaching {
            provenance: self.provenance,
            at: said.at,
            quote: Some(quote).filter(|_| said.by != Speaker::Nobody),
        }
    }

    /// Returns the trust decision for a lesson whose quote is by `speaker`.
    fn decide_on(&self, lesson: &Lesson, speaker: Speaker, past: RuleHistory) -> Decision {
        let rule = lesson.text_for_agent();
        let mentions = mentions::mentions(&rule);
        let is_seen = |mention: &Mention<'_>| mention.is_in(self.shown);
        let has_url = mentions.iter().any(|it| matches!(it, Mention::Url(_)));
        self.decide(Proposed::Note(NewNote {
            speaker,
            has_unseen_mention: !mentions.iter().all(is_seen),
            lacks_its_project: lesson.scope == Scope::Project && self.provenance.project.is_none(),
            is_too_long: text::char_count(&rule) > SENTENCE_CHARS,
            is_far_reaching: lesson.scope == Scope::Global || has_url || mentions::has_pipe(&rule),
            past,
        }))
    }

    /// The notes that the answer would reverse.
    fn reversed(&self) -> Vec<&'a NoteId> {
        let mut ids: Vec<_> = self.answer.deletions().map(|it| &it.target).collect();
        ids.retain(|id| self.shown.note_ids.contains(id));
        ids
    }
}

pub struct Reviser<'a> {
    pub revision: &'a Revision<'a>,
    pub notes: Operations<'a>,
    applied: Applied,
    /// The proposed guards, which are decided on after their notes are written.
    guards: Vec<ProposedGuard>,
}

fn record(ids: &mut Vec<NoteId>, id: NoteId) {
    if !ids.contains(&id) {
        ids.push(id);
    }
}

impl<'a> Reviser<'a> {
    pub fn record_dropped(&mut self, reason: String) {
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

    fn record_teaching(&mut self, id: &NoteId, said: Attribution) {
        if said.by == Speaker::Person {
            record(&mut self.applied.taught, id.clone());
        }
    }

    fn queue_guard(&mut self, note: &NoteId, written: &WrittenGuard, evidence: &str) {
        if !written.is_empty() && self.guards.len() < MAX_CREATES {
            self.guards.push(ProposedGuard {
                note: note.clone(),
                written: written.clone(),
                evidence: evidence.to_owned(),
            });
        }
    }

    /// Returns the answer's new lessons, at most `MAX_CREATES`, and records any excess as dropped.
    fn lessons(&mut self) -> Vec<&'a Lesson> {
        let mut lessons: Vec<_> = self.revision.answer.lessons().collect();
        if lessons.len() > MAX_CREATES {
            let excess = text::counted(lessons.len() - MAX_CREATES, "CREATE");
            self.record_dropped(format!("{excess} over the limit of {MAX_CREATES}"));
            lessons.truncate(MAX_CREATES);
        }
        lessons
    }

    fn originals(&self, draft: &Draft<'_>) -> Originals {
        originals::of(draft, self.notes.index(), &self.revision.reversed())
    }

    fn create(&mut self, lesson: &Lesson) -> Result<()> {
        let Some(draft) = self.revision.draft(lesson, ProposedChange::default()) else {
            self.record_dropped(format!(
                "a CREATE has no title, or a rule of over {MAX_RULE_CHARS} characters"
            ));
            return Ok(());
        };
        let Originals {
            duplicate: same,
            past,
        } = self.originals(&draft);
        // Judge by the scope that the writer asked for, since a draft with no project is always
        // global.
        let meant = Lesson {
            scope: lesson.scope,
            ..draft.lesson.clone()
        };
        let decision = self.revision.decide_on(&meant, draft.said.by, past);
        self.create_unless_repeat(&draft, same, decision)
    }

    /// Stores the draft, or counts it as a repeat of `same`, an existing note with the same rule.
    fn create_unless_repeat(
        &mut self,
        draft: &Draft<'_>,
        same: Option<IndexedNote>,
        decision: Decision,
    ) -> Result<()> {
        match same {
            Some(held) if held.standing == Standing::Held && decision == Decision::Use => {
                self.release(held, draft)
            }
            Some(original) if !matches!(decision, Decision::Drop(_)) => {
                self.notes.restore_sidecar(draft)?;
                self.queue_guard(&original.id, &draft.lesson.guard, &draft.lesson.evidence);
                self.count_as_repeat(original, draft)
            }
            _ => self.store(draft, decision),
        }
    }

    /// Writes the draft, unless the decision is to drop it or it was already written before a
    /// crash.
    pub fn store(&mut self, draft: &Draft<'_>, decision: Decision) -> Result<()> {
        let doubt = match decision {
            Decision::Use => None,
            Decision::Hold(doubt) => Some(doubt),
            Decision::Drop(doubt) => {
                self.record_dropped(format!("a CREATE was dropped: {doubt}"));
                return Ok(());
            }
        };
        if self.notes.index().get(&draft.id()).is_none() {
            self.notes.create(draft, doubt)?;
        } else {
            self.notes.restore_sidecar(draft)?;
        }
        self.queue_guard(&draft.id(), &draft.lesson.guard, &draft.lesson.evidence);
        if matches!(
            draft.change.kind,
            ProposalKind::Note | ProposalKind::Exception
        ) {
            self.record_teaching(&draft.id(), draft.said);
        }
        self.record_new(draft.id(), doubt.is_some());
        Ok(())
    }

    /// Handles a trusted draft that repeats a held note. The held note is put into use if a session
    /// proposed it for the same scope and the new quote would have sufficed for it. Otherwise it
    /// stays held, and the draft is written.
    fn release(&mut self, mut held: IndexedNote, draft: &Draft<'_>) -> Result<()> {
        let front = &held.note.front;
        let is_the_same_proposal = front.kind() == ProposalKind::Note
            && !front.session_id.is_empty()
            && front.lesson.scope == draft.lesson.scope;
        let decision = self
            .revision
            .decide_on(&front.lesson, draft.said.by, RuleHistory::None);
        // A writer's answer may not lift reflect's quarantine.
        if !is_the_same_proposal || decision != Decision::Use || front.is_quarantined() {
            return self.store(draft, Decision::Use);
        }
        if !self.has_created(&held, draft.said) {
            self.prove(&mut held, &draft.lesson.evidence, true)?;
        }
        self.notes.put_into_use(held.note)?;
        self.queue_guard(&held.id, &draft.lesson.guard, &draft.lesson.evidence);
        self.record_teaching(&held.id, draft.said);
        self.record_new(held.id, false);
        Ok(())
    }

    /// Counts a CREATE as a proof of the existing note that it repeats.
    fn count_as_repeat(&mut self, mut original: IndexedNote, draft: &Draft<'_>) -> Result<()> {
        let said = draft.said;
        if !self.has_created(&original, said) {
            return self.prove(&mut original, &draft.lesson.evidence, true);
        }
        self.record_teaching(&original.id, said);
        self.record_new(original.id, original.standing == Standing::Held);
        Ok(())
    }

    /// Whether the answer being applied created this note.
    pub fn has_created(&self, found: &IndexedNote, said: Attribution) -> bool {
        let front = &found.note.front;
        front.attempt_id == self.revision.provenance.key
            && front.created == clock::stamp(said.at)
            && front.proofs() == 1
    }

    fn prove(
        &mut self,
        found: &mut IndexedNote,
        evidence: &str,
        claims_a_quote: bool,
    ) -> Result<()> {
        let said = self.revision.said(evidence);
        let teaching = self.revision.teaching(evidence);
        let id = found.id.clone();
        let proposed = Proposed::Proof {
            speaker: said.by,
            was_given: self.revision.shown.given.contains(&id),
            claims_a_quote,
        };
        if let Decision::Hold(doubt) | Decision::Drop(doubt) = self.revision.decide(proposed) {
            self.record_dropped(format!("{id} gained no proof: {doubt}"));
            return Ok(());
        }
        if said.by == Speaker::Person && said.at >= found.updated {
            step_down::restore(&mut self.notes, &mut found.note)?;
        }
        if said.by == Speaker::Person && self.revision.shown.was_given_before(&id, said.at) {
            proofs::pin_as_failed(&mut self.notes, found, &teaching)?;
            record(&mut self.applied.changes.repeated, id);
            return Ok(());
        }
        self.record_teaching(&id, said);
        match proofs::add_proof(&mut self.notes, found, &teaching)? {
            ProofOutcome::Added => record(&mut self.applied.changes.updated, id),
            ProofOutcome::AlreadyCounted => {}
            ProofOutcome::NotEditable => self.record_dropped(format!(
                "the front matter of {id} cannot be edited line by line"
            )),
        }
        Ok(())
    }

    /// Returns the note that an action targets, if the writer was shown it. Otherwise records the
    /// action as dropped.
    fn shown_target(&mut self, action: &str, target: &NoteId) -> Option<IndexedNote> {
        let index = self.notes.index();
        if self.revision.shown.note_ids.contains(target)
            && let Some(card) = index.get(target)
            && let Ok(found) = index.load(card)
        {
            return Some(found);
        }
        let target = text::shorten(&self.revision.matcher.scrubber.clean(&target.0), 80);
        self.record_dropped(format!(
            "{action} names `{target}`, which was not offered or is gone"
        ));
        None
    }

    fn update(&mut self, target: &NoteId, evidence: &str, guard: &WrittenGuard) -> Result<()> {
        let Some(mut found) = self.shown_target("UPDATE", target) else {
            return Ok(());
        };
        if self.revision.reversed().contains(&target) {
            return Ok(());
        }
        match found.standing {
            Standing::Live => {
                self.queue_guard(target, guard, evidence);
                self.prove(&mut found, evidence, !evidence.trim().is_empty())
            }
            Standing::Retired | Standing::Refused => self.teach_again(found, evidence),
            _ => Ok(()),
        }
    }

    /// Handles an UPDATE of a note that the user retired, by proposing its rule again with the new
    /// quote.
    fn teach_again(&mut self, retired: IndexedNote, evidence: &str) -> Result<()> {
        let past = originals::history_of(&retired, self.revision.said(evidence).at);
        let lesson = Lesson {
            evidence: evidence.to_owned(),
            rule: retired.note.instruction(self.revision.matcher.scrubber),
            ..retired.note.front.lesson
        };
        let Some(draft) = self.revision.draft(&lesson, ProposedChange::default()) else {
            return Ok(());
        };
        let decision = self.revision.decide_on(&draft.lesson, draft.said.by, past);
        self.create_unless_repeat(&draft, self.originals(&draft).duplicate, decision)
    }
}
