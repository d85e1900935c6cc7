//! Our commands in Gemini's format. Its prompt hook gets a command's `prompt`, followed by the line that
//! the user typed if that has arguments.

use super::prompts;
use crate::session::harness::commands::{CommandName, MARKER, TypedCommand};

/// Returns the path and the text of a command's file, made from its skill.
pub fn file(name: CommandName) -> (String, String) {
    let (front, body) = name.skill().split_once("\n---\n").unwrap_or_default();
    let description = front
        .lines()
        .find_map(|line| line.strip_prefix("description: "));
    let text = format!(
        "description = \"{}\"\nprompt = '''\n{body}'''\n",
        description.unwrap_or_default()
    );
    (format!("commands/{name}.toml"), text)
}

pub fn in_prompt(prompt: &str) -> Option<TypedCommand> {
    let prompt = prompts::without_additions(prompt);
    let name = prompt.strip_prefix(MARKER)?.lines().next()?;
    let called = format!("/{name}");
    let (_, words) = prompt
        .split_once(&format!("\n{called}"))
        .unwrap_or_default();
    TypedCommand::parse(&format!("{called} {words}"))
}
