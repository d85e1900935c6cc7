//! Prints the timeline when stdout is not a terminal. It follows reflect's format, for the scripts
//! that parse it.

use std::path::Path;

use chrono::Local;

use super::chart;
use crate::drain::report::timeline::{Timeline, TimelineLane};
use crate::sys::clock::Time;
use crate::sys::platform;
use crate::ui::cli::screen::{Screen, Tone};

fn draw_heading(screen: &mut Screen, title: &str, now: Time) {
    let rule = "=".repeat(78);
    let generated = now.format("%Y-%m-%d %H:%M UTC");
    screen.toned(Tone::Faint, &rule);
    screen.line(format!("{title}  (last 2h, generated {generated})"));
    screen.toned(Tone::Faint, &rule);
    screen.blank();
}

fn subject(lane: TimelineLane) -> &'static str {
    match lane {
        TimelineLane::Drains => "Drain runs started",
        TimelineLane::Outcomes => "Entries settled",
        TimelineLane::Errors => "Errors",
    }
}

pub fn draw_charts(screen: &mut Screen, timeline: &Timeline, now: Time) {
    draw_heading(screen, "Reflect Timeline", now);
    for (lane, moments) in timeline {
        let chart = chart(moments, now);
        let count = moments.len();
        screen.line(format!("{lane}  {chart}  {count:>3}  {}", subject(*lane)));
    }
}

pub fn draw_in_full(screen: &mut Screen, timeline: &Timeline, errors_file: &Path, now: Time) {
    draw_heading(screen, "Reflect Timeline — Drill-down", now);
    for (lane, moments) in timeline {
        let mut title = subject(*lane).to_owned();
        if *lane == TimelineLane::Errors {
            let file = platform::tilde(errors_file);
            title += &format!(" written to {file} (unacked only)");
        }
        screen.line(format!("▼ {lane} — {title}"));
        for moment in moments {
            let time = moment.at.with_timezone(&Local).format("%H:%M:%S");
            screen.line(format!("  {time}  {}", moment.text));
        }
        match moments.len() {
            0 => screen.line("  (none in the last 2h)"),
            total => screen.line(format!("  ({total} total)")),
        }
    }
}
