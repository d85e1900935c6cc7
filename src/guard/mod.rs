//! Validates a note's guard, and matches tool calls against it.

mod command;
mod edit;
pub mod past_calls;
pub mod patterns;
pub mod shell;
#[cfg(all(test, feature = "guards"))]
mod tests;

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::scrub::Scrubber;
use crate::session::tool_effect::ToolEffect;
use crate::sys::{platform, text};
use command::CommandPattern;
use edit::{EditedFile, FileEdit, PathPattern, TextPattern};
use patterns::{GuardAction, Patterns};
use shell::{CommandWords, ShellParseError};

const MAX_PATTERNS: usize = 32;
const MAX_PATTERN_CHARS: usize = 300;

/// Made-up file names which, with `PROBE_TEXT`, detect a guard that matches every edit. They
/// contain every letter and digit but no word, so no real rule can be about them.
const PROBE_FILES: [&str; 5] = [
    "zyxwvutsrqponm.lkjihgfedcba",
    "zq/zq.zq",
    "zq.zq",
    "zq.zqx",
    "zq.zqxj",
];
const PROBE_TEXT: &str = "zyxwvutsrqponmlkjihgfedcba 9876543210\nZYXWVUTSRQPONMLKJIHGFEDCBA\n\n  zq.wv(jx, qy) = {zq};\nzq";

/// A note's guard: its validated patterns, and the action to take on a match.
#[derive(Clone, Serialize, Deserialize)]
pub struct Guard {
    commands: Vec<CommandPattern>,
    paths: Vec<PathPattern>,
    texts: Vec<TextPattern>,
    pub action: GuardAction,
}

/// The error for a guard that fails validation.
#[derive(Debug)]
pub struct BadGuard {
    /// The invalid pattern, if the error is about a single pattern.
    pub pattern: Option<String>,
    problem: String,
}

impl fmt::Display for BadGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(pattern) = &self.pattern {
            write!(f, "bad pattern `{}`: ", text::shorten(pattern, 60))?;
        }
        f.write_str(&self.problem)
    }
}

impl std::error::Error for BadGuard {}

/// A tool call, parsed once so that it can be matched against many guards.
#[derive(Default)]
pub struct ParsedToolCall<'a> {
    pub commands: Vec<CommandWords>,
    /// The working folder of each of `commands`, absolute or relative to `folder`.
    command_folders: Vec<PathBuf>,
    /// Why the call's shell line could not be parsed, if it could not.
    pub parse_error: Option<ShellParseError>,
    /// The agent's working folder.
    folder: PathBuf,
    edits: Vec<FileEdit<'a>>,
}

impl<'a> ParsedToolCall<'a> {
    /// Parses the acts of a tool call. `folder` is the agent's working folder, and `began_in` is
    /// the folder in which its session began.
    pub fn new(acts: &'a [ToolEffect], folder: &Path, began_in: &Path) -> Self {
        let mut call = Self {
            folder: folder.to_owned(),
            ..Self::default()
        };
        for act in acts {
            match act {
                ToolEffect::Shell(line) => match shell::commands(line) {
                    Ok(commands) => {
                        for command in commands {
                            call.commands.push(command.words);
                            call.command_folders.push(command.folder);
                        }
                    }
                    Err(unread) => call.parse_error = Some(unread),
                },
                ToolEffect::Edit { path, old, new } => {
                    call.edits.push(FileEdit::new(
                        EditedFile::new(path, folder, began_in),
                        old,
                        new,
                    ));
                }
            }
        }
        call
    }
}

impl Guard {
    pub fn new(patterns: &Patterns, action: GuardAction) -> Result<Self, BadGuard> {
        let count = patterns.all().count();
        if count == 0 || count > MAX_PATTERNS {
            return Err(BadGuard {
                pattern: None,
                problem: format!(
                    "a guard needs from 1 to {MAX_PATTERNS} patterns, under `command`, `path` or `text`"
                ),
            });
        }
        Ok(Self {
            commands: parse_patterns(&patterns.command, CommandPattern::new)?,
            paths: parse_patterns(&patterns.path, PathPattern::new)?,
            texts: parse_patterns(&patterns.text, TextPattern::new)?,
            action,
        })
    }

    /// Validates a guard that is to be written into a note. Unlike `new`, it also rejects patterns
    /// that contain a secret or private text.
    pub fn new_without_secrets(
        patterns: &Patterns,
        action: GuardAction,
        scrubber: &Scrubber,
    ) -> Result<Self, BadGuard> {
        if patterns
            .all()
            .any(|it| scrubber.clean(it) != text::printable(it))
        {
            return Err(BadGuard {
                pattern: None,
                problem: "a pattern holds a secret or private text, which no note may".into(),
            });
        }
        Self::new(patterns, action)
    }

