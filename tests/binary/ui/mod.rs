//! The command line, the browser and the MCP server.

pub mod first_use;
#[cfg(feature = "mcp")]
pub mod mcp;
pub mod screens;
pub mod small_build;
pub mod web;
