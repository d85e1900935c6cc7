//! Parses the answer in a model's reply: a JSON object with a list of actions on notes.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use serde_with::{As, DefaultOnError};

use crate::guard::patterns::WrittenGuard;
use crate::ids::NoteId;
use crate::notes::file::lesson::{Answer, Deletion, Lesson, Scope, Update, WriterAction};
use crate::sys::lenient;

const END_OF_THINKING: &str = "</think>";

#[serde_with::apply(String => #[serde(deserialize_with = "lenient::text")])]
#[derive(Default, Deserialize)]
#[serde(default)]
struct WrittenAction {
    action: String,
    target_id: String,
    #[serde(deserialize_with = "lenient::texts")]
    target_ids: Vec<String>,
    reason: String,
    evidence: String,
    rule: String,
    title: String,
    applies_when: String,
    scope: Scope,
    #[serde(with = "As::<DefaultOnError>")]
    learning: Option<Lesson>,
    guard: WrittenGuard,
}

/// Parses the answer, ignoring any code fences and prose around it. The error says what was wrong.
pub fn parse(reply: &str) -> Result<Answer, String> {
    let reply = after_thinking(reply);
    let object = outer_braces(reply).ok_or("the reply holds no JSON object")?;
    let value: Value = match serde_json::from_str(object) {
        Ok(value) => value,
        Err(error) => {
            embedded_answer(object).ok_or(format!("the reply is not valid JSON ({error})"))?
        }
    };
    match value.get("actions") {
        Some(Value::Array(actions)) => Ok(read_actions(actions)),
        Some(Value::Null) => Ok(Answer::default()),
        // `{}` is an empty answer only if it is the whole reply, since prose may hold a `{}` too.
        None if value == json!({}) && without_fence(reply) == object => Ok(Answer::default()),
        _ => Err("the reply has no `actions` list".into()),
    }
}

fn without_fence(reply: &str) -> &str {
    reply
        .trim()
        .trim_matches('`')
        .trim_start_matches("json")
        .trim()
}

fn outer_braces(text: &str) -> Option<&str> {
    text.get(text.find('{')?..=text.rfind('}')?)
}

/// Returns the reply without the thinking that local reasoning models print first, which often
/// contains JSON.
fn after_thinking(reply: &str) -> &str {
    // A valid answer may itself quote the `</think>` tag.
    if let Some(object) = outer_braces(reply)
        && object.contains(END_OF_THINKING)
        && serde_json::from_str::<IgnoredAny>(object).is_ok()
    {
        return reply;
    }
    match reply.split_once(END_OF_THINKING) {
        Some((_, after)) => after,
        None => reply,
    }
}

/// Parses the last object with an `actions` key, for a reply whose prose has braces of its own.
fn embedded_answer(text: &str) -> Option<Value> {
    let key = text.rfind("\"actions\"")?;
    let start = text[..key].rfind('{')?;
    let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter();
    values.next()?.ok()
}

fn read_actions(actions: &[Value]) -> Answer {
    let mut answer = Answer::default();
    for action in actions {
        match read_action(action) {
            Ok(action) => answer.actions.push(action),
            Err(reason) => answer.dropped.push(reason.into()),
        }
    }
    answer
}

fn read_action(action: &Value) -> Result<WriterAction, &'static str> {
    let written = match WrittenAction::deserialize(action) {
        Ok(written) if action.is_object() => written,
        _ => return Err("an action is not an object"),
    };
    let target = NoteId(written.target_id.trim().to_owned());
    match written.action.trim().to_uppercase().as_str() {
        // Some models put the lesson's fields beside `action`.
        "CREATE" => match written
            .learning
            .or_else(|| Lesson::deserialize(action).ok())
        {
            Some(mut lesson) if !lesson.title.trim().is_empty() => {
                if lesson.guard.is_empty() {
                    lesson.guard = written.guard;
                }
                Ok(WriterAction::Create(Box::new(lesson)))
            }
            _ => Err("a CREATE has no title"),
        },
        "MAYBE" => {
            let mut lesson = written
                .learning
                .or_else(|| Lesson::deserialize(action).ok())
                .filter(|lesson| !lesson.rule.trim().is_empty())
                .ok_or("a MAYBE has no rule")?;
            lesson.title = Lesson::of_rule(&lesson.rule).title;
            Ok(WriterAction::Maybe(Box::new(lesson)))
        }
        "UPDATE" => Ok(WriterAction::Update(Update {
            target,
            evidence: written.evidence,
            guard: written.guard,
            rule: written.rule,
            title: written.title,
            applies_when: written.applies_when,
        })),
        "DELETE" => Ok(WriterAction::Delete(Deletion {
            target,
            reason: written.reason,
            evidence: written.evidence,
            is_everywhere: written.scope == Scope::Global,
        })),
        "MERGE" => Ok(WriterAction::Merge(
            written.target_ids.into_iter().map(NoteId).collect(),
        )),
        _ => Err("an action is not CREATE, MAYBE, UPDATE, DELETE or MERGE"),
    }
}
