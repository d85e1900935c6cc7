//! An agent's sessions: finding their transcripts, reading them, and reducing them to slices.

pub mod cascade;
pub mod erasures;
pub mod harness;
pub mod record;
pub mod tool_effect;
pub mod transcript;
