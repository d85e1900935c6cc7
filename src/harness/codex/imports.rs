//! A session that Codex has imported from another agent. Its tool calls and their results are
//! written as the agent's text, and a mark ends the copy.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::base::disk;
use crate::harness::hooks::MAX_SETTINGS_BYTES;

pub const END_MARK: &str = "<EXTERNAL SESSION IMPORTED>";

const LEDGER: &str = "external_agent_session_imports.json";
const TOOL_TEXT: &str = "[external_agent_tool_";

#[derive(Deserialize)]
struct Ledger {
    records: Vec<Import>,
}

#[derive(Deserialize)]
struct Import {
    imported_thread_id: String,
}

/// The agent's text without the tool calls and results in it. A result may hold any text, even a
/// closing mark, so all from the first opening mark to the last closing one goes.
pub fn without_tools(text: String) -> String {
    let Some((before, rest)) = text.split_once(TOOL_TEXT) else {
        return text;
    };
    let closing = rest.rsplit_once("[/external_agent_tool_");
    let after = closing.and_then(|(_, mark)| mark.split_once(']'));
    let after = after
        .map(|(_, after)| after)
        .filter(|it| !it.contains(TOOL_TEXT));
    format!("{before}{}", after.unwrap_or_default())
}

/// Whether Codex's record of its imports has this session. `folders` may be its profile's.
pub fn is_recorded(session: &str, folders: impl Iterator<Item = PathBuf>) -> bool {
    let ledger_in = |folder: &Path| {
        let bytes = disk::read(&folder.join(LEDGER), MAX_SETTINGS_BYTES).ok()??;
        serde_json::from_slice::<Ledger>(&bytes).ok()
    };
    let mut imports = folders
        .filter_map(|folder| ledger_in(&folder))
        .flat_map(|it| it.records);
    imports.any(|import| import.imported_thread_id == session)
}
