//! Handles sessions that Codex has imported from another agent. The other agent's tool calls and
//! results are written as assistant text, and a marker ends the imported part.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::session::harness::hooks::MAX_SETTINGS_BYTES;
use crate::sys::disk;

pub const END_MARK: &str = "<EXTERNAL SESSION IMPORTED>";

const IMPORTS_FILE: &str = "external_agent_session_imports.json";
const TOOL_TEXT: &str = "[external_agent_tool_";

#[derive(Deserialize)]
struct ImportList {
    records: Vec<ImportedThread>,
}

#[derive(Deserialize)]
struct ImportedThread {
    imported_thread_id: String,
}

/// Removes the imported tool calls and results from the agent's text. A result may hold any text,
/// even a closing marker, so everything from the first opening marker to the last closing one goes.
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

/// Whether Codex's list of imports names this session. `folders` are the profile folders to search.
pub fn is_recorded(session: &str, folders: impl Iterator<Item = PathBuf>) -> bool {
    let ledger_in = |folder: &Path| {
        let bytes = disk::read(&folder.join(IMPORTS_FILE), MAX_SETTINGS_BYTES).ok()??;
        serde_json::from_slice::<ImportList>(&bytes).ok()
    };
    let mut imports = folders
        .filter_map(|folder| ledger_in(&folder))
        .flat_map(|it| it.records);
    imports.any(|import| import.imported_thread_id == session)
}
