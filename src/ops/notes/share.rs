//! Rules to and from other files: `notes export` and `notes import`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::desk::at_desk;
use crate::app::App;
use crate::base::project::Project;
use crate::base::{disk, git, platform};
use crate::harness;
use crate::harness::rules_file::{AGENTS_FILE, RulesFile};
use crate::model::lesson::Provenance;
use crate::notes::draft::{Change, Draft};
use crate::notes::index::Index;
use crate::notes::offer::Holding;
use crate::notes::quote::{Said, Speaker};
use crate::notes::{export, import, offer};
use crate::state;
use crate::views::notes::{self, NoteView};

const MAX_RULES_FILE_BYTES: u64 = 4 << 20;

#[derive(Serialize)]
pub struct Exported {
    pub file: PathBuf,
    pub rules: usize,
    /// Whether the file had to change. Under `--check` it is left as it is.
    pub changed: bool,
    /// The rules that the block had, and that no note in use has.
    pub removed: Vec<String>,
    /// Which agents will not read the file, and what to do about it.
    pub warnings: Vec<String>,
    /// What is wrong with each file that could not be read as a note.
    pub skipped: Vec<String>,
}

/// Writes the rules of the project in `folder` to `to`, or else to the `AGENTS.md` of its working tree.
pub fn export(app: &App, folder: &Path, to: Option<&Path>, only_check: bool) -> Result<Exported> {
    // Invalid settings may have lost a pattern for a secret, which would then be exported.
    app.config.require_valid()?;
    let folder = fs::canonicalize(folder).with_context(|| disk::cannot_read(folder))?;
    let checkout = git::checkout_around(&folder).unwrap_or(&folder);
    let file = match to {
        Some(file) => in_resolved_folder(file),
        None => checkout.join(AGENTS_FILE),
    };
    let ending = file.extension().unwrap_or_default().to_ascii_lowercase();
    ensure!(
        ["md", "mdc", "markdown", "txt", ""]
            .iter()
            .any(|known| ending == *known),
        "{} is not a Markdown file",
        file.display()
    );
    // A cloned repository must not be able to point the export at another file of the user's.
    if to.is_none() && file.is_symlink() {
        let stays_inside = fs::canonicalize(&file).is_ok_and(|real| real.starts_with(checkout));
        ensure!(
            stays_inside,
            "{} is a link that leads out of the project; name the file with --to",
            file.display()
        );
    }

    let index = Index::open(&app.notebook)?;
    let items = export::items(&index, &app.enter_project(&folder), &app.scrubber)?;
    let old = disk::read(&file, MAX_RULES_FILE_BYTES)?;
    let before = old.as_deref().unwrap_or_default();
    let new = export::splice(before, &items).with_context(|| file.display().to_string())?;
    let changed = new.bytes != before;
    if changed && !only_check {
        disk::replace_through_links(&file, &new.bytes)?;
        if old.is_none() {
            // It is for the team, unlike our own files.
            fs::set_permissions(&file, Permissions::from_mode(0o644))?;
        }
    }

    let rules_file = RulesFile {
        checkout,
        path: &file,
    };
    let mut warnings = Vec::new();
    for harness in harness::ALL.iter().filter(|_| !items.is_empty()) {
        warnings.extend(harness.rules_warning(&rules_file));
    }
    Ok(Exported {
        rules: items.len(),
        changed,
        removed: new.removed,
        warnings,
        skipped: notes::skipped(&index),
        file,
    })
}

/// The same file, spelt as the working tree is.
fn in_resolved_folder(file: &Path) -> PathBuf {
    let folder = file.parent().and_then(|it| fs::canonicalize(it).ok());
    match (folder, file.file_name()) {
        (Some(folder), Some(name)) => folder.join(name),
        _ => file.to_owned(),
    }
}

#[derive(Serialize)]
pub struct Imported {
    pub from: PathBuf,
    pub held: Vec<NoteView>,
    /// How many rules were notes already, in use or not.
    pub known: usize,
}

/// The folder in which an agent keeps its own memory of the project.
pub fn memory_of(project: &Project) -> Result<PathBuf> {
    let mut folders = Vec::new();
    for harness in harness::ALL {
        folders.extend(harness.memory_folder(&project.root));
    }
    match folders.iter().find(|folder| folder.is_dir()) {
        Some(folder) => Ok(folder.clone()),
        None => {
            let places: Vec<_> = folders.iter().map(platform::tilde).collect();
            bail!(
                "no agent has a memory of this project in {}; name a rules file, such as CLAUDE.md",
                places.join(" or ")
            )
        }
    }
}

/// Holds the rules of a file or a folder for review, for a project or with none for all.
pub fn import(app: &App, from: &Path, project: Option<Project>) -> Result<Imported> {
    app.config.require_valid()?;
    let lessons = import::read(from, &app.scrubber)?;
    ensure!(!lessons.is_empty(), "{} holds no rule", from.display());
    let mut provenance = Provenance::without_session(state::new_id(), "import", project);
    let said = Said::on_reading(Speaker::Nobody, &provenance);
    at_desk(app, |desk| {
        let mut held = Vec::new();
        // Exported rules may have other paths than their notes.
        let mut exported = Vec::new();
        if let Some(project) = &provenance.project {
            exported = export::items(desk.notes.index(), project, &app.scrubber)?;
        }
        for (file, lesson) in &lessons {
            if exported.contains(&export::item(&lesson.rule)) {
                continue;
            }
            provenance.transcript.clone_from(file);
            let Some(draft) =
                Draft::new(lesson, said, Change::default(), &provenance, &app.scrubber)
            else {
                continue;
            };
            if let Holding::Held(path) =
                offer::hold(&mut desk.notes, &draft, app.settings().review)?
            {
                held.push(desk.report(&path)?.note);
            }
        }
        Ok(Imported {
            from: from.to_owned(),
            known: lessons.len() - held.len(),
            held,
        })
    })
}
