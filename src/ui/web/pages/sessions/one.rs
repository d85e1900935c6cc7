//! The page of one session: what it taught and cost, what has happened to it, and its slice.

use axum::http::StatusCode;
use maud::{Markup, html};
use serde::Deserialize;

use super::{Name, outcome, queue};
use crate::drain::report::explain::{self, Explanation, SessionEventKind};
use crate::drain::report::sessions::words::{WordReader, Words};
use crate::drain::report::sessions::{SentCall, SessionSummary};
use crate::health::dashboard::SortedChecks;
use crate::notes::search::typed::TypedSearch;
use crate::session::cascade::FilterResult;
use crate::sys::{platform, text};
use crate::ui::web::html::{fields, prose, starts_with_a_word, time_element};
use crate::ui::web::pages::layout::{NavSection, PageContext};
use crate::ui::web::pages::{address, cards};
use crate::ui::web::request::{HttpError, HttpRequest, HttpResult};
use crate::ui::wording;

const EVENTS: usize = 20;
const NOTES: usize = 20;
/// The most of a slice on one page.
const SLICE_CHARS: usize = 30_000;

#[derive(Default, Deserialize)]
#[serde(default)]
struct SessionQuery {
    /// A session id, or the path of a transcript that the drain knows.
    id: String,
    /// The page of the slice to show. It is private, so it is shown only on request.
    slice: Option<usize>,
}

pub fn show(call: &HttpRequest) -> HttpResult {
    let visit = PageContext::for_reading(call, NavSection::Sessions)?;
    let asked: SessionQuery = call.parse_query()?;
    let sessions = call.site.sessions(visit.app, visit.stamp)?;
    let is_it =
        |it: &&SessionSummary| it.id == asked.id || it.transcript.as_os_str() == asked.id.as_str();
    let story = match sessions.iter().find(is_it).filter(|_| !asked.id.is_empty()) {
        Some(known) => Some(explain::explanation(
            visit.app,
            &known.id,
            known.transcript.clone(),
        )?),
        None => explain::explain_known(visit.app, &asked.id)?,
    };
    let Some(story) = story else {
        let message =
            "There is no record of this session, and its transcript is not on this machine.";
        return Err(HttpError::new(StatusCode::NOT_FOUND, message));
    };
    let unlisted = SessionSummary {
        transcript: story.transcript.clone(),
        ..SessionSummary::default()
    };
    let session = sessions
        .iter()
        .find(|it| it.transcript == story.transcript)
        .unwrap_or(&unlisted);
    let reader = WordReader::new(visit.app, &call.site.openings)?;
    let name = Name::of(&visit, session, &reader);
    let checks = call.site.quick_checks(visit.app, visit.stamp)?;
    let content = html! {
        div.narrow {
            div #session data-live data-private[name.is_private()] {
                h1.headline { (name.words(&TypedSearch::default())) }
                p.facts {
                    (outcome::badge(session))
                    @if !name.project.is_empty() { span { "In " (name.project) } }
                    @if let Some(at) = name.at { (time_element(at)) }
                    span { "Cost: " (super::cost(session)) }
                }
                (queue::button(&visit, session))
            }
            (taught(&visit, session))
            (events(&visit, session, &story, &checks))
            section #slice .card data-live data-private[name.is_private()] {
                h2 { "Its slice" }
                @if asked.slice.is_some() || name.is_private() {
                    (slice(&visit, session, &reader))
                } @else {
                    p.faint { "A writer is sent only a slice of a session: your words and a few of the agent's, without secrets." }
                    div.actions { a.button href={ (address::with(&visit.current_url, [("slice", 1)])) "#slice" } { "Show the slice" } }
                }
            }
        }
    };
    visit.show_with_checks("Session", &content, &checks)
}

fn taught(visit: &PageContext<'_>, session: &SessionSummary) -> Markup {
    let page = visit.part_of("taught", NOTES, &session.notes);
    html! {
        @if !session.notes.is_empty() {
            section #taught .card data-live {
                h2 { "The notes that it made or changed" }
                ul.plain { @for id in page.items { li { (cards::link_by_id(visit, id)) } } }
                (visit.pager(&page))
            }
        }
    }
}

