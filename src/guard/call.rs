//! A tool call, parsed once so that it can be matched against many guards.

use std::path::{Path, PathBuf};

use super::edit::{EditedFile, FileEdit};
use super::shell::{ShellParseError, ShellParser, SimpleCommand};
use crate::project::git;
use crate::session::tool_effect::{ToolEffect, ToolUse};
use crate::sys::platform;

pub struct ParsedToolCall<'a> {
    pub tool: &'a ToolUse,
    /// The commands of the call's shell line, in the order in which they would run.
    pub commands: Vec<SimpleCommand>,
    /// Why the call's shell line could not be parsed, if it could not.
    pub parse_error: Option<ShellParseError>,
    pub edits: Vec<FileEdit<'a>>,
    /// The agent's working folder.
    pub folder: &'a Path,
}

impl<'a> ParsedToolCall<'a> {
    /// Parses a tool call that the agent makes in `folder`. `session_top` is the working tree, or else
    /// the folder, in which its session began.
    pub fn new(
        tool: &'a ToolUse,
        parser: &ShellParser<'_>,
        folder: &'a Path,
        session_top: &Path,
    ) -> Self {
        let mut call = Self {
            tool,
            commands: Vec::new(),
            parse_error: None,
            edits: Vec::new(),
            folder,
        };
        for effect in &tool.effects {
            match effect {
                ToolEffect::Shell(line) => match parser.commands(line) {
                    Ok(commands) => call.commands = commands,
                    Err(error) => call.parse_error = Some(error),
                },
                ToolEffect::Edit { path, old, new } => {
                    let file = EditedFile::new(path, folder, session_top);
                    call.edits.push(FileEdit::new(file, old, new));
                }
            }
        }
        call
    }

    /// Returns the absolute folder in which one of the call's commands acts.
    pub fn folder_of(&self, command: &SimpleCommand) -> PathBuf {
        platform::without_dots(&self.folder.join(&command.folder))
    }

    /// Returns a command, followed by the wrappers that run it, from the inside out.
    pub fn with_wrappers<'b>(
        &'b self,
        command: &'b SimpleCommand,
    ) -> impl Iterator<Item = &'b SimpleCommand> {
        std::iter::successors(Some(command), |inner| self.commands.get(inner.wrapper?))
    }

    /// Returns the branch that the line has switched to before its command at `position`, if it has.
    pub fn branch_switched_to(&self, position: usize) -> Option<&str> {
        let checkout_of = |command| {
            let folder = self.folder_of(command);
            git::checkout_around(&folder).unwrap_or(&folder).to_owned()
        };
        for earlier in self.commands[..position].iter().rev() {
            if let Some(branch) = self.branch_named_by(earlier)
                && checkout_of(earlier) == checkout_of(&self.commands[position])
            {
                return Some(branch);
            }
        }
        None
    }

    /// Returns the branch that a `git switch` or a `git checkout` goes to.
    fn branch_named_by<'b>(&self, command: &'b SimpleCommand) -> Option<&'b str> {
        if command.program != "git" {
            return None;
        }
        let arguments = command.arguments();
        let mut places = command.subcommand_places.iter().flatten();
        let place = *places.find(|it| matches!(&*arguments[**it], "switch" | "checkout"))?;
        let is_option = |word: &&String| word.len() > 1 && word.starts_with('-');
        let (options, names): (Vec<_>, Vec<_>) = arguments[place + 1..].iter().partition(is_option);
        let name = *names.first()?;
        let creates = |it: &&String| !it.starts_with("--") && it.ends_with(['b', 'B']);
        // Unless it creates a branch, `git checkout` may restore files and stay where it is.
        let names_files = || {
            names.len() > 1
                || options.iter().any(|it| *it == "--")
                || name.contains('*')
                || self.folder_of(command).join(name).exists()
        };
        let is_switch =
            arguments[place] == "switch" || options.iter().any(creates) || !names_files();
        is_switch.then_some(name)
    }
}
