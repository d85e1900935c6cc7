//! The `status` command, as a full screen or as one line for a status bar.

use std::io::{self, IsTerminal};

use anyhow::Result;
use clap::Args;

use super::Context;
use super::notes::stats;
use super::screen::{Screen, Tone};
use crate::health::status::{self, Badge, Status};
use crate::hooks::status_line;
use crate::sys::text;
use crate::ui::wording::drain::{
    breaker, calls, hub, last_success, queue, quota, relative, resumes, spent,
};

#[derive(Args)]
#[command(after_help = "Examples:\n  reflect-drain status\n  reflect-drain status --line")]
pub struct StatusArgs {
    /// One short line, for a status bar
    #[arg(long)]
    line: bool,
    /// Read Claude Code's status-line input, and tell the quota gate how full the plan is
    #[arg(long, requires = "line")]
    quota_from_stdin: bool,
}

pub fn run(arguments: &StatusArgs, context: &mut Context) -> Result<()> {
    if arguments.line {
        let app = context.app();
        if arguments.quota_from_stdin && !io::stdin().is_terminal() {
            status_line::record(&app, io::stdin().lock());
        }
        context.screen.report(&status::badge(&app), draw_badge)
    } else {
        context
            .screen
            .report(&status::status(&context.app_with_hub_refreshed()), draw)
    }
}

fn draw_badge(screen: &mut Screen, badge: &Badge) {
    let mut line = format!("reflect {}", badge.state);
    if badge.queued > 0 {
        line += &format!(" · {} queued", badge.queued);
    }
    if let Some(time) = badge.resumes {
        let when = relative(time);
        line += &if badge.held == badge.queued {
            format!(" · resumes {when}")
        } else {
            format!(" · {} held, resumes {when}", badge.held)
        };
    }
    if badge.unacked_errors > 0 {
        line += &format!(" · {}", text::counted(badge.unacked_errors, "error"));
    }
    screen.line(line);
}

/// Returns a sparkline with one bar for each count, scaled to `largest`. Only zero is drawn as a
/// dot.
pub fn sparkline(counts: &[u64], largest: u64) -> String {
    const BARS: [char; 9] = ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let mut bars = String::new();
    for count in counts {
        let height = (count * 8).div_ceil(largest.max(1)).min(8);
        bars.push(BARS[height as usize]);
    }
    bars
}

fn draw(screen: &mut Screen, status: &Status) {
    if let Some(problem) = &status.problem {
        screen.labelled(Tone::Bad, "Not healthy: ", &problem.state);
        screen.labelled(Tone::Faint, "        fix: ", &problem.fix);
    } else if let Some(warning) = &status.warning {
        screen.labelled(Tone::Note, "Healthy, but: ", &warning.state);
        screen.labelled(Tone::Faint, "         fix: ", &warning.fix);
    } else {
        screen.toned(Tone::Good, "Healthy");
    }
    screen.blank();

    screen.field("Queue", queue(status));
    if let Some(view) = &status.hub {
        screen.field("Hub", hub(view));
    }
    screen.field("Calls today", calls(status));
    screen.field("Spent today", spent(status));
    screen.field("Quota", quota(status));
    screen.field("Breaker", breaker(status));
    screen.field("Last success", last_success(status));
    screen.field("Work resumes", resumes(status));
    screen.field("Notes", notes(status));
    stats::draw_in_status(screen, &status.note_events);
    screen.field("Errors", errors(status));
    screen.blank();
    draw_chart(screen, status);
}

fn draw_chart(screen: &mut Screen, status: &Status) {
    let successes: Vec<u64> = status.days.iter().map(|day| day.successes).collect();
    let failures: Vec<u64> = status.days.iter().map(|day| day.failures).collect();
    let largest = *successes.iter().chain(&failures).max().unwrap_or(&0);
    for (label, counts, what) in [("14 days", successes, "ok"), ("", failures, "failed")] {
        let total: u64 = counts.iter().sum();
        let bars = sparkline(&counts, largest);
        screen.field(label, format!("{bars} {total} {what}"));
    }
}

fn notes(status: &Status) -> String {
    match status.notes_held {
        0 => format!("{} in use", status.notes),
        held => format!("{} in use, {held} held (notes list --review)", status.notes),
    }
}

fn errors(status: &Status) -> String {
    match status.unacked_errors {
        0 => "none".into(),
        unacked => format!("{unacked} unacked (errors list)"),
    }
}
