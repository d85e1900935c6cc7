//! The hidden `guard` command, which fences in the agentic writer. It has nothing to do with a
//! note's guard.

use std::io::{self, Read};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::screen;
use crate::writer::fence;

#[derive(Args)]
pub struct Arguments {
    work: PathBuf,
    writable: PathBuf,
}

pub fn run(arguments: &Arguments) -> ExitCode {
    let mut payload = Vec::new();
    let _ = io::stdin().read_to_end(&mut payload);
    let Some(reason) = fence::refusal(&payload, &arguments.work, &arguments.writable) else {
        return ExitCode::SUCCESS;
    };
    screen::warn(&reason);
    // To Claude Code, this code means that the tool call is refused.
    ExitCode::from(2)
}
