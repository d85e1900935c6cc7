//! Applies a writer's answer to the knowledge base. Applying the same answer again, after a crash
//! at any point, ends in the same notes and the same report.

use anyhow::Result;

use super::draft::{Draft, Speaker};
use super::edit::{list, quoted};
use super::index::{Card, Index, Standing};
use super::note::{Note, SPECULATIVE};
use super::sameness::Claim;
use super::{ARCHIVED, DOCUMENTS, REVIEW, shelf, sidecar_of};
use crate::app::App;
use crate::base::disk::{self, Durability};
use crate::base::{clock, fault, text};
use crate::config::Review;
use crate::model::attempt::Attempt;
use crate::model::names::NoteId;
use crate::model::row::NoteChanges;
use crate::writer::answer::{Action, Answer, Learning};

const MAX_CREATES: usize = 12;
const DUPLICATE_CANDIDATES: usize = 20;

#[derive(Default)]
pub struct Applied {
    pub changes: NoteChanges,
    /// Why each action that had no effect was dropped.
    pub dropped: Vec<String>,
}

struct Revision<'a> {
    app: &'a App,
    attempt: &'a Attempt,
    index: Index,
    /// About to be archived, so no new note is a repeat of one of them.
    reversed: Vec<&'a str>,
    applied: Applied,
}

/// Needs the queue's lock.
pub fn apply(app: &App, attempt: &Attempt, answer: &Answer) -> Result<Applied> {
    let applied = Applied {
        changes: NoteChanges::default(),
        dropped: answer.dropped.clone(),
    };
    if answer.actions.is_empty() {
        return Ok(applied);
    }
    let mut revision = Revision {
        app,
        attempt,
        index: Index::open(app)?,
        reversed: Vec::new(),
        applied,
    };
    let mut learnings = Vec::new();
    for action in &answer.actions {
        match action {
            Action::Create(learning) => learnings.push(learning),
            Action::Delete { target, .. }
                if attempt
                    .work
                    .sent()
                    .map(|sent| sent.shown.clone())
                    .unwrap_or_default()
                    .note_ids
                    .contains(target) =>
            {
                revision.reversed.push(target)
            }
            Action::Update { .. } | Action::Delete { .. } => {}
        }
    }
    if learnings.len() > MAX_CREATES {
        revision.drop(format!(
            "{} over the limit of {MAX_CREATES}",
            text::counted(learnings.len() - MAX_CREATES, "CREATE")
        ));
    }
    for learning in learnings.into_iter().take(MAX_CREATES) {
        revision.create(learning)?;
    }
    for action in &answer.actions {
        match action {
            Action::Create(_) => {}
            Action::Update { target } => revision.update(target)?,
            Action::Delete { target, reason } => revision.delete(target, reason)?,
        }
    }
    revision.index.save();
    Ok(revision.applied)
}

fn record(ids: &mut Vec<NoteId>, id: &str) {
    if !ids.iter().any(|known| known.0 == id) {
        ids.push(NoteId(id.to_owned()));
    }
}

