use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use super::screen::Screen;
use super::{Context, UsageError};
use crate::app::App;
use crate::base::{clock, platform, text};
use crate::drain::quota::{self, OVERAGE_WINDOW, WINDOWS};
use crate::model::quota::{DEFAULT_WINDOW, Reading};
use crate::state::State;
use crate::views::cost::{self, Costs, Grouping, Sum};

/// Show what was spent
#[derive(Args)]
#[command(
    after_help = "Examples:\n  reflect-drain cost --since 7d --by outcome\n  reflect-drain cost --quota"
)]
pub struct Arguments {
    /// A span such as 12h, 7d or 2w, a number of days, or `all`
    #[arg(long, value_name = "SPAN", default_value = "30d")]
    since: String,
    /// What to sum by; `writer` is the class of the writer's output
    #[arg(long, default_value = "day", ignore_case = true)]
    by: Grouping,
    /// Rows to show, unless by day or as JSON
    #[arg(long, value_name = "N", default_value_t = 15)]
    top: usize,
    /// Mark a row that holds a call of more tokens than this
    #[arg(long, value_name = "N", default_value_t = 5_000_000)]
    outlier_tokens: u64,
    /// Show the quota gate instead
    #[arg(long)]
    quota: bool,
    /// Read another state folder
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
}

pub fn run(arguments: &Arguments, context: &mut Context) -> Result<()> {
    let mut app = context.app();
    arguments
        .state_dir
        .iter()
        .for_each(|folder| app.state = State::at(&platform::absolute(folder)));
    if arguments.quota {
        return show_quota(&app, &mut context.screen);
    }
    let span = (!arguments.since.eq_ignore_ascii_case("all"))
        .then(|| clock::parse_span(&arguments.since))
        .transpose();
    let costs = cost::costs(
        &app.state.ledger,
        span.map_err(|expected| UsageError(format!("--since: {expected}, or `all`")))?,
        arguments.by,
        clock::now(),
    )?;
    context.screen.report(&costs, |screen, _| {
        draw(screen, &costs, arguments, &platform::tilde(&app.state.root))
    })
}

fn draw(screen: &mut Screen, costs: &Costs, arguments: &Arguments, folder: &str) {
    let (since, by, total) = (&arguments.since, arguments.by, costs.total);
    if total.runs == 0 {
        return screen.line(format!(
            "No reflect cost events in the last {since} (looked in {folder})."
        ));
    }
    screen.line(format!(
        "reflect cost — last {since}, by {by}  ({} events, {folder})",
        total.runs
    ));
    screen.blank();
    let row = |key: &str, sum: &Sum, is_outlier: bool| {
        let numbers =
            [sum.tokens, sum.cache_read, sum.cache_creation, sum.io].map(text::compact_number);
        let mark = if is_outlier { "⚠" } else { "" };
        [key.into(), sum.runs.to_string()]
            .into_iter()
            .chain(numbers)
            .chain([format!("{:.2}", sum.cost), mark.into()])
            .collect()
    };
    let shown = costs.groups.iter().take(if by == Grouping::Day {
        usize::MAX
    } else {
        arguments.top
    });
    let rows = shown.map(|(key, sum)| row(key, sum, sum.max_run_tokens > arguments.outlier_tokens));
    let header = [
        &by.to_string(),
        "runs",
        "tokens",
        "cache_rd",
        "cache_wr",
        "io",
        "$est",
        "",
    ];
    screen.table(
        &header,
        &[1, 2, 3, 4, 5, 6],
        rows.chain([row("TOTAL", &total, false)]),
    );
    screen.blank();
    screen.line(format!(
        "cache reuse: {:.0}% of all tokens",
        100.0 * total.cache_read as f64 / total.tokens.max(1) as f64
    ));
}

fn show_quota(app: &App, screen: &mut Screen) -> Result<()> {
    let (settings, now) = (app.settings(), clock::now());
    let mut readings = app.state.quota.readings();
    readings.retain(|_, reading| quota::expiry(reading, settings, now).is_some());
    let closed = quota::check(&readings, settings, now).filter(|_| quota::applies(settings));
    let named = WINDOWS
        .iter()
        .map(|(name, _)| *name)
        .filter(|name| ![OVERAGE_WINDOW, DEFAULT_WINDOW].contains(name));
    let report = json!({
        "windows": named.map(|name| (name, json!(readings.get(name)))).collect::<Value>(),
        "overage": readings.get(OVERAGE_WINDOW),
        "default": readings.get(DEFAULT_WINDOW),
        "gate": if closed.is_some() { "closed" } else { "open" },
        "reason": closed.as_ref().map_or("", |closed| &closed.reason),
        "window": closed.as_ref().map_or("", |closed| closed.window),
        "deferred": app.state.quota.deferral.load(),
        "ttl_sec": quota::ttl(settings).as_secs(),
    });
    let describe = |reading: &Reading| {
        let used = reading
            .utilization
            .map(|used| format!(" util={:.1}%", used * 100.0))
            .unwrap_or_default();
        let resets = reading
            .resets()
            .map(|resets| format!(" resets in {}m", (resets - now).num_minutes()))
            .unwrap_or_default();
        format!(
            "{}{used} isUsingOverage={}{resets}",
            reading.status,
            if reading.is_using_overage {
                "True"
            } else {
                "False"
            }
        )
    };
    screen.report(&report, |screen, _| {
        screen.line(closed.as_ref().map_or("quota gate: OPEN".into(), |closed| {
            format!("quota gate: CLOSED ({})", closed.reason)
        }));
        for (name, _) in WINDOWS {
            screen.line(format!(
                "  {name:17}: {}",
                readings.get(name).map_or("(no data)".into(), describe)
            ));
        }
    })
}
