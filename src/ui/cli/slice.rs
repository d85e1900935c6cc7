//! The `slice` command, which prints the prompt that a writer would be sent for a transcript.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::{Context, screen};
use crate::drain::reader;
use crate::drain::report::slice;
use crate::session::cascade::FilterResult;

#[derive(Args)]
#[command(
    after_help = "Examples:\n  reflect-drain slice session.jsonl\n  reflect-drain slice --json --from-start session.jsonl"
)]
pub struct SliceArgs {
    /// A transcript
    path: PathBuf,
    /// Include the turns that were sent before
    #[arg(long)]
    from_start: bool,
}

pub fn run(arguments: &SliceArgs, context: &mut Context) -> Result<()> {
    let view = slice::slice(&context.app(), &arguments.path, arguments.from_start)?;
    context.screen.report(&view, |screen, view| {
        for (_, message) in view.report.iter().flat_map(reader::warnings) {
            screen::warn(&message);
        }
        if view.filter != FilterResult::Send {
            screen::warn(&format!("nothing would be sent: {}", view.filter));
        }
        if view.filter == FilterResult::NoNewTurns {
            screen::warn("`--from-start` shows the turns that were sent before");
        }
        screen.verbatim(&view.prompt);
    })
}
