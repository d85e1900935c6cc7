//! The projects, tags and other filters that the browser offers as choices.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use strum::VariantArray;

use super::criteria::{Criteria, Mark};
use super::library::Library;
use crate::notes::index::card::{Card, Standing};
use crate::project::Project;
use crate::sys::platform;

/// The most tags that are suggested. Any other can still be typed.
const MAX_SUGGESTIONS: usize = 100;

/// Maps each project's name, in lower case, to the root folders that its notes record. reflect's
/// notes record none.
pub fn projects(library: &Library) -> BTreeMap<String, Vec<&Path>> {
    let mut seen = HashSet::new();
    let mut projects = BTreeMap::<String, Vec<&Path>>::new();
    for card in library.index.cards() {
        if let Some(project) = &card.project
            && seen.insert((&project.id, card.root().map(Path::as_os_str)))
        {
            let roots = projects.entry(project.id.to_lowercase()).or_default();
            roots.extend(card.root());
            roots.sort();
        }
    }
    projects
}

/// Returns the suggestions for a project field: each project's name, or its root folders if several
/// projects share the name.
pub fn project_choices(library: &Library) -> Vec<String> {
    let mut choices = Vec::new();
    for (name, roots) in projects(library) {
        if roots.len() > 1 {
            choices.extend(roots.into_iter().map(platform::tilde));
        } else {
            choices.push(name);
        }
    }
    choices
}

/// Resolves a typed project to its folder. `typed` is a path, or the name of a project that has
/// notes.
pub fn folder_of(library: &Library, typed: &str) -> Result<PathBuf> {
    let typed = typed.trim();
    let path = platform::expand_home(typed);
    if path.is_absolute() {
        return platform::resolve_user_folder(&path);
    }
    match projects(library)
        .get(&typed.to_lowercase())
        .map(Vec::as_slice)
    {
        Some([root]) => Ok(root.to_path_buf()),
        // The project's notes record only its name, so any folder of that name matches them.
        Some([]) => Ok(Path::new("/").join(typed)),
        Some(_) => bail!("several projects are called `{typed}`; give the path of one"),
        None => bail!("no project is called `{typed}`; give its folder, starting with / or ~"),
    }
}

/// Resolves the user's choice of where a note applies. Returns `None` for a global note, which must
/// be requested with `is_global`.
pub fn chosen_project(library: &Library, typed: &str, is_global: bool) -> Result<Option<Project>> {
    match (typed.trim().is_empty(), is_global) {
        (true, true) => Ok(None),
        (false, false) => {
            let roots = projects(library).remove(&typed.trim().to_lowercase());
            if roots.is_some_and(|roots| roots.is_empty()) {
                bail!("no note says where `{typed}` is; give its folder, starting with / or ~");
            }
            Ok(Some(Project::of(&folder_of(library, typed)?)))
        }
        _ => bail!("either name a project, or tick “For every project”"),
    }
}

/// Returns the most common tags, the commonest first.
pub fn tags(library: &Library) -> Vec<&str> {
    let mut counts = HashMap::<&str, usize>::new();
    for tag in library.index.cards().iter().flat_map(|card| card.tags()) {
        *counts.entry(tag).or_default() += 1;
    }
    let mut tags = Vec::from_iter(counts);
    tags.sort_unstable_by_key(|(tag, count)| (Reverse(*count), *tag));
    tags.into_iter()
        .take(MAX_SUGGESTIONS)
        .map(|(tag, _)| tag)
        .collect()
}

pub fn held_count(library: &Library) -> usize {
    let cards = library.index.cards().iter();
    cards.filter(|card| card.standing == Standing::Held).count()
}

/// How many notes each filter would select, with the other filters as they are.
#[derive(Default)]
pub struct FilterCounts {
    pub in_any_place: usize,
    pub global: usize,
    /// Each project that has a match, as [`project_choices`] names it, in alphabetical order.
    pub projects: BTreeMap<String, usize>,
    pub standings: BTreeMap<Standing, usize>,
    /// The counts in the order of [`Mark`]'s variants.
    pub marks: [usize; Mark::VARIANTS.len()],
}

impl FilterCounts {
    /// Counts among the notes that [`Criteria::found`] returned.
    pub fn of(library: &Library, criteria: &Criteria, found: &[&Card]) -> Self {
        let mut counts = Self::default();
        let mut places = HashMap::<_, usize>::new();
        let place_filter = criteria.place_filter();
        for card in found {
            let is_in_place = place_filter(card);
            let (has_standing, has_mark) =
                (criteria.standing.includes(card), criteria.has_mark(card));
            if has_standing && has_mark {
                counts.in_any_place += 1;
                match &card.project {
                    Some(it) => {
                        *places
                            .entry((&it.id, card.root().map(Path::as_os_str)))
                            .or_default() += 1
                    }
                    None => counts.global += 1,
                }
            }
            if is_in_place && has_mark {
                *counts.standings.entry(card.standing).or_default() += 1;
            }
            for (mark, count) in Mark::VARIANTS.iter().zip(&mut counts.marks) {
                *count += usize::from(is_in_place && has_standing && mark.is_on(card));
            }
        }
        let roots = projects(library);
        for ((name, root), count) in places {
            let mut choice = name.to_lowercase();
            if let Some(root) = root
                && roots.get(&choice).is_some_and(|all| all.len() > 1)
            {
                choice = platform::tilde(Path::new(root));
            }
            *counts.projects.entry(choice).or_default() += count;
        }
        counts
    }
}
