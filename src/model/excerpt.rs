//! The scrubbed part of a session that a writer is to learn from.

use serde::{Deserialize, Serialize};

use super::attempt::Shown;
use crate::base::project::Project;
use crate::config::Review;

/// All that a call needs of its session, so that it can be made without the transcript.
#[derive(Clone, Serialize, Deserialize)]
pub struct Excerpt {
    /// Labelled turns, one after another.
    pub dialogue: String,
    /// The size of the prompt that the dialogue was cut for.
    pub prompt_cap: usize,
    pub project: Option<Project>,
    /// The session was only quiet, and may still take back what it said.
    pub speculative: bool,
    /// It is the end of a session of which an earlier part was read.
    pub is_sequel: bool,
    pub shown: Shown,
    /// Only in a hub's job.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub choices: Option<Choices>,
}

/// What the machine that submitted a job has decided, beside its writer.
#[derive(Clone, Serialize, Deserialize)]
pub struct Choices {
    pub review: Review,
    /// The profile whose login is to be used, unless that is the default one.
    pub profile: Option<String>,
}
