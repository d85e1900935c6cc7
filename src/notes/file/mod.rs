//! The format of a note's Markdown file and of its sidecar: parsing, rendering and setting keys.

pub mod flaw;
pub mod front_matter;
pub mod history;
pub mod lesson;
pub mod note;
pub mod render;
pub mod set_keys;
#[cfg(feature = "serve")]
pub mod sidecar;
pub mod yaml;
