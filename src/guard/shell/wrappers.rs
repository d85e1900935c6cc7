//! Finds the command that a wrapper, such as `sudo`, `uv run` or `sh -c`, runs.

use super::program_name;
use super::subcommand;
use crate::config::commands::{CommandLists, Wrapper};

/// What a wrapper runs: another command, a shell line, or nothing.
pub enum Wrapped<'a> {
    Command(&'a [String]),
    Line(#[cfg_attr(not(feature = "guards"), expect(dead_code))] String),
    Nothing,
}

const SHELLS: [&str; 5] = ["sh", "bash", "zsh", "dash", "ksh"];

pub fn wrapped<'a>(words: &'a [String], lists: &CommandLists) -> Wrapped<'a> {
    let Some((program, arguments)) = words.split_first() else {
        return Wrapped::Nothing;
    };
    let program = program_name(program);
    if SHELLS.contains(&program) {
        return run_by_shell(arguments);
    }
    // The wrapper with the most words wins, as `rtk proxy` does over `rtk`. Of two that are equal the
    // later wins, which is the user's.
    let mut best: Option<(&Wrapper, &[String])> = None;
    for wrapper in &lists.wrappers {
        if let Some(rest) = after_own_words(wrapper, program, arguments, lists)
            && best.is_none_or(|(_, shortest)| rest.len() <= shortest.len())
        {
            best = Some((wrapper, rest));
        }
    }
    best.and_then(|(wrapper, rest)| run_by_wrapper(wrapper, rest))
        .unwrap_or(Wrapped::Nothing)
}

/// Returns the arguments after the wrapper's own words, or `None` if the command is not this wrapper.
fn after_own_words<'a>(
    wrapper: &Wrapper,
    program: &str,
    arguments: &'a [String],
    lists: &CommandLists,
) -> Option<&'a [String]> {
    let own_words = wrapper.command.strip_prefix(program)?;
    if !own_words.is_empty() && !own_words.starts_with(' ') {
        return None;
    }
    let mut rest = arguments;
    for own in own_words.split_whitespace() {
        let position = rest.iter().position(|word| word == own)?;
        // Only options may come before the word, unless it is the `--` that ends all arguments.
        let last_place = subcommand::places(rest, lists).pop();
        if own != "--" && last_place.is_some_and(|last| position > last) {
            return None;
        }
        rest = &rest[position + 1..];
    }
    Some(rest)
}

/// Skips the wrapper's options, operands and variables, and returns what follows them.
fn run_by_wrapper<'a>(wrapper: &Wrapper, arguments: &'a [String]) -> Option<Wrapped<'a>> {
    let mut rest = arguments;
    let mut operands = wrapper.operands;
    loop {
        let (word, after) = rest.split_first()?;
        if !word.starts_with('-') {
            if operands == 0 && !word.contains('=') {
                return Some(Wrapped::Command(rest));
            }
            operands = operands.saturating_sub(1);
        }
        rest = after;
        for (option, attached) in options_in(word) {
            if wrapper.idle_options.contains(&option) {
                return None;
            }
            let takes_line = wrapper.line_options.contains(&option);
            if !takes_line && !wrapper.value_options.contains(&option) {
                continue;
            }
            let mut value = attached;
            if value.is_empty() {
                (value, rest) = (rest.first()?, &rest[1..]);
            }
            if takes_line {
                let more = shlex::try_join(rest.iter().map(String::as_str)).ok()?;
                return Some(Wrapped::Line(format!("{value} {more}")));
            }
            break;
        }
    }
}

/// Splits a word such as `-Eu` or `--user=root` into its options, each with the text that follows it
/// in the word.
fn options_in(word: &str) -> Vec<(String, &str)> {
    if word.starts_with("--") {
        let (option, value) = word.split_once('=').unwrap_or((word, ""));
        return vec![(option.to_owned(), value)];
    }
    let letters = word.strip_prefix('-').unwrap_or_default();
    let mut options = Vec::new();
    for (position, letter) in letters.char_indices() {
        let after = &letters[position + letter.len_utf8()..];
        options.push((format!("-{letter}"), after));
    }
    options
}

/// Returns the line that a shell is given with `-c`, or else its script with that script's arguments.
fn run_by_shell(arguments: &[String]) -> Wrapped<'_> {
    let mut has_c = false;
    let mut rest = arguments;
    while let Some((word, after)) = rest.split_first() {
        if !word.starts_with(['-', '+']) {
            return if has_c {
                Wrapped::Line(word.clone())
            } else {
                Wrapped::Command(rest)
            };
        }
        let is_cluster = !word.starts_with("--");
        has_c |= is_cluster && word.contains('c');
        let takes_value = (is_cluster && word.ends_with(['o', 'O'])) || word == "--rcfile";
        rest = after.get(usize::from(takes_value)..).unwrap_or_default();
    }
    Wrapped::Nothing
}
