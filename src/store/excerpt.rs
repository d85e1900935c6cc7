//! The stored form of a slice: the scrubbed part of a session that a writer is to learn from.

use serde::{Deserialize, Serialize};

use crate::config::Review;
use crate::project::Project;
use crate::session::cascade::shown::{CallDigest, ShownToWriter};

/// Everything that a writer call needs from its session, so that the call can be made without the
/// transcript.
#[derive(Clone, Serialize, Deserialize)]
pub struct Excerpt {
    /// The slice: the turns in order, each labelled with its speaker.
    pub dialogue: String,
    /// The limit on the prompt's size that the dialogue was shortened to fit.
    pub prompt_cap: usize,
    pub project: Option<Project>,
    /// Whether the session had only gone quiet, and so may still take back what it said.
    pub speculative: bool,
    /// Whether this is the end of a session of which an earlier part was already read.
    pub is_sequel: bool,
    pub shown: ShownToWriter,
    #[serde(default)]
    pub call_digest: CallDigest,
    /// The submitting machine's settings. Present only in a hub's job.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub choices: Option<SubmitterSettings>,
}

/// The settings, apart from the writer, that the submitting machine chose for a hub's job.
#[derive(Clone, Serialize, Deserialize)]
pub struct SubmitterSettings {
    pub review: Review,
    /// The profile whose login is to be used, or `None` for the default profile.
    pub profile: Option<String>,
}
