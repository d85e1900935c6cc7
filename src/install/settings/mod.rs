//! The `config` commands, which show, check and change the settings.

pub mod set;
pub mod show;
