//! Finds the commands that a rule prescribes, and checks that its session ran them. An agent's advice
//! to run something is a guess until it has been tried.

use std::path::Path;

use super::similarity::is_forbidden;
use super::words;
use crate::config::Config;
use crate::config::commands::CommandLists;
use crate::guard::Guard;
use crate::guard::patterns::{GuardAction, Patterns};
use crate::notes::guard::replay;

/// The words after which any code is a command, and those after which a known program is one.
const RUN_WORDS: [&str; 6] = ["run", "runs", "running", "rerun", "execute", "invoke"];
const USE_WORDS: [&str; 8] = ["use", "using", "with", "via", "by", "call", "then", "do"];

/// Whether the session ran every command that the rule prescribes. A transcript that cannot be read
/// shows no command.
pub fn were_all_run(rule: &str, config: &Config, transcript: &Path) -> bool {
    let mut guards = Vec::new();
    for command in commands(rule, &config.commands.with_built_in()) {
        let patterns = Patterns {
            command: vec![command],
            ..Patterns::default()
        };
        match Guard::new(&patterns, GuardAction::Block) {
            Ok(guard) => guards.push(guard),
            Err(_) => return false,
        }
    }
    guards.is_empty() || !replay::match_session(config, transcript, &guards).contains(&false)
}

/// Returns a guard's pattern for each simple command that the rule tells an agent to run.
fn commands(rule: &str, lists: &CommandLists) -> Vec<String> {
    let mut commands = Vec::new();
    let mut at = 0;
    let mut lead = String::new();
    for (position, part) in rule.split('`').enumerate() {
        if position % 2 == 0 {
            let words = Vec::from_iter(part.split(' '));
            let mut offset = at;
            for (number, word) in words.iter().enumerate() {
                let command = in_prose(&lead, &words[number..], lists);
                commands.extend(command.filter(|_| !is_forbidden(rule, offset)));
                offset += word.len() + 1;
                if !word.is_empty() {
                    lead = word.to_lowercase();
                }
            }
        } else {
            if is_command_line(&lead, part) && !is_forbidden(rule, at) {
                commands.extend(part.split(['&', '|', ';']).filter_map(pattern));
            }
            lead.clear();
        }
        at += part.len() + 1;
    }
    commands
}

/// Whether code between backticks is a command, and not a name or a piece of source.
fn is_command_line(lead: &str, code: &str) -> bool {
    let mut words = code
        .split_whitespace()
        .skip_while(|word| is_assignment(word));
    let is_program = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_lowercase() || "./".contains(c))
            && word
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "./_-+".contains(c))
    };
    let looks_like_source =
        code.contains(" = ") || code.contains(" := ") || code.ends_with([')', '{', ';']);
    words.next().is_some_and(is_program)
        && (RUN_WORDS.contains(&lead)
            || (USE_WORDS.contains(&lead) && is_script(code))
            || (words.next().is_some() && !looks_like_source))
}

fn is_script(word: &str) -> bool {
    word.starts_with("./") || word.ends_with(".sh")
}

fn is_assignment(word: &str) -> bool {
    let name = word.split_once('=').map(|(name, _)| name);
    name.is_some_and(|name| name.chars().all(|c| c.is_ascii_uppercase() || c == '_'))
}

/// Returns a simple command as a pattern, up to its first placeholder or redirection.
fn pattern(command: &str) -> Option<String> {
    let words = command
        .split_whitespace()
        .skip_while(|word| is_assignment(word));
    let is_literal = |word: &&str| !word.contains(['<', '>', '$', '{', '[', '…', '"', '\'', '#']);
    let literal = Vec::from_iter(words.take_while(is_literal));
    let is_program = literal
        .first()
        .is_some_and(|it| it.contains(char::is_alphabetic));
    is_program.then(|| literal.join(" "))
}

/// Returns the command that `words` begin with, if they follow a word such as "run" and begin with a
/// script or a known program. Its end cannot be told, so it has at most one argument.
fn in_prose(lead: &str, words: &[&str], lists: &CommandLists) -> Option<String> {
    let bare = |word: &str| word.trim_end_matches(['.', ',', ';', ':', ')']).to_owned();
    let program = bare(words.first()?);
    let starts_with_it = |command: &String| command.split(' ').next() == Some(&program);
    let is_known = lists
        .subcommands
        .iter()
        .chain(&lists.tasks)
        .any(starts_with_it);
    let argument = words.get(1).map(|word| bare(word));
    let argument = argument.filter(|word| program == words[0] && words::stem(word).is_some());
    match argument {
        _ if is_script(&program) && (RUN_WORDS.contains(&lead) || USE_WORDS.contains(&lead)) => {
            pattern(&program)
        }
        Some(argument) if is_known && (RUN_WORDS.contains(&lead) || USE_WORDS.contains(&lead)) => {
            pattern(&format!("{program} {argument}"))
        }
        None if is_known && RUN_WORDS.contains(&lead) => pattern(&program),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_told_from_names_source_and_bans() {
        let lists = CommandLists::default().with_built_in();
        for (rule, expected) in [
            (
                "Run `make reset-db` before the suite.",
                &["make reset-db"][..],
            ),
            ("Run `pytest`; it finds `conftest.py`.", &["pytest"]),
            (
                "Fix it by `CI=1 npm ci && npm test -w <name>`.",
                &["npm ci", "npm test -w"],
            ),
            (
                "First run make clean, then ./bootstrap.sh.",
                &["make clean", "./bootstrap.sh"],
            ),
            (
                "Do not forget to run `git clean -x` first.",
                &["git clean -x"],
            ),
            ("If it does not start run `make reset`.", &["make reset"]),
            (
                "Repair it with `./scripts/build.sh`.",
                &["./scripts/build.sh"],
            ),
            ("Run cargo in the crate's folder.", &["cargo"]),
            (
                "Never run `git clean -x`; use `git stash` instead.",
                &["git stash"],
            ),
            ("Use `uv sync` rather than `pip install`.", &["uv sync"]),
            ("Do not deploy without `just check`.", &["just check"]),
            (
                "Make sure that `retry_limit` is set, as in `limit = 3`.",
                &[],
            ),
            ("Run the tests with care, and use `parse(a, b)`.", &[]),
            ("テストの前に `make clean` を実行する", &["make clean"]),
        ] {
            assert_eq!(commands(rule, &lists), expected, "{rule}");
        }
    }
}
