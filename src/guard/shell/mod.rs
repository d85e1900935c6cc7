//! Parses a shell line into its simple commands. Text that is only quoted, in a comment or in a
//! here-document does not count as a command.

#[cfg(feature = "guards")]
mod folders;
#[cfg(feature = "guards")]
mod nesting;
#[cfg(feature = "guards")]
mod parser;
mod subcommand;
#[cfg(feature = "guards")]
mod walk;
#[cfg(feature = "guards")]
mod worker;
pub(super) mod wrappers;

use std::path::PathBuf;

use serde_with::SerializeDisplay;
use strum::Display;

#[cfg(feature = "guards")]
use self::worker::Worker;
use crate::config::commands::CommandLists;

#[cfg(feature = "guards")]
const MAX_LINE_BYTES: usize = 64 << 10;

/// A program and its arguments, without their quotes. Expansions stay as they were written.
pub type CommandWords = Vec<String>;

/// One simple command of a shell line.
#[derive(Debug, PartialEq)]
pub struct SimpleCommand {
    pub words: CommandWords,
    /// The program's name, without its folder or version. It is stored because every guard compares it.
    pub program: String,
    /// The command's working folder: absolute, or relative to the folder that its line starts in.
    pub folder: PathBuf,
    /// The positions of the arguments that may be the subcommand, if the program has subcommands.
    pub subcommand_places: Option<Vec<usize>>,
    /// The position in the line of the wrapper that runs this command, if one does.
    pub wrapper: Option<usize>,
}

impl SimpleCommand {
    pub fn arguments(&self) -> &[String] {
        self.words.get(1..).unwrap_or_default()
    }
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

/// Parses shell lines, on a thread that it starts for the first line and keeps.
pub struct ShellParser<'a> {
    #[cfg_attr(not(feature = "guards"), expect(dead_code))]
    users_lists: &'a CommandLists,
    #[cfg(feature = "guards")]
    worker: std::cell::Cell<Option<Worker>>,
}

impl<'a> ShellParser<'a> {
    pub fn new(users_lists: &'a CommandLists) -> Self {
        Self {
            users_lists,
            #[cfg(feature = "guards")]
            worker: Default::default(),
        }
    }
}

#[cfg(feature = "guards")]
impl ShellParser<'_> {
    /// Begins to parse lines, so that the caller can do other work before it asks for their commands in
    /// this order.
    pub fn begin(&self, lines: &[&str]) {
        let lines = lines.iter().filter(|line| line.len() <= MAX_LINE_BYTES);
        if let Some(longest) = lines.clone().max_by_key(|line| line.len())
            && let Ok(mut worker) = self.free_worker(self.worker.take(), longest)
        {
            for line in lines {
                worker.send(line);
            }
            self.worker.set(Some(worker));
        }
    }

    pub fn commands(&self, line: &str) -> Result<Vec<SimpleCommand>, ShellParseError> {
        if line.len() > MAX_LINE_BYTES {
            return Err(ShellParseError::TooLong);
        }
        let mut worker = match self.worker.take() {
            Some(worker) if worker.is_next(line) => worker,
            kept => {
                let mut worker = self.free_worker(kept, line)?;
                worker.send(line);
                worker
            }
        };
        let commands = worker.wait()?;
        self.worker.set(Some(worker));
        commands
    }

    /// Returns the kept worker if it can take this line now, and otherwise a new one.
    fn free_worker(&self, kept: Option<Worker>, line: &str) -> Result<Worker, ShellParseError> {
        match kept {
            Some(worker) if worker.is_free_for(line) => Ok(worker),
            _ => Worker::start(line, self.users_lists.clone()),
        }
    }
}

#[cfg(not(feature = "guards"))]
impl ShellParser<'_> {
    pub fn begin(&self, _: &[&str]) {}

    pub fn commands(&self, _: &str) -> Result<Vec<SimpleCommand>, ShellParseError> {
        Err(ShellParseError::Unparsed)
    }
}

/// Returns a program's name without its folder, and without the `@version` that runners allow.
pub fn program_name(word: &str) -> &str {
    let name = word.rsplit('/').next().unwrap_or(word);
    name.split('@').next().unwrap_or(name)
}
