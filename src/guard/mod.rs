//! A guard: its validated patterns, what it sees in a tool call, and when it fires in a session.
//!
//! [`observe`] matches a guard against a call, and [`firing`] decides from that and the session's
//! record. Both are pure, and the hook, `guards test` and `guards replay` all use them.

mod braces;
pub mod call;
mod command;
pub mod digest;
mod edit;
pub mod firing;
mod merge;
pub mod observe;
pub mod past_calls;
pub mod patterns;
pub mod shell;
#[cfg(all(test, feature = "guards"))]
mod tests;

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use crate::scrub::Scrubber;
use crate::sys::text;
use command::CallPattern;
use edit::{PathPattern, TextPattern};
use patterns::{Conditions, GuardAction, Patterns};

const MAX_PATTERNS: usize = 32;
const MAX_PATTERN_CHARS: usize = 300;

/// A note's guard: its validated patterns, and the action to take when it fires.
#[derive(Clone, Serialize, Deserialize)]
pub struct Guard {
    commands: Vec<CallPattern>,
    paths: Vec<PathPattern>,
    texts: Vec<TextPattern>,
    tools: Vec<CallPattern>,
    pub finish: bool,
    exceptions: Vec<Exception>,
    branches: Vec<String>,
    edited: Vec<PathPattern>,
    unless_ran: Vec<CallPattern>,
    unless_edited: Vec<PathPattern>,
    pub action: GuardAction,
    pub author: Author,
}

/// A pattern of `except`, read in each way that the guard has a use for.
#[derive(Clone, Serialize, Deserialize)]
struct Exception {
    written: String,
    call: Option<CallPattern>,
    file: Option<PathPattern>,
}

/// Who made a guard. A writer's guard that the user has changed is the user's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Author {
    Person,
    Writer { stepped_down: Option<StepDown> },
}

impl Author {
    pub const WRITER: Self = Self::Writer { stepped_down: None };

    pub fn stepped_down(self) -> Option<StepDown> {
        match self {
            Self::Person => None,
            Self::Writer { stepped_down } => stepped_down,
        }
    }
}

/// Why a writer's reminder became a mention.
#[derive(Clone, Copy, Debug, PartialEq, Display, EnumString, Serialize, Deserialize)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum StepDown {
    TooWide,
    Overridden,
}

/// The error for a guard that fails validation.
#[derive(Debug)]
pub struct BadGuard {
    /// The invalid pattern, if the error is about a single pattern.
    pub pattern: Option<String>,
    problem: String,
}

impl BadGuard {
    fn new(problem: impl Into<String>) -> Self {
        Self {
            pattern: None,
            problem: problem.into(),
        }
    }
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

impl Guard {
    /// Validates a guard, whose author is taken to be the user.
    pub fn new(patterns: &Patterns, action: GuardAction) -> Result<Self, BadGuard> {
        let conditions = &patterns.conditions;
        if !patterns.has_trigger() {
            return Err(BadGuard::new(
                "a guard needs a `command`, `path`, `text`, `tool` or `finish`",
            ));
        }
        if patterns.all().count() > MAX_PATTERNS {
            return Err(BadGuard::new(format!(
                "a guard can have at most {MAX_PATTERNS} patterns"
            )));
        }
        if patterns.finish && conditions.edited.is_empty() {
            return Err(BadGuard::new(
                "`finish` needs `edited`, or the agent would be sent back at every turn",
            ));
        }
        if patterns.finish && action == GuardAction::Block {
            return Err(BadGuard::new(
                "a guard with `finish` cannot block, or the agent could never stop",
            ));
        }
        let parse_branch = |glob: &str| match fast_glob::validate(glob) {
            Ok(()) => Ok(glob.to_owned()),
            Err(error) => Err(error.to_string()),
        };
        Ok(Self {
            commands: parse_patterns(&patterns.command, CallPattern::new)?,
            paths: parse_patterns(&patterns.path, PathPattern::new)?,
            texts: parse_patterns(&patterns.text, TextPattern::new)?,
            tools: parse_patterns(&patterns.tool, CallPattern::new)?,
            finish: patterns.finish,
            exceptions: parse_patterns(&conditions.except, |it| Exception::new(it, patterns))?,
            branches: parse_patterns(&conditions.branch, parse_branch)?,
            edited: parse_patterns(&conditions.edited, PathPattern::new)?,
            unless_ran: parse_patterns(&conditions.unless_ran, CallPattern::new)?,
            unless_edited: parse_patterns(&conditions.unless_edited, PathPattern::new)?,
            action,
            author: Author::Person,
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
            return Err(BadGuard::new(
                "a pattern holds a secret or private text, which no note may",
            ));
        }
        Self::new(patterns, action)
    }

    pub fn patterns(&self) -> Patterns {
        let calls = |list: &[CallPattern]| list.iter().map(|it| it.written.clone()).collect();
        let paths = |list: &[PathPattern]| list.iter().map(|it| it.written.clone()).collect();
        Patterns {
            command: calls(&self.commands),
            path: paths(&self.paths),
            text: self.texts.iter().map(|it| it.written.clone()).collect(),
            tool: calls(&self.tools),
            finish: self.finish,
            conditions: Conditions {
                except: Vec::from_iter(self.exceptions.iter().map(|it| it.written.clone())),
                branch: self.branches.clone(),
                edited: paths(&self.edited),
                unless_ran: calls(&self.unless_ran),
                unless_edited: paths(&self.unless_edited),
            },
        }
    }

    /// Whether the guard stops the agent, as a reminder or a block.
    pub fn interrupts(&self) -> bool {
        self.action != GuardAction::Mention
    }

    /// Whether the guard asks for a step: a command to run, or a file to edit.
    pub fn has_steps(&self) -> bool {
        !self.unless_ran.is_empty() || !self.unless_edited.is_empty()
    }

    /// Returns a hash of the patterns and the action. It is stored with a writer's guard, and no
    /// longer fits once the user has edited that guard.
    pub fn stamp(&self) -> String {
        let mut content = format!("{} {}", self.action, self.finish);
        for (key, list) in self.patterns().lists() {
            for pattern in list {
                content += &format!("\n{key} {pattern}");
            }
        }
        text::digest(content, 8)
    }

    /// Returns a writer's reminder as a mention.
    pub fn stepped_down(self, reason: StepDown) -> Self {
        Self {
            action: GuardAction::Mention,
            author: Author::Writer {
                stepped_down: Some(reason),
            },
            ..self
        }
    }
}

impl PartialEq for Guard {
    fn eq(&self, other: &Self) -> bool {
        self.action == other.action && self.patterns() == other.patterns()
    }
}

impl Exception {
    fn new(written: &str, guard: &Patterns) -> Result<Self, String> {
        let is_for_calls = !guard.command.is_empty() || !guard.tool.is_empty();
        let is_for_files = guard.is_for_edits() || !guard.conditions.edited.is_empty();
        let call = is_for_calls.then(|| CallPattern::new(written));
        let file = is_for_files.then(|| PathPattern::new(written));
        match (call, file) {
            (Some(Err(problem)), None) => Err(format!(
                "{problem}; only a guard with `path`, `text` or `edited` can except a file"
            )),
            (None | Some(Err(_)), Some(Err(problem))) => Err(problem),
            (call, file) => Ok(Self {
                written: written.to_owned(),
                call: call.and_then(Result::ok),
                file: file.and_then(Result::ok),
            }),
        }
    }
}

fn parse_patterns<T>(
    written: &[String],
    new: impl Fn(&str) -> Result<T, String>,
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
