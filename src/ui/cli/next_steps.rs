//! The "Try next" suggestions after a run with `--sandbox`, which is a new user's first run.

use std::path::Path;

use super::screen::{Screen, Tone};
use crate::drain::summary::EntryResult;

/// Prints the suggested commands. They repeat the program's path and `sandbox` as the user typed
/// them, so they can be pasted even if the program is not on PATH.
pub fn draw(screen: &mut Screen, sandbox: &Path, results: &[EntryResult]) {
    let program = shell_quoted(std::env::args_os().next().unwrap_or_default().as_ref());
    let in_sandbox = format!("{program} --sandbox {}", shell_quoted(sandbox));
    let mut steps = vec![("List the notes", format!("{in_sandbox} notes list"))];
    if let Some(id) = results.iter().flat_map(|it| &it.notes.created).next() {
        let command = format!("{in_sandbox} notes show {}", shell_quoted(id.0.as_ref()));
        steps.push(("Read one, with the words that it came from", command));
    }
    steps.push((
        "See how it would be set up for your own sessions",
        format!("{program} install --dry-run"),
    ));

    screen.blank();
    screen.toned(Tone::Strong, "Try next:");
    for (purpose, command) in steps {
        screen.toned(Tone::Faint, format!("  # {purpose}"));
        screen.line(format!("  {command}"));
    }
}

/// Quotes `word` as one shell argument.
fn shell_quoted(word: &Path) -> String {
    let word = word.to_string_lossy();
    shlex::try_quote(&word).unwrap_or_default().into_owned()
}
