//! Changes to existing notes: the file operations, and the user's commands that are built on them.

pub mod accept;
pub mod amend;
#[cfg(feature = "serve")]
pub mod bulk;
pub mod commands;
pub mod locked;
pub mod many;
pub mod merge;
pub mod operations;
pub mod own_words;
pub mod proofs;
#[cfg(feature = "mcp")]
pub mod propose;
pub mod retirement;
pub mod successors;
