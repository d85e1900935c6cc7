//! The form that edits a note's rule, its title and when it applies.

use anyhow::{Context, Result};
use axum::http::StatusCode;
use maud::html;
use serde::Deserialize;

use crate::ids::NoteId;
use crate::notes::edit::amend::Rewording;
use crate::notes::edit::own_words;
use crate::notes::report::browse::editable::{self, Sentences};
use crate::sys::text;
use crate::ui::web::html::{fields, form_buttons, form_value, text_area};
use crate::ui::web::pages::address;
use crate::ui::web::pages::flash::CompletedAction;
use crate::ui::web::pages::layout::PageContext;
use crate::ui::web::request::{HttpError, HttpRequest, HttpResult};

#[derive(Default, Deserialize)]
#[serde(default)]
struct EditNoteForm {
    id: String,
    back: String,
    /// The version of the file when the user began editing, to detect a conflicting change.
    version: String,
}

impl EditNoteForm {
    fn back(&self) -> String {
        address::own_page_or(&self.back, &address::note(&NoteId(self.id.clone()))).to_owned()
    }
}

pub fn show(call: &HttpRequest) -> HttpResult {
    let visit = PageContext::for_writing(call)?;
    let mut form: EditNoteForm = call.parse_query()?;
    let card = visit.card(&form.id)?;
    let now = editable::words(&visit.app.scrubber, &visit.library, card)?;
    form.version = now.version;
    draw(&visit, &form, &now.sentences, None, None)
}

pub fn save(call: &HttpRequest) -> HttpResult {
    let visit = PageContext::for_writing(call)?;
    let (mut form, typed): (EditNoteForm, Sentences) = (call.parse_form()?, call.parse_form()?);
    let Err(error) = reword(&visit, &form, &typed) else {
        return CompletedAction::Save.redirect_to(&form.back(), 1);
    };
    let refusal = super::refusal(error);
    let mut theirs = None;
    if refusal.status == StatusCode::CONFLICT
        && let Some(card) = visit.library.card(&form.id)
        && let Ok(now) = editable::words(&visit.app.scrubber, &visit.library, card)
    {
        form.version = now.version;
        theirs = Some(now.sentences);
    }
    draw(&visit, &form, &typed, theirs, Some(&refusal))
}

/// Saves only the fields that the user changed, so that a title which repeated the old rule is
/// updated along with the rule.
fn reword(visit: &PageContext<'_>, form: &EditNoteForm, typed: &Sentences) -> Result<()> {
    let card = visit.library.card(&form.id).context("the note has gone")?;
    let old = editable::words(&visit.app.scrubber, &visit.library, card)?.sentences;
    let changed = |typed: &str, old: &str| Some(text::one_line(typed)).filter(|it| it != old);
    let words = Rewording {
        rule: changed(&typed.rule, &old.rule),
        title: changed(&typed.title, &old.title),
        applies_when: changed(&typed.applies_when, &old.applies_when),
    };
    if words != Rewording::default() {
        own_words::reword(visit.app.editor(), &card.file, &words, Some(&form.version))?;
    }
    Ok(())
}

fn draw(
    visit: &PageContext<'_>,
    form: &EditNoteForm,
    ours: &Sentences,
    theirs: Option<Sentences>,
    refusal: Option<&HttpError>,
) -> HttpResult {
    let whole_file = address::with("file", [("id", &form.id), ("back", &form.back())]);
    let content = html! {
        form.stack method="post" action="edit" {
            input type="hidden" name="id" value=(form_value(&form.id));
            input type="hidden" name="back" value=(form.back);
            input type="hidden" name="version" value=(form.version);
            label { "Rule: what the agent is told" (text_area("rule", 4, &ours.rule)) }
            label { "Title" input name="title" value=(form_value(&ours.title)); }
            label { "Applies when (optional)" input name="applies_when" value=(form_value(&ours.applies_when)); }
            (form_buttons("Save", &form.back()))
            p { a href=(whole_file) { "Edit the whole file" } " for its tags, its guard or its body." }
        }
        @if let Some(now) = theirs {
            section.card {
                h2 { "The note as it is now" }
                (fields(&[("rule", now.rule), ("title", now.title), ("applies when", now.applies_when)]))
            }
        }
    };
    visit.show_form("Edit a note", &content, refusal)
}
