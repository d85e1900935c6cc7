//! The form that edits a note's whole file, including a damaged one.

use anyhow::{Context, Result, bail};
use maud::html;
use serde::Deserialize;

use crate::ids::NoteId;
use crate::notes::edit::amend::StaleEdit;
use crate::notes::edit::locked::{ChangedNote, Editor};
use crate::notes::edit::own_words::{self, OpenedNote};
use crate::notes::report::browse::editable;
use crate::sys::platform;
use crate::ui::web::html::{form_buttons, hidden, text_area};
use crate::ui::web::pages::action::{self, ActionResult};
use crate::ui::web::pages::layout::{PageContext, refused};
use crate::ui::web::pages::{address, cards};
use crate::ui::web::receipts::Undo;
use crate::ui::web::request::{HttpError, HttpRequest, HttpResult};
use crate::ui::wording::notes;

const IF_MERGED: &str =
    "The form now has those changes and yours together. Check it, and save again.";
const IF_CLASHING: &str = "The form now has those changes and yours together. Where both changed the same \
    lines it has both versions, yours after `<<<<<<<`. Keep one, and save again.";

#[derive(Default, Deserialize)]
#[serde(default)]
struct EditFileForm {
    /// A note's id, or the key of a damaged file.
    id: String,
    back: String,
    /// The file when the user began editing. It is in hexadecimal, so that a browser changes no byte.
    original: String,
    text: String,
}

fn open(visit: &PageContext<'_>, id: &str) -> Result<OpenedNote> {
    let path = editable::path_of(&visit.library, id).context("the note has gone")?;
    let text = editable::text(&path)?;
    Ok(OpenedNote { path, text })
}

pub fn show(call: &HttpRequest) -> HttpResult {
    let visit = PageContext::for_writing(call)?;
    let mut form: EditFileForm = call.parse_query()?;
    let path = editable::path_of(&visit.library, &form.id).ok_or_else(HttpError::no_note)?;
    form.text = editable::text(&path).map_err(HttpError::bad_request)?;
    form.original = hex::encode(&form.text);
    draw(&visit, &form, None)
}

pub fn save(call: &HttpRequest) -> ActionResult {
    let visit = PageContext::for_writing(call)?;
    let (mut form, editor): (EditFileForm, _) = (call.parse_form()?, visit.app.editor());
    let error = match rewrite(&visit, editor, &form) {
        Ok(ChangedNote { note, .. }) => {
            let sentence = format!("Saved {}.", cards::quoted(notes::words(&note)));
            return action::done(
                sentence,
                Some(Undo::Notes(editor.operation)),
                &url_after_save(&form, &note.id),
            );
        }
        Err(error) => error,
    };
    let mut if_stale = IF_MERGED;
    if error.is::<StaleEdit>()
        && let Ok(now) = open(&visit, &form.id)
    {
        let original = hex::decode(&form.original).unwrap_or_default();
        let texts = [
            &String::from_utf8_lossy(&original),
            form.text.as_str(),
            &now.text,
        ];
        let [original, ours, theirs] = texts.map(|text| text.replace("\r\n", "\n"));
        form.text = diffy::merge(&original, &ours, &theirs).unwrap_or_else(|with_markers| {
            if_stale = IF_CLASHING;
            with_markers
        });
        form.original = hex::encode(now.text);
    }
    refused(draw(&visit, &form, Some(&super::refusal(error, if_stale))))
}

/// Returns the URL to redirect to after saving. If the edit changed the note's `id:`, the note's
/// old URL no longer works, so the new one replaces it.
fn url_after_save(form: &EditFileForm, id: &NoteId) -> String {
    if id.0 != form.id && address::page(&form.back) == "note" {
        return address::note(id);
    }
    super::back_or_note(&form.back, &id.0)
}

fn rewrite(
    visit: &PageContext<'_>,
    editor: Editor<'_>,
    form: &EditFileForm,
) -> Result<ChangedNote> {
    let opened = open(visit, &form.id)?;
    if hex::encode(&opened.text) != form.original {
        bail!(StaleEdit(opened.path));
    }
    // A browser sends every line break as CRLF.
    let mut text = form.text.clone();
    if !opened.text.contains("\r\n") {
        text = text.replace("\r\n", "\n");
    }
    own_words::save(editor, &opened, text)
}

fn draw(visit: &PageContext<'_>, form: &EditFileForm, refusal: Option<&HttpError>) -> HttpResult {
    let name = editable::path_of(&visit.library, &form.id).map(platform::tilde);
    let content = visit.post_form(
        "file",
        "stack file",
        &html! {
            (hidden("id", &form.id))
            (hidden("back", &form.back))
            (hidden("original", &form.original))
            label { (name.as_deref().unwrap_or("Your text")) (text_area("text", 24, &form.text)) }
            (form_buttons("Save", address::own_page_or(&form.back, "notes")))
        },
    );
    visit.show_form("Edit a note's file", &content, refusal)
}
