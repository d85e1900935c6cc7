//! Transcript records and writer output, in the shapes that `fixtures/captures` shows.

use serde_json::{Value, json};

pub const CORRECTION: &str = "Never use floats for money, use integer cents.";
pub const GITHUB_TOKEN: &str = concat!("ghp", "_Ab3dEf6hIj9lMn2pQr5tUv8xYz1bCd4fGh7j");

pub fn person(text: &str) -> Value {
    json!({"type": "user", "message": {"role": "user", "content": text}})
}

pub fn agent(text: &str) -> Value {
    json!({"type": "assistant", "message": {"role": "assistant", "content": [{"type": "text", "text": text}]}})
}

/// `record` with more fields.
pub fn with(mut record: Value, fields: Value) -> Value {
    record
        .as_object_mut()
        .unwrap()
        .extend(fields.as_object().unwrap().clone());
    record
}

pub fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

/// A note whose title, rule and evidence are all `rule`.
pub fn create(rule: &str) -> Value {
    create_with(rule, json!({}))
}

pub fn create_with(rule: &str, fields: Value) -> Value {
    let learning = json!({"title": rule, "rule": rule, "evidence": rule, "category": "style", "confidence_num": 0.9});
    json!({"action": "CREATE", "learning": with(learning, fields)})
}

/// What `claude` prints last when the model has said `text`.
pub fn result(text: &str) -> Value {
    json!({
        "type": "result", "subtype": "success", "is_error": false, "result": text, "num_turns": 1,
        "total_cost_usd": 0.01, "terminal_reason": "completed", "usage": {"input_tokens": 900, "output_tokens": 100},
    })
}

pub fn answer(actions: &[Value]) -> Value {
    result(&json!({"actions": actions}).to_string())
}
