//! Which notes apply in a project: its own, the global ones, and those of an enclosing folder.

use std::path::Path;

use super::card::{Card, NoteProject, Standing};
use super::files;
use super::index::Index;
use crate::base::platform;
use crate::base::project::{self, Project};
use crate::model::names::NoteId;

pub struct Coverage<'a> {
    project: Option<&'a Project>,
    /// The project's keys, as cards hold them.
    keys: Vec<u64>,
    /// For a folder without git, the nearest one around it that has notes.
    enclosing: Option<&'a Path>,
    /// The wider notes that this project has an exception to.
    overridden: Vec<&'a NoteId>,
}

impl<'a> Coverage<'a> {
    /// With no project, only the global notes apply.
    pub fn new(index: &'a Index, project: Option<&'a Project>) -> Self {
        let mut coverage = Self {
            project,
            keys: Vec::new(),
            enclosing: None,
            overridden: Vec::new(),
        };
        if let Some(project) = project {
            coverage.keys.extend(project.keys().map(files::hash));
            if coverage.keys.is_empty() {
                coverage.enclosing = enclosing_folder(index, &project.root);
            }
        }
        for card in index.cards() {
            if let Some(id) = card.links().overrides()
                && coverage.gives(card)
                && let Some(wider) = index.get(id)
            {
                coverage.overridden.push(&index.survivor(wider).id);
            }
        }
        coverage
    }

    /// Whether the note applies here, whatever its standing.
    pub fn covers(&self, card: &Card) -> bool {
        if self.overridden.contains(&&card.id) {
            return false;
        }
        match &card.project {
            None => true,
            Some(filed) => {
                self.owns(card) || (self.enclosing.is_some() && filed.folder() == self.enclosing)
            }
        }
    }

    /// Whether a session here is given the note.
    pub fn gives(&self, card: &Card) -> bool {
        card.standing == Standing::Live && self.covers(card)
    }

    /// Whether the note is filed under this very project.
    pub fn owns(&self, card: &Card) -> bool {
        let (Some(filed), Some(project)) = (&card.project, self.project) else {
            return false;
        };
        if filed.keys().next().is_some() {
            return filed.keys().any(|key| self.keys.contains(&key));
        }
        match &filed.root {
            Some(root) => *root == project.root || self.has_as_part(root),
            // A name is all that there is to go by in reflect's notes, and in many of a person's.
            None => filed.id == project.id || filed.id.to_lowercase() == project.id,
        }
    }

    /// Whether a folder that was once a project of its own, such as a submodule, is part of this one.
    fn has_as_part(&self, folder: &Path) -> bool {
        self.project.is_some_and(|project| {
            !self.keys.is_empty()
                && folder.starts_with(&project.root)
                && folder.exists()
                && project::root_of(folder) == project.root
        })
    }

    /// Whether the note is this project's, and would be found more surely if it were filed anew: it
    /// lacks a key, or the repository has moved or has a new remote.
    pub fn is_filed_loosely(&self, card: &Card) -> bool {
        let (Some(filed), Some(project)) = (&card.project, self.project) else {
            return false;
        };
        let Some(root) = &filed.root else {
            return false;
        };
        if filed.folder().is_some() {
            return !self.keys.is_empty() && self.owns(card);
        }
        let is_this_copy =
            filed.mark.is_some() && filed.mark == project.mark.as_deref().map(files::hash);
        let remote = project.remote.as_deref().map(files::hash);
        let has_new_remote = remote.is_some() && remote != filed.remote;
        is_this_copy && (has_new_remote || (*root != project.root && !root.exists()))
    }
}

/// The nearest folder around `folder` that has notes in use, short of the home folder.
fn enclosing_folder<'a>(index: &'a Index, folder: &Path) -> Option<&'a Path> {
    let home = platform::home();
    let mut nearest: Option<&Path> = None;
    for card in index.cards() {
        if card.standing == Standing::Live
            && let Some(other) = card.project.as_ref().and_then(NoteProject::folder)
            && other != folder
            && folder.starts_with(other)
            && !home.starts_with(other)
            && nearest.is_none_or(|nearest| other.starts_with(nearest))
        {
            nearest = Some(other);
        }
    }
    nearest
}
