//! Converts Gemini's tool calls into the commands and edits (`ToolEffect`) that they perform.

use serde::Deserialize;
use serde_json::Value;

use crate::session::tool_effect::ToolEffect;

#[derive(Default, Deserialize)]
#[serde(default)]
struct GeminiToolInput {
    command: String,
    dir_path: String,
    file_path: String,
    old_string: String,
    #[serde(alias = "content")]
    new_string: String,
}

pub fn acts(tool: &str, arguments: &Value) -> Vec<ToolEffect> {
    let input = GeminiToolInput::deserialize(arguments).unwrap_or_default();
    match tool {
        "run_shell_command" if !input.dir_path.is_empty() => {
            let folder = shlex::try_quote(&input.dir_path).unwrap_or_default();
            vec![ToolEffect::Shell(format!("cd {folder}\n{}", input.command))]
        }
        "write_file" | "replace" => {
            vec![ToolEffect::replacing(
                &input.file_path,
                &input.old_string,
                &input.new_string,
            )]
        }
        _ => ToolEffect::of_unknown_tool(arguments),
    }
}
