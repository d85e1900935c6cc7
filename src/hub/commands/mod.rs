//! The operations behind the `hub` commands.

pub mod jobs;
pub mod membership;
pub mod share;
pub mod status;
pub mod work;

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::json;

use super::budget;
use super::worker::{mirror, with_hub};
use crate::app::App;
use crate::config::Budget;
use crate::store::hub::PrivilegedMembers;

/// Updates this machine's copy of the hub's ledger rows, jobs and over-privileged members.
pub fn refresh_mirror(app: &App) -> Result<()> {
    let (config, state, scrubber) = (&app.config, &app.state, &app.scrubber);
    let roles = with_hub(config, &state.hub, |hub| {
        mirror::refresh(&config.settings, state, scrubber, hub)?;
        hub.powerful_members()
    })?;
    let (file, members) = (&state.hub.powerful_members, PrivilegedMembers { roles });
    if file.load().unwrap_or_default() != members {
        file.save(&members)?;
    }
    Ok(())
}

/// Sets the caps in `typed` for all of the member's machines, and returns the whole budget.
pub fn set_budget(app: &App, typed: &[(&'static str, &str)]) -> Result<Budget> {
    app.config.require_valid()?;
    let parsed = json!(budget::from_flags(typed)?);
    let caps: BTreeMap<_, _> = typed.iter().map(|(key, _)| (key, &parsed[key])).collect();
    with_hub(&app.config, &app.state.hub, |hub| {
        let budget = hub.set_budget(&caps, &budget::of(app.settings()))?;
        mirror::refresh(app.settings(), &app.state, &app.scrubber, hub)?;
        Ok(budget)
    })
}