    pub fn patterns(&self) -> Patterns {
        Patterns {
            command: self.commands.iter().map(|it| it.written.clone()).collect(),
            path: self.paths.iter().map(|it| it.written.clone()).collect(),
            text: self.texts.iter().map(|it| it.written.clone()).collect(),
        }
    }

    /// Splits the guard into one guard for each program that it names, and one for its edits.
    pub fn split_by_program(&self) -> Vec<Self> {
        let mut parts: Vec<Self> = Vec::new();
        for pattern in &self.commands {
            let is_its = |part: &&mut Self| part.commands[0].program == pattern.program;
            match parts.iter_mut().find(is_its) {
                Some(part) => part.commands.push(pattern.clone()),
                None => parts.push(Self {
                    commands: vec![pattern.clone()],
                    paths: Vec::new(),
                    texts: Vec::new(),
                    action: self.action,
                }),
            }
        }
        if self.is_for_edits() {
            parts.push(Self {
                commands: Vec::new(),
                ..self.clone()
            });
        }
        parts
    }

    /// Returns the union of two guards, or `None` if no single guard can stop exactly what the two
    /// do.
    pub fn union(&self, other: &Self) -> Option<Self> {
        let (mut both, more) = (self.patterns(), other.patterns());
        let edits_differ = (&both.path, &both.text) != (&more.path, &more.text);
        if self.action != other.action
            || (self.is_for_edits() && other.is_for_edits() && edits_differ)
        {
            return None;
        }
        both.add(&more);
        Self::new(&both, self.action).ok()
    }

    fn is_for_edits(&self) -> bool {
        !self.paths.is_empty() || !self.texts.is_empty()
    }

    pub fn matches(&self, call: &ParsedToolCall<'_>) -> bool {
        self.first_match(call).is_some()
    }

    /// Describes the first command or edit of the call that matches. The text is not scrubbed.
    pub fn first_match(&self, call: &ParsedToolCall<'_>) -> Option<String> {
        for words in &call.commands {
            if self.commands.iter().any(|pattern| pattern.matches(words)) {
                return Some(shell::display_command(words));
            }
        }
        let edit = call.edits.iter().find(|edit| self.matches_edit(edit))?;
        Some(format!("an edit of {}", edit.target.name()))
    }

    /// Returns the folders in which the call's matching commands and edits act.
    pub fn matched_folders(&self, call: &ParsedToolCall<'_>) -> Vec<PathBuf> {
        let mut found = Vec::new();
        for (words, folder) in call.commands.iter().zip(&call.command_folders) {
            if self.commands.iter().any(|pattern| pattern.matches(words)) {
                // A `cd` may fail, so the agent's own folder counts too.
                found.extend([
                    platform::without_dots(&call.folder.join(folder)),
                    call.folder.clone(),
                ]);
            }
        }
        for edit in call.edits.iter().filter(|edit| self.matches_edit(edit)) {
            found.extend(edit.target.path.parent().map(Path::to_owned));
        }
        found.sort();
        found.dedup();
        found
    }

    fn matches_edit(&self, edit: &FileEdit<'_>) -> bool {
        self.is_for_edits()
            && (self.paths.is_empty() || self.paths.iter().any(|it| it.matches(&edit.target)))
            && (self.texts.is_empty() || self.texts.iter().any(|it| it.matches(edit.added())))
    }

    /// Whether the guard is so broad that it would stop arbitrary edits in the project at `root`. A
    /// command pattern cannot be that broad, since it names one program.
    pub fn matches_everything(&self, root: &Path) -> bool {
        let mut targets = PROBE_FILES
            .iter()
            .map(|it| EditedFile::new(it.as_ref(), root, root));
        targets.any(|target| self.matches_edit(&FileEdit::new(target, "", PROBE_TEXT)))
    }
}

impl PartialEq for Guard {
    fn eq(&self, other: &Self) -> bool {
        self.action == other.action && self.patterns() == other.patterns()
    }
}

fn parse_patterns<T>(
    written: &[String],
    new: fn(&str) -> Result<T, String>,
) -> Result<Vec<T>, BadGuard> {
    let mut patterns = Vec::new();
    for one in written {
        let pattern = if one.is_empty() || text::char_count(one) > MAX_PATTERN_CHARS {
            Err(format!(
                "it must have from 1 to {MAX_PATTERN_CHARS} characters"
            ))
        } else if one.contains(text::is_unprintable) || one.contains('\n') {
            Err("it holds a control character; write a backslash between single quotes".into())
        } else {
            new(one)
        };
        patterns.push(pattern.map_err(|problem| BadGuard {
            pattern: Some(one.clone()),
            problem,
        })?);
    }
    Ok(patterns)
}
