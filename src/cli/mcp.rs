use anyhow::Result;

use super::Context;

#[cfg(feature = "mcp")]
pub fn run(context: &Context) -> Result<()> {
    let project = crate::base::project::Project::of(&std::env::current_dir()?);
    crate::mcp::serve(context.flags.clone(), project)
}

#[cfg(not(feature = "mcp"))]
pub fn run(_: &Context) -> Result<()> {
    crate::base::feature::Feature::Mcp.require()
}
