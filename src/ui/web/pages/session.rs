//! The page of one session: its history, and the slice that a writer would be sent.

use axum::http::StatusCode;
use maud::{Markup, html};
use serde::Deserialize;

use super::layout::{NavSection, PageContext};
use super::{address, cards, drain};
use crate::drain::report::explain::{self, Explanation};
use crate::drain::report::slice;
use crate::session::cascade::FilterResult;
use crate::sys::{platform, text};
use crate::ui::web::html::time_element;
use crate::ui::web::request::{HttpError, HttpRequest, HttpResult};
use crate::ui::wording;

const EVENTS: usize = 30;
const NOTES: usize = 30;
const SLICE_CHARS: usize = 30_000;

#[derive(Default, Deserialize)]
#[serde(default)]
struct SessionQuery {
    /// A session id, or the path of a transcript that the drain knows.
    id: String,
    /// Whether to show the slice. It is private and slow to build, so it is shown only on request.
    slice: bool,
}

pub fn show(call: &HttpRequest) -> HttpResult {
    let visit = PageContext::for_reading(call, NavSection::Drain)?;
    let asked: SessionQuery = call.parse_query()?;
    let Some(story) = explain::explain_known(visit.app, &asked.id)? else {
        let message =
            "the drain has no record of this session, and its transcript is not on this machine";
        return Err(HttpError::new(StatusCode::NOT_FOUND, message));
    };
    let content = html! {
        (drain::tabs(&visit))
        div #story data-live { (session_history(&visit, &story)) }
        section #slice .card {
            h2 { "What the writer is sent" }
            @if asked.slice {
                (slice_preview(&visit, &story))
            } @else {
                a.button href={ (address::with(&visit.current_url, [("slice", true)])) "#slice" } {
                    "Show the scrubbed slice"
                }
            }
        }
    };
    visit.show("Session", &content)
}

fn session_history(visit: &PageContext<'_>, story: &Explanation) -> Markup {
    let earlier = story.events.len().saturating_sub(EVENTS);
    html! {
        section.card {
            h2 { "Session " (text::shorten(story.session.as_deref().unwrap_or_default(), 100)) }
            p.faint { (platform::tilde(&story.transcript)) }
            ol.history {
                @if earlier > 0 { li { (text::counted(earlier, "earlier event")) } }
                @for event in &story.events[earlier..] {
                    li {
                        span { (visit.scrubbed(&wording::drain::event(event))) }
                        @if let Some(at) = event.at { (time_element(at)) }
                    }
                }
            }
            p { b { "Next: " } (visit.scrubbed(&story.next.to_string())) }
        }
        @if !story.notes.is_empty() {
            section.card {
                h2 { "Its notes" }
                @for note in story.notes.iter().take(NOTES) {
                    p {
                        span.badge { (note.standing) } " "
                        a href=(address::note(&note.id)) { (cards::title(&note.title)) }
                    }
                }
            }
        }
    }
}

fn slice_preview(visit: &PageContext<'_>, story: &Explanation) -> Markup {
    let view = match slice::slice(visit.app, &story.transcript, true) {
        Ok(view) => view,
        Err(error) => return visit.error_alert(&error),
    };
    if view.filter != FilterResult::Send {
        return html! { p { "Nothing would be sent: " (view.filter) "." } };
    }
    // The newest turns are at the end.
    let shown = text::tail(&view.prompt, SLICE_CHARS);
    html! {
        p.lead {
            "The whole session as it would be sent now, with its secrets removed: about "
            (text::compact_number(view.estimated_tokens)) " tokens."
            @if shown.len() < view.prompt.len() {
                " This is the end of it, and " code { "reflect-drain slice --from-start" } " prints all."
            }
        }
        pre { (shown) }
    }
}
