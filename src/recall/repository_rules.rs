//! Finds the rules that an agent already reads in the repository's own files, such as `AGENTS.md`.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::notes::index::card::Card;
use crate::notes::share::export::{self, block};
use crate::notes::share::import::{self, cues};
use crate::project::{self, git};
use crate::scrub::Scrubber;
use crate::session::harness::Harness;
use crate::sys::{disk, text};

/// The largest rules file that is read; a larger one is skipped. Codex reads no more than this, and
/// a rule given twice does little harm.
const MAX_FILE_BYTES: u64 = 32 << 10;

/// The contents of the rules files that a harness reads in a repository.
pub struct RepositoryRules {
    root: PathBuf,
    /// Each normalized line, and the file that it is in.
    lines: HashMap<String, PathBuf>,
    /// Each file, with its text.
    files: Vec<(PathBuf, String)>,
    /// The files' rules as `notes import` would make them, including the words that govern each
    /// rule.
    imported: OnceCell<HashMap<String, PathBuf>>,
    /// The rules of the blocks that `notes export` wrote.
    pub exported: Vec<String>,
}

impl RepositoryRules {
    pub fn read(harness: &dyn Harness, folder: &Path) -> Self {
        let mut lines = HashMap::new();
        let (mut files, mut exported) = (Vec::new(), Vec::new());
        for file in harness.rules_files(git::checkout_around(folder).unwrap_or(folder), folder) {
            if let Ok(Some(bytes)) = disk::read(&file, MAX_FILE_BYTES) {
                let text = String::from_utf8_lossy(&bytes).into_owned();
                for line in unconditional_lines(&without_comments(&text)) {
                    lines.insert(normalize_line(line), file.clone());
                }
                for rule in block::rules_in(&bytes) {
                    lines.insert(normalize_line(&rule), file.clone());
                    exported.push(rule);
                }
                files.push((file, text));
            }
        }
        Self {
            root: project::root_of(folder),
            lines,
            exported,
            files,
            imported: OnceCell::new(),
        }
    }

    /// Returns the file that has the note's rule as a whole line: verbatim, as `notes export`
    /// writes it, or as `notes import` read it. A partial match does not count, since the rest of
    /// the line may say the opposite.
    pub fn file_with(&self, rule: &str, card: &Card, scrubber: &Scrubber) -> Option<&Path> {
        if self.files.is_empty() {
            return None;
        }
        let exported =
            export::without_local_paths(rule.to_owned(), [Some(&self.root), card.home_root()]);
        let file = |line: &str| self.lines.get(&normalize_line(line));
        let mut found = file(rule).or_else(|| file(&exported));
        if found.is_none() && card.is_imported {
            found = self
                .imported
                .get_or_init(|| self.import(scrubber))
                .get(rule);
        }
        found.map(PathBuf::as_path)
    }

    fn import(&self, scrubber: &Scrubber) -> HashMap<String, PathBuf> {
        let mut rules = HashMap::new();
        for (file, text) in &self.files {
            let read = import::read_text(file, text, scrubber);
            for lesson in read.map(|read| read.lessons).unwrap_or_default() {
                rules.insert(lesson.rule, file.clone());
            }
        }
        rules
    }
}

/// Returns the lines that apply unconditionally. Skips lines that are indented, in a code block, or
/// under a heading or lead-in such as "Never" or "In tests only".
fn unconditional_lines(text: &str) -> Vec<&str> {
    let mut lines = Vec::new();
    // The level of the outermost open heading that negates or limits the rules below it.
    let mut heading = None;
    let (mut has_lead_in, mut is_in_code) = (false, false);
    for line in text::without_bom(text).split(['\n', '\r']) {
        is_in_code ^= line.starts_with("```");
        if is_in_code || line.is_empty() || line.starts_with([' ', '\t']) {
            continue;
        }
        let level = line.len() - line.trim_start_matches('#').len();
        let is_an_item = line.split(' ').next().is_some_and(is_list_mark);
        if level > 0 {
            heading.take_if(|outer| *outer >= level);
            heading = heading.or(cues::changes_rules(line).then_some(level));
            has_lead_in = false;
        } else if heading.is_none() && !(has_lead_in && is_an_item) {
            lines.push(line);
        }
        has_lead_in |= level == 0 && !is_an_item && cues::changes_rules(line);
    }
    lines
}

/// Strips HTML comments, since a rule that has been commented out is not in force.
fn without_comments(text: &str) -> String {
    let mut pieces = text.split("<!--");
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        kept += piece.split_once("-->").map_or("", |(_, after)| after);
    }
    kept
}

/// Normalizes a line for comparison: drops its list marker and full stop, and lowers its first
/// letter.
fn normalize_line(line: &str) -> String {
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
