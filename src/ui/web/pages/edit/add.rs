//! The form with which the user adds a note.

use anyhow::Result;
use maud::html;
use serde::Deserialize;

use crate::notes::edit::locked::Editor;
use crate::notes::edit::own_words::{self, Added, RuleExtra};
use crate::notes::report::browse::facets;
use crate::ui::web::html::{form_buttons, text_area};
use crate::ui::web::pages::action::{self, ActionResult};
use crate::ui::web::pages::layout::{PageContext, refused};
use crate::ui::web::pages::{address, cards, project_field};
use crate::ui::web::receipts::Undo;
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
    draw(&PageContext::for_writing(call)?, &call.parse_query()?, None)
}

pub fn save(call: &HttpRequest) -> ActionResult {
    let visit = PageContext::for_writing(call)?;
    let (form, editor) = (call.parse_form()?, visit.app.editor());
    let Added { changed, is_new } = match add(&visit, editor, &form) {
        Ok(added) => added,
        Err(error) => return refused(draw(&visit, &form, Some(&HttpError::bad_request(error)))),
    };
    let name = cards::quoted(&changed.note.rule);
    let sentence = match (is_new, form.pin) {
        (true, _) => format!("Added {name}."),
        (false, true) => format!("Pinned {name}, which says the same."),
        (false, false) => format!("{name} says the same already."),
    };
    let undo = (is_new || form.pin).then_some(Undo::Notes(editor.operation));
    action::done(sentence, undo, &address::note(&changed.note.id))
}

fn add(visit: &PageContext<'_>, editor: Editor<'_>, form: &AddNoteForm) -> Result<Added> {
    let project = facets::chosen_project(&visit.library, &form.to, form.global)?;
    own_words::add(editor, &form.rule, project, RuleExtra::pin_if(form.pin))
}

fn draw(visit: &PageContext<'_>, form: &AddNoteForm, refusal: Option<&HttpError>) -> HttpResult {
    let content = visit.post_form("add", "stack", &html! {
        label { "Rule: what the agent is to do, in a sentence or two" (text_area("rule", 4, &form.rule)) }
        (project_field::or_global(visit, &form.to, form.global))
        label.tick {
            input type="checkbox" name="pin" value="true" checked[form.pin];
            " Pin it, so that it is the first to be given"
        }
        (form_buttons("Add", "notes"))
    });
    visit.show_form("Add a note", &content, refusal)
}
