//! The `sweep` command.

use std::time::Duration;

use anyhow::Result;
use clap::Args;

use super::screen::{Screen, Tone};
use super::{Context, pause};
use crate::drain::sweep::forecast::Forecast;
use crate::drain::sweep::past::PastSessions;
use crate::drain::sweep::{self, SweepReport};
use crate::sys::{clock, platform, text};

/// The most transcripts that a dry run prints. `--json` lists them all.
const LISTED: usize = 20;

#[derive(Args)]
#[command(
    after_help = "Examples:\n  reflect-drain sweep\n  reflect-drain sweep --since 30d --dry-run"
)]
pub struct SweepArgs {
    /// Backfill every session of this span, such as 12h, 30d or 2w
    #[arg(long, value_name = "SPAN", value_parser = clock::parse_span)]
    since: Option<Duration>,
    /// Say what would be queued and how long it would take
    #[arg(long)]
    dry_run: bool,
}

pub fn run(arguments: &SweepArgs, context: &mut Context) -> Result<()> {
    context.flags.dry_run = arguments.dry_run;
    let is_backfill = arguments.since.is_some();
    match sweep::sweep(&context.app(), arguments.since)? {
        Ok(report) => context
            .screen
            .report(&report, |screen, report| draw(screen, report, is_backfill)),
        Err(off) => pause::report_switched_off(&mut context.screen, &off),
    }
}

fn draw(screen: &mut Screen, report: &SweepReport, is_backfill: bool) {
    if report.dry_run && report.sessions > 0 {
        for entry in report.entries.iter().take(LISTED) {
            screen.toned(Tone::Faint, platform::tilde(entry.subject.name()));
        }
        if report.sessions > LISTED {
            let more = report.sessions - LISTED;
            screen.line(format!("… and {more} more; --json lists them all"));
        }
        screen.blank();
    }
    let verb = if report.dry_run {
        "would be queued"
    } else {
        "queued"
    };
    let sessions = text::counted(report.sessions, "session");
    let scanned = text::counted(report.scanned, "transcript");
    screen.line(format!("{sessions} {verb}, of {scanned} looked at."));

    if is_backfill && report.sessions > 0 {
        screen.paragraph(backfill_estimate(report.estimated_tokens, &report.forecast));
    }
    for reason in &report.unreadable {
        screen.warning(reason);
    }
    for (cleanup, count) in &report.cleanups {
        let transcripts = text::counted(*count, "transcript");
        screen.warning(format!(
            "{transcripts} may soon be deleted by {}. {}",
            cleanup.name, cleanup.how_to_keep
        ));
    }
}

/// Returns the sentences that give a backfill's estimated tokens, price and duration.
fn backfill_estimate(estimated_tokens: u64, forecast: &Forecast) -> String {
    let time = match forecast.days {
        Some(days) => format!("{} under the current budget", text::counted(days, "day")),
        None => "the current budget allows no call".into(),
    };
    let tokens = text::compact_number(estimated_tokens);
    let usd = forecast.estimated_usd;
    format!(
        "About {tokens} tokens and ${usd:.2} at list prices; {time}. New sessions go first. `reflect-drain learn` takes them all at once."
    )
}

/// Prints the suggestion to backfill past sessions, for `install` and `doctor`.
pub(super) fn draw_past_sessions(screen: &mut Screen, past: &PastSessions) {
    let sessions = text::counted(past.sessions, "past session");
    screen.blank();
    screen.paragraph(format!(
        "{sessions} could be learned from, for about ${:.2} at list prices, with `{}`.",
        past.forecast.estimated_usd, past.command
    ));
}
