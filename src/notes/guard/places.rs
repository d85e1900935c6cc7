//! Looks up, for matching, which guards apply in a folder and which branch it has. Each answer is
//! kept, since many guards ask about the same few folders.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::config::Config;
use crate::project::exclusion::Exclusion;
use crate::project::repositories::Repositories;
use crate::project::{Project, git};
use crate::scrub::Scrubber;

/// What is needed to tell whether a guard applies to a call, and whether its rule may be told.
#[derive(Clone, Copy)]
pub struct Matcher<'a> {
    pub config: &'a Config,
    pub repositories: &'a Repositories,
    pub exclusion: &'a Exclusion,
    pub scrubber: &'a Scrubber,
}

/// How a guard applies in a project.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    None,
    /// The guard is a block whose rule may not be sent to an agent.
    WithoutWords,
    Full,
}

/// The reach of each guard of some list in one project, in the order of that list.
pub type Reaches = Rc<[Reach]>;

type LookUp<'a> = dyn Fn(Option<&Project>) -> Reaches + 'a;

/// The reach of each guard in each folder that has been asked about.
pub struct FolderReaches<'a> {
    repositories: &'a Repositories,
    in_project: Box<LookUp<'a>>,
    by_folder: RefCell<HashMap<PathBuf, Reaches>>,
}

impl<'a> FolderReaches<'a> {
    pub fn new(
        repositories: &'a Repositories,
        in_project: impl Fn(Option<&Project>) -> Reaches + 'a,
    ) -> Self {
        Self {
            repositories,
            in_project: Box::new(in_project),
            by_folder: RefCell::default(),
        }
    }

    /// With no project, only the global notes apply.
    pub fn in_project(&self, project: Option<&Project>) -> Reaches {
        (self.in_project)(project)
    }

    /// A folder in a submodule also belongs to the submodule's own project.
    pub fn in_folder(&self, folder: &Path) -> Reaches {
        if let Some(known) = self.by_folder.borrow().get(folder) {
            return known.clone();
        }
        let project = folder
            .is_absolute()
            .then(|| self.repositories.project_of(folder));
        let mut reaches = self.in_project(project.as_ref());
        if let Some(submodule) = Project::of_submodule(folder) {
            let more = self.in_project(Some(&submodule));
            reaches = Rc::from_iter(reaches.iter().zip(&*more).map(|(a, b)| *a.max(b)));
        }
        let mut by_folder = self.by_folder.borrow_mut();
        by_folder.insert(folder.to_owned(), reaches.clone());
        reaches
    }

    /// Returns a guard's widest reach in the folders that have been asked about.
    pub fn widest(&self, position: usize) -> Reach {
        let by_folder = self.by_folder.borrow();
        let reaches = by_folder.values().map(|reaches| reaches[position]);
        reaches.max().unwrap_or(Reach::None)
    }
}

/// The branch of each folder that has been asked about.
#[derive(Default)]
pub struct Branches(RefCell<HashMap<PathBuf, Option<String>>>);

impl Branches {
    pub fn of(&self, folder: &Path) -> Option<String> {
        let mut known = self.0.borrow_mut();
        let branch = known.entry(folder.to_owned());
        branch.or_insert_with(|| git::branch_in(folder)).clone()
    }
}

/// Returns the folder from which the relative paths of a session's project start.
pub fn top_of(began_in: &Path) -> &Path {
    git::checkout_around(began_in).unwrap_or(began_in)
}
