//! Small helpers with no knowledge of the product's files. Every other module may import these.

pub mod blocks;
pub mod child;
pub mod clock;
pub mod disk;
pub mod fault;
pub mod feature;
#[cfg(test)]
pub mod generated;
pub mod git;
pub mod interrupt;
pub mod lenient;
pub mod lines;
pub mod platform;
pub mod project;
pub mod remote;
mod ssh_config;
pub mod text;
pub mod threads;
pub mod unseen;
