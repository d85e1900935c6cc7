//! The fields of Claude Code's records, and how they identify a message's author.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::prompts;
use crate::session::transcript::calls::ToolCall;
use crate::session::transcript::content::{self, ContentBlock, Text};
use crate::session::transcript::{Turn, Voice};

pub(super) const DECLINED: &str = "The user doesn't want to";
const REFUSAL_OPENINGS: [&str; 3] = [
    DECLINED,
    "Permission for this tool use",
    "Error: The user doesn't want to",
];
pub(super) const FEEDBACK_FOLLOWS: &str = "the user said:";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ClaudeRecord<'a> {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    #[serde(borrow)]
    pub message: Option<ClaudeMessage<'a>>,
    pub attachment: Option<Attachment<'a>>,
    pub operation: Option<String>,
    pub content: Option<&'a RawValue>,
    pub tool_use_result: Option<&'a RawValue>,
    user_feedback: Option<&'a RawValue>,
    tool_denial_kind: Option<&'a RawValue>,
    pub origin: Option<&'a RawValue>,
    prompt_source: Option<&'a RawValue>,
    turn_origin: Option<&'a RawValue>,
    entrypoint: Option<&'a RawValue>,
    pub parent_uuid: Option<&'a RawValue>,
    uuid: Option<String>,
    timestamp: Option<&'a RawValue>,
    pub session_id: Option<String>,
    pub cwd: Option<String>,
    is_meta: Option<bool>,
    pub is_sidechain: Option<bool>,
    pub is_compact_summary: Option<bool>,
    pub is_api_error_message: Option<bool>,
}

#[derive(Deserialize)]
pub(super) struct ClaudeMessage<'a> {
    pub role: Option<String>,
    pub model: Option<String>,
    #[serde(borrow)]
    pub content: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Attachment<'a> {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    #[serde(borrow)]
    pub prompt: Option<&'a RawValue>,
    pub command_mode: Option<String>,
    pub origin: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct MessageOrigin {
    kind: String,
}

/// Who wrote a message in the user's role, by the fields of its record.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Author {
    Person,
    /// No field names the author, as in most records.
    Unstated,
    Machine,
}

/// Returns the value of a one-word string field, without its quotes.
fn unquoted(field: Option<&RawValue>) -> Option<&str> {
    Some(field?.get().trim_matches('"'))
}

impl ClaudeRecord<'_> {
    pub fn timestamp(&self) -> String {
        content::optional(self.timestamp).unwrap_or_default()
    }

    pub fn turn(&self, voice: Voice, text: String) -> Turn {
        let timestamp = self.timestamp();
        let origin = self.uuid.as_ref().map(|uuid| format!("{uuid} {timestamp}"));
        Turn::new(voice, text, &timestamp, origin)
    }

    /// Determines who wrote the message. An unknown value in any of the fields is assumed to mean a
    /// new kind of automated message.
    pub fn author(&self, origin: Option<&RawValue>) -> Author {
        if self.is_meta == Some(true) {
            return Author::Machine;
        }
        if origin.is_some() {
            let is_human =
                content::optional::<MessageOrigin>(origin).is_some_and(|its| its.kind == "human");
            return if is_human {
                Author::Person
            } else {
                Author::Machine
            };
        }
        match (unquoted(self.prompt_source), unquoted(self.turn_origin)) {
            (Some("typed"), _) | (None | Some("queued"), Some("human")) => Author::Person,
            (None | Some("queued" | "sdk"), None | Some("sdk" | "human")) => Author::Unstated,
            _ => Author::Machine,
        }
    }

    /// Whether a program sent the prompt through the SDK, as `claude -p` does. An editor's prompts
    /// use the SDK too, but an editor has its own entrypoint.
    pub fn is_headless(&self) -> bool {
        let source = unquoted(self.entrypoint).or(unquoted(self.prompt_source));
        source.is_some_and(|source| source.starts_with("sdk"))
    }

    /// Whether the tool call was blocked before it ran, other than by a permission rule. A tool
    /// that ran may print the text of a refusal, but its result then has details or is not an
    /// error.
    fn was_blocked(&self, result: &ContentBlock<'_>) -> bool {
        let has_run = self
            .tool_use_result
            .is_some_and(|details| !details.get().starts_with('"'));
        let is_by_a_rule =
            unquoted(self.tool_denial_kind).is_some_and(|kind| kind != "user-rejected");
        result.is_error == Some(true) && !has_run && !is_by_a_rule
    }

    /// Whether the user refused the tool call without saying why.
    pub fn is_bare_refusal(&self, result: &ContentBlock<'_>) -> bool {
        self.was_blocked(result)
            && content::starts_with_any(&content::texts(result.content).join("\n"), &[DECLINED])
    }

    /// Returns what the user said when refusing a tool call, if this result is such a refusal.
    pub fn refusal_feedback(&self, result: &ContentBlock<'_>) -> Option<String> {
        if !self.was_blocked(result) {
            return None;
        }
        let feedback = match content::optional::<Text>(self.user_feedback) {
            Some(Text(typed)) => typed,
            None => {
                let text = content::texts(result.content).join("\n");
                let (refusal, feedback) = text.split_once(FEEDBACK_FOLLOWS)?;
                if !content::starts_with_any(refusal, &REFUSAL_OPENINGS) || refusal.len() >= 400 {
                    return None;
                }
                feedback.to_owned()
            }
        };
        if content::starts_with_any(&feedback, &prompts::INJECTED_PREFIXES) {
            return None;
        }
        Some(feedback.trim().to_owned())
    }
}

pub(super) fn calls(record: &str) -> Option<Vec<ToolCall>> {
    let record: ClaudeRecord = content::parse(record).ok()?;
    let mut calls = Vec::new();
    for block in content::blocks(record.message?.content) {
        if let (Some(id), Some(tool)) = (block.id, block.name) {
            calls.push(ToolCall {
                id,
                tool,
                arguments: content::optional(block.input).unwrap_or_default(),
                is_delegated: record.is_sidechain == Some(true),
            });
        }
    }
    Some(calls)
}
