//! A tool call, parsed once so that it can be matched against many guards.

use std::path::{Path, PathBuf};

use super::edit::{EditedFile, FileEdit};
use super::shell::{ShellParseError, ShellParser, SimpleCommand};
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
        let folder = &self.commands[position].folder;
        for earlier in self.commands[..position].iter().rev() {
            if earlier.program() != "git" || earlier.folder != *folder {
                continue;
            }
            // A plain `git checkout NAME` may name a file.
            match Vec::from_iter(earlier.arguments().iter().map(String::as_str))[..] {
                [.., "checkout", "-b" | "-B", branch]
                | [.., "checkout", "-b" | "-B", branch, _]
                | [.., "switch", "-c" | "-C", branch]
                | [.., "switch", "-c" | "-C", branch, _] => return Some(branch),
                [.., "switch", branch] if !branch.starts_with('-') => return Some(branch),
                _ => {}
            }
        }
        None
    }
}
