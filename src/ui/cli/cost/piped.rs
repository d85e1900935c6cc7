//! Prints `cost` reports when stdout is not a terminal. They follow the format of reflect's cost
//! reporter, for the scripts that parse it.

use super::CostArgs;
use crate::drain::report::cost::{Costs, Sum};
use crate::drain::report::quota::{QuotaGate, QuotaView};
use crate::store::quota::QuotaReading;
use crate::sys::{clock, text};
use crate::ui::cli::screen::Screen;

pub fn draw(screen: &mut Screen, costs: &Costs, arguments: &CostArgs, folder: &str) {
    let CostArgs { since, by, .. } = arguments;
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

    let mut rows = Vec::new();
    for (key, sum) in costs.groups.iter().take(arguments.max_rows()) {
        let is_outlier = arguments.is_outlier(sum);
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
        let reuse = total.percent_from_cache();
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

pub fn draw_quota(screen: &mut Screen, view: &QuotaView) {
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
    if let Some(remark) = view.remark_on_key() {
        screen.paragraph(remark);
    }
    for (account, other) in &view.others {
        screen.blank();
        screen.line(format!("{account}:"));
        draw_quota(screen, other);
    }
}

/// Formats a quota reading as reflect's report does.
fn describe(reading: &QuotaReading) -> String {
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
