//! Tests of the real binary. `support::World` is the only way that they can start it.

mod config;
mod drain;
mod erase;
#[cfg(feature = "guards")]
mod guard;
mod health;
mod hooks;
mod hub;
mod install;
mod manual;
mod notes;
mod project;
mod real_cli;
mod recall;
mod reflect;
mod release;
mod session;
mod store;
mod support;
mod ui;
