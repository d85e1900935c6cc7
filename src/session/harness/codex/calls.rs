//! Parses Codex's tool calls. Each kind of call keeps its arguments under a different key.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::session::tool_effect::ToolEffect;
use crate::session::transcript::calls::ToolCall;

pub const KINDS: [&str; 3] = ["function_call", "custom_tool_call", "local_shell_call"];

/// The item types for a command and for an edit. A call from inside a script is recorded only as
/// such an item.
const COMMAND_ITEM: &str = "CommandExecution";
const EDIT_ITEM: &str = "FileChange";

const SHELL_TOOLS: [&str; 5] = [
    "Bash",
    "exec_command",
    "shell",
    "shell_command",
    COMMAND_ITEM,
];

#[derive(Deserialize)]
struct CodexCallRecord {
    payload: CallPayload,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CallPayload {
    #[serde(rename = "type")]
    kind: String,
    call_id: String,
    name: Option<String>,
    /// The call's arguments, as JSON encoded in a string.
    arguments: Option<String>,
    #[serde(alias = "action")]
    input: Value,
    item: Option<CompletedItem>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CompletedItem {
    #[serde(rename = "type")]
    kind: String,
    id: String,
    #[serde(alias = "changes")]
    command: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CodexFileChange {
    #[serde(rename = "type")]
    kind: String,
    content: String,
    unified_diff: String,
    move_path: Option<String>,
}

pub fn calls(record: &str) -> Option<Vec<ToolCall>> {
    let CodexCallRecord { payload } = serde_json::from_str(record).ok()?;
    let (id, tool, arguments) = match (payload.kind.as_str(), payload.item) {
        ("item_completed", Some(item)) if [COMMAND_ITEM, EDIT_ITEM].contains(&&*item.kind) => {
            (item.id, item.kind, item.command)
        }
        (kind, _) if KINDS.contains(&kind) => {
            let arguments = match &payload.arguments {
                Some(json) => serde_json::from_str(json).ok()?,
                None => payload.input,
            };
            let tool = payload.name.unwrap_or_else(|| "shell".into());
            (payload.call_id, tool, arguments)
        }
        _ => return None,
    };
    Some(vec![ToolCall {
        id,
        tool,
        arguments,
        is_delegated: false,
    }])
}

pub fn acts(tool: &str, arguments: &Value) -> Vec<ToolEffect> {
    let mut keys = ["command", "cmd", "input"].iter();
    let given = keys.find_map(|key| arguments.get(key)).unwrap_or(arguments);
    match tool {
        "apply_patch" => ToolEffect::of_patch(given.as_str().unwrap_or_default()),
        EDIT_ITEM => edits(BTreeMap::deserialize(arguments).unwrap_or_default()),
        _ if SHELL_TOOLS.contains(&tool) => {
            Vec::from_iter(command_line(given).map(ToolEffect::Shell))
        }
        _ => ToolEffect::of_unknown_tool(arguments),
    }
}

/// Returns a command as the one line that a hook would receive. Codex may record the command as an
/// argument list, such as `["bash", "-lc", line]`.
fn command_line(command: &Value) -> Option<String> {
    if let Some(line) = command.as_str() {
        return Some(line.to_owned());
    }
    match Vec::<&str>::deserialize(command).ok()?[..] {
        [shell, "-c" | "-lc", line] if shell.ends_with("sh") => Some(line.to_owned()),
        ref words => shlex::try_join(words.iter().copied()).ok(),
    }
}

fn edits(changes: BTreeMap<String, CodexFileChange>) -> Vec<ToolEffect> {
    let mut edits = Vec::new();
    for (path, change) in changes {
        if change.kind == "add" {
            edits.push(ToolEffect::replacing(&path, "", &change.content));
            continue;
        }
        for path in [path].into_iter().chain(change.move_path) {
            edits.push(ToolEffect::patching(&path, &change.unified_diff));
        }
    }
    edits
}
