//! Compatibility with reflect.

pub mod compat;
pub mod handoff;
