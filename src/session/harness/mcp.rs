//! Where a harness keeps its list of MCP servers.

use std::path::PathBuf;

use serde_json::Value;

pub struct McpSettings {
    pub file: PathBuf,
    pub format: McpFormat,
}

pub enum McpFormat {
    /// JSON, with servers under `mcpServers`. Holds the keys that a server needs besides its
    /// command.
    Json(Value),
    /// TOML, with servers under `mcp_servers`.
    Toml,
}
