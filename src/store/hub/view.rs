//! Views of the hub, mostly from this machine's cached copy of its state.

use std::collections::BTreeMap;

use serde::Serialize;

use super::address::Address;
use super::job::{Counts, JobState, ListedJob};
use super::origins::{JobLine, Places};
use crate::app::App;

#[derive(Serialize)]
pub struct HubView {
    /// The hub's URL, without its password. Empty if the URL cannot be read.
    pub url: String,
    /// The signature of this machine's writer; `None` if it only submits and syncs.
    pub works_for: Option<String>,
    pub jobs: Counts,
    pub jobs_by_writer: BTreeMap<String, Counts>,
    /// How many jobs the hub has not confirmed yet.
    pub unsent: usize,
    /// The last error from the hub. If it is set, the figures may be out of date.
    pub fault: Option<String>,
}

/// Returns the cached state of the hub, or `None` if there is no hub. It opens no connection.
pub fn view(app: &App, signatures: &[String]) -> Option<HubView> {
    if !app.state.hub.is_joined(&app.config) {
        return None;
    }
    let settings = app.settings();
    let address = app
        .state
        .hub
        .url_in_use(&app.config)
        .ok()
        .flatten()
        .and_then(|url| Address::parse(&url).ok());
    let jobs = app.state.hub.jobs.load().unwrap_or_default();
    Some(HubView {
        url: address
            .map(|address| address.to_string())
            .unwrap_or_default(),
        works_for: settings.hub_work.then(|| signatures.join(", ")),
        jobs: jobs.total(),
        jobs_by_writer: jobs.by_writer,
        unsent: unsent(app).len(),
        fault: app.state.hub.fault.load().map(|fault| fault.message),
    })
}

/// How many jobs are still to be settled; 0 without a hub.
pub fn open_jobs(app: &App) -> usize {
    view(app, &[]).map_or(0, |hub| hub.open_jobs())
}

impl HubView {
    /// How many jobs are still to be settled: waiting, in progress or unsent.
    pub fn open_jobs(&self) -> usize {
        self.jobs
            .waiting
            .saturating_add(self.jobs.working)
            .saturating_add(self.unsent)
    }
}

fn unsent(app: &App) -> Vec<ListedJob> {
    let files = &app.state.hub;
    let mut jobs = Vec::new();
    // An unreadable outbox file is skipped here. It stops the next run, which reports it.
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

/// Returns the member's jobs, each paired with its queue line: the cached list, which holds only
/// the first jobs, and then the unsent jobs.
pub fn jobs(app: &App) -> Vec<JobLine> {
    if !app.state.hub.is_joined(&app.config) {
        return Vec::new();
    }
    let mut jobs = app.state.hub.jobs.load().unwrap_or_default().listed;
    let mut unsent = unsent(app);
    unsent.retain(|job| jobs.iter().all(|listed| listed.id != job.id));
    jobs.append(&mut unsent);
    Places::new(&app.state).with_lines(jobs)
}
