//! The command line, the browser and the MCP server. They only parse input, call a feature and print.

pub mod cli;
#[cfg(feature = "mcp")]
pub mod mcp;
#[cfg(feature = "serve")]
pub mod web;
pub mod wording;
