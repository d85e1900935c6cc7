//! Codex. Each message is written twice, and instructions arrive in the user role.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::{LeftOut, Reading, Voice, content, pairing};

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

pub fn read(line: &str, reading: &mut Reading<'_>) -> Result<(), LeftOut> {
    let record: Record = content::parse(line)?;
    // The oldest rollouts have bare messages with no envelope.
    let payload = match record.payload {
        Some(payload) => payload,
        None if record.kind == "message" => content::parse(line)?,
        None => return Err(LeftOut::UnknownRecord),
    };
    let timestamp = record.timestamp.unwrap_or_default();
    let item = payload
        .item
        .as_deref()
        .filter(|_| payload.kind == "item_completed")
        .unwrap_or(&payload);
    let announced = record.kind == "event_msg";
    match (
        record.kind.as_str(),
        item.kind.as_str(),
        item.role.as_deref(),
    ) {
        ("session_meta", ..) => read_session(&payload, reading),
        ("turn_context", ..) => reading.see_session(None, payload.cwd.as_deref()),
        (_, "user_message" | "UserMessage", _) | (_, "message", Some("user")) => {
            let words = persons_words(item, reading);
            say(Voice::Person, &words, announced, &timestamp, reading);
        }
        (_, "agent_message" | "AgentMessage", _) | (_, "message", Some("assistant")) => {
            reading.tally.messages += 1;
            say(
                Voice::Agent,
                &item.texts().join("\n"),
                announced,
                &timestamp,
                reading,
            );
        }
        (_, "function_call_output", _) => say(
            Voice::Person,
            &answers(item),
            announced,
            &timestamp,
            reading,
        ),
        ("message", _, None) => return Err(LeftOut::UnknownRecord),
        _ => reading.skip(LeftOut::ToolsAndBookkeeping),
    }
    Ok(())
}

impl Payload<'_> {
    fn texts(&self) -> Vec<String> {
        content::texts(self.content.or(self.message))
    }
}

/// A fork opens with its own header, then replays its parent's file, header included.
fn read_session(session: &Payload<'_>, reading: &mut Reading<'_>) {
    if reading.state.session_id.is_none() {
        reading.state.subagent =
            content::optional::<Source>(session.source).is_some_and(|from| from.subagent.is_some());
    }
    if session.id != reading.state.session_id
        && let Some(root) = session.forked_from_id.as_ref().or(session.id.as_ref())
    {
        reading.state.chain = pairing::hash(&[root]);
    }
    reading.see_session(session.id.as_deref(), session.cwd.as_deref());
}

fn persons_words(message: &Payload<'_>, reading: &mut Reading<'_>) -> String {
    let kinds = message
        .metadata
        .as_ref()
        .map_or(&[][..], |metadata| &metadata.content_item_kinds);
    let typed = kinds.is_empty()
        || kinds
            .iter()
            .any(|kind| kind.starts_with("user.") || kind == "unknown");
    let mut words = Vec::new();
    for text in message.texts() {
        if typed && !content::opens_with(&text, &MACHINE_OPENINGS) {
            reading.see_prompt(&text);
            words.push(
                text.split_once(REQUEST_FOLLOWS)
                    .map_or(text.as_str(), |(_, request)| request)
                    .to_owned(),
            );
        } else {
            reading.skip(LeftOut::Injected);
        }
    }
    words.join("\n")
}

/// What the person answered when the agent asked through its question tool.
fn answers(output: &Payload<'_>) -> String {
    type ByQuestion = Answers<BTreeMap<String, Answers<Vec<String>>>>;
    let output: String = content::optional(output.output).unwrap_or_default();
    let questions = serde_json::from_str::<ByQuestion>(&output)
        .map(|all| all.answers)
        .unwrap_or_default();
    let lines = questions
        .iter()
        .map(|(question, given)| format!("{question}: {}", given.answers.join("; ")));
    lines.collect::<Vec<_>>().join("\n")
}

fn say(voice: Voice, text: &str, announced: bool, timestamp: &str, reading: &mut Reading<'_>) {
    if text.trim().is_empty() {
        return;
    }
    let state = &mut *reading.state;
    let unseen = pairing::unseen_part(&mut state.unpaired, text, announced);
    if unseen.is_empty() {
        return reading.skip(LeftOut::Duplicate);
    }
    pairing::remember(&mut state.unpaired, unseen, announced);
    let origin = (state.chain != 0).then(|| state.chain.to_string());
    if let (Voice::Person, Some(origin)) = (voice, &origin) {
        state.chain = pairing::hash(&[origin, unseen]);
    }
    match (voice, state.subagent) {
        (Voice::Person, true) => reading.skip(LeftOut::NotAPerson),
        (_, true) => reading.say(Voice::Subagent, unseen.to_owned(), timestamp, origin),
        (_, false) => reading.say(voice, unseen.to_owned(), timestamp, origin),
    }
}
