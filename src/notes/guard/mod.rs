//! A guard as part of a note: its key, arming it and stepping it down, finding the guards that fire
//! in a session, and the `guards` commands.

pub mod arming;
pub mod checker;
pub mod enforce;
pub mod guard_commands;
pub mod key;
pub mod listing;
pub mod message;
pub mod places;
pub mod replay;
pub mod step_down;
