//! The sentences that the command line and the browser both show.

pub mod drain;
pub mod notes;
