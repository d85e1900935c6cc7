//! Applies a writer's answer to the notes, as far as [`trust`] allows. It is idempotent: applying
//! the same answer again, after a crash at any point, gives the same notes and the same report.

mod candidates;
mod reversal;
mod update;

use anyhow::Result;

use super::draft::{self, Draft, MAX_RULE_CHARS, ProposedChange, SENTENCE_CHARS};
use super::mentions::{self, Mention};
use super::originals::{self, Originals};
use super::prescribed;
use super::quote::{self, Attribution, Speaker};
use super::trust::{
    self, Decision, DistrustReason, NewNote, Proposed, Proposer, Revising, RuleHistory,
};
use crate::config::Review;
use crate::guard::patterns::WrittenGuard;
use crate::ids::NoteId;
use crate::notes::Notebook;
use crate::notes::edit::operations::{Operations, PROJECT_KEYS_TIME_LIMIT};
use crate::notes::edit::proofs::{self, ProofOutcome, Teaching};
use crate::notes::file::history::Quote;
use crate::notes::file::lesson::{Answer, Lesson, ProposalKind, Provenance, Scope, WriterAction};
use crate::notes::file::set_keys::Yaml::Text;
use crate::notes::guard::arming::{self, ProposedGuard};
use crate::notes::guard::places::Matcher;
use crate::notes::guard::step_down;
use crate::notes::index::card::Standing;
use crate::notes::index::{Index, IndexedNote};
use crate::notes::undo::log::Operation;
use crate::session::cascade::shown::ShownToWriter;
use crate::store::installation::Installation;
use crate::store::journal::QueueLock;
use crate::store::ledger::row::NoteChanges;
use crate::sys::clock::{self, Time};
use crate::sys::document::Document;
use crate::sys::text;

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
        notes: Operations::with_index(
            notebook,
            index,
            Operation::of_attempt(&revision.provenance.key),
            lock,
        ),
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
        if let WriterAction::Update(update) = action {
            update::apply(&mut reviser, update)?;
        }
    }
    candidates::store_all(&mut reviser)?;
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
    fn teaching(&self, evidence: &str, said: Attribution) -> Teaching<'a> {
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
        self.decide(Proposed::Note(self.facts_about(lesson, "", speaker, past)))
    }

    /// Gathers what the trust decision needs to know of a lesson. A path or a URL of the rule that it
    /// replaces, `old_rule`, needs no other source.
    fn facts_about(
        &self,
        lesson: &Lesson,
        old_rule: &str,
        speaker: Speaker,
        past: RuleHistory,
    ) -> NewNote {
        let rule = lesson.text_for_agent();
        let checkout = &self.provenance.checkout;
        let mentions = mentions::mentions(&rule, checkout);
        let old_mentions = mentions::mentions(old_rule, checkout);
        let is_seen = |mention: &Mention<'_>| {
            mention.is_in(self.shown)
                || mention.is_tracked(checkout)
                || old_mentions.contains(mention)
        };
        let has_url = mentions.iter().any(|it| matches!(it, Mention::Url(_)));
        NewNote {
            speaker,
            has_unseen_mention: !mentions.iter().all(is_seen),
            has_unrun_command: speaker == Speaker::Agent
                && !prescribed::were_all_run(
                    &rule,
                    self.matcher.config,
                    &self.provenance.transcript,
                ),
            lacks_its_project: lesson.scope == Scope::Project && self.provenance.project.is_none(),
            is_too_long: text::char_count(&rule) > SENTENCE_CHARS,
            is_far_reaching: lesson.scope == Scope::Global || has_url || mentions::has_pipe(&rule),
            past,
        }
    }

    /// Whether another session has taught the note since these words were said. A later turn of this
    /// slice does not count, since one answer may quote several.
    pub fn is_older(&self, said: Attribution, found: &IndexedNote) -> bool {
        let is_its_time = |turn: &Time| turn.timestamp() == found.updated.timestamp();
        said.at < found.updated && !self.shown.person_times.iter().any(is_its_time)
    }

    /// Gathers what the trust decision needs to know of words that would change or reverse a note.
    fn revising(&self, found: &IndexedNote, evidence: &str) -> Revising {
        let said = self.said(evidence);
        Revising {
            speaker: said.by,
            is_older: self.is_older(said, found),
            is_for_once: quote::is_for_once(evidence, self.shown),
            is_users_note: found.note.is_user_authored(),
        }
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
        changes.updated.retain(|other| *other != id);
        if is_held {
            record(&mut changes.held, id);
        } else {
            changes.held.retain(|other| *other != id);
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
            candidate,
            past,
        } = self.originals(&draft);
        if let (None, Some(candidate)) = (&same, candidate)
            && lesson.scope == Scope::Project
            && candidates::comes_back(self, &candidate, &lesson.evidence)
        {
            let update = candidates::update_from(&candidate, lesson);
            return candidates::promote(self, candidate, &update);
        }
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

    /// Handles a trusted draft that repeats a held note. The held note is put into use if it has the
    /// draft's scope and [`Self::may_release`] allows it. Otherwise it stays held, and the draft is written.
    fn release(&mut self, held: IndexedNote, draft: &Draft<'_>) -> Result<()> {
        // The rule of a held reversal must not go into use beside the note that it goes against.
        let is_in_its_way = |id: &NoteId| {
            let card = self.notes.index().get(id);
            card.is_some_and(|it| it.standing == Standing::Live)
                && !self.revision.reversed().contains(&id)
        };
        let front = &held.note.front;
        if matches!(
            front.kind(),
            ProposalKind::Reversal | ProposalKind::Exception
        ) && front.targets().iter().any(is_in_its_way)
        {
            return self.count_as_repeat(held, draft);
        }
        let has_same_scope = held.note.front.lesson.scope == draft.lesson.scope;
        if !has_same_scope || !self.may_release(&held, draft.said.by, RuleHistory::None) {
            return self.store(draft, Decision::Use);
        }
        self.queue_guard(&held.id, &draft.lesson.guard, &draft.lesson.evidence);
        self.admit(held, &draft.lesson.evidence, None)
    }

    /// Whether a session proposed the held note, and a quote by `speaker` would have sufficed for it.
    fn may_release(&self, held: &IndexedNote, speaker: Speaker, past: RuleHistory) -> bool {
        let front = &held.note.front;
        front.kind() == ProposalKind::Note
            && !front.session_id.is_empty()
            // A writer's answer may not lift reflect's quarantine.
            && !front.is_quarantined()
            && self.revision.decide_on(&front.lesson, speaker, past) == Decision::Use
    }

    /// Counts this session as proof of a held note or a candidate, and puts that note into use. With a
    /// `doubt`, it goes to review instead.
    fn admit(
        &mut self,
        mut found: IndexedNote,
        evidence: &str,
        doubt: Option<DistrustReason>,
    ) -> Result<()> {
        let said = self.revision.said(evidence);
        if !self.has_created(&found, said) {
            self.prove(&mut found, evidence, true)?;
        }
        let key = Text(&self.revision.provenance.key);
        self.notes
            .set_keys(&mut found.note, &[("promoted_in", key)])?;
        match doubt {
            Some(doubt) => self.notes.hold(found.note, doubt)?,
            None => _ = self.notes.put_into_use(found.note)?,
        }
        self.record_teaching(&found.id, said);
        self.record_new(found.id, doubt.is_some());
        Ok(())
    }

    /// Counts a CREATE as a proof of the existing note that it repeats.
    fn count_as_repeat(&mut self, mut original: IndexedNote, draft: &Draft<'_>) -> Result<()> {
        let said = draft.said;
        if !self.has_created(&original, said) && !self.has_admitted(&original) {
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

    /// Whether the answer being applied has already made a note of this candidate, or released it.
    fn has_admitted(&self, found: &IndexedNote) -> bool {
        found.note.front.promoted_in == self.revision.provenance.key
            && found.standing != Standing::Candidate
    }

    fn prove(
        &mut self,
        found: &mut IndexedNote,
        evidence: &str,
        claims_a_quote: bool,
    ) -> Result<()> {
        let said = self.revision.said(evidence);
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
        let teaching = self.revision.teaching(evidence, said);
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
}
