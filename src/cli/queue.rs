use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use serde::Serialize;

use super::screen::{Screen, Tone};
use super::{Context, UsageError};
use crate::app::App;
use crate::base::clock::{self, Time};
use crate::base::disk::Durability;
use crate::base::{platform, text};
use crate::model::entry::{Line, Trigger};
use crate::model::outcome::{Outcome, Recorded};
use crate::model::row::Row;
use crate::ops::queue as requeue;
use crate::state::queue_lines;

/// See and change what is waiting; safe while a drain runs
#[derive(Subcommand)]
#[command(after_help = "Example:\n  reflect-drain queue list --poison")]
pub enum Command {
    /// List the waiting entries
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
    Drop(Choice),
    /// Bring archived entries back, with clean counters
    #[command(after_help = "Example:\n  reflect-drain queue retry --all")]
    Retry(Choice),
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Choice {
    /// Transcripts, their folders or session ids
    #[arg(value_name = "PATH|SESSION")]
    names: Vec<String>,
    /// Every entry
    #[arg(long)]
    all: bool,
}

#[derive(Serialize)]
struct Listed {
    /// Empty for a line that is no entry.
    transcript_path: String,
    session_id: String,
    trigger: String,
    queued_at: Option<Time>,
    retries: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    archived: Option<Reason>,
}

#[derive(Serialize)]
struct Reason {
    at: Option<Time>,
    outcome: String,
    detail: String,
}

pub fn run(command: Command, context: &mut Context) -> Result<()> {
    let app = context.app();
    let (lines, verb) = match command {
        Command::List { poison: true } => {
            let archived = requeue::archived_with_reasons(&app)?.into_iter();
            let listed = listed(
                &app,
                archived.map(|(line, row)| {
                    (
                        line,
                        Some(row.unwrap_or_else(|| Row {
                            at: None,
                            outcome: Recorded::Foreign("unknown".into()),
                            ..Row::new(clock::now(), Outcome::Poison)
                        })),
                    )
                }),
            )?;
            return context
                .screen
                .report(&listed, |screen, listed| draw_archive(screen, listed));
        }
        Command::List { poison: false } => {
            let listed = listed(
                &app,
                app.state
                    .queue
                    .lines()?
                    .into_iter()
                    .map(|line| (line, None)),
            )?;
            return context
                .screen
                .report(&listed, |screen, listed| draw_queue(screen, listed));
        }
        Command::Add { paths, from_start } => {
            let entries = requeue::entries_for(&app, &paths)
                .map_err(|error| UsageError(format!("{error:#}")))?;
            if from_start {
                requeue::rewind(&app, &entries)?;
            }
            let added = requeue::add(&app, &entries, Durability::Synced)?;
            let verb = if added.len() < entries.len() {
                "added; what was waiting already keeps its place"
            } else {
                "added to the queue"
            };
            (
                added
                    .iter()
                    .map(queue_lines::line_of)
                    .collect::<Result<_>>()?,
                verb,
            )
        }
        Command::Drop(choice) => (
            requeue::drop_lines(&app, &choice.names)?,
            "moved to the archive; `queue retry` undoes that",
        ),
        Command::Retry(choice) => (requeue::retry(&app, &choice.names)?, "queued again"),
    };
    let listed = listed(&app, lines.into_iter().map(|line| (line, None)))?;
    context.screen.report(&listed, |screen, listed| {
        screen.line(format!("{} {verb}.", text::counted(listed.len(), "entry")))
    })
}

fn listed(app: &App, lines: impl Iterator<Item = (Line, Option<Row>)>) -> Result<Vec<Listed>> {
    let counters = app.state.counters.load()?;
    let listed = lines.map(|(line, row)| {
        let entry = line.entry.unwrap_or_default();
        Listed {
            retries: counters.of(&entry.transcript).retries,
            queued_at: entry.queued_at,
            transcript_path: entry.transcript.display().to_string(),
            session_id: entry.session.unwrap_or_default(),
            trigger: entry
                .trigger
                .as_ref()
                .map(Trigger::to_string)
                .unwrap_or_default(),
            archived: row.map(|row| Reason {
                at: row.at,
                outcome: row.outcome.to_string(),
                detail: row.detail,
            }),
        }
    });
    Ok(listed.collect())
}

fn name(listed: &Listed) -> String {
    if listed.transcript_path.is_empty() {
        "(a line that is no entry)".into()
    } else {
        platform::tilde(&listed.transcript_path)
    }
}

fn ago(time: Option<Time>) -> String {
    time.map_or("at an unknown time".into(), |time| {
        clock::relative(time, clock::now())
    })
}

fn draw_queue(screen: &mut Screen, listed: &[Listed]) {
    if listed.is_empty() {
        return screen.line("The queue is empty.");
    }
    let row = |entry: &Listed| {
        vec![
            entry.queued_at.map_or("?".into(), |at| ago(Some(at))),
            entry.trigger.clone(),
            entry.retries.to_string(),
            name(entry),
        ]
    };
    screen.table(
        &["queued", "by", "retries", "transcript"],
        &[2],
        listed.iter().map(row),
    );
}

fn draw_archive(screen: &mut Screen, listed: &[Listed]) {
    if listed.is_empty() {
        return screen.line("The archive is empty.");
    }
    for (entry, reason) in listed
        .iter()
        .filter_map(|entry| Some((entry, entry.archived.as_ref()?)))
    {
        screen.toned(Tone::Strong, name(entry));
        let detail = if reason.detail.is_empty() {
            String::new()
        } else {
            format!(": {}", platform::without_home(&reason.detail))
        };
        screen.labelled(
            Tone::Plain,
            "  ",
            format!("{}, {}{detail}", reason.outcome, ago(reason.at)),
        );
    }
}
