//! The facts about health that take too long for a status line or a hook to find out.

use serde::{Deserialize, Serialize};

/// What a writer's program says when it is asked about itself. Each text is for a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Checkup {
    Ready {
        state: String,
    },
    /// It may work, but is older than any version that was tested.
    Old {
        state: String,
        fix: String,
    },
    DoesNotStart {
        state: String,
        fix: String,
    },
    LoggedOut {
        state: String,
    },
}
