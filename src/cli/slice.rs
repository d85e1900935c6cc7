use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::{Context, screen};
use crate::base::{platform, text};
use crate::cascade::{Gate, Report};
use crate::config::Harness;
use crate::drain::examine::{Examiner, lines_too_long};
use crate::intake::transcripts;
use crate::model::cursor::Cursor;
use crate::model::entry::Trigger;
use crate::model::names::NoteId;
use crate::writer;

/// Print exactly what the writer would be sent; changes nothing
#[derive(Args)]
#[command(
    after_help = "Examples:\n  reflect-drain slice session.jsonl\n  reflect-drain slice --json --from-start session.jsonl"
)]
pub struct Arguments {
    /// A transcript
    path: PathBuf,
    /// Include the turns that were sent before
    #[arg(long)]
    from_start: bool,
}

#[derive(Serialize)]
struct Sliced {
    transcript: PathBuf,
    harness: Option<Harness>,
    gate: Gate,
    prompt_chars: usize,
    estimated_tokens: u64,
    #[serde(flatten)]
    report: Option<Report>,
    offered_notes: Vec<NoteId>,
    prompt: String,
}

pub fn run(arguments: &Arguments, context: &mut Context) -> Result<()> {
    context.flags.dry_run = true;
    let (app, transcript) = (context.app(), platform::absolute(&arguments.path));
    app.config.require_valid()?;
    let examiner = Examiner::new(&app)?;
    let slice = match arguments.from_start {
        true => examiner.cascade.slice_from(
            &transcript,
            Cursor {
                from_start: true,
                ..Cursor::default()
            },
        ),
        false => examiner.cascade.slice(&transcript),
    }?;
    let (gate, harness) = (slice.gate, slice.advance.cursor.reader.harness);
    let job = examiner.job(&transcripts::entry_for(&transcript, Trigger::ByHand), slice);
    let (prompt, offered_notes) = if gate == Gate::Send {
        (job.prompt, job.shown.note_ids)
    } else {
        Default::default()
    };
    let estimated_tokens = if gate == Gate::Send {
        writer::estimate_tokens(&prompt)
    } else {
        0
    };
    let sliced = Sliced {
        transcript,
        harness,
        gate,
        prompt_chars: text::char_count(&prompt),
        estimated_tokens,
        report: job.report,
        offered_notes,
        prompt,
    };
    context.screen.report(&sliced, |screen, sliced| {
        lines_too_long(sliced.report.as_ref())
            .iter()
            .for_each(|message| screen::warn(message));
        if gate != Gate::Send {
            screen::warn(&format!("nothing would be sent: {gate}"));
        }
        screen.verbatim(&sliced.prompt);
    })
}
