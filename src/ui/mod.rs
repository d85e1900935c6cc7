//! The command line, the browser and the MCP server. They only parse input, call a feature and
//! print.

pub mod cli;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(feature = "serve")]
mod web;
mod wording;

use anyhow::Result;

use crate::app::App;
use crate::drain::{self, HubSupport};

#[cfg(feature = "hub")]
const HUB: HubSupport = Some(&crate::hub::HubQueue);
#[cfg(not(feature = "hub"))]
const HUB: HubSupport = None;

/// Updates the local copy of the hub's jobs and spend, if this machine has joined a hub.
fn refresh_hub_copy(app: &App) -> Result<()> {
    match drain::shared_queue(&app.config, &app.state.hub, HUB)? {
        Some(hub) => hub.refresh(app),
        None => Ok(()),
    }
}
