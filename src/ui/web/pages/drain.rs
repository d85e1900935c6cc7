//! The drain's dashboard page: its health, its budgets, the last two weeks and its latest outcomes.

use maud::{Markup, html};
use serde::Deserialize;

use super::flash::CompletedAction;
use super::layout::{NavSection, PageContext};
use super::{address, cards, queue};
use crate::drain::pause;
use crate::health::dashboard::Dashboard;
use crate::health::doctor::CheckView;
use crate::health::status::Status;
use crate::store::errors::ErrorRecord;
use crate::store::errors::condition::Level;
use crate::store::ledger::row::Row;
use crate::sys::text;
use crate::ui::web::html::chart::{self, Bar};
use crate::ui::web::html::{fields, prose, time_element};
use crate::ui::web::request::{HttpRequest, HttpResult};
use crate::ui::wording::{drain, notes};

const ERRORS: usize = 10;
const FAILED_NOTES: usize = 5;

pub fn tabs(visit: &PageContext<'_>) -> Markup {
    let tabs = [
        ("drain", "Overview"),
        ("queue", "Queue"),
        ("archive", "Archive"),
    ];
    html! {
        h1 { "Drain" }
        (visit.tabs(&tabs.map(|(address, name)| (address.to_owned(), name))))
    }
}

pub fn show(call: &HttpRequest) -> HttpResult {
    let visit = PageContext::for_reading(call, NavSection::Drain)?;
    let dashboard = call.site.dashboard(visit.app, &visit.library, &visit.stamp);
    let status = &dashboard.status;
    let content = html! {
        (tabs(&visit))
        div #dashboard data-live {
            (health(&visit, &dashboard))
            div.columns {
                section.card { h2 { "Work" } (work(status)) }
                section.card { h2 { "Budgets and quota" } (budgets(status)) }
                section.card { (spend_chart(&dashboard)) }
                section.card { (outcome_chart(status)) }
            }
            (errors(&visit, &dashboard.errors))
            (note_stats(status))
            section.card { h2 { "Latest outcomes" } (latest_outcomes(&visit, &dashboard.recent)) }
        }
    };
    visit.show("Drain", &content)
}

fn health(visit: &PageContext<'_>, dashboard: &Dashboard) -> Markup {
    let (sound, unsound): (Vec<_>, Vec<_>) = dashboard
        .checks
        .iter()
        .partition(|it| it.level == Level::Ok);
    let (class, word) = match (dashboard.status.healthy, dashboard.is_paused) {
        (false, _) => ("bad", "Not healthy"),
        (true, true) => ("warn", "Paused"),
        (true, false) => ("good", "Healthy"),
    };
    html! {
        section #health .card {
            div.title {
                h2 class=(class) { (word) }
                @if visit.can_change {
                    form method="post" action="drain" {
                        @if dashboard.is_paused {
                            button.primary name="change" value="resume" { "Resume" }
                        } @else {
                            button name="change" value="pause" { "Pause" }
                        }
                    }
                }
            }
            @if dashboard.is_paused {
                p { "While it is paused nothing is drained. Recall and guards go on, and sessions are still queued." }
            }
            ul.checks { @for one in unsound { (check(one)) } }
            details #sound {
                summary { (text::counted(sound.len(), "check")) " passed" }
                ul.checks { @for one in sound { (check(one)) } }
            }
        }
    }
}

fn check(check: &CheckView) -> Markup {
    let class = match check.level {
        Level::Ok => "good",
        Level::Warn => "warn",
        Level::Symptom | Level::Broken => "bad",
    };
    html! {
        li {
            span class={ "badge " (class) } { (check.name) ": " (check.level) }
            div {
                p { (prose(&check.state)) }
                @if !check.likely.is_empty() { p.faint { "Likely: " (prose(&check.likely)) } }
                @if !check.fix.is_empty() { p.fix { b { "Fix: " } (prose(&check.fix)) } }
            }
        }
    }
}

fn work(status: &Status) -> Markup {
    let mut lines = vec![("Queue", drain::queue(status))];
    lines.extend(status.hub.as_ref().map(|hub| ("Hub", drain::hub(hub))));
    lines.extend([
        ("Work resumes", drain::resumes(status)),
        ("Breaker", drain::breaker(status)),
        ("Last success", drain::last_success(status)),
    ]);
    fields(&lines)
}

