//! The inbox page, which lists the held notes for the user to review.

use maud::{Markup, html};
use serde::Deserialize;

use super::flash::CompletedAction;
use super::layout::{NavSection, PageContext};
use super::{address, cards, confirm, edit};
use crate::notes::edit::bulk::BulkAction;
use crate::notes::index::card::Card;
use crate::notes::named_files::Checkouts;
use crate::notes::report;
use crate::notes::report::browse::criteria::Criteria;
use crate::notes::report::browse::listed;
use crate::reflect::compress_queue::{CompressGroup, CompressQueue};
use crate::reflect::routes::changes;
use crate::sys::text;
use crate::ui::web::html::empty;
use crate::ui::web::request::{HttpError, HttpRequest, HttpResult};
use crate::ui::wording::notes::LAPSED_ADVICE;

const LAPSED_NOTES: usize = 25;
const GROUPS: usize = 10;
const NOTES_OF_A_GROUP: usize = 10;

pub fn show(call: &HttpRequest) -> HttpResult {
    let visit = PageContext::for_reading(call, NavSection::Inbox)?;
    let held = Criteria::held().matches(&visit.library)?.cards;
    let page = visit.page_of(&held);
    let content = html! {
        h1 { "Inbox" }
        div #inbox data-live {
            (cards::damaged_files_notice(&visit))
            @if held.is_empty() {
                (empty("Nothing waits for you", &html! {
                    "A lesson comes here when the drain cannot trust it by itself. Until then, see "
                    a href="notes" { "the notes in use" } "."
                }))
            } @else {
                p.lead {
                    (text::counted(held.len(), "note")) " held. No agent is told of one until you accept it. "
                    @if visit.can_change && held.len() > 1 {
                        a href=(address::with("notes", Criteria::held())) { "Decide on many at once" }
                    }
                }
                @if visit.can_change { (keys()) }
                @for card in page.items { (item(&visit, card)) }
                (visit.pager(&page))
            }
            (lapsed(&visit))
            (groups(&visit))
        }
    };
    visit.show("Inbox", &content)
}

fn keys() -> Markup {
    html! {
        p.keys {
            kbd { "j" } " " kbd { "k" } " choose, " kbd { "a" } " accept, "
            kbd { "e" } " edit, " kbd { "r" } " refuse"
        }
    }
}

fn item(visit: &PageContext<'_>, card: &Card) -> Markup {
    let listed = listed(&visit.app.scrubber, &visit.library, card, &[]);
    let whole = html! {
        (cards::summary(&listed))
        (cards::review_details(&listed.note))
        @if visit.can_change {
            div.actions {
                (confirm::button(visit, BulkAction::Accept, card))
                (edit::link(visit, card))
                (confirm::button(visit, BulkAction::Refuse, card))
            }
        }
    };
    html! {
        article.card id=(cards::element_id(&card.id)) data-item tabindex="-1" {
            (cards::link_if_too_long(card, whole))
        }
    }
}

/// Renders the notes that agents are not given because a file which they name has gone.
fn lapsed(visit: &PageContext<'_>) -> Markup {
    let mut checkouts = Checkouts::default();
    let notes = report::lapsed(&visit.library.index, None, &mut checkouts);
    html! {
        @if !notes.is_empty() {
            h2 { "About files that have gone" }
            p.lead { (LAPSED_ADVICE) }
            div.card {
                ul {
                    @for card in notes.iter().take(LAPSED_NOTES) {
                        li { (cards::link(card)) ": there is no " (checkouts.gone_files(card).join(" and no ")) }
                    }
                    @if notes.len() > LAPSED_NOTES {
                        li { "and " (notes.len() - LAPSED_NOTES) " more, which " code { "reflect-drain notes review" } " lists" }
                    }
                }
            }
        }
    }
}

/// Renders the groups of notes that were queued for compression through `/api/compress-queue`.
fn groups(visit: &PageContext<'_>) -> Markup {
    let groups = match CompressQueue::of(&visit.app.notebook).pending() {
        Ok(groups) => groups,
        Err(error) => return visit.error_alert(&error),
    };
    html! {
        @if !groups.is_empty() {
            h2 { "Queued for compression" }
            p.lead {
                (text::counted(groups.len(), "group")) ". " code { "reflect-drain notes tidy" }
                " has the writer make one note of each, which then waits here."
            }
            @for one in groups.iter().take(GROUPS) { (group(visit, one)) }
        }
    }
}

fn group(visit: &PageContext<'_>, group: &CompressGroup) -> Markup {
    let notes = group.cards(&visit.library.index);
    html! {
        form.card.group method="post" action="unqueue" {
            ul {
                @for card in notes.iter().take(NOTES_OF_A_GROUP) { li { (cards::link(card)) } }
                @if notes.len() > NOTES_OF_A_GROUP { li { "and " (notes.len() - NOTES_OF_A_GROUP) " more" } }
                @if notes.is_empty() { li { "None of its notes is in use any more." } }
            }
            input type="hidden" name="group" value=(group.key());
            @if visit.can_change { button { "Take out of the queue" } }
        }
    }
}

#[derive(Deserialize)]
struct Unqueue {
    group: String,
}

pub fn unqueue(call: &HttpRequest) -> HttpResult {
    let key = call.parse_form::<Unqueue>()?.group;
    changes::unqueue_group(call.app.editor(), &key).map_err(HttpError::bad_request)?;
    CompletedAction::Unqueue.redirect_to("inbox", 1)
}
