//! The hub: a PostgreSQL database through which several machines share jobs, a budget and notes.

pub mod client;
pub mod commands;
pub mod sync;
pub mod worker;