fn budgets(status: &Status) -> Markup {
    let Status { today, caps, .. } = status;
    let meter = |label: &str, used: f64, cap: f64| {
        html! {
            meter aria-label=(label) value=(used) max=(cap) high=(cap * 0.8) optimum="0" {}
        }
    };
    html! {
        dl.fields {
            dt { "Calls today" }
            dd { (drain::calls(status)) (meter("Calls", today.calls as f64, caps.calls as f64)) }
            dt { "Spent today" }
            dd { (drain::spent(status)) @if let Some(cap) = caps.usd { (meter("Dollars", today.usd, cap)) } }
            dt { "Quota" }
            dd {
                (drain::quota(status))
                @for window in &status.quota {
                    @if let Some(used) = window.utilization { (meter(window.name, used, 1.0)) }
                }
            }
        }
    }
}

fn spend_chart(dashboard: &Dashboard) -> Markup {
    let mut bars = Vec::new();
    for &(day, usd) in &dashboard.spend {
        let (parts, label) = (vec![("spent", usd)], format!("${usd:.2}"));
        bars.push(Bar { day, parts, label });
    }
    let total = dashboard.spend.iter().fold(0.0, |sum, (_, usd)| sum + usd);
    chart::by_day(
        &html! { h2 { "Spend by day" } span { (format!("${total:.2}")) " in all" } },
        &bars,
    )
}

fn outcome_chart(status: &Status) -> Markup {
    let (mut bars, mut successes, mut failures) = (Vec::new(), 0, 0);
    for day in &status.days {
        successes += day.successes;
        failures += day.failures;
        bars.push(Bar {
            day: day.day,
            parts: vec![("good", day.successes as f64), ("bad", day.failures as f64)],
            label: format!("{} ok, {} failed", day.successes, day.failures),
        });
    }
    let caption = html! {
        h2 { "Outcomes by day" }
        span { span.good { (successes) " ok" } ", " span.bad[failures > 0] { (failures) " failed" } }
    };
    chart::by_day(&caption, &bars)
}

fn errors(visit: &PageContext<'_>, records: &[ErrorRecord]) -> Markup {
    let shown = || records.iter().take(ERRORS);
    html! {
        @if !records.is_empty() {
            form #errors .card method="post" action="drain" {
                div.title {
                    h2 { (text::counted(records.len(), "error")) }
                    @if visit.can_change { button name="change" value="acknowledge" { "Acknowledge these" } }
                }
                @for record in shown() {
                    input type="hidden" name="id" value=(record.id);
                    div.entry {
                        p.faint { (prose(&drain::error_heading(record))) }
                        p { (visit.scrubbed(&record.message)) }
                        @if !record.fix.is_empty() { p.fix { b { "Fix: " } (prose(&record.fix)) } }
                    }
                }
            }
        }
    }
}

fn note_stats(status: &Status) -> Markup {
    let stats = &status.note_events;
    let totals = notes::totals(&stats.totals);
    html! {
        @if !totals.is_empty() {
            section.card {
                h2 { "Do the notes work?" }
                (fields(&totals))
                @for note in stats.notes.iter().take(FAILED_NOTES) {
                    p { span.badge.bad { "repeated" } " " a href=(address::note(&note.id)) { (prose(cards::name(note))) } }
                }
            }
        }
    }
}

fn latest_outcomes(visit: &PageContext<'_>, rows: &[Row]) -> Markup {
    html! {
        @if rows.is_empty() {
            p { "Nothing has been drained yet. " code { "reflect-drain run" } " drains what is queued." }
        }
        @for row in rows {
            div.entry {
                p {
                    span.badge.good[row.is_success()].bad[row.is_failed_try()] { (prose(&row.outcome.to_string())) }
                    " "
                    @if !row.transcript.as_os_str().is_empty() { (queue::session_link(&row.transcript)) }
                }
                p.faint {
                    @if let Some(at) = row.at { (time_element(at)) }
                    @if row.bill.usd > 0.0 { (format!(" · ${:.3}", row.bill.usd)) }
                    @if !row.detail.is_empty() { " · " (visit.scrubbed(&row.detail)) }
                }
            }
        }
    }
}

#[derive(Deserialize)]
struct DrainForm {
    change: DrainAction,
    /// The ids of the errors that the page showed, which are those to acknowledge.
    #[serde(default, rename = "id")]
    ids: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum DrainAction {
    Pause,
    Resume,
    Acknowledge,
}

pub fn change(call: &HttpRequest) -> HttpResult {
    let DrainForm { change, ids } = call.parse_form()?;
    let set_paused = |paused| pause::set_paused(&call.app, paused).map(|_| 1);
    let errors = &call.app.state.errors;
    let (done, count) = match change {
        DrainAction::Pause => (CompletedAction::Pause, set_paused(true)?),
        DrainAction::Resume => (CompletedAction::Resume, set_paused(false)?),
        DrainAction::Acknowledge => (CompletedAction::Acknowledge, errors.ack(&ids)?),
    };
    done.redirect_to("drain", count)
}
