//! The queue page and the archive page, with their actions to drop and retry entries.

use std::path::Path;

use maud::{Markup, html};
use serde::Deserialize;

use super::flash::CompletedAction;
use super::layout::{NavSection, PageContext};
use super::{address, drain};
use crate::drain::queue_commands;
use crate::drain::report::queue::{self, LineView};
use crate::store::hub::job::{self, JobState};
use crate::sys::{platform, text};
use crate::ui::web::html::{empty, form_value, prose};
use crate::ui::web::request::{HttpError, HttpRequest, HttpResult};
use crate::ui::{job_queue, wording};

/// The URL and the wording that differ between the queue page and the archive page.
struct EntryListPage {
    /// The page's relative URL, to which its form is also posted.
    address: &'static str,
    title: &'static str,
    verb: &'static str,
    empty_text: &'static str,
    lead_text: &'static str,
}

const QUEUE: EntryListPage = EntryListPage {
    address: "queue",
    title: "Queue",
    verb: "Drop",
    empty_text: "A session is queued when it ends. `reflect-drain queue add PATH` queues one by hand.",
    lead_text: "for the next run. A dropped one goes to the archive.",
};

const ARCHIVE: EntryListPage = EntryListPage {
    address: "archive",
    title: "Archive",
    verb: "Retry",
    empty_text: "A session comes here when the drain gives up on it or you drop it, and can be retried from here.",
    lead_text: "set aside. A retried one is queued again, and counts against the budgets when it is drained.",
};

pub fn waiting(call: &HttpRequest) -> HttpResult {
    let visit = PageContext::for_reading(call, NavSection::Drain)?;
    show(&visit, &QUEUE, &queue::waiting(&call.app)?)
}

pub fn archived(call: &HttpRequest) -> HttpResult {
    let visit = PageContext::for_reading(call, NavSection::Drain)?;
    let mut lines = queue::archived(&call.app.config, &call.app.state)?;
    lines.reverse();
    show(&visit, &ARCHIVE, &lines)
}

fn show(visit: &PageContext<'_>, list: &EntryListPage, lines: &[LineView]) -> HttpResult {
    let page = visit.page_of(lines);
    let content = html! {
        (drain::tabs(visit))
        div #lines data-live {
            @if lines.is_empty() {
                (empty(&format!("The {} is empty", list.address), &prose(list.empty_text)))
            } @else {
                form method="post" action=(list.address) {
                    input type="hidden" name="back" value=(visit.current_url);
                    div.title {
                        p.lead { (text::counted(lines.len(), "session")) " " (list.lead_text) }
                        @if visit.can_change && lines.len() > 1 {
                            button name="all" value=(lines.len()) { (list.verb) " all " (lines.len()) }
                        }
                    }
                    @for line in page.items { (row(visit, list, line)) }
                }
                (visit.pager(&page))
            }
        }
    };
    visit.show(list.title, &content)
}

fn row(visit: &PageContext<'_>, list: &EntryListPage, line: &LineView) -> Markup {
    let path = &line.transcript_path;
    let is_an_entry = !path.as_os_str().is_empty();
    let is_in_progress = line
        .hub
        .as_ref()
        .is_some_and(|job| job.state == JobState::Working);
    let id = format!(
        "line-{}",
        text::digest(path.as_os_str().as_encoded_bytes(), 12)
    );
    html! {
        article.card.line id=(id) data-item tabindex="-1" {
            div {
                p { @if is_an_entry { (session_link(path)) } @else { (wording::drain::NO_ENTRY) } }
                ul.facts {
                    @if let Some(at) = line.queued_at { li { "queued " (wording::drain::relative(at)) } }
                    @if !line.trigger.is_empty() { li { (text::shorten(&line.trigger, 40)) } }
                    @if let Some(job) = &line.hub { li { (job::job_state(job.state)) } li { "for " (text::shorten(&job.writer, 40)) } }
                    @if line.retries > 0 { li { "failed " (text::counted(line.retries, "time")) } }
                }
                @if let Some(reason) = &line.archived {
                    p { (visit.scrubbed(&wording::drain::why_archived(reason))) }
                }
            }
            @if visit.can_change && is_an_entry && !is_in_progress {
                button name="transcript" value=(form_value(&path.to_string_lossy())) { (list.verb) }
            }
        }
    }
}

pub fn session_link(transcript: &Path) -> Markup {
    html! { a href=(address::session(transcript)) { (text::shorten(&platform::tilde(transcript), 300)) } }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct QueueForm {
    transcript: Vec<String>,
    /// Set if the user chose all entries: the number of entries that the list had when it was
    /// shown.
    all: Option<usize>,
    back: String,
}

/// Parses and validates the posted form. The queue operations take an empty list of names to mean
/// all entries, so the form must either name a transcript or ask for all, with a count that matches
/// `lines`.
fn validated_form(call: &HttpRequest, lines: &[LineView]) -> Result<QueueForm, HttpError> {
    let posted: QueueForm = call.parse_form()?;
    if posted.transcript.is_empty() != posted.all.is_some() {
        return Err(HttpError::bad_request(anyhow::anyhow!(
            "name either a transcript or all"
        )));
    }
    if posted.all.is_some_and(|shown| shown != lines.len()) {
        let message = "Nothing was done, since the list has changed. Go back and look at it again.";
        return Err(HttpError::conflict(message));
    }
    Ok(posted)
}

pub fn drop_lines(call: &HttpRequest) -> HttpResult {
    let posted = validated_form(call, &queue::waiting(&call.app)?)?;
    let lines = queue_commands::drop_lines(&call.app, job_queue(&call.app), &posted.transcript)
        .map_err(HttpError::bad_request)?;
    CompletedAction::Drop.redirect_to(
        address::own_page_or(&posted.back, QUEUE.address),
        lines.len(),
    )
}

pub fn retry(call: &HttpRequest) -> HttpResult {
    let posted = validated_form(call, &queue::archived(&call.app.config, &call.app.state)?)?;
    let lines = queue_commands::retry(&call.app, job_queue(&call.app), &posted.transcript)
        .map_err(HttpError::bad_request)?;
    CompletedAction::Retry.redirect_to(
        address::own_page_or(&posted.back, ARCHIVE.address),
        lines.len(),
    )
}
