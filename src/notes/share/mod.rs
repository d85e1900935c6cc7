//! `notes export` and `notes import`: moving rules between the notes and a repository's rules
//! files.

pub mod export;
pub mod exports;
pub mod import;
pub mod outdated;
