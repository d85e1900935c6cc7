//! A drain on a machine that has a hub.

pub mod job_ending;
pub mod mirror;
pub mod places;
mod saved;
