//! Codex. Each message is written twice, and instructions arrive in the user role.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::Harness;
use super::hooks::{self, HookSettings, SettingsFile, USUAL_EVENTS};
use super::transcripts::Layout;
use crate::base::{platform, text};
use crate::config::Settings;
use crate::model::cursor::Memory;
use crate::transcript::opening::Opening;
use crate::transcript::pairing::{self, Unpaired};
use crate::transcript::reader::{self, Dialogue, Format, Reader, Sniffed, Sniffer};
use crate::transcript::tally::LeftOut;
use crate::transcript::{Voice, content};

const UUID_CHARS: usize = 36;

pub struct Codex;

impl Harness for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn folder(&self) -> PathBuf {
        platform::folder_from(self.folder_variable(), ".codex")
    }

    fn folder_variable(&self) -> &'static str {
        "CODEX_HOME"
    }

    fn layout(&self, _settings: &Settings) -> Layout {
        Layout {
            root: self.folder().join("sessions"),
            depth: 3,
            ending: ".jsonl",
            late_writes: Duration::ZERO,
            cleanup: None,
        }
    }

    fn session_in_name(&self, transcript: &Path) -> Option<String> {
        let stem = transcript.file_stem()?.to_str()?;
        if stem.starts_with("rollout-") {
            Some(text::tail(stem, UUID_CHARS).to_owned())
        } else {
            None
        }
    }

    fn transcript_of(&self, _session: &str) -> Option<PathBuf> {
        None
    }

    fn format(&self) -> Format {
        Format {
            harness: self.name(),
            sniffer: |_| Box::new(CodexSniffer),
            reader: |memory| Box::new(reader::restore::<CodexReader>(memory)),
        }
    }

    fn hook_settings(&self) -> HookSettings {
        let file = self.folder().join("hooks.json");
        HookSettings {
            reflects_files: vec![file.clone()],
            file,
            required_keys: SettingsFile::new(),
            events: USUAL_EVENTS,
            reflects_plugin: |_| None,
            to_do: Some(
                "start `codex` once and trust the new hooks. It skips them silently until you do.",
            ),
        }
    }

    fn hook_entry(&self, command: &str) -> Value {
        hooks::usual_entry(command)
    }

    fn start_reply(&self, context: Option<String>, notice: Option<String>) -> Value {
        hooks::usual_start_reply(context, notice)
    }
}

/// What a record's top-level `type` says about it; `None` if it is not one of Codex's.
fn by_type(kind: &str) -> Option<Sniffed> {
    match kind {
        "session_meta" | "turn_context" | "response_item" | "event_msg" | "message" => {
            Some(Sniffed::Parse)
        }
        "compacted" | "world_state" => Some(Sniffed::Skip),
        _ => None,
    }
}

struct CodexSniffer;

impl Sniffer for CodexSniffer {
    fn sniff(&mut self, _record: &[u8], opening: Option<Opening<'_>>) -> Option<Sniffed> {
        let opening = opening?;
        match (opening.inside?, opening.kind) {
            ("", "response_item" | "event_msg") => {
                Some(Sniffed::parse_if(payload_may_hold_dialogue(opening.rest)))
            }
            ("", kind) => by_type(kind),
            _ => None,
        }
    }
}

