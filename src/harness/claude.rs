//! Claude Code. The user role also carries tool output, summaries and notices, and some of what
//! the person says is in no user message at all.

use std::path::{Path, PathBuf};
use std::time::Duration;

use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::Harness;
use super::hooks::{self, HookSettings, REFLECT_NAMES, SettingsFile, USUAL_EVENTS};
use super::transcripts::{Cleanup, Layout};
use crate::base::{clock, platform, text};
use crate::config::Settings;
use crate::model::cursor::Memory;
use crate::scrub::tags;
use crate::transcript::Voice;
use crate::transcript::content::{self, Block, Text};
use crate::transcript::opening::Opening;
use crate::transcript::pairing::Unpaired;
use crate::transcript::reader::{self, Dialogue, Format, Reader, Sniffed, Sniffer};
use crate::transcript::tally::LeftOut;

pub struct Claude;

impl Harness for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn folder(&self) -> PathBuf {
        platform::folder_from(self.folder_variable(), ".claude")
    }

    fn folder_variable(&self) -> &'static str {
        "CLAUDE_CONFIG_DIR"
    }

    fn layout(&self, settings: &Settings) -> Layout {
        let moved = settings.idle_projects_root.clone();
        Layout {
            root: moved.unwrap_or_else(|| self.folder().join("projects")),
            depth: 1,
            ending: ".jsonl",
            late_writes: Duration::ZERO,
            cleanup: Some(Cleanup {
                near: 25 * clock::DAY,
                name: "Claude Code's 30-day clean-up",
                how_to_keep: "Raise its `cleanupPeriodDays` to keep them.",
            }),
        }
    }

    fn session_in_name(&self, _transcript: &Path) -> Option<String> {
        None
    }

    fn transcript_of(&self, _session: &str) -> Option<PathBuf> {
        None
    }

    fn format(&self) -> Format {
        Format {
            harness: self.name(),
            sniffer: |_| Box::new(ClaudeSniffer::new()),
            reader: |memory| Box::new(reader::restore::<ClaudeReader>(memory)),
        }
    }

    fn hook_settings(&self) -> HookSettings {
        let file = self.folder().join("settings.json");
        HookSettings {
            reflects_files: vec![file.clone()],
            file,
            required_keys: SettingsFile::new(),
            events: USUAL_EVENTS,
            reflects_plugin,
            to_do: None,
        }
    }

    fn hook_entry(&self, command: &str) -> Value {
        hooks::usual_entry(command)
    }

    fn start_reply(&self, context: Option<String>, notice: Option<String>) -> Value {
        hooks::usual_start_reply(context, notice)
    }
}

/// Whether reflect's plugin is on, from any marketplace.
fn reflects_plugin(settings: &SettingsFile) -> Option<bool> {
    let mut is_on = None;
    for (id, switch) in settings.get("enabledPlugins")?.as_object()? {
        let name = id.split('@').next().unwrap_or_default();
        if REFLECT_NAMES.contains(&name) {
            is_on = is_on.max(Some(*switch == true));
        }
    }
    is_on
}

/// What a record's top-level `type` says about it; `None` if it is not one of Claude Code's.
fn by_type(kind: &str) -> Option<Sniffed> {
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

struct ClaudeSniffer {
    text_key: Finder<'static>,
    tool_result: Finder<'static>,
    wordless_blocks: [Finder<'static>; 2],
    words_in_result: [Finder<'static>; 3],
}

impl ClaudeSniffer {
    fn new() -> Self {
        Self {
            text_key: Finder::new("\"text\":"),
            tool_result: Finder::new("\"tool_result\""),
            wordless_blocks: ["\"tool_use\"", "\"thinking\""].map(Finder::new),
            words_in_result: ["the user said", "\"userFeedback\"", "\"answers\""].map(Finder::new),
        }
    }
}

impl Sniffer for ClaudeSniffer {
    fn sniff(&mut self, record: &[u8], opening: Option<Opening<'_>>) -> Option<Sniffed> {
        let has = |words: &Finder<'_>| words.find(record).is_some();
        let opening = opening?;
        let may_hold_dialogue = match (opening.inside?, opening.kind) {
            ("attachment", kind) => kind == "queued_command",
            ("message", "message") | ("", "assistant") => {
                has(&self.text_key) || !self.wordless_blocks.iter().any(has)
            }
            ("", "user") => {
                !has(&self.tool_result)
                    || self.words_in_result.iter().any(has)
                    || has(&self.text_key)
            }
            ("", kind) => return by_type(kind),
            _ => return None,
        };
        Some(Sniffed::parse_if(may_hold_dialogue))
    }
}

const MACHINE_OPENINGS: [&str; 17] = [
    "<local-command-",
    "<bash-input>",
    "<bash-stdout>",
    "<bash-stderr>",
    "<task-notification>",
    "<bash-notification>",
    "<agent-notification>",
    "<teammate-message",
    "<user-prompt-submit-hook>",
    "<ide_opened_file>",
    "<ide_selection>",
    "[Request interrupted",
    "Caveat: The messages below were generated",
    "Stop hook feedback:",
    "Operation stopped by hook:",
    "Tool loaded.",
    "The user wants to clarify these questions",
];
const SUMMARY_OPENING: &str = "This session is being continued from a previous conversation";
const PLAN_OPENING: &str = "Implement the following plan:";
const REFUSAL_OPENINGS: [&str; 3] = [
    "The user doesn't want to",
    "Permission ",
    "Error: The user doesn't want to",
];
const FEEDBACK_FOLLOWS: &str = "the user said:";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Record<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(borrow)]
    message: Option<Message<'a>>,
    attachment: Option<Attachment<'a>>,
    operation: Option<String>,
    content: Option<&'a RawValue>,
    tool_use_result: Option<&'a RawValue>,
    user_feedback: Option<&'a RawValue>,
    origin: Option<&'a RawValue>,
    uuid: Option<String>,
    timestamp: Option<&'a RawValue>,
    session_id: Option<String>,
    cwd: Option<String>,
    is_meta: Option<bool>,
    is_sidechain: Option<bool>,
    is_compact_summary: Option<bool>,
    is_api_error_message: Option<bool>,
}

#[derive(Deserialize)]
struct Message<'a> {
    role: Option<String>,
    model: Option<String>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Attachment<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(borrow)]
    prompt: Option<&'a RawValue>,
    command_mode: Option<String>,
    origin: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Origin {
    kind: String,
}

