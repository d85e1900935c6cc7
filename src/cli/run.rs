use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, CommandFactory};
use indicatif::{ProgressBar, ProgressStyle};

use super::screen::{self, Screen, Tone};
use super::{Cli, Context, UsageError};
use crate::app::App;
use crate::base::{clock, platform, text};
use crate::config::nearest;
use crate::drain::hold::Cause;
use crate::drain::{self, Progress, Request, Summary, plan};
use crate::intake::sweep;
use crate::model::outcome::Outcome;
use crate::notes::index::Index;
use crate::ops::queue as requeue;
use crate::writer;

/// Of a long run, only this many entries are listed.
const LISTED: usize = 50;

/// Drain the queue once, or the given transcripts now
#[derive(Args, Default, PartialEq)]
#[command(after_help = "Examples:
  reflect-drain run --dry-run
  reflect-drain run --sandbox /tmp/try --writer rules ~/.claude/projects")]
pub struct Arguments {
    /// Transcripts or folders of them; they skip the debounce and the per-run cap, never a budget
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Say what would happen, and change nothing but drain.log
    #[arg(long)]
    dry_run: bool,
    /// Skip the debounce, and probe an open breaker
    #[arg(long)]
    force: bool,
    /// Sweep first and skip the debounce, as the timer does
    #[arg(long)]
    scheduled: bool,
    /// What writes the notes
    #[arg(long, value_parser = clap::builder::PossibleValuesParser::new(writer::ALL.iter().map(|writer| writer.name())), ignore_case = true)]
    writer: Option<String>,
    /// Exit 1 on any failure
    #[arg(long)]
    strict: bool,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<ExitCode> {
    let is_quiet = std::env::args_os()
        .skip(1)
        .all(|argument| argument == "run")
        && !io::stdout().is_terminal();
    context.flags.writer = arguments.writer;
    context.flags.dry_run = arguments.dry_run;
    let app = context.app();
    let entries = requeue::entries_for(&app, &arguments.paths)
        .map_err(|error| misnamed(&arguments.paths, &error))?;
    if arguments.scheduled {
        sweep::sweep_quietly(&app);
    }
    let request = Request {
        entries,
        force: arguments.force,
        scheduled: arguments.scheduled,
    };
    let mut bar = None;
    let summary = drain::run(&app, &request, &mut |progress| {
        if !is_quiet {
            show_progress(&mut bar, &progress);
        }
    });
    bar.iter().for_each(ProgressBar::finish_and_clear);
    if !is_quiet {
        summary.error.iter().for_each(|error| screen::warn(error));
        context
            .screen
            .report(&summary, |screen, summary| draw(screen, summary, &app))?;
    }
    Ok(if arguments.strict && summary.has_failure() {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}

/// A misspelt command arrives here as a path.
fn misnamed(paths: &[PathBuf], error: &anyhow::Error) -> UsageError {
    let cli = Cli::command();
    let command = paths.first().and_then(|path| {
        nearest(
            &path.to_string_lossy(),
            cli.get_subcommands().map(clap::Command::get_name),
        )
    });
    let hint = command
        .filter(|(edits, _)| *edits <= 2)
        .map(|(_, name)| format!("; did you mean `reflect-drain {name}`?"));
    UsageError(format!("{error:#}{}", hint.unwrap_or_default()))
}

fn show_progress(
    bar: &mut Option<ProgressBar>,
    Progress {
        done,
        total,
        transcript,
    }: &Progress<'_>,
) {
    let name = text::one_line(&platform::tilde(transcript));
    if io::stderr().is_terminal() {
        let bar = bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{bar:20} {pos}/{len} {elapsed} {wide_msg}")
                .unwrap_or_else(|_| ProgressStyle::default_bar());
            let bar = ProgressBar::new(*total as u64).with_style(style);
            bar.enable_steady_tick(Duration::from_millis(250));
            bar
        });
        bar.set_position(*done as u64);
        bar.set_message(name);
    } else if *done < LISTED {
        screen::progress(&format!("[{}/{total}] {name}", done + 1));
    }
}

fn file_name(transcript: &str) -> &str {
    let is_generic = transcript.ends_with("/events.jsonl");
    let start = transcript
        .rmatch_indices('/')
        .nth(usize::from(is_generic))
        .map_or(0, |(at, _)| at + 1);
    if transcript.is_empty() {
        "(a line that is no entry)"
    } else {
        &transcript[start..]
    }
}

fn draw(screen: &mut Screen, summary: &Summary, app: &App) {
    if !summary.plan.is_empty() {
        draw_plan(screen, summary);
    } else if !summary.results.is_empty() {
        draw_results(screen, summary, app);
    } else if summary.stopped.is_none() && summary.error.is_none() {
        screen.line("The queue is empty; nothing to do.");
    }
    if let Some(hold) = summary
        .stopped
        .as_ref()
        .filter(|hold| hold.cause != Cause::Fault)
    {
        let until = hold
            .until
            .map(|until| format!(" It ends {}.", clock::relative(until, clock::now())))
            .unwrap_or_default();
        let hint = if matches!(hold.cause, Cause::Debounce | Cause::Breaker) {
            " `run --force` does not wait."
        } else {
            ""
        };
        let label = if summary.dry_run {
            "A run would stop: "
        } else {
            "Stopped: "
        };
        screen.labelled(Tone::Note, label, format!("{}.{until}{hint}", hold.reason));
    }
    if summary.stopped.is_some()
        && !summary.dry_run
        && let Ok(waiting) = app.state.queue.lines()
    {
        screen.line(format!(
            "The queue holds {}.",
            text::counted(waiting.len(), "entry")
        ));
    }
}

fn draw_plan(screen: &mut Screen, summary: &Summary) {
    let rows = summary.plan.iter().map(|planned| {
        let tokens = if planned.action == plan::SEND {
            planned.estimated_tokens.to_string()
        } else {
            String::new()
        };
        let waits = planned
            .waits_for
            .map(|cause| cause.to_string())
            .unwrap_or_default();
        vec![
            planned.action.clone(),
            tokens,
            waits,
            file_name(&planned.transcript).into(),
        ]
    });
    screen.table(&["would", "tokens", "waits for", "transcript"], &[1], rows);
    screen.blank();
    let sent: Vec<_> = summary
        .plan
        .iter()
        .filter(|planned| planned.action == plan::SEND)
        .collect();
    let tokens: u64 = sent.iter().map(|planned| planned.estimated_tokens).sum();
    let entries = text::counted(summary.plan.len(), "entry");
    screen.paragraph(format!(
        "Dry run: {} of {entries} would go to the writer, about {tokens} tokens. Nothing was changed.",
        sent.len()
    ));
}

fn draw_results(screen: &mut Screen, summary: &Summary, app: &App) {
    let has_notes = summary
        .results
        .iter()
        .any(|result| !result.notes.is_empty());
    let index = has_notes.then(|| Index::peek(&app.notebook).ok()).flatten();
    let width = summary
        .results
        .iter()
        .map(|result| result.outcome.to_string().len())
        .max()
        .unwrap_or(0);
    let mut unlisted = 0;
    for (position, result) in summary.results.iter().enumerate() {
        let (outcome, notes) = (result.outcome, &result.notes);
        if position >= LISTED && notes.is_empty() && !result.charged && !outcome.ends_run() {
            unlisted += 1;
            continue;
        }
        let tone = match () {
            () if outcome.is_success() => Tone::Good,
            () if outcome.is_failure() => Tone::Bad,
            () => Tone::Faint,
        };
        screen.labelled(
            tone,
            &format!("{:width$}  ", outcome.to_string()),
            file_name(&result.transcript),
        );
        for (mark, ids) in [
            ("new", &notes.created),
            ("held", &notes.held),
            ("proof", &notes.updated),
            ("retired", &notes.archived),
        ] {
            for id in ids {
                let title = index
                    .as_ref()
                    .and_then(|index| index.get(id))
                    .map_or(&id.0, |card| &card.title);
                screen.labelled(Tone::Faint, &format!("  {mark:>7}  "), title);
            }
        }
        if outcome.is_failure() {
            screen.labelled(Tone::Faint, "      why  ", &result.detail);
            outcome
                .effects()
                .error
                .iter()
                .for_each(|(_, kind)| screen.labelled(Tone::Faint, "      fix  ", kind.fix()));
        }
    }
    if unlisted > 0 {
        screen.line(format!("… and {unlisted} more that cost nothing"));
    }
    screen.blank();
    draw_totals(screen, summary, app);
}

fn draw_totals(screen: &mut Screen, summary: &Summary, app: &App) {
    let results = || summary.results.iter();
    let (written, held) = results().fold((0, 0), |(written, held), result| {
        (
            written + result.notes.created.len(),
            held + result.notes.held.len(),
        )
    });
    let spent = match results().filter(|result| result.charged).count() {
        0 => "Nothing was charged.".into(),
        calls => format!(
            "Charged: {}, {} tokens, ${:.2}.",
            text::counted(calls, "call"),
            text::compact_number(results().map(|result| result.tokens).sum()),
            results().map(|result| result.cost_usd).sum::<f64>()
        ),
    };
    screen.paragraph(format!(
        "{}: {} ok, {} skipped, {} failed. {spent}",
        text::counted(summary.results.len(), "entry"),
        summary.count(Outcome::is_success),
        summary.count(Outcome::is_skip),
        summary.count(Outcome::is_failure),
    ));
    let [documents, ..] = app.notebook.folders();
    if written > 0 {
        screen.line(format!(
            "{} written to {}",
            text::counted(written, "note"),
            platform::tilde(documents)
        ));
    }
    if held > 0 {
        screen.line(format!(
            "{} held; see `reflect-drain notes list --review`",
            text::counted(held, "note")
        ));
    }
}