fn payload_may_hold_dialogue(after_type: &[u8]) -> bool {
    let Some(payload) = Opening::next_in(after_type) else {
        return true;
    };
    match payload.kind {
        _ if payload.inside != Some("payload") => true,
        "message" | "user_message" | "agent_message" => true,
        "item_completed" => {
            Opening::next_in(payload.rest).is_none_or(|item| item.kind != "CommandExecution")
        }
        "function_call_output" => {
            let start = &payload.rest[..payload.rest.len().min(256)];
            memchr::memmem::find(start, br#"{\"answers\":"#).is_some()
        }
        _ => false,
    }
}

const MACHINE_OPENINGS: [&str; 12] = [
    "# AGENTS.md instructions",
    "<environment_context>",
    "<user_instructions>",
    "<INSTRUCTIONS>",
    "<permissions instructions>",
    "<subagent_notification>",
    "<turn_aborted>",
    "<user_shell_command>",
    "<user_action>",
    "<skill>",
    "<image",
    "</image>",
];
const REQUEST_FOLLOWS: &str = "## My request for Codex:";

#[derive(Deserialize)]
struct Record<'a> {
    #[serde(rename = "type")]
    kind: String,
    timestamp: Option<String>,
    #[serde(borrow)]
    payload: Option<Payload<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Payload<'a> {
    #[serde(rename = "type")]
    kind: String,
    role: Option<String>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    message: Option<&'a RawValue>,
    output: Option<&'a RawValue>,
    item: Option<Box<Payload<'a>>>,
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
struct Source {
    subagent: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Answers<T> {
    answers: T,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct CodexReader {
    /// The user role of this file is another agent.
    subagent: bool,
    /// Codex keeps no ids through a fork, so its turns are named by a hash of all before them.
    chain: u64,
    unpaired: Unpaired,
}

impl Reader for CodexReader {
    fn read(&mut self, line: &str, dialogue: &mut Dialogue<'_>) -> Result<(), LeftOut> {
        let record: Record = content::parse(line)?;
        let payload = match record.payload {
            Some(payload) if by_type(&record.kind).is_some() => payload,
            // The oldest rollouts have bare messages with no envelope.
            None if record.kind == "message" => content::parse(line)?,
            _ => return Err(LeftOut::UnknownRecord),
        };
        let item = match &payload.item {
            Some(item) if payload.kind == "item_completed" => item,
            _ => &payload,
        };
        let (voice, text) = match (
            record.kind.as_str(),
            item.kind.as_str(),
            item.role.as_deref(),
        ) {
            ("session_meta", ..) => {
                self.read_header(&payload, dialogue);
                return Ok(());
            }
            ("turn_context", ..) => {
                dialogue.see_session(None, payload.cwd.as_deref());
                return Ok(());
            }
            (_, "user_message" | "UserMessage", _) | (_, "message", Some("user")) => {
                (Voice::Person, item.persons_words(dialogue))
            }
            (_, "agent_message" | "AgentMessage", _) | (_, "message", Some("assistant")) => {
                dialogue.see_reply();
                (Voice::Agent, item.texts().join("\n"))
            }
            (_, "function_call_output", _) => (Voice::Person, item.answers()),
            ("message", _, None) => return Err(LeftOut::UnknownRecord),
            _ => {
                dialogue.skip(LeftOut::ToolsAndBookkeeping);
                return Ok(());
            }
        };
        let announced = record.kind == "event_msg";
        self.say(
            voice,
            &text,
            announced,
            &record.timestamp.unwrap_or_default(),
            dialogue,
        );
        Ok(())
    }

    fn memory(&self) -> Memory {
        reader::remember(self)
    }
}

impl CodexReader {
    /// A fork opens with its own header, then replays its parent's file, header included.
    fn read_header(&mut self, header: &Payload<'_>, dialogue: &mut Dialogue<'_>) {
        if dialogue.session().is_none() {
            let source = content::optional::<Source>(header.source);
            self.subagent = source.is_some_and(|source| source.subagent.is_some());
        }
        if header.id.as_deref() != dialogue.session()
            && let Some(root) = header.forked_from_id.as_ref().or(header.id.as_ref())
        {
            self.chain = pairing::hash(&[root]);
        }
        dialogue.see_session(header.id.as_deref(), header.cwd.as_deref());
    }

    /// Adds a message, unless it is the second copy of one.
    fn say(
        &mut self,
        voice: Voice,
        text: &str,
        announced: bool,
        timestamp: &str,
        dialogue: &mut Dialogue<'_>,
    ) {
        if text.trim().is_empty() {
            return;
        }
        let unseen = self.unpaired.unseen_part(text, announced);
        if unseen.is_empty() {
            return dialogue.skip(LeftOut::Duplicate);
        }
        self.unpaired.remember(unseen, announced);

        let origin = if self.chain == 0 {
            None
        } else {
            Some(self.chain.to_string())
        };
        if voice == Voice::Person
            && let Some(origin) = &origin
        {
            self.chain = pairing::hash(&[origin, unseen]);
        }
        match (voice, self.subagent) {
            (Voice::Person, true) => dialogue.skip(LeftOut::NotAPerson),
            (_, true) => dialogue.say(Voice::Subagent, unseen.to_owned(), timestamp, origin),
            (_, false) => dialogue.say(voice, unseen.to_owned(), timestamp, origin),
        }
    }
}

impl Payload<'_> {
    fn texts(&self) -> Vec<String> {
        content::texts(self.content.or(self.message))
    }

    /// Whether the message is the person's by its metadata. Most have none.
    fn was_typed(&self) -> bool {
        let Some(metadata) = &self.metadata else {
            return true;
        };
        let kinds = &metadata.content_item_kinds;
        kinds.is_empty()
            || kinds
                .iter()
                .any(|kind| kind.starts_with("user.") || kind == "unknown")
    }

    /// The texts of a user message that the person wrote, joined.
    fn persons_words(&self, dialogue: &mut Dialogue<'_>) -> String {
        let mut words = Vec::new();
        for text in self.texts() {
            if !self.was_typed() || content::opens_with(&text, &MACHINE_OPENINGS) {
                dialogue.skip(LeftOut::Injected);
                continue;
            }
            dialogue.see_prompt(&text);
            // An editor puts its open files before the request.
            match text.split_once(REQUEST_FOLLOWS) {
                Some((_, request)) => words.push(request.to_owned()),
                None => words.push(text),
            }
        }
        words.join("\n")
    }

    /// What the person answered, if this is the output of the agent's question tool.
    fn answers(&self) -> String {
        type ByQuestion = Answers<BTreeMap<String, Answers<Vec<String>>>>;
        let output: String = content::optional(self.output).unwrap_or_default();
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
