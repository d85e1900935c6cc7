//! The state folder. This is the only code that knows its file names.

pub mod attempt;
pub mod breaker;
pub mod counters;
pub mod cursor;
pub mod entry;
pub mod errors;
pub mod handoff;
pub mod installation;
pub mod intake;
pub mod journal;
mod json;
pub mod ledger;
pub mod lock;
pub mod log;
pub mod marker;
mod prune;
mod queue;
pub mod quota;
mod seen;
mod stamps;

use std::path::{Path, PathBuf};

#[derive(Clone)]
pub struct State {
    root: PathBuf,
}

impl State {
    /// Touches nothing: the folder is created by the first write.
    pub fn at(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// The notes index, a cache that may be deleted at any time.
    pub fn notes_index(&self) -> PathBuf {
        self.path("notes.index")
    }
}

/// A name that sorts by time and is unique.
fn new_id() -> String {
    format!(
        "{}-{:012x}",
        crate::base::clock::now().format("%Y%m%dT%H%M%S"),
        fastrand::u64(..1 << 48)
    )
}
