//! `erasures.json`: what the user has erased, as hashes. With it nothing erased is learned again, and
//! other machines and a restored hub lose it too.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::ids;
use crate::scrub::erased::TextPrint;
use crate::sys::clock::{self, Time};
use crate::sys::disk::Durability;
use crate::sys::{json, text};

/// The longest word whose answer [`Names`] keeps. A longer one is a whole line or file, and does not recur.
const MAX_REMEMBERED_BYTES: usize = 100;

/// The hash of an id, a folder or a remote.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NameHash(String);

impl NameHash {
    pub fn of(name: &str) -> Self {
        Self(text::digest(name, 16))
    }
}

/// What one `erase` removes.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Erasure {
    pub id: String,
    pub at: Time,
    pub texts: Vec<TextPrint>,
    /// The ids of sessions, and the names of their transcripts.
    pub sessions: BTreeSet<NameHash>,
    /// The ids of deleted notes, and the names of their files.
    pub notes: BTreeSet<NameHash>,
    /// The notes that those sessions reversed, and whose reason therefore quotes them.
    pub reversed: BTreeSet<NameHash>,
    /// The folder, the keys and the name of a project. What it learns after `at` is not erased.
    pub project: BTreeSet<NameHash>,
}

impl Erasure {
    pub fn new() -> Self {
        Self {
            id: ids::new_id(),
            at: clock::now(),
            ..Self::default()
        }
    }
}

/// The content of the file.
#[derive(Default, Serialize, Deserialize)]
pub struct ErasureList {
    pub erasures: Vec<Erasure>,
    /// The ids of those that have not been carried out on this machine, or not to the end.
    pub unfinished: BTreeSet<String>,
}

pub struct Erasures {
    pub path: PathBuf,
}

impl Erasures {
    pub fn new(root: &Path) -> Self {
        Self {
            path: root.join("erasures.json"),
        }
    }

    /// A damaged file is an error, since what it keeps from a writer is then unknown.
    pub fn load(&self) -> Result<ErasureList> {
        let list = json::load(&self.path).context("cannot tell what has been erased")?;
        Ok(list.unwrap_or_default())
    }

    pub fn save(&self, list: &ErasureList) -> Result<()> {
        json::save(&self.path, list, Durability::Synced)
    }

    /// Adds erasures as unfinished. One that is known already is carried out again.
    pub fn add(&self, erasures: &[Erasure]) -> Result<()> {
        let mut list = self.load()?;
        for erasure in erasures {
            if !list.erasures.iter().any(|known| known.id == erasure.id) {
                list.erasures.push(erasure.clone());
            }
            list.unfinished.insert(erasure.id.clone());
        }
        self.save(&list)
    }
}

/// A set of erased names, which finds them in ids, paths and log lines.
#[derive(Default)]
pub struct Names {
    hashes: HashSet<NameHash>,
    /// The answers so far. Most words of the state files recur, and hashing is most of a search's time.
    answers: RefCell<HashMap<String, bool>>,
}

impl Names {
    pub fn of<'a>(hashes: impl Iterator<Item = &'a NameHash>) -> Self {
        Self {
            hashes: hashes.cloned().collect(),
            answers: RefCell::default(),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        if self.hashes.is_empty() {
            return false;
        }
        let mut answers = self.answers.borrow_mut();
        if let Some(answer) = answers.get(name) {
            return *answer;
        }
        let answer = self.hashes.contains(&NameHash::of(name));
        if name.len() <= MAX_REMEMBERED_BYTES {
            answers.insert(name.to_owned(), answer);
        }
        answer
    }

    /// Whether `text` is one of the names, or has one as a word.
    pub fn are_in(&self, text: &str) -> bool {
        !self.hashes.is_empty() && (self.has(text) || words_of(text).any(|word| self.has(word)))
    }
}

/// Splits a text at each character that no id has.
pub fn words_of(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_');
    words.filter(|word| !word.is_empty())
}

/// Several erasures, combined for searching.
#[derive(Default)]
pub struct Erased {
    pub texts: Vec<TextPrint>,
    pub sessions: Names,
    pub notes: Names,
    pub reversed: Names,
    of_projects: Vec<Erasure>,
}

impl Erased {
    pub fn of(erasures: &[Erasure]) -> Self {
        let all = erasures.iter();
        Self {
            texts: all.clone().flat_map(|it| it.texts.clone()).collect(),
            sessions: Names::of(all.clone().flat_map(|it| &it.sessions)),
            notes: Names::of(all.clone().flat_map(|it| &it.notes)),
            reversed: Names::of(all.clone().flat_map(|it| &it.reversed)),
            of_projects: all.filter(|it| !it.project.is_empty()).cloned().collect(),
        }
    }

    /// Whether `text` is the name of an erased session or note, or has one as a word.
    pub fn has_name_in(&self, text: &str) -> bool {
        self.sessions.are_in(text) || self.notes.are_in(text)
    }

    /// Whether the project with any of these folders and keys was erased after `time`.
    pub fn has_project(&self, keys: &[&str], time: Time) -> bool {
        let mut erasures = self.of_projects.iter();
        erasures.any(|it| {
            time <= it.at
                && keys
                    .iter()
                    .any(|key| it.project.contains(&NameHash::of(key)))
        })
    }
}
