//! The `run` command, which is also what the program does with no command and no terminal.

use std::collections::HashMap;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, CommandFactory};
use indicatif::ProgressBar;

use super::screen::{self, Screen, Tone};
use super::{Cli, Context, UsageError, hub, next_steps, notes};
use crate::config::nearest;
use crate::drain::gates::hold::Cause;
use crate::drain::plan::{Planned, PlannedAction};
use crate::drain::start::{self, RunReport};
use crate::drain::summary::{EntryResult, Summary};
use crate::drain::{Progress, Request, queue_commands, writer};
use crate::ids::NoteId;
use crate::notes::Notebook;
use crate::session::harness::transcripts;
use crate::store::hub::job::SyncCounts;
use crate::store::hub::view;
use crate::store::ledger::outcome::{Outcome, OutcomeClass};
use crate::sys::{platform, text};
use crate::ui::job_queue;
use crate::ui::wording::drain::{self, NO_ENTRY, relative};

/// The number of entries of a run that are always listed. Later ones are listed only if they were
/// charged, changed a note or ended the run.
const LISTED: usize = 50;

#[derive(Args, Default, PartialEq)]
#[command(after_help = "Examples:
  reflect-drain run --dry-run
  reflect-drain run --sandbox /tmp/try --writer rules ~/.claude/projects")]
pub struct RunArgs {
    /// Transcripts or folders of them; they skip the debounce and the per-run cap, never a budget
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Say what would happen, and change nothing but drain.log
    #[arg(long)]
    dry_run: bool,
    /// Skip the debounce, and probe an open breaker or a closed quota gate
    #[arg(long)]
    force: bool,
    /// Sweep first and skip the debounce, as the timer does
    #[arg(long)]
    scheduled: bool,
    /// A hook started this run
    #[arg(long, hide = true)]
    from_hook: bool,
    /// What writes the notes
    #[arg(long, value_parser = clap::builder::PossibleValuesParser::new(writer::all().map(|writer| writer.name())), ignore_case = true)]
    writer: Option<String>,
    /// Exit 1 on any failure
    #[arg(long)]
    strict: bool,
}

