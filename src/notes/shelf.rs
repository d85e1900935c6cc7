//! Moves notes between `review/`, `documents/` and `archived/`. Each move is one rename, so a crash
//! leaves a note in one place.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::edit::{self, quoted};
use super::index::{Card, Index, Standing};
use super::note::Note;
use super::{ARCHIVED, DOCUMENTS, sidecar_of, stem_of};
use crate::app::App;
use crate::base::clock::{self, Time};
use crate::base::{disk, fault, text};
use crate::model::names::NoteId;
use crate::model::row::NoteChanges;
use crate::reflect::handoff;
use crate::state::journal::QueueLock;

pub(super) const BY_WRITER: &str = "writer";
const BY_USER: &str = "user";

/// Returns whether the note's layout allowed the edit.
pub(super) fn set_keys(note: &Note, changes: &[(&str, String)]) -> Result<bool> {
    let Some(edited) = edit::with_keys(note, changes) else {
        return Ok(false);
    };
    disk::replace_through_links(&note.path, edited.as_bytes())?;
    fault::kill_point("note-edited");
    Ok(true)
}

/// Never onto another note.
fn move_note(from: &Path, folder: &Path, stem: &str) -> Result<PathBuf> {
    let name = |copy| {
        folder.join(if copy == 1 {
            format!("{stem}.md")
        } else {
            format!("{stem}-{copy}.md")
        })
    };
    let to = (1..u32::MAX)
        .map(name)
        .find(|to| to == from || !to.exists())
        .unwrap_or_default();
    if sidecar_of(from).exists() {
        disk::rename(&sidecar_of(from), &sidecar_of(&to))?;
    }
    disk::rename(from, &to)?;
    Ok(to)
}

pub(super) fn publish(root: &Path, note: &Note) -> Result<PathBuf> {
    move_note(&note.path, &root.join(DOCUMENTS), &stem_of(&note.path))
}

/// `by_attempt` is `None` when a person retires the note.
pub(super) fn archive(
    root: &Path,
    note: &Note,
    reason: &str,
    at: Time,
    by_attempt: Option<&str>,
) -> Result<PathBuf> {
    let mut changes = vec![
        ("status", "archived".into()),
        (
            "retired_by",
            if by_attempt.is_some() {
                BY_WRITER
            } else {
                BY_USER
            }
            .into(),
        ),
        ("retired_at", clock::stamp(at)),
        (
            "retired_reason",
            quoted(&text::shorten(&text::one_line(reason), 600)),
        ),
    ];
    changes.extend(by_attempt.map(|id| ("attempt_id", quoted(id))));
    set_keys(note, &changes)?;
    let stem = note
        .front
        .id
        .replace(|c: char| !c.is_alphanumeric() && c != '_', "-");
    move_note(
        &note.path,
        &root.join(ARCHIVED),
        &stem[..stem.floor_char_boundary(230)],
    )
}

impl Index {
    /// The note with this id or file name, or the only one whose id holds this text.
    pub fn find(&self, name: &str) -> Result<&Card> {
        let lower = name.trim().to_lowercase();
        let bare = lower
            .trim_end_matches(".md")
            .rsplit('/')
            .next()
            .unwrap_or_default();
        let is_named = |card: &&Card| {
            card.id.to_lowercase().trim_start_matches("lrn-") == bare.trim_start_matches("lrn-")
                || stem_of(card.file.as_ref()).to_lowercase() == bare
        };
        if let Some(card) = self
            .cards
            .iter()
            .filter(is_named)
            .min_by_key(|card| (card.standing, &card.file))
        {
            return Ok(card);
        }
        let mut alike: Vec<_> = self
            .cards
            .iter()
            .filter(|card| !bare.is_empty() && card.id.to_lowercase().contains(bare))
            .collect();
        alike.sort_by_key(|card| &card.id);
        match (
            &alike[..],
            self.broken
                .iter()
                .find(|problem| problem.to_lowercase().contains(&format!("/{bare}.md"))),
        ) {
            ([card], _) => Ok(card),
            ([], Some(problem)) => bail!("{problem}"),
            ([], None) => bail!("no note is called `{name}`; see `reflect-drain notes list`"),
            ([first, second, ..], _) => {
                bail!(
                    "`{name}` fits {} notes, such as {} and {}",
                    alike.len(),
                    first.id,
                    second.id
                )
            }
        }
    }
}

#[derive(serde::Serialize)]
pub struct Moved {
    pub id: String,
    pub path: PathBuf,
}

/// Puts held or retired notes into use.
pub fn accept(app: &App, names: &[String]) -> Result<Vec<Moved>> {
    change(app, names, |index, card, changes| {
        let note = index.read(card)?;
        match card.standing {
            Standing::Live => return Ok(note.path),
            Standing::Held => true,
            Standing::Quarantined => set_keys(&note, &[("quarantine", "false".into())])?,
            Standing::Reversed | Standing::Retired => {
                let cleared = [
                    "superseded_by",
                    "retired_by",
                    "retired_at",
                    "retired_reason",
                ]
                .map(|key| (key, "null".into()));
                set_keys(
                    &note,
                    &[&[("status", "active".into())], &cleared[..]].concat(),
                )?
            }
        };
        changes.created.push(NoteId(card.id.clone()));
        let stem = stem_of(&note.path);
        move_note(
            &note.path,
            &index.root.join(DOCUMENTS),
            stem.trim_start_matches("lrn-"),
        )
    })
}

pub fn retire(app: &App, names: &[String], reason: &str) -> Result<Vec<Moved>> {
    change(app, names, |index, card, changes| {
        changes.archived.push(NoteId(card.id.clone()));
        archive(
            &index.root,
            &index.read(card)?,
            &app.scrubber.clean(reason),
            clock::now(),
            None,
        )
    })
}

/// Changes nothing unless every name is a note's.
fn change(
    app: &App,
    names: &[String],
    apply: impl Fn(&Index, &Card, &mut NoteChanges) -> Result<PathBuf>,
) -> Result<Vec<Moved>> {
    let lock = QueueLock::take(&app.state)?;
    let index = Index::open(app)?;
    let cards = names
        .iter()
        .map(|name| index.find(name))
        .collect::<Result<Vec<_>>>()?;
    let (mut moved, mut seen) = (Vec::new(), HashSet::new());
    for card in cards.into_iter().filter(|card| seen.insert(&card.file)) {
        let mut changes = NoteChanges::default();
        moved.push(Moved {
            id: card.id.clone(),
            path: apply(&index, card, &mut changes)?,
        });
        handoff::owed_after(app, &changes)
            .iter()
            .try_for_each(|owed| app.state.outbox.save(owed, &lock))?;
    }
    Ok(moved)
}
