//! `hub status`, which asks the hub for its jobs, the budget and today's spend.

use anyhow::Result;
use serde::Serialize;

use crate::app::App;
use crate::config::Budget;
use crate::drain::gates::budget::Spend;
use crate::drain::writer;
use crate::hub::files;
use crate::hub::worker::{mirror, with_hub};
use crate::store::hub::view::{HubView, view};

#[derive(Serialize)]
pub struct HubStatus {
    #[serde(flatten)]
    pub hub: HubView,
    pub role: String,
    pub machine: String,
    pub budget: Budget,
    /// Today's spending on all of the member's machines. A call in progress counts at its estimate.
    pub today: Spend,
}

/// Queries the hub for its current status. Returns `None` if there is no hub.
pub fn status(app: &App) -> Result<Option<HubStatus>> {
    if !app.state.hub.is_joined(&app.config) {
        return Ok(None);
    }
    let (member, spending) = with_hub(&app.config, &app.state.hub, |hub| {
        Ok((
            mirror::refresh(app.settings(), &app.state, &app.scrubber, hub)?,
            hub.lock_spending()?,
        ))
    })?;
    let machine = files::machine_name(&app.state.hub)?;
    Ok(view(
        &app.config,
        &app.state.hub,
        &writer::signatures(app.settings()),
    )
    .map(|hub| HubStatus {
        hub,
        role: member.role,
        machine,
        today: spending.spend(),
        budget: spending.budget,
    }))
}
