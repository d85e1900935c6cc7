//! The `config` commands, which show, check and change the settings.

pub mod exclude;
pub mod set;
pub mod show;
