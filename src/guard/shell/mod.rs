//! Parses a shell line into its simple commands. Text that is only quoted, in a comment or in a
//! here-document does not count as a command.

#[cfg(feature = "guards")]
mod folders;
#[cfg(feature = "guards")]
mod nesting;
#[cfg(feature = "guards")]
mod parser;
#[cfg(feature = "guards")]
mod walk;
#[cfg(feature = "guards")]
mod wrappers;

use std::path::PathBuf;

use serde_with::SerializeDisplay;
use strum::Display;

#[cfg(feature = "guards")]
const MAX_LINE_BYTES: usize = 64 << 10;

/// A program and its arguments, without their quotes. Expansions stay as they were written.
pub type CommandWords = Vec<String>;

/// One simple command of a shell line.
#[derive(Debug, PartialEq)]
pub struct SimpleCommand {
    pub words: CommandWords,
    /// The command's working folder: absolute, or relative to the folder that its line starts in.
    pub folder: PathBuf,
}

/// Formats a command for display, quoting only the words that are empty or contain whitespace.
pub fn display_command(words: &CommandWords) -> String {
    let mut shown = words.clone();
    for word in &mut shown {
        if word.is_empty() || word.contains(char::is_whitespace) {
            *word = format!("'{word}'");
        }
    }
    shown.join(" ")
}

/// Why a shell line could not be parsed.
#[derive(Clone, Copy, Debug, PartialEq, Display, SerializeDisplay)]
#[cfg_attr(not(feature = "guards"), expect(dead_code))]
pub enum ShellParseError {
    #[strum(to_string = "it is longer than 64 KiB")]
    TooLong,
    #[strum(to_string = "it is nested more than 16 deep")]
    TooDeep,
    #[strum(to_string = "it took more than a second to parse")]
    TooSlow,
    #[strum(to_string = "it cannot be parsed as Bash")]
    Unparsed,
    #[strum(to_string = "there is not enough memory to parse it")]
    NoMemory,
}

#[cfg(feature = "guards")]
pub fn commands(line: &str) -> Result<Vec<SimpleCommand>, ShellParseError> {
    if line.len() > MAX_LINE_BYTES {
        return Err(ShellParseError::TooLong);
    }
    walk::commands(line)
}

#[cfg(not(feature = "guards"))]
pub fn commands(_: &str) -> Result<Vec<SimpleCommand>, ShellParseError> {
    Err(ShellParseError::Unparsed)
}

pub fn base_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}
