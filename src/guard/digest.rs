//! The digest of a session's tool calls, from which a writer chooses a guard's patterns. It has
//! names only, and never an argument, a path or a file's content.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};
use std::path::Path;

use anyhow::Result;

use super::braces;
use super::shell::program_name;
use super::shell::wrappers::{self, Wrapped};
use crate::config::commands::CommandLists;
use crate::scrub::Scrubber;
use crate::session::cascade::shown::CallDigest;
use crate::session::harness::{Harness, transcripts};
use crate::session::tool_effect::{ToolEffect, ToolUse};
use crate::session::transcript::calls::CallFinder;
use crate::session::transcript::{MAX_LINE_BYTES, compressed};
use crate::sys::{lines, text};

const COMMANDS: usize = 14;
const FILE_KINDS: usize = 8;
const TOOLS: usize = 8;
const MAX_WORD_BYTES: usize = 24;
const MAX_TOOL_BYTES: usize = 64;

/// Only the latest calls of a long session are read, so that it costs no more than a usual one.
const MAX_CALLS: usize = 200;
const MAX_BYTES: u64 = 4 << 20;
const MAX_LINE_CHARS: usize = 300;
const MAX_WORDS: usize = 6;

/// The words of the shell after which a command begins.
const KEYWORDS: [&str; 9] = [
    "!", "{", "do", "elif", "else", "if", "then", "until", "while",
];

/// After any of these, a separator of commands may be mere text.
const NOT_PLAIN: [&str; 10] = ["<<", "$(", "${", "$'", "=(", "((", "[[", "`", "#", "case "];

/// Stands for text that is not read. No name may contain it.
const LEFT_OUT: char = '?';