pub fn run(arguments: RunArgs, context: &mut Context) -> Result<ExitCode> {
    // A run with no options and no terminal is taken to be a timer's, and prints nothing.
    let has_options = arguments != RunArgs::default() || context.has_global_options();
    let is_quiet = !has_options && !Screen::is_terminal();
    context.flags.writer = arguments.writer;
    context.flags.dry_run = arguments.dry_run;
    let app = context.app();
    let request = Request {
        entries: queue_commands::entries_for(&app, &arguments.paths)
            .map_err(|error| bad_path_error(&arguments.paths, &error))?,
        force: arguments.force,
        scheduled: arguments.scheduled,
        strict: arguments.strict,
        from_hook: arguments.from_hook,
        ..Request::new(job_queue(&app))
    };

    let mut bar = None;
    let mut summary = start::run(&app, request, &mut |progress| {
        if !is_quiet {
            show_progress(&mut bar, &progress);
        }
    });
    if let Some(bar) = bar {
        bar.finish_and_clear();
    }
    let has_hub = app.state.hub.is_joined(&app.config);
    if has_hub && let Some(receiver) = &mut summary.receiver {
        receiver.insert_str(0, "goes to your hub. On one of your machines it then ");
    }
    // A CI machine is deleted after exit 0, so --strict also fails if the hub was not reached.
    let has_missed_the_hub = has_hub && !summary.dry_run && summary.synced.is_none();
    let has_failed = arguments.strict && (summary.has_failure() || has_missed_the_hub);
    if !is_quiet {
        if let Some(error) = &summary.error {
            screen::warn(error);
        }
        let report = start::report(&app, summary, view::open_jobs(&app.config, &app.state.hub));
        context.screen.report(&report.summary, |screen, _| {
            draw(screen, &report, &app.notebook);
            let results = &report.summary.results;
            if let Some(sandbox) = &app.config.flags.sandbox
                && !results.is_empty()
            {
                next_steps::draw(screen, sandbox, results);
            }
        })?;
    }
    Ok(if has_failed {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}

/// Returns the usage error for a path that is not a transcript. A misspelt command is parsed as a
/// path, so the error suggests a command with a similar name.
fn bad_path_error(paths: &[PathBuf], error: &anyhow::Error) -> UsageError {
    let mut message = format!("{error:#}");
    let cli = Cli::command();
    let commands = cli.get_subcommands().map(clap::Command::get_name);
    if let Some(typed) = paths.first()
        && let Some((edits, command)) = nearest(&typed.to_string_lossy(), commands)
        && edits <= 2
    {
        message += &format!("; did you mean `reflect-drain {command}`?");
    }
    UsageError(message)
}

fn show_progress(bar: &mut Option<ProgressBar>, progress: &Progress<'_>) {
    let name = text::one_line(&platform::tilde(progress.transcript));
    if io::stderr().is_terminal() {
        let bar = bar.get_or_insert_with(|| {
            ticking_bar(progress.total, "{bar:20} {pos}/{len} {elapsed} {wide_msg}")
        });
        bar.set_position(progress.done as u64);
        bar.set_message(name);
    } else if progress.done < LISTED {
        screen::progress(&format!(
            "[{}/{}] {name}",
            progress.done + 1,
            progress.total
        ));
    }
}

pub(super) fn ticking_bar(total: usize, template: &str) -> ProgressBar {
    let bar = screen::progress_bar(total as u64, template);
    bar.enable_steady_tick(Duration::from_millis(250));
    bar
}

fn short_name(transcript: &Path) -> String {
    if transcript.as_os_str().is_empty() {
        NO_ENTRY.into()
    } else {
        transcripts::short_name(transcript)
    }
}

pub(super) fn draw(screen: &mut Screen, report: &RunReport, notebook: &Notebook) {
    let summary = &report.summary;
    for warning in &summary.warnings {
        screen.warning(warning);
    }
    if !summary.plan.is_empty() {
        draw_plan(screen, &summary.plan, summary.receiver.as_deref());
    } else if !summary.results.is_empty() {
        draw_results(screen, report);
        screen.blank();
        draw_totals(screen, summary, notebook);
    } else if summary.stopped.is_none() && summary.error.is_none() {
        screen.line(match summary.synced {
            Some(_) => "There is nothing to submit, and no job for this machine.",
            None => "The queue is empty; nothing to do.",
        });
    }
    if let Some(synced) = summary
        .synced
        .filter(|synced| *synced != SyncCounts::default())
    {
        hub::draw_synced(screen, synced);
    }
    // If a fault stopped the run, it was already printed with the entry that failed.
    if let Some(hold) = &summary.stopped
        && hold.cause != Cause::Fault
    {
        let mut why = format!("{}.", hold.reason);
        if let Some(until) = hold.until {
            why += &format!(" It ends {}.", relative(until));
        }
        if matches!(hold.cause, Cause::Debounce | Cause::Breaker) {
            why += " `run --force` does not wait.";
        }
        let label = if summary.dry_run {
            "A run would stop: "
        } else {
            "Stopped: "
        };
        screen.labelled(Tone::Note, label, why);
    }
    if let Some(waiting) = report.still_queued {
        screen.line(format!(
            "The queue holds {}.",
            text::counted(waiting, "session")
        ));
    }
}

fn draw_plan(screen: &mut Screen, plan: &[Planned], receiver: Option<&str>) {
    let mut rows = Vec::new();
    let mut sent = 0;
    let mut total_tokens = 0;
    for planned in plan {
        let mut tokens = String::new();
        if planned.action == PlannedAction::Send {
            tokens = planned.estimated_tokens.to_string();
            sent += 1;
            total_tokens += planned.estimated_tokens;
        }
        let waits = planned
            .waits_for
            .map(|cause| cause.to_string())
            .unwrap_or_default();
        rows.push(vec![
            planned.action.to_string(),
            tokens,
            waits,
            short_name(&planned.transcript),
        ]);
    }
    screen.table(&["would", "tokens", "waits for", "transcript"], &[1], rows);
    screen.blank();
    let entries = text::counted(plan.len(), "session");
    screen.paragraph(format!(
        "Dry run: {sent} of {entries} would go to the writer, about {total_tokens} tokens. \
         Nothing was changed."
    ));
    if sent > 0
        && let Some(receiver) = receiver
    {
        screen.paragraph(format!("Each excerpt {receiver}."));
    }
}

fn draw_results(screen: &mut Screen, report: &RunReport) {
    let results = &report.summary.results;
    let mut unlisted = 0;
    for (position, result) in results.iter().enumerate() {
        let matters = result.charged || !result.notes.is_empty() || result.outcome.ends_run();
        if position < LISTED || matters {
            draw_result(screen, result, &report.titles);
        } else {
            unlisted += 1;
        }
    }
    if unlisted > 0 {
        screen.line(format!("… and {unlisted} more that cost nothing"));
    }
}

fn draw_result(screen: &mut Screen, result: &EntryResult, titles: &HashMap<NoteId, String>) {
    let outcome = result.outcome;
    let (tone, label) = match outcome.effects().class {
        OutcomeClass::Success => (Tone::Good, "learned"),
        OutcomeClass::Empty | OutcomeClass::Withheld => (Tone::Faint, "skipped"),
        OutcomeClass::Deferred => (Tone::Faint, "waiting"),
        OutcomeClass::Failure => (Tone::Bad, "failed"),
    };
    let mut name = short_name(&result.transcript);
    if let Some(project) = &result.project {
        name += &format!(" ({project})");
    } else if outcome.is_skip() {
        name += &format!(": {}", result.detail);
    }
    screen.labelled(tone, &format!("{label:9}"), name);
    let notes = &result.notes;
    for (mark, ids) in [
        ("new", &notes.created),
        ("held", &notes.held),
        ("proof", &notes.updated),
        ("changed", &notes.reworded),
        ("maybe", &notes.candidates),
        ("retired", &notes.archived),
        ("repeat", &notes.repeated),
    ] {
        for id in ids {
            screen.labelled(
                Tone::Faint,
                &format!("  {mark:>7}  "),
                titles.get(id).unwrap_or(&id.0),
            );
        }
    }
    if outcome.is_failure() {
        screen.labelled(Tone::Faint, "      why  ", &result.detail);
        if let Some(fix) = &result.fix {
            screen.labelled(Tone::Faint, "      fix  ", fix);
        }
    }
}

/// Returns a sentence with the calls, tokens and dollars that `results` were charged.
pub(super) fn cost_sentence(results: &[EntryResult]) -> String {
    let calls = results.iter().filter(|result| result.charged).count();
    if calls == 0 {
        return "Nothing was charged.".into();
    }
    let tokens: u64 = results.iter().map(|result| result.tokens).sum();
    let usd: f64 = results.iter().map(|result| result.cost_usd).sum();
    let dollars = drain::dollars(usd, results.iter().any(|result| result.estimated));
    format!(
        "Charged: {}, {} tokens, {dollars}.",
        text::counted(calls, "call"),
        text::compact_number(tokens)
    )
}

fn draw_totals(screen: &mut Screen, summary: &Summary, notebook: &Notebook) {
    let results = &summary.results;
    let spent = cost_sentence(results);
    let submitted = match summary.count(|outcome| outcome == Outcome::Submitted) {
        0 => String::new(),
        count => format!(", {count} waiting on the hub"),
    };
    screen.paragraph(format!(
        "{}: {} learned from, {} skipped, {} failed{submitted}. {spent}",
        text::counted(results.len(), "session"),
        summary.count(Outcome::is_success),
        summary.count(Outcome::is_skip),
        summary.count(Outcome::is_failure),
    ));

    let written: usize = results
        .iter()
        .map(|result| result.notes.created.len())
        .sum();
    if written > 0 {
        let folder = platform::tilde(notebook.documents());
        screen.line(format!(
            "{} written to {folder}",
            text::counted(written, "note")
        ));
    }
    let held: usize = results.iter().map(|result| result.notes.held.len()).sum();
    notes::draw::held_count(screen, held, "note");
}
