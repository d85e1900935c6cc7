//! The answer that every writer gives: a list of actions on notes.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::base::lenient;

#[derive(Clone, Default)]
pub struct Answer {
    pub actions: Vec<Action>,
    /// Why each of the other actions was dropped.
    pub dropped: Vec<String>,
}

#[derive(Clone)]
pub enum Action {
    Create(Box<Learning>),
    Update { target: String },
    Delete { target: String, reason: String },
}

/// Models get types wrong, and one odd field should not cost a lesson.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Learning {
    #[serde(deserialize_with = "lenient::text")]
    pub title: String,
    #[serde(deserialize_with = "lenient::text")]
    pub category: String,
    #[serde(deserialize_with = "lenient::text")]
    pub key_insight: String,
    #[serde(deserialize_with = "lenient::text")]
    pub problem: String,
    #[serde(deserialize_with = "lenient::text")]
    pub root_cause: String,
    #[serde(deserialize_with = "lenient::text")]
    pub fix: String,
    #[serde(deserialize_with = "lenient::text")]
    pub rule: String,
    #[serde(deserialize_with = "lenient::text")]
    pub body: String,
    #[serde(deserialize_with = "lenient::text")]
    pub evidence: String,
    #[serde(deserialize_with = "lenient::text")]
    pub scope: String,
    #[serde(deserialize_with = "lenient::number")]
    pub confidence_num: Option<f64>,
    #[serde(deserialize_with = "lenient::texts")]
    pub tags: Vec<String>,
    #[serde(deserialize_with = "lenient::texts")]
    pub entities: Vec<String>,
    #[serde(deserialize_with = "lenient::or_default")]
    pub causal_relations: Vec<Relation>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Relation {
    pub source: String,
    pub target: String,
    #[serde(rename = "type")]
    pub kind: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Written {
    #[serde(deserialize_with = "lenient::text")]
    action: String,
    #[serde(deserialize_with = "lenient::text")]
    target_id: String,
    #[serde(deserialize_with = "lenient::text")]
    reason: String,
    #[serde(deserialize_with = "lenient::or_default")]
    learning: Option<Learning>,
}

impl Answer {
    /// Fences and chatter around the object are tolerated. The error says what was wrong.
    pub fn parse(reply: &str) -> Result<Self, String> {
        let reply = after_thinking(reply);
        let object = outer_braces(reply).ok_or("the reply holds no JSON object")?;
        // Prose may hold a `{}` too.
        let stands_alone = reply
            .trim()
            .trim_matches('`')
            .trim_start_matches("json")
            .trim()
            == object;
        let value: Value = serde_json::from_str(object)
            .or_else(|error| embedded_answer(object).ok_or(error))
            .map_err(|error| format!("the reply is not valid JSON ({error})"))?;
        match value.get("actions") {
            Some(Value::Array(actions)) => Ok(Self::from_actions(actions)),
            Some(Value::Null) => Ok(Self::default()),
            None if stands_alone && value.as_object().is_some_and(serde_json::Map::is_empty) => {
                Ok(Self::default())
            }
            _ => Err("the reply has no `actions` list".into()),
        }
    }

    fn from_actions(actions: &[Value]) -> Self {
        let mut answer = Self::default();
        for action in actions {
            match read_action(action) {
                Ok(action) => answer.actions.push(action),
                Err(reason) => answer.dropped.push(reason.into()),
            }
        }
        answer
    }
}

fn outer_braces(text: &str) -> Option<&str> {
    text.get(text.find('{')?..=text.rfind('}')?)
}

/// Local reasoning models think aloud first, often in JSON. An answer may also quote their tag.
fn after_thinking(reply: &str) -> &str {
    const END: &str = "</think>";
    let quotes_it =
        |object: &str| object.contains(END) && serde_json::from_str::<IgnoredAny>(object).is_ok();
    reply
        .split_once(END)
        .filter(|_| !outer_braces(reply).is_some_and(quotes_it))
        .map_or(reply, |(_, after)| after)
}

/// The last whole answer in text whose chatter has braces of its own.
fn embedded_answer(text: &str) -> Option<Value> {
    let start = text[..text.rfind("\"actions\"")?].rfind('{')?;
    serde_json::Deserializer::from_str(&text[start..])
        .into_iter()
        .next()?
        .ok()
}

fn read_action(action: &Value) -> Result<Action, &'static str> {
    let written = Written::deserialize(action)
        .ok()
        .filter(|_| action.is_object())
        .ok_or("an action is not an object")?;
    let target = written.target_id.trim().to_owned();
    match written.action.trim().to_uppercase().as_str() {
        "CREATE" => {
            let learning = written
                .learning
                .or_else(|| Learning::deserialize(action).ok());
            let learning = learning.filter(|learning| !learning.title.trim().is_empty());
            learning
                .map(|learning| Action::Create(Box::new(learning)))
                .ok_or("a CREATE has no title")
        }
        "UPDATE" => Ok(Action::Update { target }),
        "DELETE" => Ok(Action::Delete {
            target,
            reason: written.reason,
        }),
        _ => Err("an action is not CREATE, UPDATE or DELETE"),
    }
}
