//! What a person can change. The command line only parses the request and prints the result.

pub mod notes;
pub mod queue;
pub mod run;
