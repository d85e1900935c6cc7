//! The form that edits a note's whole file, including a damaged one.

use anyhow::{Result, bail};
use axum::http::StatusCode;
use maud::html;
use serde::Deserialize;

use crate::ids::NoteId;
use crate::notes::edit::amend::StaleEdit;
use crate::notes::edit::commands::ChangedNote;
use crate::notes::edit::own_words::{self, OpenedNote};
use crate::notes::file::note::version_of;
use crate::notes::report::browse::editable;
use crate::sys::platform;
use crate::ui::web::html::{form_buttons, form_value, text_area};
use crate::ui::web::pages::address;
use crate::ui::web::pages::flash::CompletedAction;
use crate::ui::web::pages::layout::PageContext;
use crate::ui::web::request::{HttpError, HttpRequest, HttpResult};

#[derive(Default, Deserialize)]
#[serde(default)]
struct EditFileForm {
    /// A note's id, or the key of a damaged file.
    id: String,
    back: String,
    /// The version of the file when the user began editing, to detect a conflicting change.
    version: String,
    text: String,
}

fn open(visit: &PageContext<'_>, id: &str) -> Result<OpenedNote> {
    let Some(path) = editable::path_of(&visit.library, id) else {
        bail!("the note has gone");
    };
    let text = editable::text(&path)?;
    Ok(OpenedNote { path, text })
}

pub fn show(call: &HttpRequest) -> HttpResult {
    let visit = PageContext::for_writing(call)?;
    let mut form: EditFileForm = call.parse_query()?;
    let path = editable::path_of(&visit.library, &form.id).ok_or_else(HttpError::no_note)?;
    form.text = editable::text(&path).map_err(HttpError::bad_request)?;
    form.version = version_of(&form.text);
    draw(&visit, &form, None, None)
}

pub fn save(call: &HttpRequest) -> HttpResult {
    let visit = PageContext::for_writing(call)?;
    let mut form: EditFileForm = call.parse_form()?;
    let refusal = match rewrite(&visit, &form) {
        Ok(changed) => {
            return CompletedAction::Save.redirect_to(&url_after_save(&form, &changed.note.id), 1);
        }
        Err(error) => super::refusal(error),
    };
    let mut theirs = None;
    if refusal.status == StatusCode::CONFLICT
        && let Ok(now) = open(&visit, &form.id)
    {
        form.version = version_of(&now.text);
        theirs = Some(now.text);
    }
    draw(&visit, &form, theirs, Some(&refusal))
}

/// Returns the URL to redirect to after saving. If the edit changed the note's `id:`, the note's
/// old URL no longer works, so the new one replaces it.
fn url_after_save(form: &EditFileForm, id: &NoteId) -> String {
    let own_page = address::note(id);
    if id.0 == form.id || !form.back.starts_with("note?") {
        return address::own_page_or(&form.back, &own_page).to_owned();
    }
    own_page
}

fn rewrite(visit: &PageContext<'_>, form: &EditFileForm) -> Result<ChangedNote> {
    let opened = open(visit, &form.id)?;
    if version_of(&opened.text) != form.version {
        bail!(StaleEdit(opened.path));
    }
    // A browser sends every line break as CRLF.
    let mut text = form.text.clone();
    if !opened.text.contains("\r\n") {
        text = text.replace("\r\n", "\n");
    }
    own_words::save(visit.app.editor(), &opened, text)
}

fn draw(
    visit: &PageContext<'_>,
    form: &EditFileForm,
    theirs: Option<String>,
    refusal: Option<&HttpError>,
) -> HttpResult {
    let name = editable::path_of(&visit.library, &form.id).map(platform::tilde);
    let content = html! {
        form.stack.file method="post" action="file" {
            input type="hidden" name="id" value=(form_value(&form.id));
            input type="hidden" name="back" value=(form.back);
            input type="hidden" name="version" value=(form.version);
            label { (name.as_deref().unwrap_or("Your text")) (text_area("text", 24, &form.text)) }
            (form_buttons("Save", address::own_page_or(&form.back, "notes")))
        }
        @if let Some(text) = theirs {
            section.card { h2 { "The note as it is now" } pre { (text) } }
        }
    };
    visit.show_form("Edit a note's file", &content, refusal)
}
