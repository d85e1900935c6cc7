//! The `guards replay` command, which tries guards on the tool calls of past sessions.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;

use super::{NO_GUARDS_MESSAGE, PatternArgs};
use crate::app::App;
use crate::drain::queue_commands;
use crate::notes::guard::replay::{self, Replay, ReplayRequest, ReplayedGuard};
use crate::sys::platform::resolve_user_path;
use crate::sys::{clock, text};
use crate::ui::cli::notes::draw;
use crate::ui::cli::screen::{Screen, Tone};

/// The most matching calls to print for each guard. `--json` lists more.
const SHOWN_CALLS: usize = 5;

/// Show what each guard would have done in past sessions
#[derive(Args)]
#[command(after_help = "Examples:
  reflect-drain guards replay --since 2w
  reflect-drain guards replay --command 'git push --force*'

Given patterns, it tries only those, in every project, and stores nothing.")]
pub struct ReplayArgs {
    /// Read these transcripts or folders of them, whatever their age, and no others
    #[arg(value_name = "PATH", conflicts_with = "since")]
    transcripts: Vec<PathBuf>,
    /// How far to look back, such as 12h, 30d or 2w
    #[arg(long, value_name = "SPAN", default_value = "30d", value_parser = clock::parse_span)]
    since: Duration,
    #[command(flatten)]
    patterns: PatternArgs,
}

pub fn run(app: &App, screen: &mut Screen, arguments: ReplayArgs) -> Result<()> {
    let mut transcripts = Vec::new();
    for path in &arguments.transcripts {
        transcripts.extend(queue_commands::transcripts_at(&resolve_user_path(path))?);
    }
    let request = ReplayRequest {
        transcripts,
        since: arguments.since,
        patterns: arguments.patterns.into(),
    };
    let replay = replay::replay(
        app.matcher(),
        &app.notebook,
        &app.state.installation,
        &request,
    )?;
    draw::warn_of_skipped(&replay.skipped);
    screen.report(&replay, draw_all)
}

fn draw_all(screen: &mut Screen, replay: &Replay) {
    if replay.guards.is_empty() {
        return screen.line(NO_GUARDS_MESSAGE);
    }
    for guard in &replay.guards {
        draw_one(screen, guard);
        screen.blank();
    }
    let mut totals = format!(
        "Tried on {} and {} in {}.",
        text::counted(replay.shell_lines, "shell line"),
        text::counted(replay.edits, "edit"),
        text::counted(replay.sessions, "session")
    );
    if replay.unread_lines > 0 {
        let lines = text::counted(replay.unread_lines, "line");
        totals += &format!(" {lines} could not be read, and would have passed.");
    }
    screen.paragraph(totals);
}

fn draw_one(screen: &mut Screen, guard: &ReplayedGuard) {
    match &guard.note {
        Some(note) => draw::summary(screen, note),
        None => {
            screen.line("These patterns");
            draw::guard(screen, &guard.guard);
        }
    }
    if guard.calls == 0 {
        return screen.line("  It matches no call.");
    }
    let calls = text::counted(guard.calls, "call");
    let sessions = text::counted(guard.sessions, "session");
    screen.toned(
        Tone::Note,
        format!(
            "  It matches {calls} in {sessions}, and would have fired at {}:",
            guard.fired
        ),
    );
    for call in guard.newest.iter().take(SHOWN_CALLS) {
        let day = call
            .at
            .map_or("undated".into(), |at| at.date_naive().to_string());
        let label = format!("    {day}  {}  ", call.project);
        screen.labelled(Tone::Faint, &label, &call.what);
    }
    if guard.calls > SHOWN_CALLS {
        screen.toned(
            Tone::Faint,
            format!("    … and {} more", guard.calls - SHOWN_CALLS),
        );
    }
}
