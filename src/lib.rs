//! Turns coding-agent sessions into durable notes, unattended and inside a budget.
//!
//! The product is the `reflect-drain` binary, so its entry point is all that this crate exports.
//! `docs/how-it-works.md` has a map of the source.

mod app;
mod config;
mod drain;
mod erase;
mod guard;
mod health;
mod hooks;
#[cfg(feature = "hub")]
mod hub;
mod ids;
mod install;
mod notes;
mod project;
mod recall;
mod reflect;
mod scrub;
mod session;
mod store;
mod sys;
mod ui;

/// Runs the command line of this process.
pub fn main() -> std::process::ExitCode {
    ui::cli::main()
}
