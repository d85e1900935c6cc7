//! The command line, the browser and the MCP server. They only parse input, call a feature and
//! print.

pub mod cli;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(not(feature = "hub"))]
mod no_hub;
#[cfg(feature = "serve")]
mod web;
mod wording;

use crate::app::App;
use crate::drain::job_queue::{JobQueue, LocalQueue};
#[cfg(feature = "hub")]
use crate::hub;
#[cfg(not(feature = "hub"))]
use no_hub as hub;

/// Returns the queue that this machine works on: its hub's, if it has joined one.
fn job_queue(app: &App) -> &'static dyn JobQueue {
    if app.state.hub.is_joined(&app.config) {
        &hub::HubQueue
    } else {
        &LocalQueue
    }
}
