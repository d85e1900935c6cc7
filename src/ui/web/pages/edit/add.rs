//! The form with which the user adds a note.

use anyhow::Result;
use maud::html;
use serde::Deserialize;

use crate::notes::edit::own_words::{self, Added};
use crate::notes::report::browse::facets;
use crate::ui::web::html::{form_buttons, text_area};
use crate::ui::web::pages::flash::CompletedAction;
use crate::ui::web::pages::layout::PageContext;
use crate::ui::web::pages::{address, filter};
use crate::ui::web::request::{HttpError, HttpRequest, HttpResult};

#[derive(Default, Deserialize)]
#[serde(default)]
struct AddNoteForm {
    rule: String,
    to: String,
    global: bool,
    pin: bool,
}

pub fn show(call: &HttpRequest) -> HttpResult {
    let visit = PageContext::for_writing(call)?;
    draw(&visit, &AddNoteForm::default(), None)
}

pub fn save(call: &HttpRequest) -> HttpResult {
    let visit = PageContext::for_writing(call)?;
    let form = call.parse_form()?;
    match add(&visit, &form) {
        Ok(added) => {
            let done = if added.is_new {
                CompletedAction::Add
            } else {
                CompletedAction::AddAgain
            };
            done.redirect_to(&address::note(&added.changed.note.id), 1)
        }
        Err(error) => draw(&visit, &form, Some(&HttpError::bad_request(error))),
    }
}

fn add(visit: &PageContext<'_>, form: &AddNoteForm) -> Result<Added> {
    let project = facets::chosen_project(&visit.library, &form.to, form.global)?;
    own_words::add(
        visit.app.editor(),
        &form.rule,
        project,
        own_words::RuleExtra::pin_if(form.pin),
    )
}

fn draw(visit: &PageContext<'_>, form: &AddNoteForm, refusal: Option<&HttpError>) -> HttpResult {
    let content = html! {
        form.stack method="post" action="add" {
            label { "Rule: what the agent is to do, in a sentence or two" (text_area("rule", 4, &form.rule)) }
            (filter::scope_fields(visit, &form.to, form.global))
            label.tick {
                input type="checkbox" name="pin" value="true" checked[form.pin];
                " Pin it, so that it is the first to be given"
            }
            (form_buttons("Add", "notes"))
        }
    };
    visit.show_form("Add a note", &content, refusal)
}
