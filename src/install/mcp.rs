//! Our entry in a harness's list of MCP servers. Everything else in the file is kept, and so is any
//! key that the user has added to our entry. The file is not backed up, since it may hold a login.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use toml_edit::{Array, InlineTable, Item, Table, value};

use super::change::{self, PlannedChange};
use super::environment::Invocation;
use crate::session::harness::Harness;
use crate::session::harness::json_file::JsonFile;
use crate::session::harness::mcp::McpFormat;
use crate::store::installation::Installation;
use crate::sys::platform;

const NAME: &str = "reflect-drain";
const JSON_KEY: &str = "mcpServers";
const TOML_KEY: &str = "mcp_servers";

/// The command and environment with which a harness starts our MCP server. Codex passes on almost
/// none of its own variables.
struct McpServerEntry<'a> {
    command: &'a str,
    args: Vec<&'a str>,
    env: BTreeMap<&'a str, &'a str>,
    /// The variables that the last install set, and this one does not.
    stale: Vec<&'a str>,
}

pub(super) fn register(
    harness: &dyn Harness,
    file: &Path,
    invocation: &Invocation,
    previous: Option<&Installation>,
) -> Result<Option<PlannedChange>> {
    let mut words = invocation.words.iter().map(String::as_str);
    let set_before = previous.iter().flat_map(|old| old.environment.keys());
    let mut stale = Vec::from_iter(set_before.map(String::as_str));
    stale.retain(|name| !invocation.environment.contains_key(*name));
    let server = McpServerEntry {
        command: words.next().unwrap_or_default(),
        args: words.chain(["mcp"]).collect(),
        env: invocation.hook_variables().collect(),
        stale,
    };
    match harness.mcp_settings().format {
        McpFormat::Json(usual_keys) => register_in_json(harness, file, &server, usual_keys),
        McpFormat::Toml => register_in_toml(file, &server),
    }
}

pub(super) fn remove(harness: &dyn Harness, file: &Path) -> Result<Option<PlannedChange>> {
    // A file that never had our entry need not even parse.
    if !change::mentions(file, NAME) {
        return Ok(None);
    }
    let rest = match harness.mcp_settings().format {
        McpFormat::Json(_) => json_without_ours(harness, file)?,
        McpFormat::Toml => toml_without_ours(file)?,
    };
    match rest {
        None => Ok(None),
        // Removing a symlink would leave our entry in its target.
        Some(rest) if ["", "{}"].contains(&rest.trim()) && !file.is_symlink() => {
            PlannedChange::remove(file).map(Some)
        }
        Some(rest) => PlannedChange::write(file, rest).map(Some),
    }
}

fn unknown_shape(file: &Path) -> String {
    let file = platform::tilde(file);
    format!("the MCP servers in {file} have an unknown shape, so nothing was changed")
}

fn register_in_json(
    harness: &dyn Harness,
    file: &Path,
    server: &McpServerEntry<'_>,
    usual_keys: Value,
) -> Result<Option<PlannedChange>> {
    let misshapen = || unknown_shape(file);
    let current = JsonFile::load(file, harness)?;
    let mut settings = current.settings.clone();
    let servers = settings.entry(JSON_KEY).or_insert(json!({}));
    let servers = servers.as_object_mut().with_context(misshapen)?;
    let ours = servers.entry(NAME).or_insert(usual_keys);
    let ours = ours.as_object_mut().with_context(misshapen)?;
    ours.insert("command".into(), json!(server.command));
    ours.insert("args".into(), json!(server.args));
    let env = ours.entry("env").or_insert(json!({})).as_object_mut();
    let env = env.with_context(misshapen)?;
    env.retain(|name, _| !server.stale.contains(&name.as_str()));
    for (name, text) in &server.env {
        env.insert((*name).into(), json!(text));
    }
    if settings == current.settings {
        return Ok(None);
    }
    PlannedChange::write_json(&current, &settings).map(Some)
}

/// Returns the JSON file's text without our entry, or `None` if it has no entry of ours.
fn json_without_ours(harness: &dyn Harness, file: &Path) -> Result<Option<String>> {
    let current = JsonFile::load(file, harness)?;
    let mut settings = current.settings.clone();
    let Some(Value::Object(servers)) = settings.get_mut(JSON_KEY) else {
        return Ok(None);
    };
    if servers.shift_remove(NAME).is_none() {
        return Ok(None);
    }
    if servers.is_empty() {
        settings.shift_remove(JSON_KEY);
    }
    current.text_with(&settings).map(Some)
}

fn register_in_toml(file: &Path, server: &McpServerEntry<'_>) -> Result<Option<PlannedChange>> {
    let misshapen = || unknown_shape(file);
    let mut settings = change::read_toml(file)?;
    let mut unwritten = Table::new();
    unwritten.set_implicit(true);
    let servers = settings.entry(TOML_KEY).or_insert(Item::Table(unwritten));
    let servers = servers.as_table_like_mut().with_context(misshapen)?;
    if !servers.contains_key(NAME) {
        servers.insert(NAME, toml_edit::table());
    }
    let ours = servers.get_mut(NAME).and_then(Item::as_table_like_mut);
    let ours = ours.with_context(misshapen)?;
    ours.insert("command", value(server.command));
    ours.insert("args", value(Array::from_iter(server.args.clone())));
    if !ours.contains_key("env") {
        ours.insert("env", value(InlineTable::new()));
    }
    let env = ours.get_mut("env").and_then(Item::as_table_like_mut);
    let env = env.with_context(misshapen)?;
    for name in &server.stale {
        env.remove(name);
    }
    for (name, text) in &server.env {
        env.insert(name, value(*text));
    }
    PlannedChange::write(file, settings.to_string()).map(Some)
}

fn toml_without_ours(file: &Path) -> Result<Option<String>> {
    let mut settings = change::read_toml(file)?;
    let servers = settings.get_mut(TOML_KEY).and_then(Item::as_table_like_mut);
    let removed = servers.and_then(|servers| servers.remove(NAME));
    Ok(removed.map(|_| settings.to_string()))
}
