//! What we do for reflect where it is installed: hand it our notes, and look after its graph.

pub mod graph;
pub mod handoff;
