//! What we do for reflect where it is installed: hand it our notes, and look after its graph.

mod cli;
pub mod graph;
pub mod handoff;
mod hazards;
mod index_copy;
