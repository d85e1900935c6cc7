//! Renders commands that the user can copy into a terminal.

use maud::{Markup, html};

use super::prose;

const OWN_NAME: &str = "reflect-drain ";
/// The other programs that a fix may begin with.
const OTHER_PROGRAMS: [&str; 7] = [
    "claude ", "codex ", "crontab ", "df ", "kill ", "ls ", "reflect ",
];

/// Returns `text` with `program` in the place of this program's bare name.
pub fn with_program(text: &str, program: &str) -> String {
    text.replace(OWN_NAME, &format!("{program} "))
}

pub fn copyable(command: &str) -> Markup {
    html! {
        span.command {
            code { (command) }
            button.scripted type="button" data-copy aria-label={ "Copy " (command) } { "Copy" }
        }
    }
}

/// Renders a fix, such as "add credit, then reflect-drain run --force", with each command in it copyable.
pub fn fix(fix: &str, program: &str) -> Markup {
    html! {
        @for (words, command) in steps(fix) {
            (prose(&with_program(words, program)))
            @if !command.is_empty() { (copyable(&with_program(command, program))) }
        }
    }
}

/// Splits a fix into pairs of words and the command that follows them, if any. A command runs to the end of
/// its clause.
fn steps(fix: &str) -> Vec<(&str, &str)> {
    let mut steps = Vec::new();
    let (mut start, mut words_start) = (0, 0);
    for clause in fix.split("; ").flat_map(|part| part.split(", then ")) {
        start += fix[start..].find(clause).unwrap_or_default();
        if let Some(offset) = start_of_command(clause) {
            steps.push((&fix[words_start..start + offset], &clause[offset..]));
            words_start = start + clause.len();
        }
        start += clause.len();
    }
    steps.push((&fix[words_start..], ""));
    steps
}

fn start_of_command(clause: &str) -> Option<usize> {
    let bare = clause.trim_start_matches("see ");
    if OTHER_PROGRAMS
        .iter()
        .any(|program| bare.starts_with(program))
    {
        return Some(clause.len() - bare.len());
    }
    clause
        .find(OWN_NAME)
        .filter(|at| !clause[..*at].ends_with('`'))
}

#[cfg(test)]
mod tests {
    use super::steps;

    #[test]
    fn a_fix_is_split_into_its_words_and_its_commands() {
        for (fix, expected) in [
            ("reflect-drain install", "[reflect-drain install]"),
            (
                "claude /login, then reflect-drain run --force",
                "[claude /login], then [reflect-drain run --force]",
            ),
            (
                "put that right, then reflect-drain hub status; work waits",
                "put that right, then [reflect-drain hub status]; work waits",
            ),
            (
                "free some space; see df -h ~/a",
                "free some space; see [df -h ~/a]",
            ),
            (
                "upgrade reflect-drain, or install reflect with `graph`",
                "upgrade reflect-drain, or install reflect with `graph`",
            ),
        ] {
            let mark = |(words, command)| format!("{words}[{command}]").replace("[]", "");
            assert_eq!(
                String::from_iter(steps(fix).into_iter().map(mark)),
                expected
            );
        }
    }
}
