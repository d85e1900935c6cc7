//! Reads and writes a member's erasures on the hub.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Hub;
use super::argument::Argument;
use crate::hub::sync::synced::RowId;
use crate::session::erasures::Erasure;

#[derive(Deserialize)]
pub struct ErasureRow {
    pub id: String,
    /// Whether the hub's own rows have been cleaned.
    pub is_done: bool,
    /// The erasure as JSON, unless the machine that asked has it already.
    pub body: Option<String>,
}

/// A note's row as an erasure leaves it. A row with no text is deleted.
#[derive(Serialize)]
pub struct ErasedNote {
    pub id: RowId,
    pub revision: i64,
    pub path: String,
    pub text: Option<String>,
    pub sidecar: Option<String>,
    /// The rule of a deleted note, whose offer goes with it.
    pub offered_as: Option<String>,
}

impl Hub {
    pub fn erasures(&mut self, known: &[Erasure]) -> Result<Vec<ErasureRow>> {
        let ids = Vec::from_iter(known.iter().map(|erasure| &erasure.id));
        self.call("erasures", &[Argument::json(&ids)?])
    }

    pub fn put_erasure(&mut self, erasure: &Erasure, is_done: bool) -> Result<()> {
        let body = serde_json::to_string(erasure)?;
        let arguments = [
            Argument::text(&erasure.id),
            Argument::text(&body),
            Argument::Boolean(is_done),
        ];
        self.call("put_erasure", &arguments)
    }

    /// Rewrites or deletes notes. One that has changed since it was read is left, and then has a newer
    /// revision.
    pub fn erase_notes(&mut self, notes: &[ErasedNote]) -> Result<()> {
        self.call("erase_notes", &[Argument::json(&notes)?])
    }
}
