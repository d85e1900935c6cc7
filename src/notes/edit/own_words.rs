//! `notes add` and `notes edit`: notes in the user's own words.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::amend::{self, Rewording, StaleEdit};
use super::locked::{ChangedNote, Editor, with_locked_notes};
use crate::ids;
use crate::notes::Notebook;
use crate::notes::file::front_matter::PERSON;
use crate::notes::file::lesson::{Lesson, Provenance};
use crate::notes::file::note;
use crate::notes::index::card::{Card, Standing};
use crate::notes::index::coverage::Coverage;
use crate::notes::index::{Index, lookup};
use crate::notes::learn::draft::{Draft, SENTENCE_CHARS};
use crate::notes::learn::quote::Speaker;
use crate::notes::learn::trust::Proposer;
use crate::notes::learn::{offer, originals};
use crate::project::Project;
use crate::scrub::Scrubber;
use crate::sys::text;

/// The result of adding a rule.
#[derive(Serialize)]
pub struct Added {
    #[serde(flatten)]
    pub changed: ChangedNote,
    /// False if a note in use already had the same rule.
    pub is_new: bool,
}

/// Returns typed text as one scrubbed line. Text that is empty or too long is an error, since
/// truncating a rule would change its meaning.
pub(super) fn validated_line(scrubber: &Scrubber, typed: &str, what: &str) -> Result<String> {
    let line = text::one_line(&scrubber.clean(typed));
    ensure!(!line.is_empty(), "the {what} is empty");
    ensure!(
        text::char_count(&line) <= SENTENCE_CHARS,
        "the {what} is longer than the limit of {SENTENCE_CHARS} characters; split it into several notes"
    );
    Ok(line)
}

/// What a new rule gets in addition: a pin or a guard. An existing note with the same rule but a
/// wider scope must not get it instead.
#[derive(Clone, Copy, PartialEq)]
pub enum RuleExtra {
    Nothing,
    Pin,
    Guard,
}

impl RuleExtra {
    pub fn pin_if(is_pinned: bool) -> Self {
        if is_pinned { Self::Pin } else { Self::Nothing }
    }
}

/// Adds a rule and puts it into use. The note is global if `project` is `None`.
pub fn add(
    editor: Editor<'_>,
    rule: &str,
    project: Option<Project>,
    extra: RuleExtra,
) -> Result<Added> {
    let is_pinned = extra == RuleExtra::Pin;
    let lesson = Lesson {
        confidence_num: Some(1.0),
        ..Lesson::of_rule(&validated_line(editor.scrubber, rule, "rule")?)
    };
    let provenance = Provenance::without_session(ids::new_id(), PERSON, project);
    let draft = Draft::without_session(&lesson, Speaker::Person, &provenance, editor.scrubber);
    let mut draft = draft.context("the rule has no words")?;
    draft.is_pinned = is_pinned;

    with_locked_notes(editor, |locked| {
        let index = locked.notes.index();
        let mut wider = Vec::new();
        if extra != RuleExtra::Nothing && provenance.project.is_some() {
            let coverage = Coverage::new(index, provenance.project.as_ref());
            let is_wider =
                |card: &&Card| coverage.is_live_and_covered(card) && !coverage.owns(card);
            wider.extend(index.cards().iter().filter(is_wider).map(|card| &card.id));
        }
        let originals = originals::of(&draft, index, &wider);
        if let Some(mut same) = originals.duplicate
            && same.standing == Standing::Live
        {
            if is_pinned {
                amend::pin(&mut locked.notes, &mut same.note, true)?;
            }
            return Ok(Added {
                changed: locked.report(&same.note.path)?,
                is_new: false,
            });
        }
        locked.schedule_handoff(vec![draft.id()])?;
        let review = editor.config.settings.review;
        let path = offer::offer(
            &mut locked.notes,
            &draft,
            Proposer::Person,
            originals.past,
            review,
        )?;
        Ok(Added {
            changed: locked.report(&path.context("the note was dropped")?)?,
            is_new: true,
        })
    })
}

/// Changes a note's rule, title or `applies_when`. If `version` is given, fails with [`StaleEdit`]
/// unless the file still has that version.
pub fn reword(
    editor: Editor<'_>,
    name: &str,
    typed: &Rewording,
    version: Option<&str>,
) -> Result<ChangedNote> {
    let checked = |typed: &Option<String>, what| {
        typed
            .as_ref()
            .map(|it| validated_line(editor.scrubber, it, what))
            .transpose()
    };
    let words = Rewording {
        rule: checked(&typed.rule, "rule")?,
        title: checked(&typed.title, "title")?,
        applies_when: match typed.applies_when.as_deref() {
            Some("") => Some(String::new()),
            _ => checked(&typed.applies_when, "`applies_when`")?,
        },
    };
    with_locked_notes(editor, |locked| {
        let note = locked.find(name)?.note;
        if version.is_some_and(|seen| seen != note::version_of(&note.text)) {
            bail!(StaleEdit(note.path));
        }
        locked.schedule_reindex()?;
        amend::reword(&mut locked.notes, &note, &words, editor.scrubber)?;
        locked.report(&note.path)
    })
}

/// A note's file as it was when the user began to edit it. No lock is held during the edit.
pub struct OpenedNote {
    pub path: PathBuf,
    pub text: String,
}

/// Reads a note's file for editing. A damaged note can be opened too, so that it can be repaired.
pub fn open(notebook: &Notebook, name: &str) -> Result<OpenedNote> {
    let index = Index::open(notebook)?;
    let path = lookup::find_file(&index, name)?;
    Ok(OpenedNote {
        text: note::read_text(&path)?,
        path,
    })
}

pub fn save(editor: Editor<'_>, opened: &OpenedNote, text: String) -> Result<ChangedNote> {
    with_locked_notes(editor, |locked| {
        locked.schedule_reindex()?;
        amend::rewrite(
            &mut locked.notes,
            &opened.path,
            &opened.text,
            text,
            editor.scrubber,
        )?;
        locked.report(&opened.path)
    })
}
