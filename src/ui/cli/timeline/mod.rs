//! The `timeline` command, which shows the runs, outcomes and errors of the last two hours.

mod piped;
mod terminal;

use anyhow::Result;
use clap::{Args, ValueEnum};

use super::Context;
use super::screen::Screen;
use super::status::sparkline;
use crate::drain::report::timeline::{self, Moment, SPAN, TimelineLane};
use crate::sys::clock::{self, Time};

const BUCKETS: usize = 24;

#[derive(Args)]
#[command(
    after_help = "Examples:\n  reflect-drain timeline\n  reflect-drain timeline --explain ERR"
)]
pub struct TimelineArgs {
    /// List everything in one lane: runs (DRN), their results (OUT) or errors (ERR)
    #[arg(long, value_name = "LANE", ignore_case = true)]
    explain: Option<TimelineLane>,
}

pub fn run(arguments: &TimelineArgs, context: &mut Context) -> Result<()> {
    let state = context.app_with_hub_refreshed().state;
    let now = clock::now();
    let lanes = match arguments.explain {
        Some(lane) => &[lane],
        None => TimelineLane::value_variants(),
    };
    let timeline = timeline::timeline(&state, lanes, now)?;
    context.screen.report(&timeline, |screen, timeline| {
        match (Screen::is_terminal(), arguments.explain) {
            (true, None) => terminal::draw_charts(screen, timeline, now),
            (true, Some(_)) => terminal::draw_in_full(screen, timeline),
            (false, None) => piped::draw_charts(screen, timeline, now),
            (false, Some(_)) => piped::draw_in_full(screen, timeline, &state.errors.path, now),
        }
    })
}

/// Returns a sparkline of `moments`, with one bar for every five minutes and the latest last.
fn chart(moments: &[Moment], now: Time) -> String {
    let mut counts = [0; BUCKETS];
    for moment in moments {
        let age = clock::age(moment.at, now).unwrap_or_default();
        let buckets_ago = (age.div_duration_f64(SPAN) * BUCKETS as f64) as usize;
        counts[(BUCKETS - 1).saturating_sub(buckets_ago)] += 1;
    }
    sparkline(&counts, counts.into_iter().max().unwrap_or(0))
}
