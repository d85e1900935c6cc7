//! Generates the JSON Schema and, in tests, the two reference files from the settings'
//! declarations.

use serde_json::{Map, Value, json};

use super::{DECLARATIONS, Declaration, Settings};

/// Returns a setting's default as a policy file would hold it. Paths keep their `~`.
fn default_value(declaration: &Declaration) -> Value {
    if declaration.default.starts_with('~') {
        json!(declaration.default)
    } else {
        (declaration.get)(&Settings::default())
    }
}

/// Returns the JSON Schema of a policy file.
pub fn schema() -> Value {
    let mut properties = Map::new();
    for declaration in DECLARATIONS {
        let mut property = (declaration.schema)();
        property["description"] = json!(declaration.help);
        property["default"] = default_value(declaration);
        property["x-variable"] = json!(declaration.variable);
        properties.insert(declaration.key.into(), property);
    }
    let texts = json!({"type": "array", "items": {"type": "string"}});
    let secret = json!({
        "type": "object",
        "required": ["class", "pattern"],
        "additionalProperties": false,
        "properties": {"class": {"type": "string"}, "pattern": {"type": "string"}, "keywords": texts, "matches": texts, "ignores": texts},
    });
    let wrapper = json!({
        "type": ["string", "object"],
        "required": ["command"],
        "additionalProperties": false,
        "properties": {"command": {"type": "string"}, "value_options": texts, "line_options": texts, "idle_options": texts, "operands": {"type": "integer", "minimum": 0}},
    });
    let commands = json!({
        "description": "Programs added to those that guards know.",
        "type": "object",
        "additionalProperties": false,
        "properties": {"subcommands": texts, "switches": texts, "tasks": texts, "plumbing": texts, "wrappers": {"type": "array", "items": wrapper}},
    });
    let cues = json!({
        "description": "Phrases added to the built-in cues.",
        "type": "object",
        "additionalProperties": false,
        "properties": {"cause": texts, "rule": texts, "filler": texts},
    });
    properties.insert(
        "secret".into(),
        json!({"description": "Patterns to redact.", "type": "array", "items": secret}),
    );
    properties.insert("cues".into(), cues);
    properties.insert("commands".into(), commands);
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "reflect-drain policy",
        "type": "object",
        "additionalProperties": false,
        "properties": properties,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::generated::assert_generated;

    fn topics() -> impl Iterator<Item = &'static [Declaration]> {
        DECLARATIONS.chunk_by(|one, next| one.topic == next.topic)
    }

    #[test]
    fn the_default_policy_lists_every_default() {
        let mut text = String::new();
        for topic in topics() {
            text += &format!("\n## {}\n", topic[0].topic);
            for it in topic {
                text += &format!("\n# {}\n{} = {}\n", it.help, it.key, default_value(it));
            }
        }
        assert_generated(
            "policies/default.toml",
            "src/config/settings.rs.\n",
            None,
            &text,
        );
    }

    #[test]
    fn the_settings_page_lists_every_setting() {
        let mut text = String::new();
        for topic in topics() {
            text += &format!("\n## {}\n\n", topic[0].topic);
            text += "| Key | Default | Meaning | Variable |\n|---|---|---|---|\n";
            for it in topic {
                let default = match it.default {
                    "" => "none".into(),
                    default => format!("`{default}`"),
                };
                let (key, help, variable) = (it.key, it.help, it.variable);
                text += &format!("| `{key}` | {default} | {help} | `{variable}` |\n");
            }
        }
        let marker = "<!-- These tables are generated from src/config/settings.rs. -->\n";
        assert_generated(
            "docs/settings.md",
            marker,
            Some("\n## Where a value comes from"),
            &text,
        );
    }
}
