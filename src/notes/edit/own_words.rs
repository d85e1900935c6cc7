//! Adding and editing notes that the user words.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::amend::{self, Stale, Words};
use super::locked::{Changed, at_desk};
use crate::ids;
use crate::notes::Notebook;
use crate::notes::edit::locked::Editor;
use crate::notes::file::front_matter::PERSON;
use crate::notes::file::lesson::{Lesson, Provenance};
use crate::notes::file::note;
use crate::notes::index::card::{Card, Standing};
use crate::notes::index::coverage::Coverage;
use crate::notes::index::{Index, lookup};
use crate::notes::learn::draft::{Change, Draft, SENTENCE_CHARS};
use crate::notes::learn::quote::{Said, Speaker};
use crate::notes::learn::trust::Source;
use crate::notes::learn::{offer, originals};
use crate::project::Project;
use crate::scrub::Scrubber;
use crate::sys::{clock, text};

/// The result of adding a rule.
#[derive(Serialize)]
pub struct Added {
    #[serde(flatten)]
    pub changed: Changed,
    /// False if a note in use already had the same rule.
    pub is_new: bool,
}

/// Returns typed text as one scrubbed line. Text that is empty or too long is an error, since
/// truncating a rule would change its meaning.
pub(super) fn line(scrubber: &Scrubber, typed: &str, what: &str) -> Result<String> {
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
pub enum Extra {
    Nothing,
    Pin,
    Guard,
}

impl Extra {
    pub fn pin_if(is_pinned: bool) -> Self {
        if is_pinned { Self::Pin } else { Self::Nothing }
    }
}

/// Adds a rule and puts it into use. The note is global if `project` is `None`.
pub fn add(
    editor: Editor<'_>,
    rule: &str,
    project: Option<Project>,
    extra: Extra,
) -> Result<Added> {
    let is_pinned = extra == Extra::Pin;
    let lesson = Lesson {
        confidence_num: Some(1.0),
        ..Lesson::of_rule(&line(editor.scrubber, rule, "rule")?)
    };
    let provenance = Provenance::without_session(ids::new_id(), PERSON, project);
    let said = Said::on_reading(Speaker::Person, &provenance);
    let draft = Draft::new(
        &lesson,
        said,
        Change::default(),
        &provenance,
        editor.scrubber,
    );
    let mut draft = draft.context("the rule has no words")?;
    draft.is_pinned = is_pinned;

    at_desk(editor, |desk| {
        let index = desk.notes.index();
        let mut wider = Vec::new();
        if extra != Extra::Nothing && provenance.project.is_some() {
            let coverage = Coverage::new(index, provenance.project.as_ref());
            let is_wider = |card: &&Card| coverage.gives(card) && !coverage.owns(card);
            wider.extend(index.cards().iter().filter(is_wider).map(|card| &card.id));
        }
        let originals = originals::of(&draft, index, &wider);
        if let Some(mut same) = originals.same
            && same.standing == Standing::Live
        {
            if is_pinned {
                amend::pin(&mut desk.notes, &mut same.note, true)?;
            }
            return Ok(Added {
                changed: desk.report(&same.note.path)?,
                is_new: false,
            });
        }
        desk.owe_note(&draft.id())?;
        let review = editor.config.settings.review;
        let path = offer::offer(
            &mut desk.notes,
            &draft,
            Source::Person,
            originals.past,
            review,
        )?;
        Ok(Added {
            changed: desk.report(&path.context("the note was dropped")?)?,
            is_new: true,
        })
    })
}

/// Changes a note's rule, title or `applies_when`. If `version` is given, fails with [`Stale`]
/// unless the file still has that version.
pub fn reword(
    editor: Editor<'_>,
    name: &str,
    typed: &Words,
    version: Option<&str>,
) -> Result<Changed> {
    let checked = |typed: &Option<String>, what| {
        typed
            .as_ref()
            .map(|it| line(editor.scrubber, it, what))
            .transpose()
    };
    let words = Words {
        rule: checked(&typed.rule, "rule")?,
        title: checked(&typed.title, "title")?,
        applies_when: match typed.applies_when.as_deref() {
            Some("") => Some(String::new()),
            _ => checked(&typed.applies_when, "`applies_when`")?,
        },
    };
    at_desk(editor, |desk| {
        let note = desk.find(name)?.note;
        if version.is_some_and(|seen| seen != note::version_of(&note.text)) {
            bail!(Stale(note.path));
        }
        desk.owe_reindex()?;
        amend::reword(&mut desk.notes, &note, &words, clock::now())?;
        desk.report(&note.path)
    })
}

/// A note's file as it was when the user began to edit it. No lock is held during the edit.
pub struct Opened {
    pub path: PathBuf,
    pub text: String,
}

/// Reads a note's file for editing. A damaged note can be opened too, so that it can be repaired.
pub fn open(notebook: &Notebook, name: &str) -> Result<Opened> {
    let index = Index::open(notebook)?;
    let path = lookup::find_file(&index, name)?;
    Ok(Opened {
        text: note::read_text(&path)?,
        path,
    })
}

pub fn save(editor: Editor<'_>, opened: &Opened, text: String) -> Result<Changed> {
    at_desk(editor, |desk| {
        desk.owe_reindex()?;
        amend::rewrite(
            &mut desk.notes,
            &opened.path,
            &opened.text,
            text,
            clock::now(),
        )?;
        desk.report(&opened.path)
    })
}
