//! Reports on the hub from this machine's cached copy of its state. They open no connection.

use std::collections::BTreeMap;

use serde::Serialize;

use super::job::{JobCounts, JobState, ListedJob};
use super::origins::{JobLine, OriginResolver};
use super::{HubFiles, address};
use crate::config::Config;
use crate::store::State;

#[derive(Serialize)]
pub struct HubView {
    /// The hub's URL, without its password. Empty if the URL cannot be read.
    pub url: String,
    /// The signature of this machine's writer; `None` if it only submits and syncs.
    pub works_for: Option<String>,
    pub jobs: JobCounts,
    pub jobs_by_writer: BTreeMap<String, JobCounts>,
    /// How many jobs the hub has not confirmed yet.
    pub unsent: usize,
    /// The last error from the hub. If it is set, the figures may be out of date.
    pub fault: Option<String>,
}

/// Returns the cached state of the hub, or `None` if there is no hub. It opens no connection.
pub fn view(config: &Config, hub_files: &HubFiles, signatures: &[String]) -> Option<HubView> {
    if !hub_files.is_joined(config) {
        return None;
    }
    let settings = &config.settings;
    let address = hub_files
        .url_in_use(config)
        .ok()
        .flatten()
        .and_then(|url| address::parse(&url).ok());
    let jobs = hub_files.jobs.load().unwrap_or_default();
    Some(HubView {
        url: address
            .map(|(url, _)| address::shown(&url))
            .unwrap_or_default(),
        works_for: settings.hub_work.then(|| signatures.join(", ")),
        jobs: jobs.total(),
        jobs_by_writer: jobs.by_writer,
        unsent: unsent(hub_files).len(),
        fault: hub_files.fault.load().map(|fault| fault.message),
    })
}

/// How many jobs are still to be settled; 0 without a hub.
pub fn open_jobs(config: &Config, hub_files: &HubFiles) -> usize {
    if !hub_files.is_joined(config) {
        return 0;
    }
    count_open(
        hub_files.jobs.load().unwrap_or_default().total(),
        unsent(hub_files).len(),
    )
}

fn count_open(jobs: JobCounts, unsent: usize) -> usize {
    jobs.waiting
        .saturating_add(jobs.working)
        .saturating_add(unsent)
}

impl HubView {
    /// How many jobs are still to be settled: waiting, in progress or unsent.
    pub fn open_jobs(&self) -> usize {
        count_open(self.jobs, self.unsent)
    }
}

fn unsent(files: &HubFiles) -> Vec<ListedJob> {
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
pub fn jobs(config: &Config, state: &State) -> Vec<JobLine> {
    if !state.hub.is_joined(config) {
        return Vec::new();
    }
    let mut jobs = state.hub.jobs.load().unwrap_or_default().listed;
    let mut unsent = unsent(&state.hub);
    unsent.retain(|job| jobs.iter().all(|listed| listed.id != job.id));
    jobs.append(&mut unsent);
    OriginResolver::new(state).with_lines(jobs)
}
