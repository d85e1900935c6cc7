//! How sessions reach the queue: hooks as they end, and the sweep for any that a hook missed.

pub mod forecast;
pub mod hook;
mod launch;
mod payload;
mod session_start;
pub mod sweep;
