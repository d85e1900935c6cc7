//! The rules that an agent reads by itself, in the repository's own files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::base::{disk, git, project, text};
use crate::harness::Harness;
use crate::notes::export;
use crate::notes::export::block;
use crate::notes::note::Note;

/// A larger file is passed over. Codex reads no more, and a rule given twice does little harm.
const MAX_FILE_BYTES: u64 = 32 << 10;

pub struct RepositoryRules {
    root: PathBuf,
    /// Each line, and the file that it is in.
    lines: HashMap<String, PathBuf>,
    /// The rules of the blocks that `notes export` wrote.
    pub exported: Vec<String>,
}

impl RepositoryRules {
    pub fn read(harness: &dyn Harness, folder: &Path) -> Self {
        let mut lines = HashMap::new();
        let mut exported = Vec::new();
        for file in harness.rules_files(git::checkout_around(folder).unwrap_or(folder), folder) {
            if let Ok(Some(bytes)) = disk::read(&file, MAX_FILE_BYTES) {
                for line in without_comments(&String::from_utf8_lossy(&bytes)).split(['\n', '\r']) {
                    lines.insert(comparable(line), file.clone());
                }
                for rule in block::rules_in(&bytes) {
                    lines.insert(comparable(&rule), file.clone());
                    exported.push(rule);
                }
            }
        }
        Self {
            root: project::root_of(folder),
            lines,
            exported,
        }
    }

    /// The file that has the note's rule as a whole line, as it is or as `notes export` writes it.
    /// A part of a line will not do, since the rest may say the opposite.
    pub fn file_with(&self, rule: &str, note: &Note) -> Option<&Path> {
        if self.lines.is_empty() {
            return None;
        }
        let filed_under = note.front.project_folder();
        let exported = export::without_local_paths(
            rule.to_owned(),
            [Some(&self.root), filed_under.as_deref()],
        );
        let file = |line: &str| self.lines.get(&comparable(line));
        file(rule).or_else(|| file(&exported)).map(PathBuf::as_path)
    }
}

/// A rule that has been commented out is not in force.
fn without_comments(text: &str) -> String {
    let mut pieces = text.split("<!--");
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        kept += piece.split_once("-->").map_or("", |(_, after)| after);
    }
    kept
}

/// A line without its list mark, its full stop and its first capital.
fn comparable(line: &str) -> String {
    let line = text::one_line(text::without_bom(line));
    let words = match line.split_once(' ') {
        Some((mark, rest)) if is_list_mark(mark) => rest,
        _ => &line,
    };
    let mut letters = words.trim_end_matches(['.', '。']).chars();
    let first = letters.next().into_iter().flat_map(char::to_lowercase);
    first.chain(letters).collect()
}

fn is_list_mark(word: &str) -> bool {
    let number = word.strip_suffix(['.', ')']);
    ["-", "*", "+"].contains(&word) || number.is_some_and(|it| it.parse::<u32>().is_ok())
}
