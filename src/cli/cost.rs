use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;

use super::screen::Screen;
use super::{Context, UsageError};
use crate::base::{clock, platform, text};
use crate::model::quota::Reading;
use crate::state::State;
use crate::views;
use crate::views::cost::{Costs, Grouping, Sum};
use crate::views::quota::{QuotaGate, QuotaView};

#[derive(Args)]
#[command(
    after_help = "Examples:\n  reflect-drain cost --since 7d --by outcome\n  reflect-drain cost --quota"
)]
pub struct Arguments {
    /// A span such as 12h, 7d or 2w, a number of days, or `all`
    #[arg(long, value_name = "SPAN", default_value = "30d")]
    since: String,
    /// What to sum by; `writer` is the class of the writer's output, and `harness` the agent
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
    let mut app = match arguments.state_dir {
        Some(_) => context.app(),
        None => context.app_with_news(),
    };
    if let Some(folder) = &arguments.state_dir {
        app.state = State::at(&platform::absolute(folder));
    }
    if arguments.quota {
        return context
            .screen
            .report(&views::quota::quota(&app)?, draw_quota);
    }
    let span = span(&arguments.since)?;
    let costs = views::cost::costs(&app, span, arguments.by, clock::now())?;
    let folder = platform::tilde(&app.state.root);
    context.screen.report(&costs, |screen, costs| {
        draw(screen, costs, arguments, &folder)
    })
}

/// The span that `--since` names; `None` for all time.
fn span(since: &str) -> Result<Option<Duration>, UsageError> {
    if since.eq_ignore_ascii_case("all") {
        return Ok(None);
    }
    match clock::parse_span(since) {
        Ok(span) => Ok(Some(span)),
        Err(expected) => Err(UsageError(format!("--since: {expected}, or `all`"))),
    }
}

fn draw(screen: &mut Screen, costs: &Costs, arguments: &Arguments, folder: &str) {
    let Arguments { since, by, .. } = arguments;
    let total = &costs.total;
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

    let shown = if *by == Grouping::Day {
        usize::MAX
    } else {
        arguments.top
    };
    let mut rows = Vec::new();
    for (key, sum) in costs.groups.iter().take(shown) {
        let is_outlier = sum.max_run_tokens > arguments.outlier_tokens;
        rows.push(cells(key, sum, if is_outlier { "⚠" } else { "" }));
    }
    rows.push(cells("TOTAL", total, ""));
    let by_name = by.to_string();
    if by.counts_notes() {
        let header = [&by_name, "calls", "tokens", "$est", "notes", "$/note", ""];
        screen.table(&header, &[1, 2, 3, 4, 5], rows);
        screen.blank();
        screen.line("notes: those that these calls wrote and that are in use now");
    } else {
        let header = [
            &by_name, "runs", "tokens", "cache_rd", "cache_wr", "io", "$est", "",
        ];
        screen.table(&header, &[1, 2, 3, 4, 5, 6], rows);
        screen.blank();
        let reuse = 100.0 * total.cache_read as f64 / total.tokens.max(1) as f64;
        screen.line(format!("cache reuse: {reuse:.0}% of all tokens"));
    }
    if total.estimated {
        screen.line("~ worked out from tokens and a price, and not reported by the writer");
    }
}

fn cells(key: &str, sum: &Sum, mark: &str) -> Vec<String> {
    let about = if sum.estimated { "~" } else { "" };
    let cost = format!("{about}{:.2}", sum.cost);
    let mut cells = vec![
        key.into(),
        sum.runs.to_string(),
        text::compact_number(sum.tokens),
    ];
    match sum.notes {
        Some(notes) => {
            let each = notes.cost_per_note.map(|usd| format!("{about}{usd:.3}"));
            cells.extend([
                cost,
                notes.notes_in_use.to_string(),
                each.unwrap_or("-".into()),
            ]);
        }
        None => {
            cells.extend([sum.cache_read, sum.cache_creation, sum.io].map(text::compact_number));
            cells.push(cost);
        }
    }
    cells.push(mark.into());
    cells
}

fn draw_quota(screen: &mut Screen, view: &QuotaView) {
    match view.gate {
        QuotaGate::Open => screen.line("quota gate: OPEN"),
        QuotaGate::Closed => screen.line(format!("quota gate: CLOSED ({})", view.reason)),
    }
    for (name, reading) in view.readings() {
        screen.line(format!(
            "  {name:17}: {}",
            reading.map_or("(no data)".into(), describe)
        ));
    }
    if view.gate == QuotaGate::Closed
        && let Some(variable) = view.key_in_use
    {
        screen.paragraph(format!(
            "This is the gate that the timer meets. A run from this shell is billed to \
             {variable}, and passes it."
        ));
    }
    for (account, other) in &view.others {
        screen.blank();
        screen.line(format!("{account}:"));
        draw_quota(screen, other);
    }
}

/// A reading in the words of reflect's report.
fn describe(reading: &Reading) -> String {
    let mut line = reading.status.clone();
    if let Some(used) = reading.utilization {
        line += &format!(" util={:.1}%", used * 100.0);
    }
    line += if reading.is_using_overage {
        " isUsingOverage=True"
    } else {
        " isUsingOverage=False"
    };
    if let Some(resets) = reading.resets() {
        line += &format!(" resets in {}m", (resets - clock::now()).num_minutes());
    }
    line
}
