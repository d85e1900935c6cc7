//! Health checks of the notes: unusable files and guards, outdated exports, and notes whose project
//! folder has gone.

use std::collections::BTreeMap;
use std::path::Path;

use super::CheckContext;
use crate::notes::guard::key;
use crate::notes::index::card::{NoteProject, Standing};
use crate::notes::index::{BrokenNote, Index};
use crate::notes::share::outdated;
use crate::store::errors::condition::Condition;
use crate::store::errors::observation::Observation;
use crate::sys::{platform, text};

pub fn notes(context: &CheckContext<'_>) -> Vec<Observation> {
    // An unreadable notes folder is reported by the checks of storing and of recall.
    let Some(index) = context.index() else {
        return Vec::new();
    };
    let mut seen = vec![Observation::healthy("every note can be read")];
    seen.extend(damaged(index));
    seen.extend(broken_guards(index));
    seen.extend(outdated_export(context, index));
    seen.extend(orphaned(index));
    seen
}

fn damaged(index: &Index) -> Option<Observation> {
    let mut broken: Vec<_> = index.broken().iter().collect();
    broken.retain(|note| !note.is_in_retired_folder);
    let seen = left_out(
        Condition::NoteDamaged,
        "file",
        broken.len(),
        broken.first()?,
    );
    Some(
        seen.likely(
            "An edit, a merge or a sync tool left it so. `notes list` names every such file.",
        ),
    )
}

fn broken_guards(index: &Index) -> Option<Observation> {
    let broken = key::broken(index);
    let seen = left_out(
        Condition::GuardBroken,
        "guard",
        broken.len(),
        broken.first()?,
    );
    Some(seen.likely(
        "It was edited by hand. The other guards work, and `guards list` names each that does not.",
    ))
}

fn left_out(condition: Condition, noun: &str, count: usize, first: &BrokenNote) -> Observation {
    let state = format!("{} left out: {}", text::counted(count, noun), first.problem);
    let path = platform::for_shell(&first.path);
    let fix = format!("do that, by hand or with reflect-drain notes edit {path}");
    Observation::new(condition, state).fix(fix)
}

fn outdated_export(context: &CheckContext<'_>, index: &Index) -> Option<Observation> {
    let files = index.with_database(|database| {
        outdated::outdated_files(&context.app.state, &context.app.notebook, database)
    });
    let first = files.ok()?.into_iter().next()?;
    Some(
        Observation::new(Condition::ExportOutdated, first.problem())
            .likely(
                "Its note was reworded or retired. Your agents are told so, but no teammate's is.",
            )
            .fix(first.fix_command()),
    )
}

/// Reports notes in use whose project is identified only by a folder that no longer exists.
fn orphaned(index: &Index) -> Option<Observation> {
    let mut by_folder = BTreeMap::<&Path, usize>::new();
    for card in index.cards() {
        if card.standing == Standing::Live
            && let Some(folder) = card.project.as_ref().and_then(NoteProject::folder)
        {
            *by_folder.entry(folder).or_default() += 1;
        }
    }
    let (folder, count) = by_folder.into_iter().find(|(folder, _)| !folder.exists())?;
    let notes = text::counted(count, "note");
    let state = format!("{} is gone, and has {notes}", folder.display());
    let from = platform::for_shell(folder);
    Some(
        Observation::new(Condition::NotesOrphaned, state)
            .likely("The folder was moved or deleted, or is on another machine, and its notes name no repository.")
            .fix(format!(
                "reflect-drain notes move --from {from} --project NEW_FOLDER"
            )),
    )
}
