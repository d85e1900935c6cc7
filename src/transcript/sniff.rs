//! Tells from a few bytes of a record which harness wrote it and whether it can hold dialogue.
//! Most of a transcript is tool output, which is never parsed. In any doubt, a record is parsed.

use std::borrow::Cow;

use memchr::memmem::Finder;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::LeftOut;
use crate::config::Harness;
use crate::model::cursor::ReaderState;

#[derive(Clone, Copy)]
pub enum Sniffed {
    Skip(Harness),
    Parse(Harness),
}

pub struct Sniffer {
    type_key: Finder<'static>,
    text_key: Finder<'static>,
    tool_result: Finder<'static>,
    agent_blocks: [Finder<'static>; 2],
    words_in_result: [Finder<'static>; 3],
    question_tool: Finder<'static>,
    /// Once Copilot has asked the person something, any tool's result may be the answer.
    was_asked: bool,
}

/// What a record's top-level `type` says about it.
fn by_type(kind: &str) -> Option<Sniffed> {
    Some(match kind {
        "user" | "assistant" | "attachment" | "queue-operation" => Sniffed::Parse(Harness::Claude),
        "progress" | "system" | "summary" | "last-prompt" | "ai-title" | "custom-title"
        | "mode" | "permission-mode" | "pr-link" | "bridge-session" | "agent-name"
        | "cost-state" => Sniffed::Skip(Harness::Claude),
        _ if kind.starts_with("file-history-") || kind.starts_with("api-request") => {
            Sniffed::Skip(Harness::Claude)
        }
        "session_meta" | "turn_context" | "response_item" | "event_msg" | "message" => {
            Sniffed::Parse(Harness::Codex)
        }
        "compacted" | "world_state" => Sniffed::Skip(Harness::Codex),
        "session.start"
        | "session.resume"
        | "session.context_changed"
        | "user.message"
        | "assistant.message"
        | "tool.execution_complete" => Sniffed::Parse(Harness::Copilot),
        _ => match kind.split_once('.')?.0 {
            "session" | "assistant" | "tool" | "hook" | "permission" | "system" | "subagent" => {
                Sniffed::Skip(Harness::Copilot)
            }
            _ => return None,
        },
    })
}

impl Sniffer {
    pub fn new(state: &ReaderState) -> Self {
        Self {
            type_key: Finder::new("\"type\":"),
            text_key: Finder::new("\"text\":"),
            tool_result: Finder::new("\"tool_result\""),
            agent_blocks: ["\"tool_use\"", "\"thinking\""].map(Finder::new),
            words_in_result: ["the user said", "\"userFeedback\"", "\"answers\""].map(Finder::new),
            question_tool: Finder::new(super::copilot::QUESTION_TOOL),
            was_asked: !state.questions.is_empty(),
        }
    }

    /// The text before the next `type` key, its value, and the text after it.
    fn next_type<'a>(&self, text: &'a [u8]) -> Option<(&'a [u8], &'a str, &'a [u8])> {
        let at = self.type_key.find(text)?;
        let value = text[at + self.type_key.needle().len()..]
            .trim_ascii_start()
            .strip_prefix(b"\"")?;
        let (kind, after) = value.split_at(memchr::memchr(b'"', value)?);
        Some((&text[..at], str::from_utf8(kind).ok()?, after))
    }

    pub fn sniff(&mut self, line: &[u8]) -> Option<Sniffed> {
        let sniffed = self.by_opening(line);
        if matches!(sniffed, None | Some(Sniffed::Parse(Harness::Copilot))) {
            self.was_asked |= self.question_tool.find(line).is_some();
        }
        sniffed
    }

    fn by_opening(&self, line: &[u8]) -> Option<Sniffed> {
        let (before, kind, after) = self.next_type(&line[1..])?;
        let (harness, wanted) = match (enclosing_key(before)?, kind) {
            ("attachment", kind) => (Harness::Claude, kind == "queued_command"),
            ("message", "message") | ("", "assistant") => {
                (Harness::Claude, self.may_hold_agent_text(line))
            }
            ("", "user") => (Harness::Claude, self.may_hold_person_text(line)),
            ("", "response_item" | "event_msg") => {
                (Harness::Codex, self.may_be_codex_dialogue(after))
            }
            ("", "tool.execution_complete") => {
                (Harness::Copilot, self.was_asked || is_denial(after))
            }
            ("", kind) => return by_type(kind),
            _ => return None,
        };
        Some(if wanted {
            Sniffed::Parse(harness)
        } else {
            Sniffed::Skip(harness)
        })
    }

    fn may_hold_agent_text(&self, line: &[u8]) -> bool {
        self.text_key.find(line).is_some()
            || self
                .agent_blocks
                .iter()
                .all(|block| block.find(line).is_none())
    }

    fn may_hold_person_text(&self, line: &[u8]) -> bool {
        self.tool_result.find(line).is_none()
            || self
                .words_in_result
                .iter()
                .chain([&self.text_key])
                .any(|words| words.find(line).is_some())
    }

    fn may_be_codex_dialogue(&self, rest: &[u8]) -> bool {
        let Some((before, kind, after)) = self.next_type(rest) else {
            return true;
        };
        match kind {
            _ if enclosing_key(before) != Some("payload") => true,
            "message" | "user_message" | "agent_message" => true,
            "item_completed" => self
                .next_type(after)
                .is_none_or(|(_, item, _)| item != "CommandExecution"),
            "function_call_output" => starts_near(after, br#"{\"answers\":"#),
            _ => false,
        }
    }
}

fn starts_near(text: &[u8], needle: &[u8]) -> bool {
    memchr::memmem::find(&text[..text.len().min(256)], needle).is_some()
}

fn is_denial(record: &[u8]) -> bool {
    memchr::memmem::find(record, b"\"error\":").is_some()
}

/// The key of the object that `before` ends inside: empty at the top level, `None` if deeper than one.
fn enclosing_key(before: &[u8]) -> Option<&str> {
    let mut brackets = memchr::memchr3_iter(b'{', b'[', b'}', before);
    let Some(open) = brackets.next() else {
        return Some("");
    };
    if brackets.next().is_some() {
        return None;
    }
    let key = before[..open].trim_ascii_end().strip_suffix(b"\":")?;
    str::from_utf8(&key[memchr::memrchr(b'"', key)? + 1..])
        .ok()
        .filter(|key| !key.is_empty())
}

pub fn harness_by_parsing(line: &str) -> Result<Harness, LeftOut> {
    #[derive(Deserialize)]
    struct Head<'a> {
        #[serde(rename = "type", borrow)]
        kind: Option<Cow<'a, str>>,
        message: Option<IgnoredAny>,
    }
    let head: Head = super::content::parse(line)?;
    match head.kind.map(|kind| by_type(&kind)) {
        Some(Some(Sniffed::Parse(harness) | Sniffed::Skip(harness))) => Ok(harness),
        None if head.message.is_some() => Ok(Harness::Claude),
        _ => Err(LeftOut::UnknownRecord),
    }
}