impl Revision<'_> {
    fn drop(&mut self, reason: String) {
        self.applied.dropped.push(reason);
    }

    fn create(&mut self, learning: &Learning) -> Result<()> {
        let Some(draft) = Draft::new(learning, self.attempt, &self.app.scrubber) else {
            self.drop("a CREATE has no title".into());
            return Ok(());
        };
        let held = match self.app.settings().review {
            Review::None => false,
            Review::Unverified => draft.speaker == Speaker::Nobody,
            Review::All => true,
        };
        match self.original_of(&draft) {
            None => self.write(&draft, held)?,
            Some((Standing::Retired, note)) => self.drop(format!(
                "a CREATE repeats {}, which was retired",
                note.front.id
            )),
            // A repeat that would itself be held proves nothing about a note that is in use.
            Some((Standing::Live, note)) if held && draft.speaker == Speaker::Nobody => {
                self.drop(format!(
                    "a CREATE repeats {} without a quote from the session",
                    note.front.id
                ));
            }
            Some((standing, note)) => self.repeat(&note, standing, held)?,
        }
        self.index.refresh()
    }

    fn original_of(&self, draft: &Draft<'_>) -> Option<(Standing, Note)> {
        let Learning {
            title,
            rule,
            key_insight,
            scope,
            ..
        } = &draft.learning;
        let claim = Claim::new(title, rule, key_insight);
        let project = self
            .attempt
            .work
            .sent()
            .and_then(|sent| sent.project.as_ref());
        let may_be = |card: &Card| {
            // One project's note does not stand in for a rule that was given for all of them.
            let is_narrower = scope == "global"
                && !card.project_id.is_empty()
                && card.standing != Standing::Retired;
            card.standing != Standing::Reversed
                && !self.reversed.contains(&card.id.as_str())
                && card.applies_to(project)
                && !is_narrower
        };
        let hits = self.index.search(
            &format!("{title} {rule} {key_insight}"),
            DUPLICATE_CANDIDATES,
            may_be,
        );
        let candidates = self
            .index
            .by_id(&draft.id())
            .into_iter()
            .filter(|card| card.standing != Standing::Reversed)
            .chain(hits.iter().map(|hit| hit.card));
        let notes =
            candidates.filter_map(|card| Some((card.standing, self.index.read(card).ok()?)));
        let repeated = notes.filter(|(_, Note { front, .. })| {
            front.id == draft.id()
                || claim.repeats(&Claim::new(&front.title, &front.rule, &front.key_insight))
        });
        repeated.min_by_key(|(standing, _)| *standing)
    }

    fn write(&mut self, draft: &Draft<'_>, held: bool) -> Result<()> {
        let path = self
            .index
            .root
            .join(if held { REVIEW } else { DOCUMENTS })
            .join(format!("{}.md", draft.doc_id));
        // The sidecar first, so that no note is ever without one. The note's write syncs their folder.
        disk::replace(
            &sidecar_of(&path),
            draft.sidecar().as_bytes(),
            Durability::ContentSynced,
        )?;
        fault::kill_point("sidecar");
        disk::replace(&path, draft.note().as_bytes(), Durability::Synced)?;
        fault::kill_point("note");
        let changes = &mut self.applied.changes;
        record(
            if held {
                &mut changes.held
            } else {
                &mut changes.created
            },
            &draft.id(),
        );
        Ok(())
    }

    fn repeat(&mut self, note: &Note, standing: Standing, held: bool) -> Result<()> {
        let id = &note.front.id;
        let is_own = note.front.attempt_id == self.attempt.id
            && note.front.created == clock::stamp(self.attempt.started)
            && note.front.proofs() == 1;
        if !is_own {
            self.add_proof(note)?;
        }
        let changes = &mut self.applied.changes;
        if standing == Standing::Held && !held {
            shelf::publish(&self.index.root, note)?;
            changes.held.retain(|other| other.0 != *id);
            changes.updated.retain(|other| other.0 != *id);
            record(&mut changes.created, id);
        } else if is_own {
            record(
                if standing == Standing::Held {
                    &mut changes.held
                } else {
                    &mut changes.created
                },
                id,
            );
        }
        Ok(())
    }

    /// Once per session. A finished session also confirms what it said while it was only idle.
    fn add_proof(&mut self, note: &Note) -> Result<()> {
        let (front, attempt) = (&note.front, self.attempt);
        let mut sessions = front.sessions();
        let is_new = !sessions.contains(&attempt.entry.session.clone().unwrap_or_default());
        let mut changes = Vec::new();
        if is_new {
            sessions.push(attempt.entry.session.clone().unwrap_or_default().clone());
            changes.extend([
                ("proof_count", (front.proofs() + 1).to_string()),
                ("source_sessions", list(&sessions)),
            ]);
        }
        if front.is_speculative()
            && (is_new || !attempt.work.sent().is_some_and(|sent| sent.speculative))
        {
            changes.push((
                "tags",
                list(
                    front
                        .tags
                        .iter()
                        .filter(|tag| !tag.eq_ignore_ascii_case(SPECULATIVE)),
                ),
            ));
        }
        if changes.is_empty() && front.attempt_id != attempt.id {
            return Ok(());
        }
        changes.extend([
            ("updated", clock::stamp(attempt.started)),
            ("attempt_id", quoted(&attempt.id)),
        ]);
        if shelf::set_keys(note, &changes)? {
            record(&mut self.applied.changes.updated, &front.id);
        } else {
            self.drop(format!(
                "the front matter of {} cannot be edited line by line",
                front.id
            ));
        }
        Ok(())
    }

    fn offered(&mut self, action: &str, target: &str) -> Option<(Standing, Note)> {
        let card = self.index.by_id(target).filter(|_| {
            self.attempt
                .work
                .sent()
                .map(|sent| sent.shown.clone())
                .unwrap_or_default()
                .note_ids
                .iter()
                .any(|id| id == target)
        });
        let found = card.and_then(|card| Some((card.standing, self.index.read(card).ok()?)));
        if found.is_none() {
            let target = text::shorten(&self.app.scrubber.clean(target), 80);
            self.drop(format!(
                "{action} names `{target}`, which was not offered or is gone"
            ));
        }
        found
    }

    fn update(&mut self, target: &str) -> Result<()> {
        match self.offered("UPDATE", target) {
            Some((Standing::Live, note)) if !self.reversed.contains(&target) => {
                self.add_proof(&note)
            }
            _ => Ok(()),
        }
    }

    fn delete(&mut self, target: &str, reason: &str) -> Result<()> {
        let Some((standing, note)) = self.offered("DELETE", target) else {
            return Ok(());
        };
        let is_own = standing == Standing::Reversed && note.front.attempt_id == self.attempt.id;
        if standing != Standing::Live && !is_own {
            return Ok(());
        }
        if !note.path.starts_with(self.index.root.join(ARCHIVED)) {
            let reason = self.app.scrubber.clean(reason);
            shelf::archive(
                &self.index.root,
                &note,
                &reason,
                self.attempt.started,
                Some(&self.attempt.id),
            )?;
        }
        record(&mut self.applied.changes.archived, target);
        self.index.refresh()
    }
}
