//! The forms that add and edit notes. A refused form is shown again with all of the user's input.

pub mod add;
pub mod file;
pub mod guard;
pub mod words;

use maud::{Markup, html};

use super::address;
use super::layout::PageContext;
use crate::ids::NoteId;
use crate::notes::edit::amend::StaleEdit;
use crate::notes::file::lesson::ProposalKind;
use crate::notes::index::card::{Card, Standing};
use crate::ui::web::request::HttpError;

/// Renders the link to the form that suits a note. `back` is the page to show afterwards.
pub fn link(visit: &PageContext<'_>, card: &Card, back: &str) -> Markup {
    let links = card.links();
    let target = links
        .targets
        .first()
        .and_then(|id| visit.library.index.get(id));
    let (form, edited, label) = match target {
        _ if card.has_rule => ("edit", card, "Edit"),
        _ if links.kind == ProposalKind::Guard && card.standing == Standing::Held => {
            ("guard", card, "Edit")
        }
        // The proposal has no words of its own, but rewording its note may settle the matter.
        Some(target) if card.standing == Standing::Held => {
            ("edit", target, "Edit the rule instead")
        }
        _ => return Markup::default(),
    };
    let href = address::with(form, [("id", edited.id.0.as_str()), ("back", back)]);
    html! { a.button href=(href) data-key="e" { (label) } }
}

/// Returns the page to show after a form: `back`, or else the note's own.
fn back_or_note(back: &str, id: &str) -> String {
    address::own_page_or(back, &address::note(&NoteId(id.to_owned()))).to_owned()
}

/// Returns the refusal for `error`. `if_stale` says what to do if the note has changed meanwhile.
fn refusal(error: anyhow::Error, if_stale: &str) -> HttpError {
    if error.is::<StaleEdit>() {
        HttpError::conflict(&format!(
            "Not saved: the note has changed since you began. {if_stale}"
        ))
    } else {
        HttpError::bad_request(error)
    }
}
