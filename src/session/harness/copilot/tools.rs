//! Converts Copilot's tool calls into the commands and edits (`ToolEffect`) that they perform.
//! Which editing tools Copilot uses depends on the model.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::session::tool_effect::ToolEffect;

#[derive(Default, Deserialize)]
#[serde(default)]
struct CopilotToolInput {
    command: String,
    path: String,
    old_str: String,
    #[serde(alias = "file_text")]
    new_str: String,
    #[serde(alias = "input")]
    patch: String,
}

pub fn acts(tool: &str, arguments: &Value) -> Vec<ToolEffect> {
    // Arguments given as a string are a bare patch.
    let inner = arguments.as_str().map(|text| json!({"patch": text}));
    let arguments = inner.as_ref().unwrap_or(arguments);
    let input = CopilotToolInput::deserialize(arguments).unwrap_or_default();
    match tool {
        // These tools type into a shell that is already running.
        "write_bash" | "write_powershell" => {
            vec![ToolEffect::Shell(input.patch.replace("{enter}", "\n"))]
        }
        "apply_patch" => ToolEffect::of_patch(&input.patch),
        // A plugin's hook gets Claude Code's names for the tools, with Copilot's own arguments.
        "Write" | "Edit" if input.path.is_empty() => ToolEffect::of_patch(&input.patch),
        "create" | "edit" | "str_replace_editor" | "Write" | "Edit" if input.command != "view" => {
            vec![ToolEffect::replacing(
                &input.path,
                &input.old_str,
                &input.new_str,
            )]
        }
        "str_replace_editor" => Vec::new(),
        _ => ToolEffect::of_unknown_tool(arguments),
    }
}
