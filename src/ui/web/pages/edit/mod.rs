//! The forms that add and edit notes. A rejected form is shown again with all of the user's input.

pub mod add;
pub mod file;
pub mod words;

use maud::{Markup, html};

use super::address;
use super::layout::PageContext;
use crate::notes::edit::amend::StaleEdit;
use crate::notes::index::card::Card;
use crate::ui::web::request::HttpError;

pub fn link(visit: &PageContext<'_>, card: &Card) -> Markup {
    // A proposal that only changes other notes has no rule to edit, so its whole file is opened.
    let form = if card.has_rule { "edit" } else { "file" };
    let fields = [("id", &card.id.0), ("back", &visit.current_url)];
    html! { a.button href=(address::with(form, fields)) data-key="e" { "Edit" } }
}

fn refusal(error: anyhow::Error) -> HttpError {
    if !error.is::<StaleEdit>() {
        return HttpError::bad_request(error);
    }
    let message = "Not saved: the note has changed since you began. Your text is still in the form, \
                   and the note as it is now stands below. Save again to put yours in its place.";
    HttpError::conflict(message)
}
