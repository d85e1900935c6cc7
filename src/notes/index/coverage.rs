//! Which notes apply in a project: its own, the global ones, and those of an enclosing folder.

use std::path::Path;

use super::Index;
use super::card::{Card, NoteProject, Standing};
use crate::ids::NoteId;
use crate::project::{self, Project, git};
use crate::sys::platform;

/// Decides whether a note applies in one project, given the project that the note is filed under
/// (`None` for a global note).
pub struct ProjectMatcher<'a> {
    project: Option<&'a Project>,
    keys: Vec<&'a str>,
    /// For a project without git, the nearest ancestor folder that has notes.
    enclosing: Option<&'a Path>,
}

/// Decides which of an index's notes apply in one project, taking the project's exceptions into
/// account.
pub struct Coverage<'a> {
    matcher: ProjectMatcher<'a>,
    /// The wider notes that this project's exceptions override.
    overridden: Vec<&'a NoteId>,
}

impl<'a> Coverage<'a> {
    /// Computes the coverage for `project`. With no project, only the global notes apply.
    pub fn new(index: &'a Index, project: Option<&'a Project>) -> Self {
        let in_use = index.cards().iter();
        let in_use = in_use.filter(|card| card.standing == Standing::Live);
        let matcher = ProjectMatcher::new(project, in_use.filter_map(|card| card.project.as_ref()));
        let overridden =
            matcher.overridden(index.exceptions().map(|(filed, wider)| (filed, &wider.id)));
        Self {
            matcher,
            overridden,
        }
    }

    /// Whether the note applies in this project, regardless of its status.
    pub fn covers(&self, card: &Card) -> bool {
        !self.overridden.contains(&&card.id) && self.matcher.covers(card.project.as_ref())
    }

    /// Whether the note is in use and applies in this project, so that sessions are given it.
    pub fn is_live_and_covered(&self, card: &Card) -> bool {
        card.standing == Standing::Live && self.covers(card)
    }

    pub fn owns(&self, card: &Card) -> bool {
        self.matcher.owns(card.project.as_ref())
    }

    pub fn has_stale_project_keys(&self, card: &Card) -> bool {
        self.matcher.has_stale_project_keys(card.project.as_ref())
    }
}

impl<'a> ProjectMatcher<'a> {
    /// Creates the matcher for `project`. `in_use` yields the projects of all notes in use.
    pub fn new(
        project: Option<&'a Project>,
        in_use: impl Iterator<Item = &'a NoteProject>,
    ) -> Self {
        let mut reach = Self {
            project,
            keys: Vec::new(),
            enclosing: None,
        };
        if let Some(project) = project {
            reach.keys.extend(project.keys());
            if reach.keys.is_empty() {
                reach.enclosing = enclosing_folder(in_use, &project.root);
            }
        }
        reach
    }

    pub fn covers(&self, filed: Option<&NoteProject>) -> bool {
        let Some(its_project) = filed else {
            return true;
        };
        self.owns(filed) || (self.enclosing.is_some() && its_project.folder() == self.enclosing)
    }

    /// Returns the wider notes that are overridden in this project. `exceptions` has the project of
    /// each exception in use, with the note that it overrides.
    pub(super) fn overridden<'b, T>(
        &self,
        exceptions: impl Iterator<Item = (Option<&'b NoteProject>, T)>,
    ) -> Vec<T> {
        exceptions
            .filter(|(filed, _)| self.covers(*filed))
            .map(|(_, wider)| wider)
            .collect()
    }

    /// Whether the note is filed under this project itself, not globally or under an enclosing
    /// folder.
    fn owns(&self, filed: Option<&NoteProject>) -> bool {
        let (Some(filed), Some(project)) = (filed, self.project) else {
            return false;
        };
        if filed.keys().next().is_some() {
            return filed.keys().any(|key| self.keys.contains(&key));
        }
        match &filed.root {
            Some(root) => *root == project.root || self.contains_former_project(root),
            // reflect's notes, and many hand-written ones, identify a project only by name.
            None => filed.id == project.id || filed.id.to_lowercase() == project.id,
        }
    }

    /// Whether a folder that was once a separate project, such as a submodule, is now part of this
    /// project.
    fn contains_former_project(&self, folder: &Path) -> bool {
        self.project.is_some_and(|project| {
            !self.keys.is_empty()
                && (folder.starts_with(&project.root) || git::is_jj_workspace(folder))
                && folder.exists()
                && project::root_of(folder) == project.root
        })
    }

    /// Whether the note belongs to this project but its project keys need updating: it lacks one,
    /// or the repository has moved or has a new remote.
    pub fn has_stale_project_keys(&self, filed: Option<&NoteProject>) -> bool {
        let (Some(filed), Some(project)) = (filed, self.project) else {
            return false;
        };
        let Some(root) = &filed.root else {
            return false;
        };
        if filed.folder().is_some() {
            return !self.keys.is_empty() && self.owns(Some(filed));
        }
        let is_this_copy = filed.mark.is_some() && filed.mark == project.mark;
        let has_new_remote = project.remote.is_some() && project.remote != filed.remote;
        is_this_copy && (has_new_remote || (*root != project.root && !root.exists()))
    }
}

/// Returns the nearest ancestor of `folder` that has notes in use, excluding the home folder and
/// above.
fn enclosing_folder<'a>(
    in_use: impl Iterator<Item = &'a NoteProject>,
    folder: &Path,
) -> Option<&'a Path> {
    let home = platform::home();
    let mut nearest: Option<&Path> = None;
    for other in in_use.filter_map(NoteProject::folder) {
        if other != folder
            && folder.starts_with(other)
            && !home.starts_with(other)
            && nearest.is_none_or(|nearest| other.starts_with(nearest))
        {
            nearest = Some(other);
        }
    }
    nearest
}
