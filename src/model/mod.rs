//! The plain values that the other folders pass around. Nothing here reads or writes a file.

pub mod act;
pub mod agent_context;
pub mod attempt;
pub mod breaker;
pub mod condition;
pub mod cursor;
pub mod entry;
pub mod error_kind;
pub mod event;
pub mod excerpt;
pub mod finding;
pub mod guard;
pub mod guarded;
pub mod handoff;
pub mod hub;
pub mod installation;
pub mod lesson;
pub mod marker;
pub mod names;
pub mod outcome;
pub mod priority;
pub mod question;
pub mod quota;
pub mod row;
pub mod survey;
pub mod usage;
