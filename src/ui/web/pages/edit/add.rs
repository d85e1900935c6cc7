//! The form with which the user adds a note.

use anyhow::Result;
use maud::html;
use serde::Deserialize;

use crate::notes::edit::own_words::{self, Added};
use crate::notes::report::browse::facets;
use crate::ui::web::html::text_area;
use crate::ui::web::pages::flash::Done;
use crate::ui::web::pages::layout::{Section, Visit};
use crate::ui::web::pages::{address, filter};
use crate::ui::web::request::{Answer, Call, Failure};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Form {
    rule: String,
    to: String,
    global: bool,
    pin: bool,
}

pub fn show(call: &Call) -> Answer {
    draw(
        &Visit::to_change(call, Section::Notes)?,
        &Form::default(),
        None,
    )
}

pub fn save(call: &Call) -> Answer {
    let visit = Visit::to_change(call, Section::Notes)?;
    let form = call.posted()?;
    match add(&visit, &form) {
        Ok(added) => {
            let done = if added.is_new {
                Done::Add
            } else {
                Done::AddAgain
            };
            done.lead_to(&address::note(&added.changed.note.id), 1)
        }
        Err(error) => draw(&visit, &form, Some(&Failure::refused(error))),
    }
}

fn add(visit: &Visit<'_>, form: &Form) -> Result<Added> {
    let project = facets::place(&visit.library, &form.to, form.global)?;
    own_words::add(
        visit.app.editor(),
        &form.rule,
        project,
        own_words::Extra::pin_if(form.pin),
    )
}

fn draw(visit: &Visit<'_>, form: &Form, refusal: Option<&Failure>) -> Answer {
    let content = html! {
        form.stack method="post" action="add" {
            label { "Rule: what the agent is to do, in a sentence or two" (text_area("rule", 4, &form.rule)) }
            (filter::place(visit, &form.to, form.global))
            label.tick {
                input type="checkbox" name="pin" value="true" checked[form.pin];
                " Pin it, so that it is the first to be given"
            }
            (super::buttons("Add", "notes"))
        }
    };
    visit.show_form("Add a note", &content, refusal)
}
