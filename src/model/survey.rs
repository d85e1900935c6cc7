//! The cached results of the health checks that take too long for a status line or a hook.

use serde::{Deserialize, Serialize};

use super::condition::{Condition, Topic};
use crate::base::clock::Time;

/// The conditions that `watch` last found with the slow health checks.
#[derive(Clone, Serialize, Deserialize)]
pub struct Survey {
    pub at: Time,
    pub found: Vec<(Topic, Condition)>,
    /// When the writer's program was last checked, if that check found nothing wrong.
    pub writer_well_at: Option<Time>,
}
