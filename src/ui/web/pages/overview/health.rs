//! The overview's answer to "does it work?": the faults with their fixes, and the errors.

use maud::{Markup, html};

use crate::health::dashboard::Dashboard;
use crate::health::doctor::CheckView;
use crate::store::errors::ErrorRecord;
use crate::sys::text;
use crate::ui::web::html::{command, fields, hidden, prose, starts_with_a_word, time_element};
use crate::ui::web::pages::layout::PageContext;
use crate::ui::wording::drain;

const ERRORS: usize = 5;

pub fn summary(visit: &PageContext<'_>, dashboard: &Dashboard) -> Markup {
    let checks = &dashboard.checks;
    let things = |count| match count {
        1 => "One thing needs".to_owned(),
        count => format!("{count} things need"),
    };
    let (class, heading) = match (checks.faults.len(), checks.warnings.len()) {
        (0, _) if checks.stop.is_some() => ("warn", "Paused".into()),
        (0, 0) => ("good", "It works".into()),
        (0, warnings) => ("warn", format!("{} a look", things(warnings))),
        (faults, _) => ("bad", format!("{} a fix", things(faults))),
    };
    html! {
        section #health class={ "card status " (class) } data-live {
            div.title {
                h2 { (heading) }
                @if visit.can_change {
                    (visit.post_form("overview", "", &html! {
                        @if dashboard.is_paused {
                            button.primary name="change" value="resume" { "Resume" }
                        } @else {
                            button name="change" value="pause" { "Pause" }
                        }
                    }))
                }
            }
            @if dashboard.is_paused {
                p { "While it is paused, nothing is learned or spent. Agents still get their notes and guards, and sessions wait." }
            } @else if let Some(stop) = &checks.stop {
                (problem(visit, "warn", stop))
            }
            @for fault in &checks.faults { (problem(visit, "bad", fault)) }
            @for warning in &checks.warnings { (problem(visit, "warn", warning)) }
            (work(visit, dashboard))
            details #checks {
                summary { "Details" }
                (fields(&Vec::from_iter(checks.others.iter().map(|it| (it.name.to_string(), it.state.clone())))))
                @if let Some(cause) = &dashboard.status.breaker { (fields(&[("breaker", visit.call.scrub_message(cause))])) }
            }
        }
    }
}

fn problem(visit: &PageContext<'_>, class: &str, check: &CheckView) -> Markup {
    html! {
        div class={ "problem " (class) } {
            p.state.capital[starts_with_a_word(&check.state)] { (prose(&check.state)) }
            @if !check.likely.is_empty() { p.faint { (prose(&check.likely)) } }
            (fix(visit, &check.fix))
        }
    }
}

fn fix(visit: &PageContext<'_>, fix: &str) -> Markup {
    html! { @if !fix.is_empty() { p.fix { b { "Fix: " } (command::fix(fix, &visit.call.program())) } } }
}

fn work(visit: &PageContext<'_>, dashboard: &Dashboard) -> Markup {
    let status = &dashboard.status;
    html! {
        dl.figures {
            div {
                dt { "Last learned" }
                dd { @if let Some(at) = status.last_success { (time_element(at)) } @else { "Not yet" } }
            }
            div {
                dt { "Learns next" }
                dd.capital {
                    @if dashboard.is_paused {
                        "When you resume"
                    } @else {
                        (visit.message(&drain::resumes(status)))
                    }
                }
            }
            div { dt { "Waiting" } dd { a href="queue" { (text::counted(status.queued, "session")) } } }
            @if status.archived > 0 {
                div { dt { "Set aside" } dd { a href="archive" { (text::counted(status.archived, "session")) } } }
            }
            @if let Some(hub) = &status.hub { div { dt { "Hub" } dd { (drain::hub(hub)) } } }
        }
    }
}

pub fn errors(visit: &PageContext<'_>, records: &[ErrorRecord]) -> Markup {
    let page = visit.part_of("errors", ERRORS, records);
    html! {
        @if !records.is_empty() {
            section #errors .card data-live {
                div.title {
                    h2 { (text::counted(records.len(), "error")) }
                    @if visit.can_change {
                        (visit.post_form("overview", "", &html! {
                            @for record in page.items { (hidden("id", &record.id)) }
                            button name="change" value="acknowledge" { "Acknowledge these" }
                        }))
                    }
                }
                @for record in page.items {
                    div.entry {
                        p.capital[starts_with_a_word(&record.message)] { (visit.message(&record.message)) }
                        (fix(visit, &record.fix))
                        details {
                            summary {
                                @if let Some(at) = record.time() { (time_element(at)) } @else { "Details" }
                                @if record.count > 1 { ", " (record.count) " times" }
                            }
                            p.faint { (prose(&drain::error_heading(record))) }
                        }
                    }
                }
                (visit.pager(&page))
            }
        }
    }
}
