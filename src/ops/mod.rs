//! What a person can change. The command line only parses the request and prints the result.

pub mod config;
pub mod hub;
pub mod install;
pub mod model;
pub mod notes;
pub mod pause;
pub mod queue;
pub mod run;
pub mod sweep;
pub mod watch;
