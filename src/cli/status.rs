use anyhow::Result;
use clap::Args;

use super::Context;
use super::screen::{Screen, Tone};
use crate::base::{clock, text};
use crate::views::status::{self, Badge, Status};

/// Show whether it is working, on one screen
#[derive(Args)]
#[command(after_help = "Examples:\n  reflect-drain status\n  reflect-drain status --line")]
pub struct Arguments {
    /// One short line, for a status bar
    #[arg(long)]
    line: bool,
}

pub fn run(arguments: &Arguments, context: &mut Context) -> Result<()> {
    let app = context.app();
    if arguments.line {
        context.screen.report(&status::badge(&app), draw_badge)
    } else {
        context.screen.report(&status::status(&app)?, draw)
    }
}

fn draw_badge(screen: &mut Screen, badge: &Badge) {
    let queued = (badge.queued > 0).then(|| format!(" · {} queued", badge.queued));
    let errors = (badge.unacked_errors > 0)
        .then(|| format!(" · {}", text::counted(badge.unacked_errors, "error")));
    screen.line(format!(
        "reflect {}{}{}",
        badge.state,
        queued.unwrap_or_default(),
        errors.unwrap_or_default()
    ));
}

/// One bar for each count, scaled to the largest. Only zero is a dot.
pub fn bars(counts: &[u64], largest: u64) -> String {
    const BARS: [char; 9] = ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    counts
        .iter()
        .map(|count| BARS[(count * 8).div_ceil(largest.max(1)).min(8) as usize])
        .collect()
}

fn draw(screen: &mut Screen, status: &Status) {
    match &status.problem {
        None => match &status.warning {
            None => screen.toned(Tone::Good, "Healthy"),
            Some(warning) => {
                screen.labelled(Tone::Note, "Healthy, but: ", &warning.state);
                screen.labelled(Tone::Faint, "         fix: ", &warning.fix);
            }
        },
        Some(problem) => {
            screen.labelled(Tone::Bad, "Not healthy: ", &problem.state);
            screen.labelled(Tone::Faint, "        fix: ", &problem.fix);
        }
    }
    screen.blank();
    for (label, value) in fields(status) {
        screen.labelled(Tone::Faint, &format!("{label:14}"), value);
    }
    screen.blank();
    let largest = status
        .days
        .iter()
        .map(|day| day.successes.max(day.failures))
        .max()
        .unwrap_or(0);
    let (successes, failures): (Vec<_>, Vec<_>) = status
        .days
        .iter()
        .map(|day| (day.successes, day.failures))
        .unzip();
    for (label, counts, what) in [("14 days", successes, "ok"), ("", failures, "failed")] {
        screen.labelled(
            Tone::Faint,
            &format!("{label:14}"),
            format!(
                "{} {} {what}",
                bars(&counts, largest),
                counts.iter().sum::<u64>()
            ),
        );
    }
}

fn fields(status: &Status) -> Vec<(&'static str, String)> {
    let ago = |time| clock::relative(time, clock::now());
    let or_empty = |text: Option<String>| text.unwrap_or_default();
    let (today, caps) = (&status.today, &status.caps);
    let oldest = or_empty(
        status
            .oldest_queued
            .map(|time| format!(", oldest from {}", ago(time))),
    );
    let archived =
        or_empty((status.archived > 0).then(|| format!("; {} archived", status.archived)));
    let token_cap = or_empty(
        caps.tokens
            .map(|cap| format!(" of {}", text::compact_number(cap))),
    );
    let usd_cap = or_empty(caps.usd.map(|cap| format!(" of ${cap:.2}")));
    let windows = status.quota.iter().map(|window| {
        let used = window.utilization.map_or_else(
            || window.status.clone(),
            |used| format!("{:.0}%", used * 100.0),
        );
        format!("{} {used}, resets {}", window.name, ago(window.expires))
    });
    let next = match &status.hold {
        Some(hold) => hold.until.map_or_else(
            || hold.reason.clone(),
            |until| format!("{}: {}", ago(until), hold.reason),
        ),
        None if !status.healthy => "once that is fixed".into(),
        None if status.queued == 0 => "when a session ends".into(),
        None => "at the next run".into(),
    };
    let held = or_empty(
        (status.notes_held > 0)
            .then(|| format!(", {} held (notes list --review)", status.notes_held)),
    );
    vec![
        (
            "Queue",
            if status.queued == 0 {
                format!("empty{archived}")
            } else {
                format!("{} waiting{oldest}{archived}", status.queued)
            },
        ),
        (
            "Calls today",
            format!(
                "{} of {}: {} ok, {} failed",
                today.calls, caps.calls, today.successes, today.failures
            ),
        ),
        (
            "Spent today",
            format!(
                "${:.2}{usd_cap}, {}{token_cap} tokens",
                today.usd,
                text::compact_number(today.tokens)
            ),
        ),
        (
            "Quota",
            if status.quota.is_empty() {
                "no reading".into()
            } else {
                windows.collect::<Vec<_>>().join("; ")
            },
        ),
        (
            "Breaker",
            status.breaker.clone().unwrap_or_else(|| "closed".into()),
        ),
        (
            "Last success",
            status.last_success.map_or("none".into(), ago),
        ),
        ("Work resumes", next),
        ("Notes", format!("{} in use{held}", status.notes)),
        (
            "Errors",
            if status.unacked_errors == 0 {
                "none".into()
            } else {
                format!("{} unacked (errors list)", status.unacked_errors)
            },
        ),
    ]
}
