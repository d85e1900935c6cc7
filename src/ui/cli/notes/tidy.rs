//! The `notes tidy` command.

use anyhow::{Result, bail};
use clap::Args;

use super::{ProjectFilterArgs, draw};
use crate::drain::summary::Summary;
use crate::drain::tidy::command::{self, Tidied, TidyOptions};
use crate::sys::text;
use crate::ui::cli::screen::{Screen, Tone};
use crate::ui::cli::{Context, run};
use crate::ui::job_queue;
use crate::ui::wording::notes;

/// Find duplicates, dead paths and contradictions, and hold what to do about them for review
#[derive(Args)]
#[command(
    after_help = "Examples:\n  reflect-drain notes tidy --dry-run\n  reflect-drain notes tidy --project ."
)]
pub struct TidyArgs {
    /// Show what would be proposed and how many calls it takes, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Make no call, and so find no contradictions, nor duplicates in other words
    #[arg(long)]
    no_writer: bool,
    #[command(flatten)]
    only: ProjectFilterArgs,
}

pub fn run(arguments: &TidyArgs, context: &mut Context) -> Result<()> {
    context.flags.dry_run = arguments.dry_run;
    let app = &context.app();
    let options = TidyOptions {
        queue: job_queue(app),
        project: arguments.only.project(app)?,
        folder: arguments.only.folder()?,
        use_writer: !arguments.no_writer,
    };
    let tidied = command::tidy(app, &options)?;
    draw::warn_of_skipped(&tidied.skipped);
    context.screen.report(&tidied, draw_tidied)?;
    match tidied.run.and_then(|summary| summary.error) {
        Some(error) => bail!(error),
        None => Ok(()),
    }
}

fn draw_tidied(screen: &mut Screen, tidied: &Tidied) {
    for note in &tidied.proposed {
        draw::note(screen, note);
    }
    for finding in &tidied.found {
        screen.paragraph(format!("{}: {}", notes::kind(finding.kind), finding.reason));
        for id in &finding.notes {
            screen.toned(Tone::Faint, format!("  {id}"));
        }
    }
    let proposals = tidied.proposed.len() + tidied.found.len();
    if proposals > 0 {
        screen.blank();
    }
    let counted = text::counted(proposals, "proposal");
    screen.paragraph(match (proposals, tidied.dry_run) {
        (0, _) => "Nothing new to propose.".into(),
        (_, true) => format!("{counted} would go to review."),
        (_, false) => format!("{counted} held; `reflect-drain notes review` goes through them."),
    });
    let calls = text::counted(tidied.calls, "call");
    match &tidied.run {
        Some(summary) => draw_run(screen, summary),
        None if !tidied.uses_writer => screen.paragraph(
            "Contradictions and duplicates in other words take a model, and none was asked.",
        ),
        None if tidied.calls > 0 => {
            screen.paragraph(format!("The writer would be asked in {calls}."))
        }
        None => screen.paragraph("There is nothing new to ask the writer."),
    }
}

fn draw_run(screen: &mut Screen, summary: &Summary) {
    screen.paragraph(run::cost_sentence(&summary.results));
    let mut waits = summary.stopped.is_some();
    for result in summary.results.iter().filter(|it| it.outcome.is_failure()) {
        screen.labelled(Tone::Bad, "Failed: ", &result.detail);
        waits |= result.outcome.effects().queue.stays_queued();
    }
    if let Some(hold) = summary.stopped.as_ref().filter(|_| !summary.has_failure()) {
        screen.labelled(Tone::Note, "Stopped: ", format!("{}.", hold.reason));
    }
    if waits {
        screen.paragraph("What the writer has not answered stays queued for a later run.");
    }
}
