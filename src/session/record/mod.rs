//! The state files that are kept for each session.

pub mod context;
pub mod cursor;
pub mod events;
pub mod hook_facts;
pub mod marker;
