//! The `notes import` command: reads rules from other files, and holds them for review.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use super::ParsedRulesFile;
use crate::config::{Config, Review};
use crate::ids;
use crate::notes::edit::locked::{Editor, LockedNotes, with_locked_notes};
use crate::notes::file::front_matter;
use crate::notes::file::lesson::Provenance;
use crate::notes::learn::draft::{Draft, MAX_RULE_CHARS};
use crate::notes::learn::offer::{self, HoldOutcome};
use crate::notes::learn::quote::Speaker;
use crate::notes::report::NoteView;
use crate::notes::share::{export, import};
use crate::project::{Project, git};
use crate::session::harness::{self, Harness};
use crate::store::installation::{self, Installation};
use crate::sys::document::Document;
use crate::sys::{disk, platform};

/// The result of `notes import`.
#[derive(Default, Serialize)]
pub struct ImportReport {
    pub from: PathBuf,
    pub held: Vec<NoteView>,
    /// How many rules were in use already.
    pub known: usize,
    /// How many rules were already held for review.
    pub waiting: usize,
    /// The rules that are not held again, since they were retired or refused.
    pub retired: Vec<String>,
    pub left_out: Vec<SkippedLine>,
    /// The harnesses that already read one of the imported files by themselves.
    pub read_by: Vec<&'static str>,
}

/// A line of an imported file that did not become part of any rule.
#[derive(Serialize)]
pub struct SkippedLine {
    pub file: PathBuf,
    pub line: String,
}

/// Returns the folder in which a harness keeps its own memory of the project.
pub fn memory_folder_of(project: &Project) -> Result<PathBuf> {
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

/// Holds the rules of a file or a folder for review. The notes are global if `project` is `None`.
pub fn import(editor: Editor<'_>, from: &Path, project: Option<Project>) -> Result<ImportReport> {
    editor.config.require_valid()?;
    let files = import::read(from, editor.scrubber)?;
    let mut imported = ImportReport {
        from: from.to_owned(),
        read_by: readers(editor.config, &editor.state.installation, &files),
        ..ImportReport::default()
    };
    for read in &files {
        for line in &read.left_out {
            imported.leave_out(&read.file, line);
        }
    }
    ensure!(
        files.iter().any(|read| !read.lessons.is_empty()),
        "{} holds no rule. A rule is a list item or a paragraph of up to {MAX_RULE_CHARS} characters, and subfolders are not read",
        from.display()
    );
    let mut provenance = Provenance::without_session(ids::new_id(), front_matter::IMPORT, project);
    with_locked_notes(editor, |locked| {
        // An export may reword the paths in a rule, so compare with the exported wording too.
        let mut exported = Vec::new();
        if let Some(project) = &provenance.project {
            exported = export::rules(locked.notes.index(), project, editor.scrubber)?;
        }
        for read in &files {
            provenance.transcript.clone_from(&read.file);
            for lesson in &read.lessons {
                if exported.iter().any(|rule| rule.words == lesson.rule) {
                    imported.known += 1;
                } else if let Some(draft) =
                    Draft::without_session(lesson, Speaker::Nobody, &provenance, editor.scrubber)
                {
                    imported.hold(locked, draft, editor.config.settings.review)?;
                } else {
                    imported.leave_out(&read.file, &lesson.rule);
                }
            }
        }
        Ok(imported)
    })
}

impl ImportReport {
    fn leave_out(&mut self, file: &Path, line: &str) {
        self.left_out.push(SkippedLine {
            file: file.to_owned(),
            line: line.to_owned(),
        });
    }

    fn hold(
        &mut self,
        locked: &mut LockedNotes<'_>,
        draft: Draft<'_>,
        review: Review,
    ) -> Result<()> {
        match offer::hold(&mut locked.notes, &draft, review)? {
            HoldOutcome::Held(path) => self.held.push(locked.report(&path)?.note),
            HoldOutcome::InUse => self.known += 1,
            HoldOutcome::AlreadyHeld => self.waiting += 1,
            HoldOutcome::Retired => self.retired.push(draft.lesson.rule),
        }
        Ok(())
    }
}

/// Returns the names of the user's harnesses that read one of `files` at every session start.
fn readers(
    config: &Config,
    installation_file: &Document<Installation>,
    files: &[ParsedRulesFile],
) -> Vec<&'static str> {
    let reads = |harness: &dyn Harness, file: &Path| {
        let folder = file.parent().unwrap_or(file);
        let top = git::checkout_around(folder).unwrap_or(folder);
        let its_files = harness.rules_files(top, top);
        its_files.iter().any(|its| disk::is_same_file(its, file))
    };
    let mut harnesses = installation::harnesses(config, installation_file.load().as_ref());
    harnesses.retain(|harness| files.iter().any(|read| reads(*harness, &read.file)));
    harnesses.iter().map(|harness| harness.name()).collect()
}
