//! Support for reflect, a separate tool whose drain we replace: the hand-off of notes, its graph,
//! its browser's routes, and finding what it has installed.

pub mod checks;
mod cli;
pub mod compress_queue;
mod graph;
pub mod handoff;
mod hazards;
mod index_backup;
pub mod installed;
#[cfg(feature = "serve")]
pub mod routes;
pub mod skill;
