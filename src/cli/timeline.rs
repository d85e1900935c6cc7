use std::path::Path;

use anyhow::Result;
use chrono::Local;
use clap::{Args, ValueEnum};

use super::Context;
use super::screen::{Screen, Tone};
use super::status::bars;
use crate::base::clock::{self, Time};
use crate::base::platform;
use crate::views::timeline::{self, Lane, Moment, SPAN, Timeline};

const BUCKETS: usize = 24;

#[derive(Args)]
#[command(
    after_help = "Examples:\n  reflect-drain timeline\n  reflect-drain timeline --explain ERR"
)]
pub struct Arguments {
    /// List everything in one lane
    #[arg(long, value_name = "LANE", ignore_case = true)]
    explain: Option<Lane>,
}

pub fn run(arguments: &Arguments, context: &mut Context) -> Result<()> {
    let state = context.app_with_news().state;
    let now = clock::now();
    let lanes = match arguments.explain {
        Some(lane) => &[lane],
        None => Lane::value_variants(),
    };
    let timeline = timeline::timeline(&state, lanes, now)?;
    context.screen.report(&timeline, |screen, timeline| {
        if arguments.explain.is_some() {
            draw_in_full(screen, timeline, &state.errors.path, now);
        } else {
            draw_charts(screen, timeline, now);
        }
    })
}

fn draw_heading(screen: &mut Screen, title: &str, now: Time) {
    let rule = "=".repeat(78);
    let generated = now.format("%Y-%m-%d %H:%M UTC");
    screen.toned(Tone::Faint, &rule);
    screen.line(format!("{title}  (last 2h, generated {generated})"));
    screen.toned(Tone::Faint, &rule);
    screen.blank();
}

fn subject(lane: Lane) -> &'static str {
    match lane {
        Lane::Drains => "Drain runs started",
        Lane::Outcomes => "Entries settled",
        Lane::Errors => "Errors",
    }
}

fn draw_charts(screen: &mut Screen, timeline: &Timeline, now: Time) {
    draw_heading(screen, "Reflect Timeline", now);
    for (lane, moments) in timeline {
        let chart = chart(moments, now);
        let count = moments.len();
        screen.line(format!("{lane}  {chart}  {count:>3}  {}", subject(*lane)));
    }
}

fn chart(moments: &[Moment], now: Time) -> String {
    let mut counts = [0; BUCKETS];
    for moment in moments {
        let age = clock::age(moment.at, now).unwrap_or_default();
        let buckets_ago = (age.div_duration_f64(SPAN) * BUCKETS as f64) as usize;
        counts[(BUCKETS - 1).saturating_sub(buckets_ago)] += 1;
    }
    bars(&counts, counts.into_iter().max().unwrap_or(0))
}

fn draw_in_full(screen: &mut Screen, timeline: &Timeline, errors_file: &Path, now: Time) {
    draw_heading(screen, "Reflect Timeline — Drill-down", now);
    for (lane, moments) in timeline {
        let mut title = subject(*lane).to_owned();
        if *lane == Lane::Errors {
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
