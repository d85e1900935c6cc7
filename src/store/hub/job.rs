//! The values that a machine exchanges with its hub: jobs, sync results and errors.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Not;

use serde::{Deserialize, Serialize};
use serde_with::{As, DefaultOnError};
use strum::Display;

use crate::ids::HarnessName;
use crate::project::Project;
use crate::store::excerpt::Excerpt;
use crate::store::queue::entry::{Entry, Subject, Trigger};
use crate::store::queue::priority::Priority;
use crate::sys::clock::Time;

/// The machine, session and entry that a job comes from. When read from the hub it is only text,
/// since the transcript may be on another machine.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct JobOrigin {
    pub machine: String,
    pub session: String,
    pub transcript: String,
    pub trigger: String,
    pub queued_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub harness: Option<HarnessName>,
    #[serde(skip_serializing_if = "Not::not")]
    pub is_one_turn: bool,
}

impl JobOrigin {
    pub fn priority(&self) -> Priority {
        Priority::of(&self.entry(Subject::default()), self.is_one_turn)
    }

    /// Rebuilds the entry that the job was submitted for, with the subject that it has on this machine.
    pub fn entry(&self, subject: Subject) -> Entry {
        // Only an entry of this machine's own queue may ask for work other than learning.
        let trigger = match Trigger::parse_stored(&self.trigger) {
            Some(Trigger::SkillRefresh | Trigger::Tidy) => None,
            other => other,
        };
        Entry {
            subject,
            session: Some(self.session.clone()),
            queued_at: self.queued_at,
            trigger,
            harness: self.harness.clone(),
            ..Entry::default()
        }
    }
}

/// A job on its way to the hub, or back from it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Submission {
    /// The job's id. It is the same for the same part of a session, so submitting twice makes one
    /// job.
    pub id: String,
    /// The writer's signature. Only a worker whose writer has this signature may claim the job.
    pub writer: String,
    /// Whether the job goes into the low-priority queue, as all but [`Priority::First`] do.
    pub is_backfill: bool,
    pub origin: JobOrigin,
    pub excerpt: Excerpt,
}

#[derive(Clone, Copy, PartialEq, Display, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum JobState {
    /// The job has left this machine's queue, and the hub has not confirmed it.
    Unsent,
    Waiting,
    Working,
    Archived,
}

/// A job as lists show it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ListedJob {
    pub id: String,
    /// The job's place in the order of submission.
    pub position: i64,
    pub state: JobState,
    pub writer: String,
    pub retries: u64,
    /// The job's project. Present only when read directly from the hub, since it is never saved.
    #[serde(
        default,
        skip_serializing,
        deserialize_with = "As::<DefaultOnError>::deserialize"
    )]
    pub project: Option<Project>,
    pub origin: JobOrigin,
}

/// The number of a hub's jobs in each state.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct JobCounts {
    pub waiting: usize,
    pub working: usize,
    pub archived: usize,
}

/// A member's jobs, as they were when the hub was last asked.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct JobsSnapshot {
    pub by_writer: BTreeMap<String, JobCounts>,
    /// The first jobs in list order, which may not be all of them.
    pub listed: Vec<ListedJob>,
}

impl JobsSnapshot {
    pub fn total(&self) -> JobCounts {
        let mut total = JobCounts::default();
        for counts in self.by_writer.values() {
            total.waiting = total.waiting.saturating_add(counts.waiting);
            total.working = total.working.saturating_add(counts.working);
            total.archived = total.archived.saturating_add(counts.archived);
        }
        total
    }
}

/// Why the hub cannot be used. Its message never holds the password.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HubFault {
    /// Whether the error may clear by itself, as when the machine is offline. Any other error needs
    /// the user.
    pub is_outage: bool,
    pub message: String,
}

impl HubFault {
    pub fn refusal(message: impl Into<String>) -> Self {
        Self {
            is_outage: false,
            message: message.into(),
        }
    }
}

impl fmt::Display for HubFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for HubFault {}

/// What a sync did to the notes.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
pub struct SyncCounts {
    pub sent: usize,
    pub received: usize,
    /// Edits that lost to another machine's, and wait for review.
    pub conflicts: usize,
    /// Other members' rules that now wait for review.
    pub offered: usize,
}

/// Describes the state of a job on the hub.
pub fn job_state(state: JobState) -> &'static str {
    match state {
        JobState::Unsent => "on its way to the hub",
        JobState::Waiting => "waiting on the hub",
        JobState::Working => "with a worker",
        JobState::Archived => "archived on the hub",
    }
}
