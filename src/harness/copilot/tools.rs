//! What the calls of Copilot's tools do. Which tools it edits with depends on the model.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::act::Act;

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
    // A string is a patch, or holds the JSON.
    let inner = arguments
        .as_str()
        .map(|text| serde_json::from_str(text).unwrap_or_else(|_| json!({"patch": text})));
    let arguments = inner.as_ref().unwrap_or(arguments);
    let input = Input::deserialize(arguments).unwrap_or_default();
    match tool {
        // It types into a shell that is already running.
        "write_bash" | "write_powershell" => vec![Act::Shell(input.patch.replace("{enter}", "\n"))],
        "apply_patch" => Act::of_patch(&input.patch),
        "create" | "edit" | "str_replace_editor" if input.command != "view" => {
            vec![Act::replacing(&input.path, &input.old_str, &input.new_str)]
        }
        "str_replace_editor" => Vec::new(),
        _ => Act::of_other_tool(arguments),
    }
}
