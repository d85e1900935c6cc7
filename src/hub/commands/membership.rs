//! Joining a hub, and leaving it.

use anyhow::Result;
use serde::Serialize;

use crate::app::App;
use crate::config::Budget;
use crate::hub::budget;
use crate::hub::client::Hub;
use crate::hub::client::address::Address;
use crate::hub::erasures;
use crate::hub::sync::Syncer;
use crate::hub::worker::take_back::take_back;
use crate::hub::worker::{mirror, submit};
use crate::store::drain_lock::DrainLock;
use crate::store::hub::job::{JobState, SyncCounts};
use crate::store::hub::leave::{LeaveReport, acquire_drain_lock};
use crate::store::hub::origins::OriginResolver;

/// The result of `hub join`.
#[derive(Serialize)]
pub struct JoinReport {
    /// The hub's URL, without its password.
    pub url: String,
    pub role: String,
    pub budget: Budget,
    /// Whether the budget was taken from this machine's settings.
    pub set_the_budget: bool,
    pub synced: SyncCounts,
}

/// Joins a hub: saves its URL once a connection has succeeded, and syncs the notes.
pub fn join(app: &App, address: &Address) -> Result<JoinReport> {
    // The settings must be valid, since they say what must not leave this machine.
    app.config.require_valid()?;
    let mut hub = Hub::open_for(app.settings(), &app.state.hub, address)?;
    let before = hub.member()?;
    let files = &app.state.hub;
    let lock = acquire_drain_lock(&app.state.drain_lock)?;
    crate::hub::files::save_url(files, address.with_password())?;
    files.fault.remove()?;

    erasures::exchange(app, &mut hub, &lock)?;
    let member = mirror::refresh(app.settings(), &app.state, &app.scrubber, &mut hub)?;
    let mut syncer = Syncer::new(app, &member)?;
    syncer.sync_with_offers(&mut hub)?;
    crate::notes::search::meaning::model_commands::refresh_vectors_after_command(
        app.settings(),
        &app.notebook,
    );
    Ok(JoinReport {
        url: address.to_string(),
        role: member.role,
        set_the_budget: before.budget.is_none(),
        budget: member.budget.unwrap_or_else(|| budget::of(app.settings())),
        synced: syncer.synced,
    })
}

/// Syncs a last time, and moves this machine's waiting jobs into its local queue.
pub fn take_jobs_back(app: &App, left: &mut LeaveReport, lock: &DrainLock) -> Result<()> {
    crate::hub::worker::with_hub(&app.config, &app.state.hub, |hub| {
        erasures::exchange(app, hub, lock)?;
        submit::send_outbox(&app.state, &app.notebook, &app.exclusion, hub)?;
        let member = mirror::refresh(app.settings(), &app.state, &app.scrubber, hub)?;
        Syncer::new(app, &member)?.sync(hub)?;
        let places = OriginResolver::new(&app.state);
        let mut staying = 0;
        for job in hub.all_jobs()? {
            if job.state == JobState::Waiting
                && places.is_ours(&job.origin)
                && take_back(&app.state, hub, job, false)?
            {
                left.returned += 1;
            } else {
                staying += 1;
            }
        }
        left.staying = Some(staying);
        Ok(())
    })
}
