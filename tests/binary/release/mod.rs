//! The two promises to users of an earlier release.

pub mod files;
pub mod interface;
