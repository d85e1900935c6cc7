//! The hidden `guard` command, which is the agentic writer's fence: it allows or denies one of that
//! writer's tool calls. It is unrelated to a note's guard.

use std::io::{self, Read};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::screen;
use crate::drain::writer::fence;

#[derive(Args)]
pub struct FenceArgs {
    work: PathBuf,
    writable: PathBuf,
}

pub fn run(arguments: &FenceArgs) -> ExitCode {
    let mut payload = Vec::new();
    let _ = io::stdin().read_to_end(&mut payload);
    let Some(reason) = fence::refusal(&payload, &arguments.work, &arguments.writable) else {
        return ExitCode::SUCCESS;
    };
    screen::warn(&reason);
    // Claude Code denies the tool call when a hook exits with 2.
    ExitCode::from(2)
}
