//! The hub, as this machine last saw it.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use crate::app::App;
use crate::config::Budget;
use crate::drain::budget::Spend;
use crate::drain::on_hub::places::{JobLine, Places};
use crate::drain::on_hub::{mirror, with_hub};
use crate::hub::address::Address;
use crate::model::hub::{Counts, JobState, ListedJob};

#[derive(Serialize)]
pub struct HubView {
    /// Without its password. Empty if it cannot be read.
    pub url: String,
    /// The signature of this machine's writer; `None` if it only submits and syncs.
    pub works_for: Option<String>,
    pub jobs: Counts,
    pub jobs_by_writer: BTreeMap<String, Counts>,
    /// Jobs that the hub has not confirmed yet.
    pub unsent: usize,
    /// Why the figures may be old.
    pub fault: Option<String>,
}

/// `None` without a hub. It opens no connection.
pub fn view(app: &App) -> Option<HubView> {
    if !app.has_hub() {
        return None;
    }
    let settings = app.settings();
    let address = app
        .hub_url()
        .ok()
        .flatten()
        .and_then(|url| Address::parse(&url).ok());
    let jobs = app.state.hub.jobs.load().unwrap_or_default();
    Some(HubView {
        url: address
            .map(|address| address.to_string())
            .unwrap_or_default(),
        works_for: settings.hub_work.then(|| settings.signatures().join(", ")),
        jobs: jobs.total(),
        jobs_by_writer: jobs.by_writer,
        unsent: unsent(app).len(),
        fault: app.state.hub.fault.load().map(|fault| fault.message),
    })
}

/// How many jobs are still to be settled; 0 without a hub.
pub fn open_jobs(app: &App) -> usize {
    view(app).map_or(0, |hub| hub.open_jobs())
}

impl HubView {
    /// The jobs that are still to be settled.
    pub fn open_jobs(&self) -> usize {
        self.jobs
            .waiting
            .saturating_add(self.jobs.working)
            .saturating_add(self.unsent)
    }
}

#[derive(Serialize)]
pub struct HubStatus {
    #[serde(flatten)]
    pub hub: HubView,
    pub role: String,
    pub machine: String,
    pub budget: Budget,
    /// On all machines, with each open call at its estimate.
    pub today: Spend,
}

/// Asks the hub. `None` if there is none.
pub fn status(app: &App) -> Result<Option<HubStatus>> {
    if !app.has_hub() {
        return Ok(None);
    }
    let (member, spending) = with_hub(app, |hub| {
        Ok((mirror::refresh(app, hub)?, hub.lock_spending()?))
    })?;
    let machine = app.state.hub.machine_name()?;
    Ok(view(app).map(|hub| HubStatus {
        hub,
        role: member.role,
        machine,
        today: Spend::of_hub(&spending),
        budget: spending.budget,
    }))
}

fn unsent(app: &App) -> Vec<ListedJob> {
    let files = &app.state.hub;
    let mut jobs = Vec::new();
    // One that cannot be read stops the next run, which says so.
    for file in files.unsent().unwrap_or_default() {
        for job in files.read_unsent(&file).unwrap_or_default() {
            jobs.push(ListedJob {
                id: job.id,
                position: 0,
                state: JobState::Unsent,
                writer: job.writer,
                retries: 0,
                project: None,
                origin: job.origin,
            });
        }
    }
    jobs
}

/// The first of the member's jobs, each as a line of the queue too.
pub fn jobs(app: &App) -> Vec<JobLine> {
    if !app.has_hub() {
        return Vec::new();
    }
    let mut jobs = app.state.hub.jobs.load().unwrap_or_default().listed;
    let mut unsent = unsent(app);
    unsent.retain(|job| jobs.iter().all(|listed| listed.id != job.id));
    jobs.append(&mut unsent);
    Places::new(&app.state).with_lines(jobs)
}
