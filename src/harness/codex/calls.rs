//! Codex's tool calls. Each kind has its arguments under another key.

use serde::Deserialize;
use serde_json::Value;

use crate::model::act::Act;
use crate::transcript::calls::ToolCall;

pub const KINDS: [&str; 3] = ["function_call", "custom_tool_call", "local_shell_call"];

#[derive(Deserialize)]
struct Record {
    payload: Payload,
}

#[derive(Deserialize)]
struct Payload {
    #[serde(default)]
    call_id: String,
    name: Option<String>,
    /// JSON inside a string.
    arguments: Option<String>,
    #[serde(default, alias = "action")]
    input: Value,
}

pub fn calls(record: &str) -> Option<Vec<ToolCall>> {
    let Record { payload } = serde_json::from_str(record).ok()?;
    let arguments = match &payload.arguments {
        Some(json) => serde_json::from_str(json).ok()?,
        None => payload.input,
    };
    let tool = payload.name.unwrap_or_else(|| "shell".into());
    Some(vec![ToolCall::new(payload.call_id, tool, &arguments)])
}

pub fn acts(tool: &str, arguments: &Value) -> Vec<Act> {
    let mut keys = ["command", "cmd", "input"].iter();
    let given = keys.find_map(|key| arguments.get(key)).unwrap_or(arguments);
    match (tool, given) {
        ("apply_patch", Value::String(patch)) => Act::of_patch(patch),
        ("Bash", Value::String(line)) => vec![Act::Shell(line.clone())],
        _ => Vec::new(),
    }
}