#[derive(Deserialize)]
struct Answered {
    answers: Map<String, Value>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct ClaudeReader {
    /// What was typed while the agent worked, and may be written again when it is delivered.
    unpaired: Unpaired,
}

impl Reader for ClaudeReader {
    fn read(&mut self, record: &str, dialogue: &mut Dialogue<'_>) -> Result<(), LeftOut> {
        let record: Record = content::parse(record)?;
        let kind = match (&record.kind, &record.message) {
            (Some(kind), _) if by_type(kind).is_some() => kind,
            // The oldest records have only their message's role.
            (
                None,
                Some(Message {
                    role: Some(role), ..
                }),
            ) => role,
            _ => return Err(LeftOut::UnknownRecord),
        };
        dialogue.see_session(record.session_id.as_deref(), record.cwd.as_deref());
        match (kind.as_str(), &record.message, &record.attachment) {
            ("user", Some(message), _) => self.read_user(&record, message, dialogue),
            ("assistant", Some(message), _) => record.read_assistant(message, dialogue),
            ("user" | "assistant", None, _) => return Err(LeftOut::UnknownRecord),
            ("queue-operation", ..)
                if record
                    .operation
                    .as_deref()
                    .is_none_or(|name| name == "enqueue") =>
            {
                self.read_enqueued(&record, dialogue);
            }
            ("attachment", _, Some(queued)) if queued.kind.as_deref() == Some("queued_command") => {
                let is_prompt = queued
                    .command_mode
                    .as_deref()
                    .is_none_or(|mode| mode == "prompt");
                let was_typed = is_prompt && is_human(queued.origin);
                self.read_prompt(&record, &content::texts(queued.prompt), was_typed, dialogue);
            }
            _ => dialogue.skip(LeftOut::ToolsAndBookkeeping),
        }
        Ok(())
    }

    fn memory(&self) -> Memory {
        reader::remember(self)
    }
}

impl ClaudeReader {
    fn read_user(
        &mut self,
        record: &Record<'_>,
        message: &Message<'_>,
        dialogue: &mut Dialogue<'_>,
    ) {
        let mut results = Vec::new();
        let mut texts = Vec::new();
        for block in content::blocks(message.content) {
            if block.kind == "tool_result" {
                results.push(block);
            } else {
                texts.extend(block.into_text());
            }
        }
        if !results.is_empty() {
            record.read_results(&results, dialogue);
        }
        if record.is_compact_summary == Some(true) {
            dialogue.skip(LeftOut::Summary);
        } else if !texts.is_empty() {
            self.read_prompt(record, &texts, is_human(record.origin), dialogue);
        }
    }

    fn read_prompt(
        &mut self,
        record: &Record<'_>,
        texts: &[String],
        was_typed: bool,
        dialogue: &mut Dialogue<'_>,
    ) {
        for text in texts {
            dialogue.see_prompt(text);
        }
        if record.is_sidechain == Some(true) {
            return dialogue.skip(LeftOut::NotAPerson);
        }
        if !was_typed || record.is_meta == Some(true) {
            return dialogue.skip(LeftOut::Injected);
        }
        let words = persons_words(texts, dialogue);
        let unseen = self.unpaired.unseen_part(&words, false).to_owned();
        // A fork copies this record but not the announcement, so its id must count as seen too.
        if unseen.len() < words.len() {
            record.say(Voice::Echo, words, dialogue);
        }
        record.say(voice_of(&unseen), unseen, dialogue);
    }

