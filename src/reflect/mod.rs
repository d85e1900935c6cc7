//! Support for reflect, where it is installed: the hand-off of notes, and the upkeep of its graph.

mod cli;
pub mod graph;
pub mod handoff;
mod hazards;
mod index_copy;
