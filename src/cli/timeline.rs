use anyhow::Result;
use chrono::Local;
use clap::Args;
use serde_json::{Value, json};

use super::screen::{Screen, Tone};
use super::status::bars;
use super::{Context, named};
use crate::base::Named;
use crate::base::clock::{self, Time};
use crate::views::timeline::{Lane, Moment, SPAN};

const BUCKETS: usize = 24;

/// Show the last two hours: drains, outcomes and errors
#[derive(Args)]
#[command(
    after_help = "Examples:\n  reflect-drain timeline\n  reflect-drain timeline --explain ERR"
)]
pub struct Arguments {
    /// List everything in one lane
    #[arg(long, value_name = "LANE", value_parser = named::<Lane>(), ignore_case = true)]
    explain: Option<Lane>,
}

pub fn run(arguments: &Arguments, context: &mut Context) -> Result<()> {
    let (app, now) = (context.app(), clock::now());
    let wanted = Lane::ALL
        .iter()
        .filter(|lane| arguments.explain.is_none_or(|only| only == **lane));
    let lanes = wanted
        .map(|lane| Ok((*lane, lane.moments(&app, now)?)))
        .collect::<Result<Vec<_>>>()?;
    let report: Value = lanes
        .iter()
        .map(|(lane, moments)| (lane.name(), json!(moments)))
        .collect();
    context.screen.report(&report, |screen, _| {
        let kind = if arguments.explain.is_some() {
            " — Drill-down"
        } else {
            ""
        };
        let rule = "=".repeat(78);
        screen.toned(Tone::Faint, &rule);
        screen.line(format!(
            "Reflect Timeline{kind}  (last 2h, generated {})",
            now.format("%Y-%m-%d %H:%M UTC")
        ));
        screen.toned(Tone::Faint, &rule);
        screen.blank();
        for (lane, moments) in &lanes {
            if arguments.explain.is_some() {
                screen.line(format!("▼ {lane} — {}", lane.title(&app)));
                draw_moments(screen, moments);
            } else {
                screen.line(format!(
                    "{lane}  {}  {:>3}  {}",
                    chart(moments, now),
                    moments.len(),
                    lane.subject()
                ));
            }
        }
    })
}

fn chart(moments: &[Moment], now: Time) -> String {
    let mut counts = [0; BUCKETS];
    for age in moments
        .iter()
        .map(|moment| clock::age(moment.at, now).unwrap_or_default())
    {
        counts[(BUCKETS - 1)
            .saturating_sub((age.div_duration_f64(SPAN) * BUCKETS as f64) as usize)] += 1;
    }
    bars(&counts, counts.into_iter().max().unwrap_or(0))
}

fn draw_moments(screen: &mut Screen, moments: &[Moment]) {
    for moment in moments {
        screen.line(format!(
            "  {}  {}",
            moment.at.with_timezone(&Local).format("%H:%M:%S"),
            moment.text
        ));
    }
    screen.line(if moments.is_empty() {
        "  (none in the last 2h)".into()
    } else {
        format!("  ({} total)", moments.len())
    });
}
