//! Separates the user's own words from commands and notices in a Claude Code user message.

use crate::scrub::tags;
use crate::session::transcript::reader::Dialogue;
use crate::session::transcript::tally::SkipReason;
use crate::session::transcript::{Voice, authorship, content};

/// Prefixes of the notices that Claude Code injects and that no field or closed tag identifies.
pub const INJECTED_PREFIXES: [&str; 9] = [
    "<local-command-",
    "<bash-",
    "<task-notification>",
    "[Request interrupted",
    "Caveat: The messages below were generated",
    "Stop hook feedback:",
    "Operation stopped by hook:",
    "Tool loaded.",
    "The user wants to clarify these questions",
];
const SUMMARY_OPENING: &str = "This session is being continued from a previous conversation";
const PLAN_OPENING: &str = "Implement the following plan:";

pub fn voice_of(words: &str) -> Voice {
    if words.starts_with(PLAN_OPENING) {
        Voice::Plan
    } else {
        Voice::Person
    }
}

/// Whether the text is a command such as `/clear` and nothing more, and not a path.
pub fn is_bare_slash_command(text: &str) -> bool {
    match text.strip_prefix('/') {
        Some(name) => {
            !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || c == '/' || c == '.')
        }
        None => false,
    }
}

/// Rebuilds `/name arguments` from a slash command's tags, to match the command's queued copy.
pub fn command_as_typed(text: &str) -> Option<String> {
    let arguments = command_arguments(text.trim())?;
    let (_, rest) = text.split_once("<command-name>")?;
    let (name, _) = rest.split_once("</command-name>")?;
    Some(format!("{name} {arguments}"))
}

/// Returns what the user typed for the harness and not for the agent: a shell line after `!`, or a
/// slash command's one-word argument.
pub fn typed_for_harness(text: &str) -> Option<String> {
    let text = text.trim();
    let typed = match text.strip_prefix("<bash-input>") {
        Some(rest) => rest.split("</bash-input>").next()?,
        None => command_arguments(text).filter(|arguments| !is_prose(arguments))?,
    };
    Some(typed.replace("&lt;", "<").replace("&gt;", ">"))
}

/// Returns the user's own words from the texts of a user message, joined by newlines. `is_typed` is
/// set when a field of the record says that a human typed the message.
pub fn user_words(texts: &[String], is_typed: bool, dialogue: &mut Dialogue<'_>) -> String {
    let mut words = Vec::new();
    for text in texts {
        match user_part(text, is_typed) {
            Ok(part) => words.push(part),
            Err(reason) => dialogue.skip(reason),
        }
    }
    words.join("\n")
}

/// Returns the part of one text that the user wrote, or the reason for leaving all of it out.
pub fn user_part(text: &str, is_typed: bool) -> Result<String, SkipReason> {
    let text = tags::without_injected(text);
    let text = text.trim();
    if text.starts_with(SUMMARY_OPENING) {
        return Err(SkipReason::Summary);
    }
    if let Some(arguments) = command_arguments(text)
        && is_prose(arguments)
    {
        return Ok(arguments.to_owned());
    }
    if text.starts_with("<command-") || content::starts_with_any(text, &INJECTED_PREFIXES) {
        return Err(SkipReason::Injected);
    }
    authorship::user_part(text, is_typed).ok_or(SkipReason::Injected)
}

/// Returns the part of a prompt that the user wrote. `None` for a plan that the user hands back,
/// since the agent wrote that.
pub fn typed_part(text: &str) -> Option<String> {
    let part = user_part(text, false).ok()?;
    (voice_of(&part) == Voice::Person).then_some(part)
}

/// Returns the arguments that the user typed after a slash command.
fn command_arguments(text: &str) -> Option<&str> {
    let (_, rest) = text
        .strip_prefix("<command-")?
        .split_once("<command-args>")?;
    let (arguments, _) = rest.rsplit_once("</command-args>")?;
    Some(arguments.trim())
}

/// Whether a slash command's arguments are prose. A single ASCII word is only a setting, such as a
/// model's name.
fn is_prose(arguments: &str) -> bool {
    arguments.contains(char::is_whitespace) || !arguments.is_ascii()
}
