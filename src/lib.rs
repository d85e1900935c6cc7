//! Turns coding-agent sessions into durable notes, unattended and inside a budget.
//!
//! The product is the `reflect-drain` binary, so its entry point is all that this crate exports.
//! `docs/how-it-works.md` has a map of the source.

// Without the browser, the views and operations that only it calls are left unused.
#![cfg_attr(not(feature = "serve"), allow(dead_code))]

mod app;
mod base;
mod cascade;
mod cli;
mod config;
mod drain;
mod guard;
mod harness;
mod health;
mod hub;
mod install;
mod intake;
#[cfg(feature = "mcp")]
mod mcp;
mod meaning;
mod model;
mod notes;
mod ops;
mod recall;
mod reflect;
mod scrub;
#[cfg(feature = "serve")]
mod serve;
mod state;
mod transcript;
mod views;
mod writer;

/// Runs the command line of this process.
pub fn main() -> std::process::ExitCode {
    cli::main()
}
