//! `repositories.json`: the clones that sessions worked in, and the remotes that each has had. With
//! this record, a change of remote orphans no note, and an `exclude` rule can find the repositories
//! that it names.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Project;
use crate::sys::disk::Durability;
use crate::sys::document::Document;

/// The most clones that are recorded. Beyond this, the earliest recorded are dropped.
const MAX_CLONES: usize = 500;

#[derive(Default, Serialize, Deserialize)]
struct KnownClones {
    clones: Vec<Project>,
}

pub struct Repositories {
    file: Document<KnownClones>,
}

impl Repositories {
    pub fn new(root: &Path) -> Self {
        Self {
            file: Document::versioned(root.join("repositories.json"), Durability::Cached),
        }
    }

    pub fn clones(&self) -> Vec<Project> {
        self.file.load().unwrap_or_default().clones
    }

    /// Removes the clones for which `is_erased` is true.
    pub fn forget(&self, is_erased: impl Fn(&Project) -> bool) -> anyhow::Result<()> {
        let mut known = self.file.load().unwrap_or_default();
        if known
            .clones
            .extract_if(.., |clone| is_erased(clone))
            .count()
            > 0
        {
            self.file.save(&known)?;
        }
        Ok(())
    }

    /// Returns the project of `folder`, including the remotes that its repository had in the past.
    pub fn project_of(&self, folder: &Path) -> Project {
        self.look_up(Project::of(folder)).0
    }

    /// Returns `project` with its former remotes filled in, and the updated list to save if the
    /// clone is new or has changed.
    fn look_up(&self, mut project: Project) -> (Project, Option<KnownClones>) {
        if project.mark.is_none() {
            return (project, None);
        }
        let mut seen = self.file.load().unwrap_or_default();
        let is_known = seen.clones.iter().any(|clone| {
            (&clone.mark, &clone.root, &clone.remote)
                == (&project.mark, &project.root, &project.remote)
        });
        if !is_known {
            seen.upsert(&project);
        }
        for clone in &seen.clones {
            if clone.mark == project.mark
                || (clone.remote.is_some() && clone.remote == project.remote)
            {
                project
                    .former_remotes
                    .extend_from_slice(&clone.former_remotes);
            }
        }
        project.former_remotes.sort();
        project.former_remotes.dedup();
        (project, (!is_known).then_some(seen))
    }

    /// Like [`Self::project_of`], for a folder that is being worked in: its clone is recorded. A
    /// failure to save loses only that record.
    pub fn enter_project(&self, folder: &Path) -> Project {
        let (project, changed) = self.look_up(Project::of(folder));
        if let Some(seen) = changed {
            let _ = self.file.save(&seen);
        }
        project
    }
}

impl KnownClones {
    /// Adds or updates a clone. All other clones are inspected again, since a repository that moves
    /// gets its new remote in all its clones.
    fn upsert(&mut self, project: &Project) {
        for clone in &mut self.clones {
            let mut now = project.clone();
            if clone.mark != project.mark {
                now = Project::of(&clone.root);
            }
            if now.mark == clone.mark {
                now.former_remotes = std::mem::take(&mut clone.former_remotes);
                now.former_remotes.extend(clone.remote.take());
                now.former_remotes
                    .retain(|former| Some(former) != now.remote.as_ref());
                *clone = now;
            }
        }
        if !self.clones.iter().any(|clone| clone.mark == project.mark) {
            self.clones.push(project.clone());
        }
        self.clones
            .drain(..self.clones.len().saturating_sub(MAX_CLONES));
    }
}
