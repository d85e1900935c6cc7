//! Reads Gemini's records. A message is written again under the same id as its tool calls progress,
//! and under a new id when the history is compressed. `$patch` only edits what the model is shown,
//! so it is not applied.

use memchr::memmem;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::prompts::{self, PLAN_TOOL, QUESTION_TOOL};
use super::tools;
use crate::session::record::cursor::HarnessState;
use crate::session::transcript::calls::ToolCall;
use crate::session::transcript::reader::{self, Dialogue, Format, Reader, Sniffed, Sniffer};
use crate::session::transcript::tally::SkipReason;
use crate::session::transcript::type_field::TypeField;
use crate::session::transcript::{Turn, TurnPosition, Voice, content, push_bounded};
use crate::sys::text;

const MESSAGE_TYPES: [&str; 5] = ["user", "gemini", "info", "warning", "error"];
/// Gemini's fixed reply to the summary of a compression. Copies of the last turns follow it.
const AFTER_SUMMARY: &str = "Thanks for the additional context!";
const REFUSED: &str = "User denied execution";

/// How many of the user's latest turns, and of the agent's, are remembered to detect duplicates.
const TURNS_REMEMBERED: usize = 200;
const REPLIES_REMEMBERED: usize = 8;

pub fn format(harness: &'static str) -> Format {
    Format {
        harness,
        folder_keys: &[],
        sniffer: |_| Box::new(GeminiSniffer),
        reader: |memory| Box::new(reader::restore_state::<GeminiReader>(memory)),
        typed_part: prompts::typed_part,
        calls,
        acts: tools::acts,
        call_signs: &["\"toolCalls\""],
        branch_key: None,
        is_mcp_tool: |name| name.starts_with("mcp_"),
    }
}

struct GeminiSniffer;

