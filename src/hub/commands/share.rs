//! `notes share`: offers a rule to the hub's other members.

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::app::App;
use crate::hub::worker::with_hub;
use crate::ids::NoteId;
use crate::notes::file::note::Note;
use crate::notes::index::card::Standing;
use crate::notes::index::{Index, lookup};
use crate::notes::learn::draft::SENTENCE_CHARS;
use crate::notes::share::export;
use crate::project::remote;
use crate::sys::text;

/// The result of `notes share`. It includes everything that the other members receive.
#[derive(Serialize)]
pub struct Offered {
    pub id: NoteId,
    pub repository: String,
    pub rule: String,
    pub applies_when: String,
    /// False if the rule had been offered before.
    pub is_new: bool,
}

pub fn offer(app: &App, name: &str) -> Result<Offered> {
    app.config.require_valid()?;
    let index = Index::open(&app.notebook)?;
    let card = lookup::find(&index, name)?;
    let id = card.id.clone();
    ensure!(
        card.standing == Standing::Live,
        "{id} is not in use; accept it first"
    );
    let project = card.project.as_ref();
    let project = project
        .with_context(|| format!("{id} is global, and only a project's rule can be shared"))?;
    ensure!(
        !project.is_excluded(&app.exclusion),
        "the project of {id} is excluded, so its notes are sent nowhere"
    );
    let note = index.read(card)?;
    let repository = remote::normalize_name(&note.front.project_remote);
    // A remote that is a local path or has no `/` identifies a repository only on this machine.
    ensure!(
        repository.contains('/') && !repository.starts_with('/'),
        "the project of {id} has no remote that others could have cloned"
    );
    let rule = shareable(&note, &note.instruction(&app.scrubber));
    let applies_when = shareable(&note, &app.scrubber.clean(&note.front.lesson.applies_when));
    ensure!(
        text::char_count(&rule) <= SENTENCE_CHARS,
        "the rule of {id} is longer than the limit of {SENTENCE_CHARS} characters; shorten it with `notes edit`"
    );
    let applies_when = text::shorten(&applies_when, SENTENCE_CHARS);
    Ok(Offered {
        is_new: with_hub(&app.config, &app.state.hub, |hub| {
            hub.offer(&repository, &rule, &applies_when)
        })?,
        id,
        repository,
        rule,
        applies_when,
    })
}

/// Returns words of a note as the other members get them.
pub fn shareable(note: &Note, words: &str) -> String {
    let folder = note.front.project_folder();
    export::without_local_paths(text::one_line(words), [folder.as_deref(), None])
}