    /// Reads what was typed while the agent was working. It may never be written anywhere else.
    fn read_enqueued(&mut self, record: &Record<'_>, dialogue: &mut Dialogue<'_>) {
        let texts = content::texts(record.content);
        for text in &texts {
            dialogue.see_prompt(text);
        }
        let words = persons_words(&texts, dialogue);
        // A slash command is written again, with its arguments marked, when it runs.
        if words.is_empty() || is_bare_slash_command(&words) {
            return;
        }
        self.unpaired.remember(&words, true);
        let timestamp = record.timestamp();
        let origin = text::non_empty(timestamp.clone());
        dialogue.say(voice_of(&words), words, &timestamp, origin);
    }
}

impl Record<'_> {
    fn timestamp(&self) -> String {
        content::optional(self.timestamp).unwrap_or_default()
    }

    fn say(&self, voice: Voice, text: String, dialogue: &mut Dialogue<'_>) {
        let timestamp = self.timestamp();
        let origin = self.uuid.as_ref().map(|uuid| format!("{uuid} {timestamp}"));
        dialogue.say(voice, text, &timestamp, origin);
    }

    fn read_assistant(&self, message: &Message<'_>, dialogue: &mut Dialogue<'_>) {
        dialogue.see_reply();
        if self.is_api_error_message == Some(true)
            || message.model.as_deref() == Some("<synthetic>")
        {
            return dialogue.skip(LeftOut::Injected);
        }
        let voice = if self.is_sidechain == Some(true) {
            Voice::Subagent
        } else {
            Voice::Agent
        };
        self.say(voice, content::texts(message.content).join("\n"), dialogue);
    }

    /// Reads a tool's results, which hold the person's words when they refused the tool or answered
    /// its question.
    fn read_results(&self, results: &[Block<'_>], dialogue: &mut Dialogue<'_>) {
        let feedback = match content::optional::<Text>(self.user_feedback) {
            Some(Text(typed)) => Some(typed),
            None => results.iter().find_map(refusal_feedback),
        };
        if let Some(feedback) = feedback
            && !content::opens_with(&feedback, &MACHINE_OPENINGS)
        {
            self.say(Voice::Person, feedback.trim().to_owned(), dialogue);
        } else if let Some(result) = self.tool_use_result
            && result.get().starts_with('{')
            && let Some(Answered { answers }) = content::optional(Some(result))
        {
            for (question, answer) in answers {
                let answer = match answer {
                    Value::String(text) => text,
                    other => other.to_string(),
                };
                self.say(Voice::Agent, question, dialogue);
                self.say(Voice::Person, answer, dialogue);
            }
        } else {
            dialogue.skip(LeftOut::ToolsAndBookkeeping);
        }
    }
}

/// Whether a message is a person's by its `origin`. Most have none.
fn is_human(origin: Option<&RawValue>) -> bool {
    content::optional::<Origin>(origin).is_none_or(|origin| origin.kind == "human")
}

fn voice_of(words: &str) -> Voice {
    if words.starts_with(PLAN_OPENING) {
        Voice::Plan
    } else {
        Voice::Person
    }
}

/// Whether the text is a command such as `/clear` and nothing more, and not a path.
fn is_bare_slash_command(text: &str) -> bool {
    match text.strip_prefix('/') {
        Some(name) => {
            !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || c == '/' || c == '.')
        }
        None => false,
    }
}

/// What the person said when they refused a tool, if this result is such a refusal.
fn refusal_feedback(result: &Block<'_>) -> Option<String> {
    if result.is_error == Some(false) {
        return None;
    }
    let text = content::texts(result.content).join("\n");
    let (refusal, feedback) = text.split_once(FEEDBACK_FOLLOWS)?;
    // Any file that a tool prints could hold the phrase.
    let is_refusal = content::opens_with(refusal, &REFUSAL_OPENINGS) && refusal.len() < 400;
    if is_refusal {
        Some(feedback.to_owned())
    } else {
        None
    }
}

/// The texts of a user message that the person wrote, joined.
fn persons_words(texts: &[String], dialogue: &mut Dialogue<'_>) -> String {
    let mut words = Vec::new();
    for text in texts {
        let text = tags::without_injected(text);
        let text = text.trim();
        if text.starts_with(SUMMARY_OPENING) {
            dialogue.skip(LeftOut::Summary);
        } else if let Some(arguments) = command_arguments(text) {
            words.push(arguments.to_owned());
        } else if text.is_empty()
            || text.starts_with("<command-")
            || content::opens_with(text, &MACHINE_OPENINGS)
        {
            dialogue.skip(LeftOut::Injected);
        } else {
            words.push(text.to_owned());
        }
    }
    words.join("\n")
}

/// What the person said after a slash command. One word is only a setting, such as a model's name.
fn command_arguments(text: &str) -> Option<&str> {
    let (_, rest) = text
        .strip_prefix("<command-")?
        .split_once("<command-args>")?;
    let (arguments, _) = rest.rsplit_once("</command-args>")?;
    let arguments = arguments.trim();
    let is_talk = arguments.contains(char::is_whitespace) || !arguments.is_ascii();
    if is_talk { Some(arguments) } else { None }
}
