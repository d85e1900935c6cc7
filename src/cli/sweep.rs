use std::time::Duration;

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::Context;
use super::screen::{Screen, Tone};
use crate::base::{clock, platform, text};
use crate::intake::forecast::{Forecast, forecast};
use crate::intake::sweep;
use crate::model::entry::Entry;

/// `--json` has them all.
const LISTED: usize = 20;

/// Queue quiet transcripts that have unread turns
#[derive(Args)]
#[command(
    after_help = "Examples:\n  reflect-drain sweep\n  reflect-drain sweep --since 30d --dry-run"
)]
pub struct Arguments {
    /// Backfill every session of this span, such as 12h, 30d or 2w
    #[arg(long, value_name = "SPAN", value_parser = clock::parse_span)]
    since: Option<Duration>,
    /// Say what would be queued and how long it would take
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
struct Report {
    dry_run: bool,
    scanned: usize,
    sessions: usize,
    estimated_tokens: u64,
    #[serde(flatten)]
    forecast: Forecast,
    near_cleanup: usize,
    entries: Vec<Entry>,
}

pub fn run(arguments: &Arguments, context: &mut Context) -> Result<()> {
    context.flags.dry_run = arguments.dry_run;
    let app = context.app();
    let (settings, dry_run) = (app.settings(), app.settings().dry_run);
    if let Some(reason) = sweep::switched_off(&app, arguments.since.is_some()).filter(|_| !dry_run)
    {
        return super::pause::say_off(&reason, context);
    }
    let swept = sweep::sweep(&app, arguments.since)?;
    let report = Report {
        dry_run,
        forecast: forecast(&swept, settings),
        scanned: swept.scanned,
        sessions: swept.entries.len(),
        estimated_tokens: swept.estimated_tokens,
        near_cleanup: swept.near_cleanup,
        entries: swept.entries,
    };
    context.screen.report(&report, |screen, report| {
        draw(screen, report, arguments.since.is_some())
    })
}

fn draw(screen: &mut Screen, report: &Report, is_backfill: bool) {
    if report.dry_run && report.sessions > 0 {
        report.entries.iter().take(LISTED).for_each(|entry| {
            screen.toned(Tone::Faint, platform::tilde(entry.transcript.as_path()))
        });
        if report.sessions > LISTED {
            screen.line(format!(
                "… and {} more; --json lists them all",
                report.sessions - LISTED
            ));
        }
        screen.blank();
    }
    let verb = if report.dry_run {
        "would be queued"
    } else {
        "queued"
    };
    screen.line(format!(
        "{} {verb}, of {} looked at.",
        text::counted(report.sessions, "session"),
        text::counted(report.scanned, "transcript")
    ));
    if is_backfill && report.sessions > 0 {
        let time = report
            .forecast
            .days
            .map_or("the current budget allows no call".into(), |days| {
                format!("{} under the current budget", text::counted(days, "day"))
            });
        let (tokens, usd) = (
            text::compact_number(report.estimated_tokens),
            report.forecast.estimated_usd,
        );
        screen.paragraph(format!(
            "About {tokens} tokens and ${usd:.2} at list prices; {time}. New sessions go first."
        ));
    }
    if report.near_cleanup > 0 {
        let count = text::counted(report.near_cleanup, "transcript");
        screen.labelled(Tone::Note, "Warning: ", format!("{count} may soon be deleted by Claude Code's 30-day clean-up. Raise its `cleanupPeriodDays` to keep them."));
    }
}
