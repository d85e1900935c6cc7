//! What `watch` last found by the checks that take too long for a status line or a hook.

use serde::{Deserialize, Serialize};

use super::condition::{Condition, Topic};
use crate::base::clock::Time;

#[derive(Clone, Serialize, Deserialize)]
pub struct Survey {
    pub at: Time,
    pub found: Vec<(Topic, Condition)>,
    /// When the writer's program was last asked about itself, if nothing was wrong with it.
    pub writer_well_at: Option<Time>,
}
