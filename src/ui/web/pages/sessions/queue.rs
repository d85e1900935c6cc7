//! The buttons that drop a waiting session and retry one that was set aside, and their handlers.

use maud::{Markup, html};
use serde::Deserialize;

use super::{Name, Shelf};
use crate::drain::queue_commands;
use crate::drain::report::queue::LineView;
use crate::drain::report::sessions::SessionSummary;
use crate::drain::report::sessions::words::WordReader;
use crate::store::hub::job::JobState;
use crate::sys::text;
use crate::ui::job_queue;
use crate::ui::web::html::{form_value, hidden};
use crate::ui::web::pages::action::{self, ActionResult};
use crate::ui::web::pages::layout::PageContext;
use crate::ui::web::pages::{address, cards};
use crate::ui::web::receipts::Undo;
use crate::ui::web::request::{HttpError, HttpRequest};

/// Returns the verb for the sessions of a shelf, and the word that says that it was done.
fn verbs(shelf: Shelf) -> (&'static str, &'static str) {
    match shelf {
        Shelf::Archive => ("Retry", "Queued again"),
        Shelf::Queue | Shelf::All => ("Drop", "Dropped"),
    }
}

/// Whether the session has a line that is a valid entry, and that no worker has taken.
fn is_movable(session: &SessionSummary) -> bool {
    let is_free = |line: &LineView| {
        line.hub
            .as_ref()
            .is_none_or(|job| job.state != JobState::Working)
    };
    !session.transcript.as_os_str().is_empty() && session.line.as_ref().is_some_and(is_free)
}

fn transcript_of(session: &&SessionSummary) -> String {
    session.transcript.to_string_lossy().into_owned()
}

fn digest(sessions: &[&SessionSummary]) -> String {
    text::digest(
        Vec::from_iter(sessions.iter().map(transcript_of)).join("\n"),
        16,
    )
}

fn form(visit: &PageContext<'_>, shelf: Shelf, button: &Markup) -> Markup {
    let route = shelf.address_and_name().0;
    visit.post_form(
        route,
        "actions",
        &html! { (hidden("back", &visit.current_url)) (button) },
    )
}

pub fn button(visit: &PageContext<'_>, session: &SessionSummary) -> Markup {
    if !visit.can_change || !is_movable(session) {
        return Markup::default();
    }
    let shelf = if session.is_archived() {
        Shelf::Archive
    } else {
        Shelf::Queue
    };
    let (verb, done) = verbs(shelf);
    form(
        visit,
        shelf,
        &html! { button name="transcript" value=(form_value(&transcript_of(&session))) data-done=(done) { (verb) } },
    )
}

pub fn button_for_all(
    visit: &PageContext<'_>,
    shelf: Shelf,
    sessions: &[&SessionSummary],
) -> Markup {
    let movable = Vec::from_iter(sessions.iter().copied().filter(|it| is_movable(it)));
    if !visit.can_change || shelf == Shelf::All || movable.len() < 2 {
        return Markup::default();
    }
    form(
        visit,
        shelf,
        &html! { button name="all" value=(digest(&movable)) { (verbs(shelf).0) " all " (movable.len()) } },
    )
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct QueueForm {
    transcript: String,
    /// Set if the user chose all sessions: their digest when they were shown.
    all: Option<String>,
    back: String,
}

pub fn drop_lines(call: &HttpRequest) -> ActionResult {
    move_off(call, Shelf::Queue)
}

pub fn retry(call: &HttpRequest) -> ActionResult {
    move_off(call, Shelf::Archive)
}

fn move_off(call: &HttpRequest, shelf: Shelf) -> ActionResult {
    let (visit, app) = (PageContext::for_writing(call)?, &call.app);
    let posted: QueueForm = call.parse_form()?;
    let sessions = call.site.sessions(app, visit.stamp)?;
    let mut chosen = Vec::from_iter(
        sessions
            .iter()
            .filter(|it| shelf.holds(it) && is_movable(it)),
    );
    match &posted.all {
        Some(seen) if *seen != digest(&chosen) => {
            return Err(HttpError::conflict(
                "Nothing was done, since the list has changed. Look at it again.",
            ));
        }
        Some(_) => {}
        None => chosen.retain(|session| transcript_of(session) == posted.transcript),
    }
    let (address, shelf_name) = shelf.address_and_name();
    // To the queue's commands, no names would mean all.
    let what = match chosen[..] {
        [] => {
            return Err(HttpError::conflict(&format!(
                "This session is no longer {}.",
                shelf_name.to_lowercase()
            )));
        }
        [only] => match Name::of(&visit, only, &WordReader::new(app, &call.site.openings)?).words {
            Ok(words) => format!("the session {}", cards::quoted(&words)),
            Err(_) => "1 session".into(),
        },
        _ => text::counted(chosen.len(), "session"),
    };
    let names = Vec::from_iter(chosen.iter().map(transcript_of));
    let (sentence, undo) = if shelf == Shelf::Queue {
        queue_commands::drop_lines(app, job_queue(app), &names).map_err(HttpError::bad_request)?;
        (format!("Dropped {what}."), Undo::Retry(names))
    } else {
        queue_commands::retry(app, job_queue(app), &names).map_err(HttpError::bad_request)?;
        (
            format!("Queued {what} again, for the next run."),
            Undo::Drop(names),
        )
    };
    action::done(
        sentence,
        Some(undo),
        address::own_page_or(&posted.back, address),
    )
}
