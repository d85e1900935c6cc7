//! Support for reflect, where it is installed: the hand-off of notes, and the upkeep of its graph.

pub mod checks;
mod cli;
pub mod compress_queue;
pub mod graph;
pub mod handoff;
mod hazards;
mod index_backup;
pub mod installed;
#[cfg(feature = "serve")]
pub mod routes;
pub mod skill;
