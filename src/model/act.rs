//! What a tool call does, as far as a guard can tell, whichever agent makes it.

use std::collections::HashMap;
use std::path::PathBuf;

/// In a patch, each of these is followed by a file that is written.
const PATCH_HEADINGS: [&str; 4] = [
    "*** Add File: ",
    "*** Update File: ",
    "*** Delete File: ",
    "*** Move to: ",
];

#[derive(Debug, PartialEq)]
pub enum Act {
    Shell(String),
    Edit { path: PathBuf, added: String },
}

impl Act {
    /// Puts `new` in the place of `old`. The lines that are in both only say where.
    pub fn replacing(path: &str, old: &str, new: &str) -> Self {
        let mut unmatched = HashMap::<&str, usize>::new();
        for line in old.lines() {
            *unmatched.entry(line).or_default() += 1;
        }
        let mut added = Vec::new();
        for line in new.lines() {
            match unmatched.get_mut(line) {
                Some(copies @ 1..) => *copies -= 1,
                _ => added.push(line),
            }
        }
        Self::Edit {
            path: path.into(),
            added: added.join("\n"),
        }
    }

    /// Applies the hunks of a diff.
    pub fn patching(path: &str, hunks: &str) -> Self {
        let added: Vec<_> = hunks
            .lines()
            .filter_map(|it| it.strip_prefix('+'))
            .collect();
        Self::Edit {
            path: path.into(),
            added: added.join("\n"),
        }
    }

    /// The edits of a patch in the format of OpenAI's `apply_patch`.
    pub fn of_patch(patch: &str) -> Vec<Self> {
        let mut files: Vec<(&str, String)> = Vec::new();
        for line in patch.lines() {
            let mut headings = PATCH_HEADINGS.iter();
            if let Some(path) = headings.find_map(|heading| line.strip_prefix(heading)) {
                files.push((path.trim(), String::new()));
            } else if let Some((_, hunks)) = files.last_mut() {
                hunks.extend([line, "\n"]);
            }
        }
        let edits = files.iter();
        edits
            .map(|(path, hunks)| Self::patching(path, hunks))
            .collect()
    }
}
