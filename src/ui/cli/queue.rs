//! The `queue` commands: `list`, `add`, `drop` and `retry`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;

use super::screen::{Screen, Tone};
use super::{Context, UsageError};
use crate::drain::queue_commands;
use crate::drain::report::queue::{self, LineView};
use crate::store::hub::job::job_state;
use crate::sys::{platform, text};
use crate::ui::job_queue;
use crate::ui::wording::drain::{line_name, relative};

#[derive(Subcommand)]
#[command(after_help = "Example:\n  reflect-drain queue list --poison")]
pub enum QueueCommand {
    /// List the waiting sessions
    #[command(after_help = "Example:\n  reflect-drain queue list --poison")]
    List {
        /// List the archived ones, with when and why
        #[arg(long)]
        poison: bool,
    },
    /// Queue transcripts for the next run
    #[command(after_help = "Example:\n  reflect-drain queue add --from-start session.jsonl")]
    Add {
        /// Transcripts or folders of them
        #[arg(value_name = "PATH", required = true)]
        paths: Vec<PathBuf>,
        /// Forget how far each was read, and pay for all of it again
        #[arg(long)]
        from_start: bool,
    },
    /// Move waiting entries to the archive
    #[command(after_help = "Example:\n  reflect-drain queue drop session.jsonl")]
    Drop(QueueSelectionArgs),
    /// Bring archived entries back, with clean counters
    #[command(after_help = "Example:\n  reflect-drain queue retry --all")]
    Retry(QueueSelectionArgs),
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct QueueSelectionArgs {
    /// Transcripts, their folders or session ids
    #[arg(value_name = "PATH|SESSION")]
    names: Vec<String>,
    /// Every entry
    #[arg(long)]
    all: bool,
}

pub fn run(command: QueueCommand, context: &mut Context) -> Result<()> {
    let app = match command {
        QueueCommand::List { .. } => context.app_with_hub_refreshed(),
        _ => context.app(),
    };
    let screen = &mut context.screen;
    let (lines, what_happened) = match command {
        QueueCommand::List { poison: true } => {
            return screen.report(
                queue::archived(&app.config, &app.state)?.as_slice(),
                draw_archive,
            );
        }
        QueueCommand::List { poison: false } => {
            return screen.report(queue::waiting(&app)?.as_slice(), draw_queue);
        }
        QueueCommand::Add { paths, from_start } => {
            let entries = queue_commands::entries_for(&app, &paths)
                .map_err(|error| UsageError(format!("{error:#}")))?;
            let added = queue_commands::add(&app.state, &entries, from_start)?;
            if added.len() < entries.len() {
                (added, "added; what was waiting already keeps its place")
            } else {
                (added, "added to the queue")
            }
        }
        QueueCommand::Drop(choice) => (
            queue_commands::drop_lines(&app, job_queue(&app), &choice.names)?,
            "moved to the archive; `queue retry` undoes that",
        ),
        QueueCommand::Retry(choice) => (
            queue_commands::retry(&app, job_queue(&app), &choice.names)?,
            "queued again",
        ),
    };
    let changed = queue::describe(&lines, &app.state.counters)?;
    screen.report(&changed, |screen, changed| {
        screen.line(format!(
            "{} {what_happened}.",
            text::counted(changed.len(), "session")
        ));
    })
}

fn draw_queue(screen: &mut Screen, lines: &[LineView]) {
    if lines.is_empty() {
        return screen.line("The queue is empty.");
    }
    let mut rows = Vec::new();
    for line in lines {
        let mut row = vec![
            line.queued_at.map_or("?".into(), relative),
            line.project.clone().unwrap_or_default(),
            line.retries.to_string(),
            session_name(line),
        ];
        row.extend(line.hub.as_ref().map(|job| job_state(job.state).to_owned()));
        rows.push(row);
    }
    let mut header = vec!["queued", "project", "retries", "session"];
    if lines.iter().any(|line| line.hub.is_some()) {
        header.push("where");
    }
    screen.table(&header, &[2], rows);
    draw_pointer(screen);
}

/// Returns the name by which `explain`, `queue drop` and `queue retry` know a line.
fn session_name(line: &LineView) -> String {
    text::non_empty(line.session_id.clone()).unwrap_or_else(|| line_name(line))
}

fn draw_pointer(screen: &mut Screen) {
    screen.blank();
    screen.toned(
        Tone::Faint,
        "`reflect-drain explain SESSION` has a session's file and history.",
    );
}

fn draw_archive(screen: &mut Screen, lines: &[LineView]) {
    if lines.is_empty() {
        return screen.line("The archive is empty.");
    }
    for line in lines {
        let Some(reason) = &line.archived else {
            continue;
        };
        let when = reason.at.map_or("at an unknown time".into(), relative);
        let why = text::non_empty(platform::without_home(&reason.detail));
        screen.toned(Tone::Strong, session_name(line));
        screen.labelled(
            Tone::Plain,
            "  ",
            format!("{when}: {}", why.unwrap_or(reason.outcome.to_string())),
        );
    }
    draw_pointer(screen);
}
