//! Carries out a posted form once, however often it is sent, and undoes it on request.

use std::sync::Arc;

use anyhow::Result;
use axum::extract::Request;
use axum::handler::Handler;
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use super::address::{self, IdQuery};
use super::cards;
use super::layout::PageContext;
use crate::app::App;
use crate::drain::{pause, queue_commands};
use crate::notes::undo::{self, ChangedSince};
use crate::reflect::routes::changes;
use crate::sys::text;
use crate::ui::job_queue;
use crate::ui::web::receipts::{Done, Undo};
use crate::ui::web::request::{self, HttpError, HttpRequest, HttpResult, ResponseFuture};
use crate::ui::web::site::Site;

pub enum Acted {
    Done(Done),
    /// Nothing was changed, and this page shows the form again with the reason.
    Refused(Response),
}

pub type ActionResult = Result<Acted, HttpError>;

pub fn done(sentence: String, undo: Option<Undo>, page: &str) -> ActionResult {
    let page = page.to_owned();
    Ok(Acted::Done(Done {
        sentence,
        undo,
        page,
    }))
}

/// Adapts an action to an axum handler.
#[derive(Clone, Copy)]
pub struct Once(pub fn(&HttpRequest) -> ActionResult);

impl Handler<(), Arc<Site>> for Once {
    type Future = ResponseFuture;

    fn call(self, request: Request, site: Arc<Site>) -> Self::Future {
        request::run_blocking(request, site, move |call| self.carry_out(call))
    }
}

#[derive(Deserialize)]
struct OneTimeKey {
    /// A key that is new each time that a page is rendered.
    once: Option<String>,
}

impl Once {
    /// Runs the action and redirects to its receipt. A form that has been carried out before, with the
    /// same key and the same values, gets that receipt again.
    fn carry_out(self, call: &HttpRequest) -> HttpResult {
        let receipts = &call.site.receipts;
        let has_key = call.parse_form::<OneTimeKey>()?.once.is_some();
        let form = has_key.then(|| text::digest([call.path.as_bytes(), &call.body].concat(), 32));
        let _turn = receipts.wait_for_turn();
        let receipt = match form.as_ref().and_then(|form| receipts.of_form(form)) {
            Some(earlier) => earlier,
            None => match self.0(call)? {
                Acted::Done(done) => receipts.add(form, done),
                Acted::Refused(page) => return Ok(page),
            },
        };
        let page = address::with(&receipt.done.page, [(address::RECEIPT, &receipt.id)]);
        Ok(Redirect::to(&page).into_response())
    }
}

#[derive(Deserialize)]
struct UndoForm {
    receipt: String,
    #[serde(default)]
    back: String,
}

pub fn undo(call: &HttpRequest) -> ActionResult {
    let form: UndoForm = call.parse_form()?;
    let receipt = call.site.receipts.with_id(&form.receipt);
    let Some(Done {
        sentence,
        undo: Some(undo),
        page: its_page,
    }) = receipt.as_ref().map(|it| &it.done)
    else {
        let message = "This was undone already, or the server has been restarted since. \
            `reflect-drain notes undo` takes back the last change to the notes.";
        return Err(HttpError::conflict(message));
    };
    if let Err(error) = take_back(&call.app, undo) {
        return Err(not_undone(&PageContext::for_writing(call)?, &error));
    }
    call.site.receipts.remove(&form.receipt);

    let mut page = address::own_page_or(&form.back, "notes");
    // The action's own page also says where on it the user was.
    if its_page.starts_with(&format!("{page}#")) {
        page = its_page;
    }
    if let Some(query) = page.strip_prefix("note?") {
        let shown: IdQuery = serde_html_form::from_str(query).unwrap_or_default();
        // The undo may have removed the note.
        if call
            .site
            .library
            .current(&call.app.notebook)?
            .card(&shown.id)
            .is_none()
        {
            page = "notes";
        }
    }
    done(format!("Undone: {sentence}"), None, page)
}

fn not_undone(visit: &PageContext<'_>, error: &anyhow::Error) -> HttpError {
    let Some(ChangedSince(file)) = error.downcast_ref() else {
        return HttpError::conflict(&format!("Not undone: {error:#}"));
    };
    let card = visit
        .library
        .index
        .card_at_path(&visit.app.notebook.root.join(file));
    let name = card.map_or("the note".into(), |card| cards::quoted_name(visit, card));
    HttpError::conflict(&format!(
        "Not undone: {name} has changed since, and that change would be lost."
    ))
}

fn take_back(app: &App, undo: &Undo) -> Result<()> {
    match undo {
        Undo::Notes(operation) => undo::undo_operation(app.editor(), *operation).map(drop),
        Undo::Retry(names) => queue_commands::retry(app, job_queue(app), names).map(drop),
        Undo::Drop(names) => queue_commands::drop_lines(app, job_queue(app), names).map(drop),
        Undo::SetPaused(paused) => pause::set_paused(app, *paused).map(drop),
        Undo::Unacknowledge(ids) => app.state.errors.unack(ids),
        Undo::QueueGroup(ids) => changes::queue_group(app.editor(), ids.clone()).map(drop),
    }
}
