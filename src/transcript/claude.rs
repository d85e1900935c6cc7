//! Claude Code. The user role also carries tool output, summaries and notices, and some of what
//! the person says is in no user message at all.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::content::{self, Block, Text};
use super::{LeftOut, Reading, Voice, pairing};
use crate::scrub::tags;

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

pub fn read(line: &str, reading: &mut Reading<'_>) -> Result<(), LeftOut> {
    let record: Record = content::parse(line)?;
    reading.see_session(record.session_id.as_deref(), record.cwd.as_deref());
    let role = record
        .message
        .as_ref()
        .and_then(|message| message.role.as_deref());
    match (
        record.kind.as_deref().or(role),
        &record.message,
        &record.attachment,
    ) {
        (Some("user"), Some(message), _) => record.read_user(message, reading),
        (Some("assistant"), Some(message), _) => record.read_assistant(message, reading),
        (Some("user" | "assistant") | None, ..) => return Err(LeftOut::UnknownRecord),
        (Some("queue-operation"), ..)
            if record
                .operation
                .as_deref()
                .is_none_or(|name| name == "enqueue") =>
        {
            record.read_enqueued(reading);
        }
        (Some("attachment"), _, Some(queued))
            if queued.kind.as_deref() == Some("queued_command") =>
        {
            let typed = is_human(queued.origin)
                && queued
                    .command_mode
                    .as_deref()
                    .is_none_or(|mode| mode == "prompt");
            record.read_prompt(&content::texts(queued.prompt), typed, reading);
        }
        _ => reading.skip(LeftOut::ToolsAndBookkeeping),
    }
    Ok(())
}

fn is_human(origin: Option<&RawValue>) -> bool {
    content::optional::<Origin>(origin).is_none_or(|origin| origin.kind == "human")
}

impl Record<'_> {
    fn timestamp(&self) -> String {
        content::optional(self.timestamp).unwrap_or_default()
    }

    fn say(&self, voice: Voice, text: String, reading: &mut Reading<'_>) {
        let timestamp = self.timestamp();
        reading.say(
            voice,
            text,
            &timestamp,
            self.uuid.as_ref().map(|uuid| format!("{uuid} {timestamp}")),
        );
    }

    fn read_assistant(&self, message: &Message<'_>, reading: &mut Reading<'_>) {
        reading.tally.messages += 1;
        if self.is_api_error_message == Some(true)
            || message.model.as_deref() == Some("<synthetic>")
        {
            return reading.skip(LeftOut::Injected);
        }
        let voice = if self.is_sidechain == Some(true) {
            Voice::Subagent
        } else {
            Voice::Agent
        };
        self.say(voice, content::texts(message.content).join("\n"), reading);
    }

    fn read_user(&self, message: &Message<'_>, reading: &mut Reading<'_>) {
        let (results, others): (Vec<_>, Vec<_>) = content::blocks(message.content)
            .into_iter()
            .partition(|block| block.kind == "tool_result");
        let texts: Vec<_> = others.into_iter().filter_map(Block::into_text).collect();
        if !results.is_empty() {
            self.read_results(&results, reading);
        }
        if self.is_compact_summary == Some(true) {
            reading.skip(LeftOut::Summary);
        } else if !texts.is_empty() {
            self.read_prompt(&texts, is_human(self.origin), reading);
        }
    }

    /// A tool's result holds the person's words when they refused the tool or answered its question.
    fn read_results(&self, results: &[Block<'_>], reading: &mut Reading<'_>) {
        let typed = content::optional::<Text>(self.user_feedback).map(|text| text.0);
        let feedback = typed.or_else(|| results.iter().find_map(refusal_feedback));
        let answered = self
            .tool_use_result
            .filter(|result| result.get().starts_with('{'));
        if let Some(feedback) =
            feedback.filter(|text| !content::opens_with(text, &MACHINE_OPENINGS))
        {
            self.say(Voice::Person, feedback.trim().to_owned(), reading);
        } else if let Some(Answered { answers }) = content::optional(answered) {
            for (question, answer) in answers {
                self.say(Voice::Agent, question, reading);
                self.say(
                    Voice::Person,
                    answer
                        .as_str()
                        .map_or_else(|| answer.to_string(), str::to_owned),
                    reading,
                );
            }
        } else {
            reading.skip(LeftOut::ToolsAndBookkeeping);
        }
    }

    fn read_prompt(&self, texts: &[String], typed: bool, reading: &mut Reading<'_>) {
        texts.iter().for_each(|text| reading.see_prompt(text));
        if self.is_sidechain == Some(true) {
            return reading.skip(LeftOut::NotAPerson);
        }
        if !typed || self.is_meta == Some(true) {
            return reading.skip(LeftOut::Injected);
        }
        let words = persons_words(texts, reading);
        let unseen = pairing::unseen_part(&mut reading.state.unpaired, &words, false).to_owned();
        // A fork copies this record but not the announcement, so its id must count as seen too.
        if unseen.len() < words.len() {
            self.say(Voice::Echo, words, reading);
        }
        self.say(voice_of(&unseen), unseen, reading);
    }

    /// Typed while the agent was working. It may never be written anywhere else.
    fn read_enqueued(&self, reading: &mut Reading<'_>) {
        let texts = content::texts(self.content);
        texts.iter().for_each(|text| reading.see_prompt(text));
        let words = persons_words(&texts, reading);
        // A slash command is written again, with its arguments marked, when it runs.
        if words.is_empty() || is_slash_command(&words) {
            return;
        }
        pairing::remember(&mut reading.state.unpaired, &words, true);
        let timestamp = self.timestamp();
        let origin = (!timestamp.is_empty()).then(|| timestamp.clone());
        reading.say(voice_of(&words), words, &timestamp, origin);
    }
}