impl Sniffer for GeminiSniffer {
    fn sniff(&mut self, record: &[u8], opening: Option<TypeField<'_>>) -> Option<Sniffed> {
        let has = |words: &str| memmem::find(record, words.as_bytes()).is_some();
        if record.starts_with(b"{\"$") {
            return Some(Sniffed::Parse);
        }
        let Some(opening) = opening else {
            return has("\"projectHash\":").then_some(Sniffed::Parse);
        };
        if !record.starts_with(b"{\"id\":") || !MESSAGE_TYPES.contains(&opening.kind) {
            return None;
        }
        let is_tool_output = opening.kind == "user"
            && has("{\"functionResponse\":")
            && !["\"text\":", QUESTION_TOOL, PLAN_TOOL].into_iter().any(has);
        Some(Sniffed::parse_if(!is_tool_output))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct GeminiRecord<'a> {
    id: Option<String>,
    timestamp: String,
    #[serde(rename = "type")]
    message_type: String,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    display_content: Option<&'a RawValue>,
    tool_calls: Vec<GeminiToolCall<'a>>,

    // These fields are in the transcript's first line.
    session_id: Option<String>,
    project_hash: Option<IgnoredAny>,
    kind: String,
    messages: Vec<IgnoredAny>,

    #[serde(rename = "$set")]
    set: Option<Set>,
    #[serde(rename = "$patch")]
    patch: Option<IgnoredAny>,
    #[serde(rename = "$rewindTo")]
    rewind_to: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Set {
    /// The folders that the user has added to the workspace.
    directories: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GeminiToolCall<'a> {
    id: String,
    name: String,
    #[serde(borrow)]
    args: Option<&'a RawValue>,
    status: String,
    result: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GeminiToolArguments {
    dir_path: String,
    questions: Vec<GeminiQuestion>,
}

#[derive(Deserialize)]
struct GeminiQuestion {
    question: String,
}

impl GeminiToolCall<'_> {
    fn was_refused(&self) -> bool {
        self.status == "cancelled" && self.result.is_some_and(|it| it.get().contains(REFUSED))
    }
}

fn calls(record: &str) -> Option<Vec<ToolCall>> {
    let record: GeminiRecord = content::parse(record).ok()?;
    let mut calls = Vec::new();
    for call in record.tool_calls {
        calls.push(ToolCall {
            id: call.id,
            tool: call.name,
            arguments: content::optional(call.args).unwrap_or_default(),
            is_delegated: false,
        });
    }
    Some(calls)
}

/// The state of reading a Gemini transcript. Only hashes of turns are serialized, since the state
/// is saved with the cursor and is not scrubbed.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct GeminiReader {
    is_subagent: bool,
    persons_turns: Vec<UserTurnHashes>,
    replies: Vec<u64>,
    /// Whether a compression is writing copies of earlier turns. The copies are the turns as they
    /// were sent, with commands and files expanded.
    is_copying: bool,
    /// The user's words in the previous message, which may turn out to be a summary.
    #[serde(skip)]
    last_words: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct UserTurnHashes {
    id: u64,
    words: u64,
    /// The hash of the words as they were sent to the model, which is all that a copy has.
    sent: u64,
}

impl Reader for GeminiReader {
    fn read(&mut self, record: &str, dialogue: &mut Dialogue<'_>) -> Result<(), SkipReason> {
        let record: GeminiRecord = content::parse(record)?;
        let is_message = record.id.is_some()
            && record.content.is_some()
            && MESSAGE_TYPES.contains(&record.message_type.as_str());
        let last_words = self.last_words.take_if(|_| is_message);
        match record.message_type.as_str() {
            "gemini" if is_message && record.follows_summary() => {
                self.is_copying = true;
                if let Some(summary) = last_words {
                    dialogue.recent.withdraw_last(&summary);
                    self.persons_turns.pop();
                }
                dialogue.skip(SkipReason::Summary);
            }
            "user" if is_message && self.is_copying => dialogue.skip(SkipReason::Duplicate),
            "user" if is_message => self.read_prompt(&record, dialogue),
            "gemini" if is_message => self.read_reply(&record, dialogue),
            _ if is_message => dialogue.skip(SkipReason::ToolsAndBookkeeping),
            _ => self.read_bookkeeping(&record, dialogue)?,
        }
        Ok(())
    }

    fn memory(&self) -> HarnessState {
        reader::save_state(self)
    }
}

impl GeminiReader {
    fn read_bookkeeping(
        &mut self,
        record: &GeminiRecord<'_>,
        dialogue: &mut Dialogue<'_>,
    ) -> Result<(), SkipReason> {
        // An older Gemini wrote a whole session as one object.
        if record.project_hash.is_some() && record.messages.is_empty() {
            dialogue.record_session(record.session_id.as_deref(), None);
            self.is_subagent = record.kind == "subagent";
        } else if let Some(set) = &record.set {
            for folder in &set.directories {
                dialogue.record_session(None, Some(folder));
            }
        } else if let Some(id) = &record.rewind_to {
            self.rewind(text::digest_number(id), dialogue);
        } else if record.patch.is_some() {
            // The patch that ends a compression removes the original turns from the history.
            self.is_copying = false;
        } else {
            return Err(SkipReason::UnknownRecord);
        }
        dialogue.skip(SkipReason::ToolsAndBookkeeping);
        Ok(())
    }

    /// Undoes the user's turn whose id has the hash `id`, and everything after that turn.
    fn rewind(&mut self, id: u64, dialogue: &mut Dialogue<'_>) {
        if let Some(place) = self.persons_turns.iter().position(|turn| turn.id == id) {
            let undone = self.persons_turns.split_off(place);
            dialogue.recent.undo_prompts(undone.len());
        }
    }

    fn read_prompt(&mut self, record: &GeminiRecord<'_>, dialogue: &mut Dialogue<'_>) {
        if content::is_unreadable(record.content) {
            dialogue.record_unreadable();
        }
        let words = prompts::user_words(record.content, record.display_content);
        dialogue.record_prompt(words.as_deref().unwrap_or_default());
        let Some(words) = words.filter(|words| !words.is_empty()) else {
            return dialogue.skip(SkipReason::Injected);
        };
        if self.is_subagent {
            return dialogue.skip(SkipReason::NotAPerson);
        }
        let turn = UserTurnHashes {
            id: text::digest_number(record.id.as_deref().unwrap_or_default()),
            words: text::digest_number(&words),
            sent: text::digest_number(
                prompts::user_words(record.content, None).unwrap_or_default(),
            ),
        };
        // A copy looks just like the same words typed again, whose privacy tags must still apply.
        if self
            .persons_turns
            .iter()
            .any(|old| [old.words, old.sent].contains(&turn.words))
        {
            dialogue.skip(SkipReason::Duplicate);
            return dialogue.add_turn(record.turn(Voice::Aside, words));
        }
        push_bounded(&mut self.persons_turns, turn, TURNS_REMEMBERED);
        self.last_words = Some(words.clone());
        let place = TurnPosition::Prompt { parent: None };
        dialogue.add_turn(record.turn(Voice::Person, words).placed(place));
    }

    fn read_reply(&mut self, record: &GeminiRecord<'_>, dialogue: &mut Dialogue<'_>) {
        dialogue.record_reply();
        // The model's own words are a string. A list of parts is a copy, or text that Gemini wrote.
        match content::optional::<content::Text>(record.content) {
            Some(said) => {
                self.is_copying = false;
                self.add_reply_once(record, said.0, dialogue);
            }
            None => dialogue.skip(SkipReason::Duplicate),
        }
        if !record.tool_calls.is_empty() {
            dialogue.record_call();
        }
        for call in &record.tool_calls {
            let arguments: GeminiToolArguments = content::optional(call.args).unwrap_or_default();
            if arguments.dir_path.starts_with('/') {
                dialogue.record_session(None, Some(&arguments.dir_path));
            }
            if call.name == QUESTION_TOOL {
                let questions = arguments.questions.into_iter().map(|it| it.question);
                self.add_reply_once(record, Vec::from_iter(questions).join("\n"), dialogue);
            }
            if call.was_refused() {
                dialogue.record_refusal(Some(&call.id));
            }
        }
    }

    fn add_reply_once(
        &mut self,
        record: &GeminiRecord<'_>,
        said: String,
        dialogue: &mut Dialogue<'_>,
    ) {
        let id = record.id.as_deref().unwrap_or_default();
        let key = text::digest_number(format!("{id} {said}"));
        if self.replies.contains(&key) {
            return dialogue.skip(SkipReason::Duplicate);
        }
        push_bounded(&mut self.replies, key, REPLIES_REMEMBERED);
        let voice = Voice::of_agent(self.is_subagent);
        dialogue.add_turn(record.turn(voice, said));
    }
}

impl GeminiRecord<'_> {
    fn follows_summary(&self) -> bool {
        let written = self.content.map(RawValue::get).unwrap_or_default();
        written.starts_with('[') && written.contains(AFTER_SUMMARY)
    }

    fn turn(&self, voice: Voice, said: String) -> Turn {
        Turn::new(voice, said, &self.timestamp, self.id.clone())
    }
}
