//! Imports rules from other files: an agent's own memory, with one fact in each file, or a rules
//! file such as `AGENTS.md`, with one in each list item. No rule is truncated or loses the headings
//! that qualify it, and text that ends up in no rule is reported.

mod blocks;
pub mod command;
pub mod cues;
mod outline;
#[cfg(test)]
mod property;
mod sections;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};

use super::export::block;
use crate::notes::file::lesson::Lesson;
use crate::notes::file::{flaw, note, yaml};
use crate::notes::learn::draft::MAX_RULE_CHARS;
use crate::project::git;
use crate::scrub::Scrubber;
use crate::sys::{disk, lenient, text};

/// The most rules that one import accepts, since the user could not review more.
const MAX_RULES: usize = 500;
/// The keys by which Claude Code, Cursor and Copilot bind a file's rules to paths.
const PATH_KEYS: [&str; 3] = ["paths", "globs", "applyto"];
/// The names of rules files that apply to the folder that they are in.
const FOLDER_FILES: [&str; 5] = [
    "agents.md",
    "agents.override.md",
    "claude.md",
    "claude.local.md",
    "gemini.md",
];
/// The agents' configuration folders. Rules in one apply to its parent folder.
const AGENTS_FOLDERS: [&str; 3] = [".claude", ".cursor", ".github"];
/// The name of the file that only links to the memory files beside it.
const MEMORY_INDEX: &str = "MEMORY.md";

/// The lessons read from one file, and the lines that were skipped.
pub struct ParsedRulesFile {
    pub file: PathBuf,
    pub lessons: Vec<Lesson>,
    /// The lines that are in no lesson, scrubbed.
    pub left_out: Vec<String>,
}

/// Reads a file, or a folder's Markdown files.
pub fn read(path: &Path, scrubber: &Scrubber) -> Result<Vec<ParsedRulesFile>> {
    ensure!(path.exists(), "there is no {}", path.display());
    let mut files = vec![path.to_owned()];
    if path.is_dir() {
        files = disk::list(path)?.iter().map(|file| file.path()).collect();
        files.sort();
    }
    let (mut all, mut count) = (Vec::new(), 0);
    for file in files {
        let ending = file.extension().unwrap_or_default().to_ascii_lowercase();
        if file != path && !(file.is_file() && (ending == "md" || ending == "mdc")) {
            let what = if file.is_dir() {
                "a folder, which you can import by itself"
            } else {
                "no Markdown file"
            };
            let left_out = vec![what.into()];
            all.push(ParsedRulesFile {
                file,
                lessons: Vec::new(),
                left_out,
            });
            continue;
        }
        let text = note::read_text(&file)?;
        let read = read_text(&file, &text, scrubber).with_context(|| file.display().to_string())?;
        count += read.lessons.len();
        all.push(read);
        ensure!(
            count <= MAX_RULES,
            "{} has more than the limit of {MAX_RULES} rules; import a part at a time",
            path.display()
        );
    }
    Ok(all)
}