fn voice_of(words: &str) -> Voice {
    if words.starts_with(PLAN_OPENING) {
        Voice::Plan
    } else {
        Voice::Person
    }
}

fn is_slash_command(text: &str) -> bool {
    let name = text
        .strip_prefix('/')
        .and_then(|rest| rest.split_whitespace().next());
    name.is_some_and(|name| !name.contains(['/', '.']) && name.len() + 1 == text.len())
}

fn refusal_feedback(result: &Block<'_>) -> Option<String> {
    let text = content::texts(result.content.filter(|_| result.is_error != Some(false))).join("\n");
    let (refusal, feedback) = text.split_once(FEEDBACK_FOLLOWS)?;
    // Any file that a tool prints could hold the phrase.
    (content::opens_with(refusal, &REFUSAL_OPENINGS) && refusal.len() < 400)
        .then(|| feedback.to_owned())
}

fn persons_words(texts: &[String], reading: &mut Reading<'_>) -> String {
    let mut words = Vec::new();
    for text in texts {
        let text = tags::without_injected(text);
        let text = text.trim();
        if text.starts_with(SUMMARY_OPENING) {
            reading.skip(LeftOut::Summary);
        } else if let Some(arguments) = command_arguments(text) {
            words.push(arguments.to_owned());
        } else if text.is_empty()
            || text.starts_with("<command-")
            || content::opens_with(text, &MACHINE_OPENINGS)
        {
            reading.skip(LeftOut::Injected);
        } else {
            words.push(text.to_owned());
        }
    }
    words.join("\n")
}

/// One word after a command is a setting, such as a model's name; more is the person talking.
fn command_arguments(text: &str) -> Option<&str> {
    let (_, rest) = text
        .strip_prefix("<command-")?
        .split_once("<command-args>")?;
    let arguments = rest.rsplit_once("</command-args>")?.0.trim();
    (arguments.contains(char::is_whitespace) || !arguments.is_ascii()).then_some(arguments)
}
