//! State that a long pass with a free writer keeps from one entry to the next. No budget bounds
//! such a pass, so rewriting the queue and checking every note for each entry would make it
//! quadratic.

use anyhow::Result;

use crate::ids::LineId;
use crate::notes::index::CachedIndex;
use crate::store::journal::{QueueLock, Settlement};
use crate::store::ledger::outcome::QueueEffect;

const MIN_LINES: usize = 64;

/// How many times the pass rewrites the queue.
const REWRITES: usize = 4;

/// The deferred queue removals and the cached notes index of a long pass with a free writer.
pub struct LongPass {
    /// The lines that are settled but not yet removed from the queue file.
    removals: Vec<(LineId, QueueEffect)>,
    removals_per_rewrite: usize,
    pub index: CachedIndex,
}

impl LongPass {
    /// Returns the state for a pass over `lines` queue lines, or `None` below `MIN_LINES`.
    pub fn for_line_count(lines: usize) -> Option<Self> {
        if lines < MIN_LINES {
            return None;
        }
        Some(Self {
            removals: Vec::new(),
            removals_per_rewrite: lines / REWRITES,
            index: CachedIndex::default(),
        })
    }

    /// Writes a settlement, but defers its removals from the queue until enough have accumulated.
    pub fn settle(&mut self, mut settlement: Settlement, lock: &QueueLock<'_>) -> Result<()> {
        self.removals.append(&mut settlement.take_removals());
        if self.removals.len() >= self.removals_per_rewrite {
            settlement.edits.append(&mut self.removals);
        }
        lock.settle_before_checkpoint(settlement)
    }

    /// Writes the remaining deferred removals to the queue.
    pub fn finish(self, lock: &QueueLock<'_>) -> Result<()> {
        lock.settle(Settlement {
            edits: self.removals,
            ..Settlement::default()
        })
    }
}
