//! Codex's records. Each message is written twice, and instructions arrive in the user role.

use std::collections::BTreeMap;

use memchr::memmem::Finder;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{calls, imports, prompts};
use crate::session::record::cursor::HarnessState;
use crate::session::transcript::pairing::{self, Unpaired};
use crate::session::transcript::questions::OpenQuestions;
use crate::session::transcript::reader::{self, Dialogue, Format, Reader, Sniffed, Sniffer};
use crate::session::transcript::tally::SkipReason;
use crate::session::transcript::type_field::TypeField;
use crate::session::transcript::{Turn, TurnPosition, Voice, content};

pub fn format(harness: &'static str) -> Format {
    Format {
        harness,
        folder_keys: &["\"cwd\":", r#"\"workdir\":"#],
        sniffer: |_| {
            Box::new(CodexSniffer {
                payload_key: Finder::new("\"payload\":"),
            })
        },
        reader: |memory| Box::new(reader::restore_state::<CodexReader>(memory)),
        typed_part: prompts::user_part,
        calls: calls::calls,
        acts: calls::acts,
        call_signs: &["_call\"", "\"item_completed\""],
        branch_key: Some("\"branch\""),
        is_mcp_tool: |name| name.starts_with("mcp__"),
    }
}

/// Classifies a record by its top-level `type`. `None` if Codex has no such type.
fn by_type(kind: &str) -> Option<Sniffed> {
    match kind {
        "session_meta" | "turn_context" | "response_item" | "event_msg" | "message" => {
            Some(Sniffed::Parse)
        }
        "compacted" | "world_state" | "token_usage_record" => Some(Sniffed::Skip),
        _ => None,
    }
}

/// Whether a payload of this type is known to hold no dialogue. A type that is neither bookkeeping
/// nor known dialogue may be dialogue under a new name.
fn is_bookkeeping(kind: &str) -> bool {
    #[rustfmt::skip]
    const PARTS: [&str; 27] = [
        "call", "tool", "exec", "patch", "search", "reasoning", "token", "task", "turn", "thread",
        "context", "compact", "review", "error", "warning", "notice", "background", "snapshot",
        "plan", "mcp", "collab", "image", "hook", "undo", "item_", "session", "approval",
    ];
    PARTS.iter().any(|part| kind.contains(part))
}

struct CodexSniffer {
    payload_key: Finder<'static>,
}

impl Sniffer for CodexSniffer {
    fn sniff(&mut self, record: &[u8], opening: Option<TypeField<'_>>) -> Option<Sniffed> {
        let opening = opening?;
        let sniffed = match (opening.parent_key?, opening.kind) {
            ("", "response_item" | "event_msg") => by_payload(opening.rest),
            ("", kind) => by_type(kind)?,
            _ => return None,
        };
        // A second payload means that a record follows a truncated one on this line.
        if sniffed != Sniffed::Parse && self.payload_key.find_iter(record).nth(1).is_some() {
            return Some(Sniffed::Parse);
        }
        Some(sniffed)
    }
}

fn by_payload(after_type: &[u8]) -> Sniffed {
    let Some(payload) = TypeField::next_in(after_type) else {
        return Sniffed::Parse;
    };
    let opens_with = |words: &str| {
        let start = &payload.rest[..payload.rest.len().min(256)];
        memchr::memmem::find(start, words.as_bytes()).is_some()
    };
    let may_hold_dialogue = match payload.kind {
        _ if payload.parent_key != Some("payload") => true,
        "thread_rolled_back" => true,
        "item_completed" => {
            TypeField::next_in(payload.rest).is_none_or(|item| item.kind != "CommandExecution")
        }
        "function_call" if opens_with(QUESTION_TOOL) => true,
        kind if calls::KINDS.contains(&kind) => return Sniffed::Call,
        "function_call_output" => opens_with(r#"{\"answers\":"#),
        kind => !is_bookkeeping(kind),
    };
    Sniffed::parse_if(may_hold_dialogue)
}

/// The kinds of content that come from the user. Codex also has kinds such as `user.heartbeat`.
const TYPED_KINDS: [&str; 4] = ["user.text", "user.image", "user.audio", "unknown"];
const QUESTION_TOOL: &str = "request_user_input";

#[derive(Deserialize)]
struct CodexRecord<'a> {
    #[serde(rename = "type")]
    kind: String,
    timestamp: Option<String>,
    #[serde(borrow)]
    payload: Option<CodexPayload<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CodexPayload<'a> {
    #[serde(rename = "type")]
    kind: String,
    role: Option<String>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    message: Option<&'a RawValue>,
    output: Option<&'a RawValue>,
    item: Option<Box<CodexPayload<'a>>>,
    name: Option<String>,
    call_id: Option<String>,
    num_turns: Option<usize>,
    id: Option<String>,
    forked_from_id: Option<String>,
    cwd: Option<String>,
    source: Option<&'a RawValue>,
    #[serde(rename = "internal_chat_message_metadata_passthrough")]
    metadata: Option<Metadata>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    content_item_kinds: Vec<String>,
}

#[derive(Deserialize)]
struct SessionSource {
    subagent: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct CodexAnswers<T> {
    answers: T,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct CodexReader {
    /// Whether this is a sub-agent's transcript, in which another agent has the user role.
    subagent: bool,
    /// Whether `codex exec` started the session.
    headless: bool,
    #[serde(rename = "open_questions")]
    questions: OpenQuestions,
    /// A running hash of the root session's id and the user's turns so far. It identifies turns,
    /// since Codex keeps no ids through a fork.
    chain: u64,
    unpaired: Unpaired,
}

impl Reader for CodexReader {
    fn read(&mut self, line: &str, dialogue: &mut Dialogue<'_>) -> Result<(), SkipReason> {
        let record: CodexRecord = content::parse(line)?;
        let payload = match record.payload {
            Some(payload) if by_type(&record.kind).is_some() => payload,
            // The oldest rollouts have bare messages with no envelope.
            None if record.kind == "message" => content::parse(line)?,
            _ => return Err(SkipReason::UnknownRecord),
        };
        let item = match &payload.item {
            Some(item) if payload.kind == "item_completed" => item,
            _ => &payload,
        };
        let announced = record.kind == "event_msg";
        let (voice, text, place) = match (
            record.kind.as_str(),
            item.kind.as_str(),
            item.role.as_deref(),
        ) {
            ("session_meta", ..) => {
                self.read_header(&payload, dialogue);
                return Ok(());
            }
            ("turn_context", ..) => {
                dialogue.record_session(None, payload.cwd.as_deref());
                return Ok(());
            }
            (_, "user_message" | "UserMessage", _) | (_, "message", Some("user")) => {
                let words = self.user_words(item, announced, dialogue);
                (Voice::Person, words, TurnPosition::Prompt { parent: None })
            }
            (_, "agent_message" | "AgentMessage", _) | (_, "message", Some("assistant")) => {
                dialogue.record_reply();
                let text = imports::without_tools(item.texts().join("\n"));
                if text.trim() == imports::END_MARK {
                    let session = dialogue.session().unwrap_or_default().to_owned();
                    dialogue.add_turn(Turn::new(Voice::EndOfImport, session, "", None));
                    return Ok(());
                }
                (Voice::Agent, text, TurnPosition::Within)
            }
            (_, "function_call_output", _) => {
                (Voice::Person, self.answers(item), TurnPosition::Within)
            }
            ("message", _, None) => return Err(SkipReason::UnknownRecord),
            ("compacted" | "world_state", ..) | (_, "message", _) => {
                dialogue.skip(SkipReason::ToolsAndBookkeeping);
                return Ok(());
            }
            _ => return self.read_event(&payload, dialogue),
        };
        let timestamp = record.timestamp.unwrap_or_default();
        let turn = Turn::new(voice, text, &timestamp, self.origin()).placed(place);
        self.add_turn(turn, announced, dialogue);
        Ok(())
    }

    fn memory(&self) -> HarnessState {
        reader::save_state(self)
    }
}

impl CodexReader {
    /// Reads a `session_meta` header. A fork opens with its own header, then replays its parent's
    /// file, header included.
    fn read_header(&mut self, header: &CodexPayload<'_>, dialogue: &mut Dialogue<'_>) {
        if dialogue.session().is_none() {
            let source = content::optional::<SessionSource>(header.source);
            self.subagent = source.is_some_and(|source| source.subagent.is_some());
            self.headless = header
                .source
                .is_some_and(|source| source.get() == "\"exec\"");
        }
        if header.id.as_deref() != dialogue.session()
            && let Some(root) = header.forked_from_id.as_ref().or(header.id.as_ref())
        {
            self.chain = pairing::hash(&[root]);
        }
        dialogue.record_session(header.id.as_deref(), header.cwd.as_deref());
    }

    /// Reads a payload that holds no message.
    fn read_event(
        &mut self,
        payload: &CodexPayload<'_>,
        dialogue: &mut Dialogue<'_>,
    ) -> Result<(), SkipReason> {
        if !is_bookkeeping(&payload.kind) {
            return Err(SkipReason::UnknownRecord);
        }
        if payload.kind == "thread_rolled_back" {
            dialogue.recent.undo_prompts(payload.num_turns.unwrap_or(0));
        }
        if payload.name.as_deref() == Some(QUESTION_TOOL)
            && let Some(call) = &payload.call_id
        {
            self.questions.open(call);
        } else if calls::KINDS.contains(&payload.kind.as_str()) {
            dialogue.record_call();
        }
        dialogue.record_session(None, payload.cwd.as_deref());
        dialogue.skip(SkipReason::ToolsAndBookkeeping);
        Ok(())
    }

    fn origin(&self) -> Option<String> {
        if self.chain == 0 {
            None
        } else {
            Some(self.chain.to_string())
        }
    }

    /// Adds a message, unless it is the second copy of one.
    fn add_turn(&mut self, mut turn: Turn, announced: bool, dialogue: &mut Dialogue<'_>) {
        if turn.text.trim().is_empty() {
            return;
        }
        turn.text = self.unpaired.unseen_part(&turn.text, announced).to_owned();
        if turn.text.is_empty() {
            return dialogue.skip(SkipReason::Duplicate);
        }
        self.unpaired.remember(&turn.text, announced);
        if turn.voice == Voice::Person
            && let Some(origin) = self.origin()
        {
            self.chain = pairing::hash(&[&origin, &turn.text]);
        }
        if self.subagent {
            if turn.voice == Voice::Person {
                return dialogue.skip(SkipReason::NotAPerson);
            }
            turn.voice = Voice::Subagent;
        }
        dialogue.add_turn(turn);
    }

    /// Returns the user's own words from the texts of a user message, joined by newlines.
    fn user_words(
        &mut self,
        message: &CodexPayload<'_>,
        announced: bool,
        dialogue: &mut Dialogue<'_>,
    ) -> String {
        if self.headless {
            dialogue.record_headless();
        }
        let texts = message.texts();
        if content::is_unreadable(message.content.or(message.message))
            || texts.iter().any(|text| prompts::has_unknown_wrapper(text))
        {
            dialogue.record_unreadable();
        }
        let mut words = Vec::new();
        for (position, text) in texts.iter().enumerate() {
            if let Some(command) = prompts::shell_command(text) {
                dialogue.add_turn(Turn::new(Voice::Aside, command.to_owned(), "", None));
            }
            let Some(part) = prompts::user_part(text) else {
                dialogue.skip(SkipReason::Injected);
                continue;
            };
            if message.was_typed(position, texts.len()) {
                dialogue.record_prompt(text);
                words.push(part);
                continue;
            }
            // Drop the message's other copy too, whichever comes first: that copy has no metadata
            // to mark it as injected.
            dialogue.skip(SkipReason::Injected);
            if self.unpaired.unseen_part(&part, announced).is_empty() {
                dialogue.recent.withdraw_last(&part);
            } else {
                self.unpaired.remember(&part, announced);
            }
        }
        words.join("\n")
    }

    /// Returns the user's answers if this is the output of the question tool, or an empty string.
    fn answers(&mut self, result: &CodexPayload<'_>) -> String {
        type ByQuestion = CodexAnswers<BTreeMap<String, CodexAnswers<Vec<String>>>>;
        if !result
            .call_id
            .as_ref()
            .is_some_and(|call| self.questions.close(call))
        {
            return String::new();
        }
        let output: String = content::optional(result.output).unwrap_or_default();
        let Ok(all) = serde_json::from_str::<ByQuestion>(&output) else {
            return String::new();
        };
        let mut lines = Vec::new();
        for (question, given) in all.answers {
            lines.push(format!("{question}: {}", given.answers.join("; ")));
        }
        lines.join("\n")
    }
}

impl CodexPayload<'_> {
    fn texts(&self) -> Vec<String> {
        content::texts(self.content.or(self.message))
    }

    /// Whether the metadata attributes the text at `position`, of `count` texts, to the user. True
    /// for a message without metadata, as most are.
    fn was_typed(&self, position: usize, count: usize) -> bool {
        let Some(metadata) = &self.metadata else {
            return true;
        };
        let kinds = &metadata.content_item_kinds;
        let is_typed = |kind: &String| TYPED_KINDS.contains(&kind.as_str());
        if kinds.len() == count {
            is_typed(&kinds[position])
        } else {
            kinds.is_empty() || kinds.iter().any(is_typed)
        }
    }
}
