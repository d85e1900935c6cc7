//! Prints the timeline when stdout is a terminal.

use chrono::Local;

use super::{BUCKETS, chart};
use crate::drain::report::timeline::{Timeline, TimelineLane};
use crate::sys::clock::Time;
use crate::ui::cli::screen::{Screen, Tone};

fn label(lane: TimelineLane) -> &'static str {
    match lane {
        TimelineLane::Drains => "Runs",
        TimelineLane::Outcomes => "Results",
        TimelineLane::Errors => "Errors",
    }
}

pub fn draw_charts(screen: &mut Screen, timeline: &Timeline, now: Time) {
    if timeline.values().all(Vec::is_empty) {
        return screen.line("Nothing has happened in the last two hours.");
    }
    screen.toned(Tone::Strong, "The last two hours");
    screen.blank();
    for (lane, moments) in timeline {
        let bars = chart(moments, now);
        screen.field(label(*lane), format!("{bars} {}", moments.len()));
    }
    let (start, end) = ("2h ago", "now");
    let room = BUCKETS - start.len();
    screen.toned(Tone::Faint, format!("{:14}{start}{end:>room$}", ""));
    screen.blank();
    screen.paragraph("`--explain DRN` lists the runs, `OUT` the results and `ERR` the errors.");
}

pub fn draw_in_full(screen: &mut Screen, timeline: &Timeline) {
    for (lane, moments) in timeline {
        let title = format!("{} of the last two hours", label(*lane));
        if moments.is_empty() {
            screen.line(format!("{title}: none."));
            continue;
        }
        screen.toned(Tone::Strong, title);
        screen.blank();
        for moment in moments {
            let time = moment.at.with_timezone(&Local).format("%H:%M:%S  ");
            screen.labelled(Tone::Faint, &time.to_string(), &moment.text);
        }
    }
}