/// Says what the session waits for, if anything. `explain`'s own words are among the details.
fn next_step(
    visit: &PageContext<'_>,
    session: &SessionSummary,
    story: &Explanation,
    checks: &SortedChecks,
) -> Markup {
    let reason = session
        .line
        .as_ref()
        .and_then(|line| line.archived.as_ref());
    html! {
        @if let Some(reason) = reason {
            p { "It was set aside, and is read only if you retry it." }
            p.faint.capital[starts_with_a_word(&reason.detail)] { (visit.message(&reason.detail)) }
        } @else if session.is_waiting() {
            p {
                @if checks.stop.is_some() {
                    "It waits while learning is paused. "
                } @else if let Some(fault) = checks.faults.first() {
                    "It waits, and something needs a fix: " (prose(&fault.state)) ". "
                } @else {
                    "It waits for a run. "
                }
                a href="overview" { "See when learning goes on" } "."
            }
        } @else if session.outcome.is_none() {
            p { (visit.message(&story.next.to_string())) }
        }
    }
}

fn events(
    visit: &PageContext<'_>,
    session: &SessionSummary,
    story: &Explanation,
    checks: &SortedChecks,
) -> Markup {
    let newest_first = Vec::from_iter(story.events.iter().rev());
    let page = visit.part_of("events", EVENTS, &newest_first);
    html! {
        section #events .card data-live {
            h2 { "History" }
            ol.history {
                @for event in page.items {
                    li {
                        span {
                            @match &event.what {
                                SessionEventKind::Queued => "Queued",
                                SessionEventKind::Settled(settled) => (outcome::words(settled)),
                            }
                        }
                        @if let Some(at) = event.at { (time_element(at)) }
                    }
                }
            }
            (visit.pager(&page))
            (next_step(visit, session, story, checks))
            details #record {
                summary { "Details" }
                p { (visit.message(&story.next.to_string())) }
                (fields(&[
                    ("Id", story.session.clone().unwrap_or_default()),
                    ("Transcript", platform::tilde(&story.transcript)),
                ]))
                ul { @for event in page.items { li { (visit.message(&wording::drain::event(event))) } } }
            }
        }
    }
}

fn slice(visit: &PageContext<'_>, session: &SessionSummary, reader: &WordReader<'_>) -> Markup {
    let slice = match reader.slice(&session.transcript) {
        Words::Shown(slice) if slice.filter == FilterResult::Send => slice,
        Words::Shown(_) => {
            return html! { p { "It has no slice, since nothing in it could be sent." } };
        }
        Words::Withheld => {
            return html! { p { "It is excluded, switched off or erased, so its words are neither sent nor shown." } };
        }
        Words::Unreadable => {
            return html! { p { "Slices are not kept, and its transcript cannot be read on this machine." } };
        }
    };
    let mut parts = Vec::new();
    let mut rest = slice.dialogue.as_str();
    while !rest.is_empty() {
        let part = text::head(rest, SLICE_CHARS);
        parts.push(part);
        rest = &rest[part.len()..];
    }
    let page = visit.part_of("slice", 1, &parts);
    html! {
        p { (provenance(&session.calls, slice.shown.hash())) }
        p.faint { "With a slice, a writer also gets its instructions, the project's notes and the names of the commands that ran." }
        @for part in page.items { pre { (part) } }
        (visit.pager(&page))
    }
}

/// Says whether the slice with this hash, which was made just now, is one that `calls` sent.
fn provenance(calls: &[SentCall], hash: u32) -> Markup {
    let same = calls.iter().rfind(|call| call.slice_hash == Some(hash));
    html! {
        @if let Some(call) = same {
            b { "This is the slice that was sent" } @if let Some(at) = call.at { " on " (time_element(at)) } "."
        } @else if calls.is_empty() {
            b { "No writer has read this slice." } " It is what would be sent now."
        } @else if calls.iter().any(|call| call.slice_hash.is_none()) {
            b { "This may not be the slice that was sent." }
            " It is made anew, and the release that sent the session recorded nothing to compare it with."
        } @else {
            b { "This is not the slice that was sent." }
            " It is made anew from the whole session, which was sent in parts, has grown, or is now scrubbed by other rules."
        }
    }
}
