//! Settings and policy files.

pub mod prices;
pub mod set;
pub mod settings;