pub fn read_text(file: &Path, text: &str, scrubber: &Scrubber) -> Result<ParsedRulesFile> {
    let mut read = ParsedRulesFile {
        file: file.to_owned(),
        lessons: Vec::new(),
        left_out: Vec::new(),
    };
    if text::without_bom(text).trim().is_empty() {
        return Ok(read);
    }
    flaw::check_text(text)?;
    flaw::check_line_ends(text.as_bytes())?;
    let (front, body_start) = note::split(text)?;
    let mut keys = match front {
        Some(front) => yaml::keys(text, front)?,
        None => Map::new(),
    };
    // Scrub before splitting, since a private span or a key may run across several items.
    let body = scrubber.clean(text::without_bom(&text[body_start..]));

    let paths = take_paths(&mut keys)?;
    let description = keys.remove("description").unwrap_or_default();
    let description = text::one_line(&scrubber.clean(description.as_str().unwrap_or_default()));
    // An agent is given only the rule, so the rule itself must say where it applies.
    let mut scope = String::new();
    if !paths.is_empty() {
        scope = format!("In {}: ", scrubber.clean(&paths.join(", ")));
    }
    if keys.contains_key("name") && !description.is_empty() {
        read.lessons.push(memory(&description, &body));
    } else {
        // Cursor gives such a rule only for the tasks that its description names.
        let is_for_a_task = keys.remove("alwaysapply").is_none_or(|it| it != true);
        if is_for_a_task && paths.is_empty() && !description.is_empty() {
            scope = format!("{}: ", description.trim_end_matches('.'));
        } else if !description.is_empty() {
            read.left_out.push(format!("description: {description}"));
        }
        for (key, value) in keys {
            read.left_out
                .push(scrubber.clean(&format!("{key}: {value}")));
        }
        read.add_rules(&body)?;
    }
    if let Some(folder) = subfolder_of(file) {
        scope.insert_str(0, &format!("In {}/: ", folder.display()));
    }
    for lesson in &mut read.lessons {
        lesson.rule.insert_str(0, &scope);
    }

    let is_no_rule = |lesson: &mut Lesson| {
        let is_a_link = file.ends_with(MEMORY_INDEX) && lesson.rule.contains(".md)");
        is_a_link || text::char_count(&lesson.rule) > MAX_RULE_CHARS
    };
    let others = read.lessons.extract_if(.., is_no_rule);
    read.left_out.extend(others.map(|lesson| lesson.rule));
    Ok(read)
}

/// Removes the path keys from `keys`, and returns the globs that the file's rules apply to. Empty
/// means all paths.
fn take_paths(keys: &mut Map<String, Value>) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for key in PATH_KEYS {
        match keys.remove(key).unwrap_or_default() {
            // Do not split at commas, since a comma may be part of a glob.
            Value::String(globs) => paths.extend(text::non_empty(text::one_line(&globs))),
            list => paths.extend(lenient::texts(&list)?),
        }
    }
    if paths.iter().any(|glob| glob == "**" || glob == "**/*") {
        paths.clear();
    }
    Ok(paths)
}

/// Returns the subfolder of the repository that this file's rules apply to, or `None` if they apply
/// to all of it.
fn subfolder_of(file: &Path) -> Option<PathBuf> {
    let file = fs::canonicalize(file).ok()?;
    let inner = file.strip_prefix(git::checkout_around(&file)?).ok()?;
    let is_an_agents = |folder: &&Path| AGENTS_FOLDERS.iter().any(|name| folder.ends_with(name));
    let name = inner.file_name()?.to_ascii_lowercase();
    let is_for_its_folder = FOLDER_FILES.iter().any(|known| name == *known);
    let marker = inner
        .ancestors()
        .find(is_an_agents)
        .or(is_for_its_folder.then_some(inner))?;
    let folder = marker.parent()?;
    (folder != Path::new("")).then(|| folder.to_owned())
}

impl ParsedRulesFile {
    fn add_rules(&mut self, body: &str) -> Result<()> {
        // Parse the exported block separately: its rules take no context, and must match the notes
        // that they came from.
        let (around, exported) = block::split_off_block(body);
        for (markdown, is_exported) in [(around, false), (exported, true)] {
            let outlined = outline::rules_in(&markdown)?;
            for mut rule in outlined.rules {
                if is_exported {
                    rule = block::unescaped(rule);
                }
                self.lessons.push(Lesson::of_rule(&rule));
            }
            self.left_out.extend(outlined.left_out);
        }
        Ok(())
    }
}

/// Converts a memory file into one lesson. A final "Why:" line goes into the body, not the rule.
fn memory(description: &str, body: &str) -> Lesson {
    let mut lines = Vec::from_iter(body.trim().lines().map(str::trim));
    let is_why = |line: &mut &str| line.trim_start_matches('*').starts_with("Why:");
    let why = lines.pop_if(is_why).unwrap_or_default();
    let mut rule = String::new();
    for line in lines {
        let words = line.trim_start_matches('#');
        if words.len() < line.len() && words.starts_with(' ') {
            rule += &format!("{}: ", words.trim_end_matches(':'));
        } else {
            rule += &format!("{line} ");
        }
    }
    Lesson {
        title: Lesson::of_rule(description).title,
        rule: text::non_empty(text::one_line(&rule)).unwrap_or_else(|| description.to_owned()),
        body: why.to_owned(),
        ..Lesson::default()
    }
}
