//! Repairs notes and sidecars that would break reflect, which reads the notes folder directly.

use std::path::Path;

use anyhow::Result;

use crate::notes::edit::operations::Operations;
use crate::notes::file::note::Note;
use crate::notes::file::render::{
    self, IN_MARKDOWN, IN_YAML, break_closing_tags, escape_special_tokens, has_closing_tag,
    has_token,
};
use crate::notes::file::set_keys::Yaml::Text;
use crate::notes::index::Index;
use crate::notes::index::card::Card;
use crate::notes::index::files::stamp;
use crate::notes::undo::log::{Actor, Operation};
use crate::notes::{Notebook, sidecar_of};
use crate::store::handoff::{HandoffFiles, SidecarsChecked};
use crate::store::journal::QueueLock;
use crate::sys::disk;

const MAX_SIDECAR_BYTES: u64 = 1 << 20;

/// The notes that reflect indexes: those directly in `documents/`.
pub fn indexed<'a>(index: &'a Index, notebook: &Notebook) -> Vec<&'a Card> {
    let documents = notebook.documents();
    let is_indexed = |card: &&Card| index.path(card).parent() == Some(&documents);
    index.cards().iter().filter(is_indexed).collect()
}

/// Repairs each note that reflect indexes, and its sidecar, whoever wrote the note. Returns whether
/// anything changed.
pub fn repair_notes(
    notebook: &Notebook,
    files: &HandoffFiles,
    lock: &QueueLock<'_>,
) -> Result<bool> {
    // With no record, as after an upgrade, every sidecar is read.
    let before = files.sidecars_checked.load().unwrap_or_default();
    let mut checked = SidecarsChecked::default();
    let mut notes = Operations::open(notebook, Operation::new(Actor::Upkeep), lock)?;
    let index = notes.index();
    let mut has_mended = false;
    let mut hazards = Vec::new();
    for card in indexed(index, notebook) {
        let sidecar = sidecar_of(&index.path(card));
        if let Some(stamp) = stamp(&sidecar) {
            if !before.stamps.contains(&stamp) {
                has_mended |= repair_sidecar(&sidecar, &card.title)?;
            }
            checked.stamps.insert(stamp);
        }
        if card.breaks_reflect {
            hazards.extend(index.read(card));
        }
    }
    for note in hazards {
        has_mended |= escape_for_reflect(&mut notes, note)?;
    }
    if checked != before {
        // Without the record, the next hand-off only reads them again.
        let _ = files.sidecars_checked.save(&checked);
    }
    Ok(has_mended)
}

/// Breaks up the special tokens (`<|`) in a sidecar, and adds an entity if it has none, since
/// reflect's search fails on such a sidecar. Returns whether the sidecar was changed.
fn repair_sidecar(sidecar: &Path, title: &str) -> Result<bool> {
    let Ok(Some(text)) = disk::read_text(sidecar, MAX_SIDECAR_BYTES) else {
        return Ok(false);
    };
    let mended = render::with_an_entity(&text, title).unwrap_or_else(|| text.clone());
    let mended = render::escape_special_tokens(&mended, "< |");
    if mended != text {
        disk::replace_through_links(sidecar, mended.as_bytes())?;
    }
    Ok(mended != text)
}

/// Escapes whatever would crash reflect in the note's file. Returns whether the file changed.
pub fn escape_for_reflect(notes: &mut Operations<'_>, mut note: Note) -> Result<bool> {
    let before = note.text.clone();
    let lesson = note.front.lesson.clone();
    for (key, words) in [("title", &lesson.title), ("category", &lesson.category)] {
        if has_closing_tag(words) {
            notes.set_keys(&mut note, &[(key, Text(&break_closing_tags(words)))])?;
        }
    }
    // Rewrite these values in double quotes, the only YAML style that allows escapes.
    for (key, words) in [("rule", &lesson.rule), ("key_insight", &lesson.key_insight)] {
        if has_token(words) {
            notes.set_keys(&mut note, &[(key, Text(words))])?;
        }
    }
    if has_token(&note.text) {
        let (front, body) = note.text.split_at(note.body_start);
        let text =
            escape_special_tokens(front, IN_YAML) + &escape_special_tokens(body, IN_MARKDOWN);
        note = Note::parse(&note.path, text)?;
        notes.write(&note)?;
    }
    Ok(note.text != before)
}
