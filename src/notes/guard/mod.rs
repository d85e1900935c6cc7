//! A guard as part of a note: its key, arming it, finding the guards that stop a call, and the
//! `guards` commands.

pub mod arming;
pub mod enforce;
pub mod guard_commands;
pub mod key;
pub mod listing;
pub mod replay;
pub mod stops;
