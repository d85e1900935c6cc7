//! Prints `cost` reports when stdout is a terminal.

use super::CostArgs;
use crate::drain::report::cost::{Costs, Sum};
use crate::drain::report::quota::{QuotaGate, QuotaView};
use crate::store::quota::QuotaReading;
use crate::sys::text;
use crate::ui::cli::screen::{Screen, Tone};
use crate::ui::wording::drain::{dollars, relative};

pub fn draw(screen: &mut Screen, costs: &Costs, arguments: &CostArgs) {
    let period = period(&arguments.since);
    let total = &costs.total;
    if total.runs == 0 {
        return screen.line(format!("Nothing was spent {period}."));
    }
    let spent = dollars(total.cost, total.estimated);
    let tokens = text::compact_number(total.tokens);
    screen.toned(
        Tone::Strong,
        format!("{spent} and {tokens} tokens {period}"),
    );
    screen.blank();

    let by = arguments.by.to_string();
    let mut header = vec![by.as_str(), "results", "tokens", "cost"];
    if arguments.by.counts_notes() {
        header[1] = "calls";
        header.extend(["notes in use", "cost a note"]);
    } else {
        header.push("from cache");
    }
    let shown = &costs.groups[..costs.groups.len().min(arguments.max_rows())];
    let rows = shown.iter().map(|(key, sum)| cells(key, sum));
    screen.table(&header, &[1, 2, 3, 4, 5], rows);

    if shown.len() < costs.groups.len() {
        let more = costs.groups.len() - shown.len();
        screen.toned(Tone::Faint, format!("… and {more} more; --top shows them"));
    }
    for (key, sum) in shown.iter().filter(|(_, sum)| arguments.is_outlier(sum)) {
        let tokens = text::compact_number(sum.max_run_tokens);
        screen.warning(format!("{key} has a single call of {tokens} tokens."));
    }
}

/// Turns the value of `--since` into a phrase, such as "in the last 7 days".
fn period(since: &str) -> String {
    if since.eq_ignore_ascii_case("all") {
        return "so far".into();
    }
    match since.trim_end_matches('d').parse::<u64>() {
        Ok(1) => "in the last day".into(),
        Ok(days) => format!("in the last {days} days"),
        Err(_) => format!("in the last {since}"),
    }
}

fn cells(key: &str, sum: &Sum) -> Vec<String> {
    let mut cells = vec![
        key.to_owned(),
        sum.runs.to_string(),
        text::compact_number(sum.tokens),
        dollars(sum.cost, sum.estimated),
    ];
    if let Some(notes) = sum.notes {
        let each = notes.cost_per_note.map(|usd| dollars(usd, sum.estimated));
        cells.push(notes.notes_in_use.to_string());
        cells.push(each.unwrap_or_default());
    } else if sum.tokens > 0 {
        cells.push(format!("{:.0}%", sum.percent_from_cache()));
    }
    cells
}

pub fn draw_quota(screen: &mut Screen, view: &QuotaView) {
    match view.gate {
        QuotaGate::Open => screen.toned(Tone::Good, "The quota holds nothing back"),
        QuotaGate::Closed => screen.labelled(Tone::Note, "Work waits: ", &view.reason),
    }
    screen.blank();
    let mut rows = Vec::new();
    for (window, reading) in view.readings() {
        rows.extend(reading.map(|reading| window_cells(window, reading)));
    }
    if rows.is_empty() {
        screen.line("The writer has not said how full its plan is.");
    } else {
        screen.table(&["window", "used", "resets", "status"], &[1], rows);
    }
    if let Some(remark) = view.remark_on_key() {
        screen.paragraph(remark);
    }
    for (account, other) in &view.others {
        screen.blank();
        screen.toned(Tone::Strong, account);
        draw_quota(screen, other);
    }
}

fn window_cells(window: &str, reading: &QuotaReading) -> Vec<String> {
    let used = reading.utilization.map(|it| format!("{:.0}%", it * 100.0));
    let mut status = reading.status.clone();
    if reading.is_using_overage {
        status += ", on paid overage";
    }
    vec![
        window.to_owned(),
        used.unwrap_or_default(),
        reading.resets().map(relative).unwrap_or_default(),
        status,
    ]
}
