//! Reads Copilot's records. A user message with an `agentId`, or with a `source` other than `user`,
//! was not written by a human.

use memchr::memmem::Finder;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::tools;
use crate::session::record::cursor::HarnessState;
use crate::session::transcript::calls::ToolCall;
use crate::session::transcript::questions::OpenQuestions;
use crate::session::transcript::reader::{self, Dialogue, Format, Reader, Sniffed, Sniffer};
use crate::session::transcript::tally::SkipReason;
use crate::session::transcript::type_field::TypeField;
use crate::session::transcript::{Turn, Voice, authorship, content, pairing, push_bounded};

const QUESTION_TOOL: &str = "ask_user";
/// Text in Copilot's automatic answer to a question. It identifies such answers in a session that
/// starts in autopilot, and so records no change of mode.
const AUTOPILOT_ANSWER: &str = "user is not available";
const DENIED_BY_HOOK: &str = "preToolUse hook";
/// The start of our name, and of the tag that older transcripts have around our denials.
const DENIED_BY_US: &str = "reflect-";
const REASONS_REMEMBERED: usize = 8;
const FEEDBACK_FOLLOWS: &str = "feedback:";

pub fn format(harness: &'static str) -> Format {
    Format {
        harness,
        folder_keys: &["\"cwd\":"],
        sniffer: |memory| {
            let was_asked = !reader::restore_state::<CopilotReader>(memory)
                .questions
                .is_empty();
            Box::new(CopilotSniffer {
                was_asked,
                question_tool: Finder::new(QUESTION_TOOL),
                message_type: Finder::new(".message\""),
            })
        },
        reader: |memory| Box::new(reader::restore_state::<CopilotReader>(memory)),
        typed_part: |text| authorship::user_part(text, false),
        calls,
        acts: tools::acts,
        call_signs: &["\"toolRequests\""],
        branch_key: Some("\"branch\""),
        // An MCP tool is named `SERVER-tool`, and Copilot's own tools have no hyphen.
        is_mcp_tool: |name| name.contains('-'),
    }
}

/// Classifies a record by its `type`. `None` if Copilot has no such type.
fn by_type(kind: &str) -> Option<Sniffed> {
    match kind.split_once('.')? {
        ("session", "start" | "resume" | "context_changed" | "mode_changed")
        | ("user" | "assistant", "message")
        | ("tool", "execution_complete") => Some(Sniffed::Parse),
        ("session" | "assistant" | "tool" | "hook" | "permission" | "system" | "subagent", _) => {
            Some(Sniffed::Skip)
        }
        _ => None,
    }
}

struct CopilotSniffer {
    /// Whether the agent has asked the user a question. If so, any tool result may be the answer.
    was_asked: bool,
    question_tool: Finder<'static>,
    message_type: Finder<'static>,
}

impl Sniffer for CopilotSniffer {
    fn sniff(&mut self, record: &[u8], opening: Option<TypeField<'_>>) -> Option<Sniffed> {
        let top_level = opening.filter(|field| field.parent_key == Some(""));
        let sniffed = top_level.and_then(|field| {
            let has = |key: &[u8]| memchr::memmem::find(field.rest, key).is_some();
            match field.kind {
                "tool.execution_complete" => {
                    let may_be_a_refusal = || has(b"\"error\":");
                    Some(Sniffed::parse_if(self.was_asked || may_be_a_refusal()))
                }
                "hook.end" => Some(Sniffed::parse_if(has(b"\"reason\""))),
                kind => by_type(kind),
            }
        });
        if sniffed != Some(Sniffed::Skip) && self.question_tool.find(record).is_some() {
            self.was_asked = true;
        }
        // A message may follow a truncated record on the same line.
        if sniffed == Some(Sniffed::Skip) && self.message_type.find(record).is_some() {
            return Some(Sniffed::Parse);
        }
        sniffed
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CopilotRecord<'a> {
    #[serde(rename = "type")]
    kind: String,
    #[serde(borrow)]
    data: Data<'a>,
    id: Option<String>,
    timestamp: Option<String>,
    agent_id: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Data<'a> {
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    source: Option<&'a RawValue>,
    is_autopilot_continuation: Option<bool>,
    new_mode: Option<String>,
    session_id: Option<String>,
    cwd: Option<String>,
    context: Option<Box<Data<'a>>>,
    parent_tool_call_id: Option<IgnoredAny>,
    tool_requests: Option<Vec<ToolRequest<'a>>>,
    tool_call_id: Option<String>,
    result: Option<Box<Data<'a>>>,
    error: Option<&'a RawValue>,
    /// The output of a hook.
    output: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ToolRequest<'a> {
    tool_call_id: String,
    name: String,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct CopilotQuestion {
    #[serde(alias = "message")]
    question: String,
}

/// The output with which a stop hook sends the agent back to work.
#[derive(Deserialize)]
struct HookOutput {
    reason: String,
}

#[derive(Deserialize)]
struct ToolError {
    code: String,
    message: String,
}

impl Data<'_> {
    /// Returns the part of a user message's text that the user wrote. Most messages have no
    /// `source`.
    fn user_words(&self, text: &str) -> Option<String> {
        if self.is_autopilot_continuation == Some(true) {
            return None;
        }
        match self.source.map(RawValue::get) {
            None => authorship::user_part(text, false),
            Some("\"user\"") => authorship::user_part(text, true),
            Some(_) => None,
        }
    }
}

impl CopilotRecord<'_> {
    fn is_delegated(&self) -> bool {
        self.agent_id.is_some() || self.data.parent_tool_call_id.is_some()
    }

