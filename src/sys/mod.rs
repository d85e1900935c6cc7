//! Helpers for the operating system, files and text, which know nothing of the product.

pub mod child;
pub mod clock;
pub mod disk;
pub mod document;
pub mod fault;
pub mod feature;
#[cfg(test)]
pub mod generated;
pub mod interrupt;
pub mod invisible;
pub mod json;
pub mod lenient;
pub mod lines;
pub mod platform;
pub mod text;
pub mod threads;
