//! What the drain has spent against each of its caps, and the charts of the last two weeks.

use maud::{Markup, html};

use crate::health::dashboard::Dashboard;
use crate::health::status::Status;
use crate::sys::{clock, text};
use crate::ui::web::html::chart::{self, Axis, Bar};
use crate::ui::web::html::time_element;
use crate::ui::web::pages::layout::PageContext;
use crate::ui::wording::drain::dollars;

/// Renders what is used of a cap, or only what is used if there is no cap.
fn gauge(label: &str, used: f64, cap: Option<f64>, words: &Markup) -> Markup {
    html! {
        div.gauge {
            dt { (label) }
            dd {
                (words)
                @if let Some(cap) = cap {
                    meter aria-label=(label) value=(used) max=(cap) high=(cap * 0.8) optimum="0" {}
                }
            }
        }
    }
}

pub fn caps(visit: &PageContext<'_>, status: &Status) -> Markup {
    let Status { today, caps, .. } = status;
    let now = clock::now();
    let money = |label, used: f64, is_estimated, cap: Option<f64>| {
        let words = html! { (dollars(used, is_estimated)) @if let Some(cap) = cap { " of " (dollars(cap, false)) } };
        gauge(label, used, cap, &words)
    };
    let count = |label, used: u64, cap: u64| {
        let words = html! { (text::compact_number(used)) " of " (text::compact_number(cap)) };
        gauge(label, used as f64, Some(cap as f64), &words)
    };
    let in_last_hour = today
        .recent_calls
        .iter()
        .filter(|at| clock::within(**at, clock::HOUR, now));
    html! {
        h2 { "Spend and caps" }
        dl {
            (money("Spent today", today.usd, today.estimated, caps.usd))
            @if caps.monthly_usd.is_some() { (money("Spent this month", today.month_usd, false, caps.monthly_usd)) }
            (count("Calls today", today.calls, caps.calls))
            @if let Some(cap) = visit.app.settings().calls_per_hour {
                (count("Calls in the last hour", in_last_hour.count() as u64, cap))
            }
            @if let Some(cap) = caps.tokens { (count("Tokens today", today.tokens, cap)) }
            @for window in &status.quota {
                @let label = format!("Plan used: {}, {}", window.account, window.name.replace('_', " "));
                (gauge(&label, window.utilization.unwrap_or_default(), window.utilization.map(|_| 1.0), &html! {
                    @if let Some(used) = window.utilization { (format!("{:.0}%", used * 100.0)) } @else { (window.status) }
                    " until " (time_element(window.expires))
                }))
            }
        }
        @if today.approved_usd > 0.0 {
            p {
                code { "learn" } " has also spent " (dollars(today.approved_usd, false))
                " today. You approved that, so the daily caps leave it out."
            }
        }
        p.faint { "Days are in UTC. The next begins on " (time_element(clock::next_midnight(now))) " your time." }
    }
}

pub fn dollars_chart(dashboard: &Dashboard) -> Markup {
    let mut bars = Vec::new();
    for &(day, usd) in &dashboard.spend {
        let (parts, label) = (vec![("spent", usd)], dollars(usd, false));
        bars.push(Bar { day, parts, label });
    }
    let total = dashboard.spend.iter().fold(0.0, |sum, (_, usd)| sum + usd);
    let axis = Axis {
        unit: 0.01,
        label: |usd| {
            if usd < 10.0 {
                dollars(usd, false)
            } else {
                format!("${usd:.0}")
            }
        },
    };
    let caption = html! { h2 { "Spend by day (UTC)" } span { (dollars(total, false)) " in all" } };
    chart::by_day(&caption, &bars, &axis)
}

pub fn sessions_chart(status: &Status) -> Markup {
    let (mut bars, mut successes, mut failures) = (Vec::new(), 0, 0);
    for day in &status.days {
        successes += day.successes;
        failures += day.failures;
        bars.push(Bar {
            day: day.day,
            parts: vec![("good", day.successes as f64), ("bad", day.failures as f64)],
            label: format!("{} read, {} failed", day.successes, day.failures),
        });
    }
    let axis = Axis {
        unit: 1.0,
        label: |count| text::compact_number(count as u64),
    };
    let caption = html! {
        h2 { "Sessions by day (UTC)" }
        span { span.good { (successes) " read" } ", " span.bad[failures > 0] { (failures) " failed" } }
    };
    chart::by_day(&caption, &bars, &axis)
}