    fn add_turn(&self, voice: Voice, text: String, dialogue: &mut Dialogue<'_>) {
        let timestamp = self.timestamp.as_deref().unwrap_or_default();
        let origin = self.id.as_ref().map(|id| format!("{id} {timestamp}"));
        dialogue.add_turn(Turn::new(voice, text, timestamp, origin));
    }
}

fn calls(record: &str) -> Option<Vec<ToolCall>> {
    let record: CopilotRecord = content::parse(record).ok()?;
    let is_delegated = record.is_delegated();
    let mut calls = Vec::new();
    for request in record.data.tool_requests? {
        calls.push(ToolCall {
            id: request.tool_call_id,
            tool: request.name,
            arguments: content::optional(request.arguments).unwrap_or_default(),
            is_delegated,
        });
    }
    Some(calls)
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct CopilotReader {
    questions: OpenQuestions,
    /// Whether autopilot is on, in which case Copilot answers the agent's questions itself.
    autopilot: bool,
    /// Hashes of the reasons that hooks gave recently. Copilot sends such a reason to the agent as
    /// a plain user message.
    hook_reasons: Vec<u64>,
}

impl Reader for CopilotReader {
    fn read(&mut self, record: &str, dialogue: &mut Dialogue<'_>) -> Result<(), SkipReason> {
        let record: CopilotRecord = content::parse(record)?;
        if by_type(&record.kind).is_none() {
            return Err(SkipReason::UnknownRecord);
        }
        let data = &record.data;
        let folder = &data.context.as_deref().unwrap_or(data).cwd;
        dialogue.record_session(data.session_id.as_deref(), folder.as_deref());
        if let Some(mode) = &data.new_mode {
            self.autopilot = mode == "autopilot";
        }
        let is_delegated = record.is_delegated();
        let text = content::texts(data.content).join("\n");
        match record.kind.as_str() {
            "user.message" => {
                dialogue.record_prompt(&text);
                if content::is_unreadable(data.content) {
                    dialogue.record_unreadable();
                }
                if is_delegated {
                    dialogue.skip(SkipReason::NotAPerson);
                } else if self.hook_reasons.contains(&pairing::hash(&[text.trim()])) {
                    dialogue.skip(SkipReason::Injected);
                } else if let Some(words) = data.user_words(&text) {
                    record.add_turn(Voice::Person, words, dialogue);
                } else {
                    dialogue.skip(SkipReason::Injected);
                }
            }
            "assistant.message" => {
                dialogue.record_reply();
                let voice = Voice::of_agent(is_delegated);
                record.add_turn(voice, text, dialogue);
                self.read_requests(&record, dialogue);
            }
            "tool.execution_complete" => match self.user_reply(data, dialogue) {
                Some(reply) => record.add_turn(Voice::Person, reply, dialogue),
                None => dialogue.skip(SkipReason::ToolsAndBookkeeping),
            },
            _ => {
                if let Some(HookOutput { reason }) = content::optional(data.output) {
                    let hash = pairing::hash(&[reason.trim()]);
                    push_bounded(&mut self.hook_reasons, hash, REASONS_REMEMBERED);
                }
                dialogue.skip(SkipReason::ToolsAndBookkeeping);
            }
        }
        Ok(())
    }

    fn memory(&self) -> HarnessState {
        reader::save_state(self)
    }
}

impl CopilotReader {
    fn read_requests(&mut self, record: &CopilotRecord<'_>, dialogue: &mut Dialogue<'_>) {
        for request in record.data.tool_requests.iter().flatten() {
            if request.name != QUESTION_TOOL {
                dialogue.record_call();
                continue;
            }
            self.questions.open(&request.tool_call_id);
            if let Some(CopilotQuestion { question }) = content::optional(request.arguments) {
                record.add_turn(Voice::Agent, question, dialogue);
            }
        }
    }

    /// Returns the user's answer to a question, or what the user said when refusing a tool call.
    fn user_reply(&mut self, data: &Data<'_>, dialogue: &mut Dialogue<'_>) -> Option<String> {
        if let Some(call) = &data.tool_call_id
            && self.questions.close(call)
        {
            let answer = content::texts(data.result.as_ref()?.content).join("\n");
            let is_automatic = self.autopilot || answer.contains(AUTOPILOT_ANSWER);
            return if is_automatic { None } else { Some(answer) };
        }
        let error = content::optional::<ToolError>(data.error)?;
        let (refusal, feedback) = error.message.split_once(FEEDBACK_FOLLOWS)?;
        // A hook's denial has the same code, and its reason may hold any words.
        let is_a_hooks = refusal.contains(DENIED_BY_HOOK) || refusal.contains(DENIED_BY_US);
        if is_a_hooks || !matches!(error.code.as_str(), "denied" | "rejected") {
            return None;
        }
        dialogue.record_refusal(data.tool_call_id.as_deref());
        Some(feedback.trim().to_owned())
    }
}
