//! Local hub state in `hub/`: this machine's membership, cached data from the hub, and jobs on
//! their way to or from it.

pub mod address;
pub mod checks;
pub mod job;
pub mod leave;
pub mod origins;
pub mod view;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::attempt::Attempts;
use super::journal::QueueLock;
use crate::config::{Budget, Config};
use crate::sys::clock::Time;
use crate::sys::disk::Durability::{Cached, Synced};
use crate::sys::document::Document;
use crate::sys::{disk, json};
use job::{HubFault, JobsSnapshot, Submission};

/// The folder, within the state folder, of all files that concern the hub.
pub const FOLDER: &str = "hub";
const RETURNED: &str = "returned";

#[derive(Serialize, Deserialize)]
pub struct Membership {
    pub url: String,
}

#[derive(Serialize, Deserialize)]
pub struct Machine {
    pub tag: String,
}

#[derive(Serialize, Deserialize)]
struct OutboxFile {
    jobs: Vec<Submission>,
}

/// The progress of copying the hub's ledger to this machine, with the hub's budget.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Mirror {
    pub identity: String,
    /// The revision of the last hub row that was copied into the local ledger.
    pub rows_until: i64,
    pub budget: Budget,
    #[serde(default)]
    pub budget_revision: i64,
}

/// A set of strings that is stored as a state file.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct NameSet {
    pub names: BTreeSet<String>,
}

/// The hub members who could read other members' data, each with the reason why.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct PrivilegedMembers {
    pub roles: BTreeMap<String, String>,
}

/// A snapshot of this machine at the end of a run that left nothing to do.
#[derive(Serialize, Deserialize)]
pub struct IdleSnapshot {
    pub since: Time,
    /// A hash that changes with the notes, and with what must be kept from the hub.
    pub fingerprint: u64,
    /// The time of the last session activity that a hook had recorded.
    pub last_session: Option<Time>,
}

pub struct HubFiles {
    pub membership: PathBuf,
    pub machine: Document<Machine>,
    outbox: PathBuf,
    pub(super) returned: PathBuf,
    /// The attempts of writer calls for hub jobs. An attempt's `line` is the job's id.
    pub attempts: Attempts,
    pub mirror: Document<Mirror>,
    pub jobs: Document<JobsSnapshot>,
    /// The profiles that this machine has submitted jobs for.
    pub profiles: Document<NameSet>,
    pub powerful_members: Document<PrivilegedMembers>,
    pub idle: Document<IdleSnapshot>,
    /// The latest hub failure. The file exists only while the last use of the hub has failed.
    pub fault: Document<HubFault>,
}

impl HubFiles {
    pub(super) fn new(root: &Path) -> Self {
        let folder = root.join(FOLDER);
        Self {
            membership: folder.join("url.json"),
            machine: Document::versioned(folder.join("machine.json"), Synced),
            outbox: folder.join("outbox"),
            returned: folder.join(RETURNED),
            attempts: Attempts::new(&folder),
            mirror: Document::versioned(folder.join("mirror.json"), Cached),
            jobs: Document::versioned(folder.join("jobs.json"), Cached),
            profiles: Document::versioned(folder.join("profiles.json"), Synced),
            powerful_members: Document::versioned(folder.join("powerful-members.json"), Cached),
            idle: Document::versioned(folder.join("idle.json"), Cached),
            fault: Document::versioned(folder.join("fault.json"), Cached),
        }
    }

    pub fn has_url(&self) -> bool {
        self.membership.symlink_metadata().is_ok()
    }

    /// Returns the hub's URL, or `None` if this machine has joined no hub. An unreadable file is an
    /// error, since working without the hub could exceed the member's budget.
    pub fn url(&self) -> Result<Option<String>> {
        // The parser's own message may quote the password.
        let Ok(membership) = json::load::<Membership>(&self.membership) else {
            let file = self.membership.display();
            return Err(HubFault::refusal(format!(
                "{file} cannot be read; run `reflect-drain hub join` again"
            ))
            .into());
        };
        Ok(membership.map(|membership| membership.url))
    }

    /// Deletes the membership and the cached hub data. The sync state is kept, so that rejoining
    /// the hub finds no false conflict.
    pub fn leave(&self) -> Result<()> {
        disk::remove(&self.membership)?;
        self.mirror.remove()?;
        self.jobs.remove()?;
        self.powerful_members.remove()?;
        self.idle.remove()?;
        self.fault.remove()
    }

    /// Returns the random suffix of this machine's name, which survives a change of host name.
    pub fn tag(&self) -> Option<String> {
        Some(self.machine.load()?.tag)
    }

    /// Saves a settlement's jobs in the outbox, where they stay until the hub confirms them.
    pub(super) fn add_to_outbox(
        &self,
        jobs: &[Submission],
        settlement: &str,
        _lock: &QueueLock<'_>,
    ) -> Result<()> {
        if jobs.is_empty() {
            return Ok(());
        }
        let batch = OutboxFile {
            jobs: jobs.to_vec(),
        };
        json::save(&json::path_for(&self.outbox, settlement), &batch, Synced)
    }

    /// Returns the outbox files, oldest first. They hold the jobs that the hub has not confirmed.
    pub fn unsent(&self) -> Result<Vec<PathBuf>> {
        let mut files = Vec::from_iter(disk::list(&self.outbox)?.iter().map(|file| file.path()));
        files.retain(|file| file.extension().is_some_and(|end| end == "json"));
        files.sort();
        Ok(files)
    }

    pub fn read_unsent(&self, file: &Path) -> Result<Vec<Submission>> {
        Ok(json::load::<OutboxFile>(file)?
            .map(|batch| batch.jobs)
            .unwrap_or_default())
    }

    /// Saves a job that has come back from the hub, and returns the path for its queue entry.
    pub fn save_returned_job(&self, job: &Submission) -> Result<PathBuf> {
        let file = json::path_for(&self.returned, &job.id);
        json::save(&file, job, Synced)?;
        Ok(file)
    }

    /// Whether this machine has a hub, from the environment or from `hub join`.
    pub fn is_joined(&self, config: &Config) -> bool {
        config.hub_url.is_some() || self.has_url()
    }

    /// Returns the hub's URL from the environment, or else the URL that `hub join` saved.
    pub fn url_in_use(&self, config: &Config) -> Result<Option<String>> {
        match &config.hub_url {
            Some(url) => Ok(Some(url.clone())),
            None => self.url(),
        }
    }
}

/// Loads a job that [`HubFiles::save_returned_job`] saved.
pub fn returned_job(file: &Path) -> Result<Submission> {
    json::load(file)?.with_context(|| disk::cannot_read(file))
}

/// Whether a queue entry's path is that of a job which has come back from a hub.
pub fn is_returned_job(file: &Path) -> bool {
    let folder = file.parent().filter(|folder| folder.ends_with(RETURNED));
    folder
        .and_then(Path::parent)
        .is_some_and(|above| above.ends_with(FOLDER))
}
