//! Decides from a record's raw bytes whether it may hold dialogue, so that most are never parsed.

use memchr::memmem::Finder;

use super::reader::QUESTION_TOOL;
use super::records::{DECLINED, FEEDBACK_FOLLOWS};
use crate::session::transcript::reader::{Sniffed, Sniffer};
use crate::session::transcript::type_field::TypeField;

/// Classifies a record by its top-level `type`. `None` if Claude Code has no such type.
pub fn by_type(kind: &str) -> Option<Sniffed> {
    match kind {
        "user" | "assistant" | "attachment" | "queue-operation" => Some(Sniffed::Parse),
        "progress" | "system" | "summary" | "last-prompt" | "ai-title" | "custom-title"
        | "mode" | "permission-mode" | "pr-link" | "bridge-session" | "agent-name"
        | "cost-state" => Some(Sniffed::Skip),
        _ if kind.starts_with("file-history-") || kind.starts_with("api-request") => {
            Some(Sniffed::Skip)
        }
        _ => None,
    }
}

pub struct ClaudeSniffer {
    text_key: Finder<'static>,
    tool_result: Finder<'static>,
    tool_use: Finder<'static>,
    thinking: Finder<'static>,
    question_tool: Finder<'static>,
    answers_key: Finder<'static>,
    refusal_signs: [Finder<'static>; 2],
    declined: Finder<'static>,
    role_key: Finder<'static>,
    record_start: Finder<'static>,
}

impl ClaudeSniffer {
    pub fn new() -> Self {
        Self {
            text_key: Finder::new("\"text\":"),
            tool_result: Finder::new("\"tool_result\""),
            tool_use: Finder::new("\"tool_use\""),
            thinking: Finder::new("\"thinking\""),
            question_tool: Finder::new(QUESTION_TOOL),
            answers_key: Finder::new("\"answers\""),
            refusal_signs: [FEEDBACK_FOLLOWS, "\"userFeedback\""].map(Finder::new),
            declined: Finder::new(DECLINED),
            role_key: Finder::new("\"role\":"),
            record_start: Finder::new("{\"parentUuid\":"),
        }
    }
}

impl Sniffer for ClaudeSniffer {
    fn sniff(&mut self, record: &[u8], opening: Option<TypeField<'_>>) -> Option<Sniffed> {
        let opening = opening?;
        let has = |words: &Finder<'_>| words.find(record).is_some();
        // A tool's name and the text of a refusal come early, before any long output. A refusal
        // without a reason is a short record.
        let head = &record[..record.len().min(2048)];
        let opens_with = |words: &Finder<'_>| words.find(head).is_some();
        // A second role or record start means that a record follows a truncated one on this line.
        let has_second_message = || self.role_key.find_iter(record).nth(1).is_some();
        let has_second_record = || self.record_start.find(opening.rest).is_some();

        let may_hold_dialogue = match (opening.parent_key?, opening.kind) {
            ("attachment", kind) => kind == "queued_command" || has_second_record(),
            ("message", "message") | ("", "assistant") => {
                let has_words =
                    has(&self.text_key) || opens_with(&self.question_tool) || has_second_message();
                if !has_words && has(&self.tool_use) {
                    return Some(Sniffed::Call);
                }
                has_words || !has(&self.thinking)
            }
            ("", "user") => {
                !has(&self.tool_result)
                    || self.refusal_signs.iter().any(opens_with)
                    || (head.len() == record.len() && has(&self.declined))
                    || has(&self.answers_key)
                    || has(&self.text_key)
                    || has_second_message()
            }
            ("", kind) => by_type(kind)? == Sniffed::Parse || has_second_record(),
            _ => return None,
        };
        Some(Sniffed::parse_if(may_hold_dialogue))
    }
}
