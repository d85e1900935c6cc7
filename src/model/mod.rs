//! The plain values that the other folders pass around. Nothing here reads or writes a file.

pub mod error_kind;
pub mod outcome;
pub mod usage;
