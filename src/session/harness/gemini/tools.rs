//! Converts Gemini's tool calls into the commands and edits (`Act`) that they perform.

use serde::Deserialize;
use serde_json::Value;

use crate::session::tool_effect::Act;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    command: String,
    dir_path: String,
    file_path: String,
    old_string: String,
    #[serde(alias = "content")]
    new_string: String,
}

pub fn acts(tool: &str, arguments: &Value) -> Vec<Act> {
    let input = Input::deserialize(arguments).unwrap_or_default();
    match tool {
        "run_shell_command" if !input.dir_path.is_empty() => {
            let folder = shlex::try_quote(&input.dir_path).unwrap_or_default();
            vec![Act::Shell(format!("cd {folder}\n{}", input.command))]
        }
        "write_file" | "replace" => {
            vec![Act::replacing(
                &input.file_path,
                &input.old_string,
                &input.new_string,
            )]
        }
        _ => Act::of_other_tool(arguments),
    }
}
