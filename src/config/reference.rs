//! What is generated from the declarations: the schema and, in tests, the two reference files.

use serde_json::{Map, Value, json};

use super::{DECLARATIONS, Declaration, Settings};

/// The default as a policy file would hold it. Paths keep their `~`.
fn default_value(declaration: &Declaration) -> Value {
    if declaration.default.starts_with('~') {
        json!(declaration.default)
    } else {
        (declaration.get)(&Settings::default())
    }
}

/// JSON Schema of a policy file.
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

    /// Everything after `marker` in the file is generated. `UPDATE_REFERENCE=1` rewrites it.
    fn assert_generated(file: &str, marker: &str, generated: &str) {
        let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
        let current = std::fs::read_to_string(&path).unwrap();
        let expected = format!(
            "{}{marker}{generated}",
            current.split_once(marker).unwrap().0
        );
        if std::env::var_os("UPDATE_REFERENCE").is_some() {
            std::fs::write(&path, &expected).unwrap();
        }
        assert!(
            std::fs::read_to_string(&path).unwrap() == expected,
            "{file} is stale: run UPDATE_REFERENCE=1 cargo test --lib"
        );
    }

    #[test]
    fn the_default_policy_lists_every_default() {
        let entry = |d: &Declaration| format!("\n# {}\n{} = {}\n", d.help, d.key, default_value(d));
        assert_generated(
            "policies/default.toml",
            "src/config/settings.rs.\n",
            &DECLARATIONS.iter().map(entry).collect::<String>(),
        );
    }

    #[test]
    fn the_settings_page_lists_every_setting() {
        let row = |d: &Declaration| {
            let default = if d.default.is_empty() {
                "none".into()
            } else {
                format!("`{}`", d.default)
            };
            format!(
                "| `{}` | `{}` | {default} | {} |\n",
                d.key, d.variable, d.help
            )
        };
        assert_generated(
            "docs/settings.md",
            "| Key | Variable | Default | Meaning |\n|---|---|---|---|\n",
            &DECLARATIONS.iter().map(row).collect::<String>(),
        );
    }
}
