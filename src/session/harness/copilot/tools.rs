//! Converts Copilot's tool calls into the commands and edits (`Act`) that they perform. Which
//! editing tools Copilot uses depends on the model.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::session::tool_effect::Act;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    command: String,
    path: String,
    old_str: String,
    #[serde(alias = "file_text")]
    new_str: String,
    #[serde(alias = "input")]
    patch: String,
}

pub fn acts(tool: &str, arguments: &Value) -> Vec<Act> {
    // Arguments given as a string are either encoded JSON or a bare patch.
    let inner = arguments
        .as_str()
        .map(|text| serde_json::from_str(text).unwrap_or_else(|_| json!({"patch": text})));
    let arguments = inner.as_ref().unwrap_or(arguments);
    let input = Input::deserialize(arguments).unwrap_or_default();
    match tool {
        // These tools type into a shell that is already running.
        "write_bash" | "write_powershell" => vec![Act::Shell(input.patch.replace("{enter}", "\n"))],
        "apply_patch" => Act::of_patch(&input.patch),
        "create" | "edit" | "str_replace_editor" if input.command != "view" => {
            vec![Act::replacing(&input.path, &input.old_str, &input.new_str)]
        }
        "str_replace_editor" => Vec::new(),
        _ => Act::of_other_tool(arguments),
    }
}