/// Returns the digest of the calls in a range of a transcript's bytes.
pub fn of(
    transcript: &Path,
    range: Range<u64>,
    harness: &dyn Harness,
    lists: &CommandLists,
    scrubber: &Scrubber,
) -> Result<CallDigest> {
    let (file, _) = compressed::open(&transcripts::locate(transcript))?;
    let format = harness.format();
    let finder = CallFinder::new(&format);
    let mut counts = Counts::default();
    let start = range.start.max(range.end.saturating_sub(MAX_BYTES));
    lines::backwards_in(&file, start..range.end, MAX_LINE_BYTES, |record| {
        for call in finder.calls_in(record) {
            counts.calls += 1;
            // An MCP tool's `command` may be any text.
            if !(format.is_mcp_tool)(&call.tool) {
                counts.add(&format.tool_use(call.tool, call.arguments), lists);
            } else if call.tool.len() <= MAX_TOOL_BYTES {
                count(&mut counts.tools, call.tool);
            }
        }
        if counts.calls < MAX_CALLS {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    })?;
    Ok(CallDigest {
        commands: commonest(counts.commands, COMMANDS, scrubber),
        edited: commonest(counts.file_kinds, FILE_KINDS, scrubber),
        tools: commonest(counts.tools, TOOLS, scrubber),
    })
}

#[derive(Default)]
struct Counts {
    calls: usize,
    commands: BTreeMap<String, usize>,
    file_kinds: BTreeMap<String, usize>,
    tools: BTreeMap<String, usize>,
}

impl Counts {
    fn add(&mut self, tool: &ToolUse, lists: &CommandLists) {
        for effect in &tool.effects {
            match effect {
                ToolEffect::Shell(line) => {
                    for words in plain_commands(line) {
                        self.add_command(&words, lists);
                    }
                }
                ToolEffect::Edit { path, .. } => {
                    if let Some(kind) = kind_of(path) {
                        count(&mut self.file_kinds, kind);
                    }
                }
            }
        }
    }

    /// Counts a command and, if it is a wrapper, the commands that it runs.
    fn add_command(&mut self, mut words: &[String], lists: &CommandLists) {
        loop {
            if let Some(name) = name_of(words, lists) {
                count(&mut self.commands, name);
            }
            let Wrapped::Command(inner) = wrappers::wrapped(words, lists) else {
                return;
            };
            // The value of an option that we do not know would be taken for the program.
            let is_option = |word: &String| word.starts_with('-') && word != "--" && word != "-m";
            if words[..words.len() - inner.len()].iter().any(is_option) {
                return;
            }
            words = inner;
        }
    }
}

/// Returns the first words of each command at the plain start of a line.
///
/// Parsing every line as Bash would take several times as long as the rest of a drain.
fn plain_commands(line: &str) -> Vec<Vec<String>> {
    let mut line = line.trim_start();
    while line.starts_with('#') {
        line = line.split_once('\n').unwrap_or_default().1.trim_start();
    }
    let plain = plain_start(line).replace(">&", ">").replace(">|", ">");
    let mut commands = Vec::new();
    for command in plain.split([';', '&', '|', '\n']) {
        let words = command.trim_start_matches([' ', '(']).split_whitespace();
        let from_program = words.skip_while(|word| word.contains('=') || KEYWORDS.contains(word));
        let up_to_redirection = from_program.take_while(|word| !word.contains(['<', '>']));
        commands.push(
            up_to_redirection
                .take(MAX_WORDS)
                .map(str::to_owned)
                .collect(),
        );
    }
    commands
}

/// Returns a line up to anything that could make text look like a command, such as a here-document.
///
/// What is quoted or cut off leaves a mark, so that no argument moves into the place of a name.
fn plain_start(line: &str) -> String {
    let head = text::head(line, MAX_LINE_CHARS);
    let ends = NOT_PLAIN.iter().filter_map(|it| head.find(it));
    let end = ends.min().unwrap_or(head.len());
    let mut plain = String::new();
    let mut next_offset = 0;
    for (offset, c) in braces::outside_quotes(&head[..end]) {
        if offset > next_offset {
            plain.push(LEFT_OUT);
        }
        plain.push(c);
        next_offset = offset + c.len_utf8();
    }
    if next_offset < line.len() {
        plain.push(LEFT_OUT);
    }
    plain
}

fn count(counts: &mut BTreeMap<String, usize>, name: String) {
    *counts.entry(name).or_default() += 1;
}

/// Returns the most frequent names. One that the scrubber would change is left out.
fn commonest(counts: BTreeMap<String, usize>, limit: usize, scrubber: &Scrubber) -> Vec<String> {
    let mut counted = Vec::from_iter(counts);
    counted.sort_by_key(|(_, times)| Reverse(*times));
    let names = counted.into_iter().map(|(name, _)| name);
    let public = names.filter(|name| scrubber.clean(name) == *name);
    public.take(limit).collect()
}

/// Returns a command's program with its subcommands, such as `gh pr create`.
fn name_of(words: &[String], lists: &CommandLists) -> Option<String> {
    let (program, arguments) = words.split_first()?;
    let mut name = program_name(program).to_owned();
    if !is_word(&name, "._-+") || lists.plumbing.contains(&name) {
        return None;
    }
    for word in arguments {
        let word = word.trim_end_matches(')');
        let takes_a_word = lists.subcommands.contains(&name) || lists.tasks.contains(&name);
        if !takes_a_word || !is_word(word, ":_-") {
            break;
        }
        name = format!("{name} {word}");
    }
    Some(name)
}

/// Returns a glob for a file's kind: its extension, after the mark of a test if it has one.
fn kind_of(path: &Path) -> Option<String> {
    let extension = path.extension()?.to_str().filter(|it| is_word(it, ""))?;
    let stem = path.file_stem()?.to_str()?;
    let marks = ["_test", ".test", "_spec", ".spec"];
    let mark = marks.into_iter().find(|mark| stem.ends_with(mark));
    Some(format!("*{}.{extension}", mark.unwrap_or_default()))
}

/// Whether the text is short, begins with a letter, and has only letters, digits and `signs`.
fn is_word(text: &str, signs: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || signs.contains(c);
    text.len() <= MAX_WORD_BYTES
        && text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(is_allowed)
}
