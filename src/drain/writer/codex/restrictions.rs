//! The flags and settings that run `codex exec` with no tool, hook, MCP server, skill or saved
//! session.

use std::process::Command;

use anyhow::Result;
use serde_json::json;

use super::probe::CodexCapabilities;
use crate::drain::writer::{Call, instructions};
use crate::sys::disk::{self, Durability};

/// The Codex features that provide tools or hooks. No call is made unless all can be disabled.
pub const TOOL_FEATURES: [&str; 8] = [
    "hooks",
    "shell_tool",
    "view_image",
    "goals",
    "apps",
    "plugins",
    "image_generation",
    "sleep_tool",
];

/// Features to disable if present: the first sends the instructions twice, and the second retries a
/// dead network for ever.
pub const WASTEFUL_FEATURES: [&str; 2] = ["incremental_tools", "unbounded_connection_retries"];

/// The flags for `codex exec`. With `--strict-config`, a Codex that does not know one of the
/// settings refuses to start.
const FLAGS: [&str; 7] = [
    "--json",
    "--ephemeral",
    "--skip-git-repo-check",
    "--ignore-user-config",
    "--ignore-rules",
    "--strict-config",
    "--sandbox=read-only",
];

const SETTINGS: [&str; 9] = [
    "approval_policy=never",
    "web_search=disabled",
    "project_doc_max_bytes=0",
    "agents.enabled=false",
    "analytics.enabled=false",
    "include_environment_context=false",
    "include_permissions_instructions=false",
    "skills.include_instructions=false",
    "tools.experimental_request_user_input.enabled=false",
];

/// The keys in a model's catalogue entry that enable tools which no flag removes.
const TOOL_KEYS: [&str; 3] = ["tool_mode", "multi_agent_version", "apply_patch_tool_type"];

/// The JSON escape for `$`.
const ESCAPED_DOLLAR: &str = "\\u0024";

pub fn apply(command: &mut Command, offer: &CodexCapabilities, call: &Call<'_>) -> Result<()> {
    command.arg("exec").args(FLAGS);
    command.arg(format!("--model={}", offer.model));
    for setting in SETTINGS {
        command.args(["-c", setting]);
    }
    for feature in &offer.features {
        command.args(["--disable", feature]);
    }
    let told = format!(
        "{}\nIn the text that follows, {ESCAPED_DOLLAR} stands for a dollar sign.\n",
        instructions(&call.attempt.work)
    );
    for (key, name, content) in [
        ("model_catalog_json", "catalogue.json", catalogue(offer)),
        ("model_instructions_file", "instructions.md", told),
    ] {
        let file = call.spool.scratch.join(name);
        disk::replace(&file, content.as_bytes(), Durability::Cached)?;
        let path = toml_edit::Value::from(file.to_string_lossy().as_ref());
        command.args(["-c", &format!("{key}={path}")]);
    }
    Ok(())
}

/// Returns a catalogue that holds only the chosen model, with its tools removed.
fn catalogue(offer: &CodexCapabilities) -> String {
    let mut entry = offer.entry.clone();
    for key in TOOL_KEYS {
        entry.remove(key);
    }
    entry.insert("slug".into(), json!(offer.model));
    entry.insert("experimental_supported_tools".into(), json!([]));
    entry.insert("supports_search_tool".into(), json!(false));
    json!({"models": [entry]}).to_string()
}

/// Escapes each `$` in a prompt. Codex reads `$name` as the name of a skill, and uploads that
/// skill.
pub fn escape_dollars(prompt: &str) -> String {
    prompt.replace('$', ESCAPED_DOLLAR)
}

/// Restores each escaped `$` in an answer. A model that copies the escape into a JSON string may
/// double its backslash.
pub fn unescape_dollars(answer: &str) -> String {
    let mut restored = String::new();
    let mut rest = answer;
    while let Some((before, after)) = rest.split_once(ESCAPED_DOLLAR) {
        let backslashes = before.len() - before.trim_end_matches('\\').len();
        // An odd backslash before the escape only escapes the escape's own, so drop it.
        restored += &before[..before.len() - backslashes % 2];
        restored.push('$');
        rest = after;
    }
    restored + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dollar_comes_back_however_the_model_wrote_it() {
        for (written, read) in [
            (r#""$HOME""#, "$HOME"),
            (r#""\u0024HOME""#, "$HOME"),
            (r#""\\u0024HOME \\u00245""#, "$HOME $5"),
            (r#""\\\u0024HOME""#, r"\$HOME"),
            (r#""\\\\u0024HOME""#, r"\$HOME"),
        ] {
            let restored: String = serde_json::from_str(&unescape_dollars(written)).unwrap();
            assert_eq!(restored, read, "{written}");
        }
    }
}
