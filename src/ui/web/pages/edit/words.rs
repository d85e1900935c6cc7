//! The form that edits a note's rule, its title and when it applies.

use anyhow::{Context, Result, bail};
use maud::html;
use serde::Deserialize;

use crate::notes::edit::amend::{Rewording, StaleEdit};
use crate::notes::edit::locked::{ChangedNote, Editor};
use crate::notes::edit::own_words;
use crate::notes::report::browse::editable::{self, Sentences};
use crate::sys::text;
use crate::ui::web::html::{fields, form_buttons, form_value, hidden, text_area};
use crate::ui::web::pages::action::{self, ActionResult};
use crate::ui::web::pages::layout::{PageContext, refused};
use crate::ui::web::pages::{address, cards};
use crate::ui::web::receipts::Undo;
use crate::ui::web::request::{HttpError, HttpRequest, HttpResult};

const IF_STALE: &str = "Your text is still in the form, and the note as it is now stands below. \
    Save again to put what you changed in its place.";

#[derive(Default, Deserialize)]
#[serde(default)]
struct EditNoteForm {
    id: String,
    back: String,
    /// What the fields held when the user began, which tells the fields that they changed.
    old_rule: String,
    old_title: String,
    old_applies_when: String,
}

impl EditNoteForm {
    fn begin_with(&mut self, now: &Sentences) {
        self.old_rule.clone_from(&now.rule);
        self.old_title.clone_from(&now.title);
        self.old_applies_when.clone_from(&now.applies_when);
    }

    /// Returns only the fields that the user changed. The others keep what they have now, and a title
    /// that repeated the old rule is updated along with the rule.
    fn changes(&self, typed: &Sentences) -> Rewording {
        let changed = |typed: &str, old: &str| Some(text::one_line(typed)).filter(|it| it != old);
        Rewording {
            rule: changed(&typed.rule, &self.old_rule),
            title: changed(&typed.title, &self.old_title),
            applies_when: changed(&typed.applies_when, &self.old_applies_when),
        }
    }

    /// Whether somebody else has changed a field that the user changed too.
    fn clashes(&self, changes: &Rewording, now: &Sentences) -> bool {
        let theirs = self.changes(now);
        let clash = |ours: &Option<String>, theirs: Option<String>| {
            ours.is_some() && theirs.is_some() && *ours != theirs
        };
        clash(&changes.rule, theirs.rule)
            || clash(&changes.title, theirs.title)
            || clash(&changes.applies_when, theirs.applies_when)
    }
}

pub fn show(call: &HttpRequest) -> HttpResult {
    let visit = PageContext::for_writing(call)?;
    let mut form: EditNoteForm = call.parse_query()?;
    let now = editable::words(&visit.app.scrubber, &visit.library, visit.card(&form.id)?)?;
    form.begin_with(&now.sentences);
    draw(&visit, &form, &now.sentences, None, None)
}

pub fn save(call: &HttpRequest) -> ActionResult {
    let visit = PageContext::for_writing(call)?;
    let (mut form, typed): (EditNoteForm, Sentences) = (call.parse_form()?, call.parse_form()?);
    let (changes, editor) = (form.changes(&typed), visit.app.editor());
    let back = super::back_or_note(&form.back, &form.id);
    if changes == Rewording::default() {
        return action::done(
            format!("{} is as it was.", cards::quoted(&typed.rule)),
            None,
            &back,
        );
    }
    let error = match reword(&visit, editor, &form, &changes) {
        Ok(changed) => {
            let sentence = format!("Saved {}.", cards::quoted(&changed.note.rule));
            return action::done(sentence, Some(Undo::Notes(editor.operation)), &back);
        }
        Err(error) => error,
    };
    let card = visit
        .library
        .card(&form.id)
        .filter(|_| error.is::<StaleEdit>());
    let now = card.and_then(|card| editable::words(&visit.app.scrubber, &visit.library, card).ok());
    let refusal = super::refusal(error, IF_STALE);
    let Some(now) = now.map(|now| now.sentences) else {
        return refused(draw(&visit, &form, &typed, None, Some(&refusal)));
    };
    form.begin_with(&now);
    let ours = Sentences {
        rule: changes.rule.unwrap_or(now.rule.clone()),
        title: changes.title.unwrap_or(now.title.clone()),
        applies_when: changes.applies_when.unwrap_or(now.applies_when.clone()),
    };
    refused(draw(&visit, &form, &ours, Some(now), Some(&refusal)))
}

fn reword(
    visit: &PageContext<'_>,
    editor: Editor<'_>,
    form: &EditNoteForm,
    changes: &Rewording,
) -> Result<ChangedNote> {
    let card = visit.library.card(&form.id).context("the note has gone")?;
    let now = editable::words(&visit.app.scrubber, &visit.library, card)?;
    if form.clashes(changes, &now.sentences) {
        bail!(StaleEdit(visit.library.index.path(card)));
    }
    own_words::reword(editor, &card.file, changes, Some(&now.version))
}

fn draw(
    visit: &PageContext<'_>,
    form: &EditNoteForm,
    ours: &Sentences,
    theirs: Option<Sentences>,
    refusal: Option<&HttpError>,
) -> HttpResult {
    let back = super::back_or_note(&form.back, &form.id);
    let whole_file = address::with("file", [("id", &form.id), ("back", &back)]);
    let content = html! {
        (visit.post_form("edit", "stack", &html! {
            (hidden("id", &form.id))
            (hidden("back", &form.back))
            (hidden("old_rule", &form.old_rule))
            (hidden("old_title", &form.old_title))
            (hidden("old_applies_when", &form.old_applies_when))
            label { "Rule: what the agent is told" (text_area("rule", 4, &ours.rule)) }
            label { "Title" input name="title" value=(form_value(&ours.title)); }
            label { "Applies when (optional)" input name="applies_when" value=(form_value(&ours.applies_when)); }
            (form_buttons("Save", &back))
            p.faint { a href=(whole_file) { "Edit the whole file" } " for its tags or its body." }
        }))
        @if let Some(now) = theirs {
            section.card {
                h2 { "The note as it is now" }
                (fields(&[("Rule", now.rule), ("Title", now.title), ("Applies when", now.applies_when)]))
            }
        }
    };
    visit.show_form("Edit a note", &content, refusal)
}
