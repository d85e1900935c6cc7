//! The files that a rule names: which of them git tracks when it is taught, and which of those have
//! gone since. A word that git never tracked, such as a branch or a package, is never missed.

use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};

use super::file::history;
use super::file::note::Note;
use super::index::card::Card;
use super::index::coverage::ProjectMatcher;
use super::learn::{mentions, similarity};
use crate::project::checkout::Checkout;
use crate::project::{Project, git};

pub const TRACKED_FILES_KEY: &str = "tracked_files";

/// Returns the path of each file or folder that the rule names, that git tracks and that is there. A
/// name that fits several is left out.
pub fn tracked(rule: &str, checkout: &Checkout) -> Vec<String> {
    let mut paths = Vec::new();
    let Some(top) = checkout.top() else {
        return paths;
    };
    for word in mentions::words(rule) {
        let name = name_in(word, top);
        // A plain word is prose, unless it is spelt like a `Makefile` that is there.
        let may_be_a_file = word.contains(['/', '.'])
            || (word.contains(char::is_uppercase) && top.join(word).is_file());
        if may_be_a_file
            && let [path] = &checkout.tracked_as(name)[..]
            && !checkout.lacks(path)
            && !paths.contains(path)
        {
            paths.push(path.clone());
        }
    }
    paths
}

/// Returns the tracked files of a note whose rule becomes `rule`. A file that has gone stays recorded
/// for as long as the rule names it.
pub fn after_rewording(note: &Note, rule: &str, checkout: &Checkout) -> Vec<String> {
    let recorded = still_named(&note.front.tracked_files, rule);
    history::union(&recorded, &tracked(rule, checkout))
}

/// Returns those of `paths` that the rule names, since the user may have edited it by hand.
pub fn still_named(paths: &[String], rule: &str) -> Vec<String> {
    let mut named = paths.to_vec();
    named.retain(|path| word_for(path, rule).is_some());
    named
}

/// Returns those of a rule's tracked `paths` that the checkout lacks. A file that the rule names
/// without its whole path may just have moved, and one that it forbids is not missed.
pub fn gone(paths: &[String], rule: &str, checkout: &Checkout) -> Vec<String> {
    let has_moved = |path: &str| match (word_for(path, rule), checkout.top()) {
        (Some(word), Some(top)) => {
            let others = checkout.tracked_as(name_in(word, top));
            others.iter().any(|other| !checkout.lacks(other))
        }
        _ => false,
    };
    let is_forbidden = |path: &str| {
        let at = word_for(path, rule).and_then(|word| rule.find(word));
        at.is_some_and(|at| similarity::is_forbidden(rule, at))
    };
    let mut gone = paths.to_vec();
    gone.retain(|path| checkout.lacks(path) && !is_forbidden(path) && !has_moved(path));
    gone
}

/// Returns the word of the rule that names the file at `path`.
fn word_for<'a>(path: &str, rule: &'a str) -> Option<&'a str> {
    mentions::words(rule).find(|word| {
        let name = Path::new(bare_name(word));
        let is_its_end = !name.as_os_str().is_empty() && Path::new(path).ends_with(name);
        is_its_end || (name.is_absolute() && name.ends_with(path))
    })
}

/// Returns the name under which git would know the file that a word names, in the checkout at `top`.
pub fn name_in<'a>(word: &'a str, top: &Path) -> &'a str {
    let name = bare_name(word);
    let relative = Path::new(name).strip_prefix(top).ok();
    relative.and_then(Path::to_str).unwrap_or(name)
}

/// Returns a word without a leading `./`, a line number or a final slash.
fn bare_name(word: &str) -> &str {
    let name = word.split(':').next().unwrap_or_default();
    name.trim_start_matches("./").trim_end_matches('/')
}

/// The checkout in which a command judges each project's notes: the one that it is asked about or run
/// in, or for any other project its main one.
#[derive(Default)]
pub struct Checkouts {
    /// The project of the folder that the command is about, with its checkout.
    here: Option<(Project, Checkout)>,
    others: HashMap<PathBuf, Checkout>,
}

impl Checkouts {
    /// `folder` is the one that the command names. Without one, the current folder is used.
    pub fn seen_from(folder: Option<&Path>) -> Self {
        let current = env::current_dir().ok();
        let folder = folder.or(current.as_deref());
        Self {
            here: folder.map(|folder| (Project::of(folder), Checkout::around(folder))),
            others: HashMap::new(),
        }
    }

    /// Returns the files of a note's rule that have gone.
    pub fn gone_files(&mut self, card: &Card) -> Vec<String> {
        let (true, Some(root)) = (card.names_tracked_files(), card.root()) else {
            return Vec::new();
        };
        if let Some((project, checkout)) = &self.here
            && ProjectMatcher::new(Some(project), std::iter::empty()).covers(card.project.as_ref())
        {
            return card.gone_files(checkout);
        }
        if !git::is_checkout(root) {
            return Vec::new();
        }
        let open = || Checkout::around(root);
        card.gone_files(self.others.entry(root.to_owned()).or_insert_with(open))
    }
}
