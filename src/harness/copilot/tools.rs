//! What the calls of Copilot's tools do. Which tools it edits with depends on the model.

use serde::Deserialize;
use serde_json::Value;

use crate::base::text;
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
    let input = match arguments {
        // A patch, or JSON inside a string.
        Value::String(text) => serde_json::from_str(text).unwrap_or_else(|_| Input {
            patch: text.clone(),
            ..Input::default()
        }),
        _ => Input::deserialize(arguments).unwrap_or_default(),
    };
    match tool {
        // It types into a shell that is already running.
        "write_bash" | "write_powershell" => vec![Act::Shell(input.patch.replace("{enter}", "\n"))],
        "apply_patch" => Act::of_patch(&input.patch),
        "create" | "edit" | "str_replace_editor" if input.command != "view" => {
            vec![Act::replacing(&input.path, &input.old_str, &input.new_str)]
        }
        "str_replace_editor" => Vec::new(),
        _ => Vec::from_iter(text::non_empty(input.command).map(Act::Shell)),
    }
}
