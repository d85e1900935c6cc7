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
use crate::ui::wording::drain::{calls, hub, last_success, quota, relative, resumes, spent};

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

/// Shows the status and the next step, for the program's bare name at a terminal.
pub fn welcome(context: &mut Context) -> Result<()> {
    let status = status::status(&context.app_with_hub_refreshed());
    context.screen.report(&status, |screen, status| {
        draw(screen, status);
        screen.blank();
        screen.labelled(Tone::Strong, "Next: ", next_step(status));
        screen.toned(Tone::Faint, "`reflect-drain --help` lists the commands.");
    })
}

fn next_step(status: &Status) -> &str {
    if let Some(problem) = &status.problem {
        &problem.fix
    } else if status.notes_held > 0 {
        "`reflect-drain notes review` goes through the rules that wait for you."
    } else if status.queued > 0 && status.hold.is_none() {
        "`reflect-drain run` learns from the waiting sessions now."
    } else if status.notes == 0 {
        "`reflect-drain learn` says what learning from your past sessions would cost."
    } else {
        "`reflect-drain notes list` shows the rules."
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

    screen.field("Rules", rules(status));
    stats::draw_in_status(screen, &status.note_events);
    screen.field("Sessions", sessions(status));
    if let Some(view) = &status.hub {
        screen.field("Hub", hub(view));
    }
    screen.field("Spent today", spent(status));
    screen.field("Calls today", calls(status));
    if !status.quota.is_empty() {
        screen.field("Plan used", quota(status));
    }
    if let Some(cause) = &status.breaker {
        screen.field("Writer", cause);
    }
    screen.field("Last learned", last_success(status));
    screen.field("Learns next", resumes(status));
    if status.unacked_errors > 0 {
        screen.field(
            "Errors",
            format!("{} new (errors list)", status.unacked_errors),
        );
    }
    screen.blank();
    draw_chart(screen, status);
}

fn draw_chart(screen: &mut Screen, status: &Status) {
    let successes: Vec<u64> = status.days.iter().map(|day| day.successes).collect();
    let failures: Vec<u64> = status.days.iter().map(|day| day.failures).collect();
    let largest = *successes.iter().chain(&failures).max().unwrap_or(&0);
    for (label, counts, what) in [
        ("14 days", successes, "learned from"),
        ("", failures, "failed"),
    ] {
        let total: u64 = counts.iter().sum();
        let bars = sparkline(&counts, largest);
        screen.field(label, format!("{bars} {total} {what}"));
    }
}

fn rules(status: &Status) -> String {
    match status.notes_held {
        0 => format!("{} in use", status.notes),
        held => format!("{} in use, {held} to review (notes review)", status.notes),
    }
}

fn sessions(status: &Status) -> String {
    let mut line = match status.queued {
        0 => "none waiting".to_owned(),
        queued => format!("{queued} waiting"),
    };
    if let Some(oldest) = status.oldest_queued {
        line += &format!(", oldest from {}", relative(oldest));
    }
    if status.archived > 0 {
        line += &format!("; {} set aside (queue list --poison)", status.archived);
    }
    line
}
