//! Copies the provider settings from the user's Codex configuration. A call ignores that
//! configuration, to avoid its hooks and MCP servers, but must still send the slice to the provider
//! that the user chose.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, anyhow};
use toml_edit::{DocumentMut, InlineTable, Item, Value};

use crate::session::harness::hooks::MAX_SETTINGS_BYTES;
use crate::sys::{disk, platform, text};

/// The settings that choose the server and the login.
const ROUTING_KEYS: [&str; 5] = [
    "model_provider",
    "openai_base_url",
    "chatgpt_base_url",
    "cli_auth_credentials_store",
    "forced_chatgpt_workspace_id",
];

/// The server, login and model that a Codex profile is configured to use.
pub struct Provider {
    /// Whether requests carry the login that Codex keeps.
    pub needs_login: bool,
    /// The user's configured model, for a provider other than OpenAI, which may lack OpenAI's
    /// models.
    pub model: Option<String>,
    /// The settings to pass with `-c`, each as `key=value`.
    overrides: Vec<String>,
    /// Environment variables that carry credentials, since any local user can read a command line.
    variables: Vec<(String, String)>,
}

impl Provider {
    pub fn of_profile(folder: &Path) -> Result<Self> {
        let file = folder.join("config.toml");
        let text = disk::read_text(&file, MAX_SETTINGS_BYTES)?.unwrap_or_default();
        // The parser's own error message quotes the file, which may hold a key.
        let invalid = |_| anyhow!("{} is not TOML", platform::tilde(&file));
        let config: DocumentMut = text::without_bom(&text).parse().map_err(invalid)?;

        let name = config.get("model_provider").and_then(Item::as_str);
        let is_openai = name.is_none_or(|name| name == "openai");
        let model = config.get("model").and_then(Item::as_str);
        let mut provider = Self {
            needs_login: is_openai,
            model: model.filter(|_| !is_openai).map(str::to_owned),
            overrides: Vec::new(),
            variables: Vec::new(),
        };
        for key in ROUTING_KEYS {
            if let Some(value) = config.get(key).and_then(Item::as_value) {
                provider.set(key, value.clone());
            }
        }
        if let Some(name) = name
            && let Some(definition) = config.get("model_providers").and_then(|all| all.get(name))
            && let Ok(Value::InlineTable(definition)) = definition.clone().into_value()
        {
            provider.define(name, definition);
        }
        Ok(provider)
    }

    fn set(&mut self, key: &str, value: Value) {
        self.overrides
            .push(format!("{key}={}", value.decorated("", "")));
    }

    fn define(&mut self, name: &str, mut definition: InlineTable) {
        let asks_for_login = definition.get("requires_openai_auth");
        self.needs_login |= asks_for_login.and_then(Value::as_bool) == Some(true);
        if let Some(token) = definition.remove("experimental_bearer_token") {
            definition.get_or_insert("env_key", self.move_to_variable(&token));
        }
        if let Some(Value::InlineTable(headers)) = definition.remove("http_headers")
            && let Value::InlineTable(hidden) =
                definition.get_or_insert("env_http_headers", InlineTable::new())
        {
            for (header, value) in &headers {
                hidden.get_or_insert(header, self.move_to_variable(value));
            }
        }
        let only = InlineTable::from_iter([(name, definition)]);
        self.set("model_providers", only.into());
    }

    /// Moves a secret value into a new environment variable, and returns that variable's name.
    fn move_to_variable(&mut self, value: &Value) -> String {
        let name = format!("CODEX_PROVIDER_SECRET_{}", self.variables.len());
        let value = value.as_str().unwrap_or_default();
        self.variables.push((name.clone(), value.to_owned()));
        name
    }

    pub fn apply(self, command: &mut Command) {
        for setting in &self.overrides {
            command.args(["-c", setting]);
        }
        command.envs(self.variables);
    }
}
