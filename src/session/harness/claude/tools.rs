//! Converts Claude Code's tool calls into the commands and edits (`ToolEffect`) that they perform.

use serde::Deserialize;
use serde_json::Value;

use crate::session::tool_effect::ToolEffect;

#[derive(Default, Deserialize)]
#[serde(default)]
struct ClaudeToolInput {
    #[serde(alias = "notebook_path")]
    file_path: String,
    old_string: String,
    #[serde(alias = "content", alias = "new_source")]
    new_string: String,
    edits: Vec<ClaudeToolInput>,
}

pub fn acts(tool: &str, arguments: &Value) -> Vec<ToolEffect> {
    let input = ClaudeToolInput::deserialize(arguments).unwrap_or_default();
    let edit = |it: &ClaudeToolInput| {
        ToolEffect::replacing(&input.file_path, &it.old_string, &it.new_string)
    };
    match tool {
        "Write" | "Edit" | "NotebookEdit" => vec![edit(&input)],
        "MultiEdit" => input.edits.iter().map(edit).collect(),
        // This arm covers `Bash`, `Monitor` and `PowerShell`, among others.
        _ => ToolEffect::of_unknown_tool(arguments),
    }
}
