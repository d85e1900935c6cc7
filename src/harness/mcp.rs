//! Where a harness keeps its list of MCP servers.

use std::path::PathBuf;

use serde_json::Value;

pub struct McpSettings {
    pub file: PathBuf,
    pub format: McpFormat,
}

pub enum McpFormat {
    /// Under `mcpServers`, where a server has these keys besides its command.
    Json(Value),
    /// Under `mcp_servers`.
    Toml,
}
