//! The `mcp` command, which starts the MCP server.

use std::path::Path;

use anyhow::Result;

use super::Context;

#[cfg(feature = "mcp")]
pub fn run(context: &Context, project: Option<&Path>) -> Result<()> {
    use std::env;

    let by_claude = env::var_os("CLAUDE_PROJECT_DIR").filter(|folder| !folder.is_empty());
    let place = crate::ui::mcp::ProjectLocator {
        named: match project {
            Some(folder) => Some(crate::sys::platform::resolve_user_folder(folder)?),
            None => by_claude.map(Into::into),
        },
        working_dir: env::current_dir()?,
    };
    crate::ui::mcp::serve(context.flags.clone(), place)
}

#[cfg(not(feature = "mcp"))]
pub fn run(_: &Context, _: Option<&Path>) -> Result<()> {
    crate::sys::feature::Feature::Mcp.require()
}
