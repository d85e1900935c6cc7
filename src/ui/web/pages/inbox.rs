//! The inbox page, which lists the held notes for the user to review.

use maud::{Markup, html};
use serde::Deserialize;

use super::action::{self, ActionResult};
use super::layout::{NavSection, PageContext};
use super::{address, cards, confirm, edit, proposal};
use crate::notes::edit::bulk::BulkAction;
use crate::notes::index::card::{Card, Standing};
use crate::notes::named_files::Checkouts;
use crate::notes::report;
use crate::notes::report::browse::criteria::Criteria;
use crate::reflect::compress_queue::{CompressGroup, CompressQueue};
use crate::reflect::routes::changes;
use crate::sys::text;
use crate::ui::web::html::{empty, folded_list, hidden};
use crate::ui::web::receipts::Undo;
use crate::ui::web::request::{HttpError, HttpRequest, HttpResult};
use crate::ui::wording::notes::LAPSED_ADVICE;

const LAPSED_NOTES: usize = 10;
const GROUPS: usize = 5;
const NOTES_OF_A_GROUP: usize = 10;

pub fn show(call: &HttpRequest) -> HttpResult {
    let visit = PageContext::for_reading(call, NavSection::Inbox)?;
    let criteria = Criteria::with_standing(Standing::Held);
    let held = criteria.matches(&visit.library);
    let page = visit.page_of(&held);
    let content = html! {
        div.narrow {
            div.title {
                h1 { "Inbox" }
                @if visit.can_change && !held.is_empty() {
                    a.button href=(address::with("notes", &criteria)) { "Decide on many" }
                }
            }
            (cards::damaged_files_notice(&visit))
            @if held.is_empty() {
                (empty("Nothing waits for you", &html! {
                    "A lesson comes here when it cannot be trusted without you. Until then, see "
                    a href="notes" { "the notes in use" } "."
                }))
            } @else {
                div.lead {
                    p #held data-live { (text::counted(held.len(), "note")) " held. Nothing changes until you accept one." }
                    @if visit.can_change { (keys()) }
                }
                div #items {
                    @for (position, card) in page.items.iter().enumerate() {
                        @let neighbour = page.items.get(position + 1).or(page.items[..position].last());
                        (item(&visit, card, neighbour.unwrap_or(card)))
                    }
                }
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
        p.keys.scripted {
            kbd { "j" } kbd { "k" } " choose " kbd { "a" } " accept " kbd { "e" } " edit "
            kbd { "r" } " refuse " kbd { "u" } " undo"
        }
    }
}

/// Renders a held note. After a decision on it, the page opens at its `neighbour`.
fn item(visit: &PageContext<'_>, card: &Card, neighbour: &Card) -> Markup {
    let place_of = |card: &Card| format!("{}#{}", visit.current_url, cards::element_id(&card.id));
    let after_decision = place_of(neighbour);
    html! {
        article class={ "card proposal " (proposal::kind(card).0) } id=(cards::element_id(&card.id)) data-item tabindex="-1" {
            @if let Some(shown) = proposal::in_list(visit, card) {
                (shown)
                @if visit.can_change {
                    div.actions {
                        (confirm::button(visit, BulkAction::Accept, card, &after_decision))
                        (edit::link(visit, card, &place_of(card)))
                        (confirm::button(visit, BulkAction::Refuse, card, &after_decision))
                    }
                }
            } @else {
                (proposal::too_long(visit, card))
            }
        }
    }
}

/// Renders the notes that agents are not given because a file which they name has gone.
fn lapsed(visit: &PageContext<'_>) -> Markup {
    let mut checkouts = Checkouts::default();
    let notes = report::lapsed(&visit.library.index, None, &mut checkouts);
    let page = visit.part_of("lapsed", LAPSED_NOTES, &notes);
    html! {
        @if !notes.is_empty() {
            section #lapsed .card data-live {
                h2 { "About files that have gone" }
                p.faint { (LAPSED_ADVICE) }
                ul.plain {
                    @for card in page.items {
                        li { (cards::link(visit, card)) ": there is no " (checkouts.gone_files(card).join(" and no ")) }
                    }
                }
                (visit.pager(&page))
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
    let page = visit.part_of("groups", GROUPS, &groups);
    html! {
        @if !groups.is_empty() {
            section #groups .card data-live {
                h2 { "Queued for compression" }
                p.faint {
                    (text::counted(groups.len(), "group")) ". This has the writer make one note of each, which then waits here: "
                    (visit.command("notes tidy"))
                }
                @for one in page.items { (group(visit, one)) }
                (visit.pager(&page))
            }
        }
    }
}

fn group(visit: &PageContext<'_>, group: &CompressGroup) -> Markup {
    let notes = group.cards(&visit.library.index);
    let links = Vec::from_iter(notes.iter().map(|card| cards::link(visit, card)));
    visit.post_form("unqueue", "entry", &html! {
        @if notes.is_empty() { p { "None of its notes is in use any more." } } @else { (folded_list(NOTES_OF_A_GROUP, &links)) }
        @if visit.can_change { button name="group" value=(group.key()) { "Take out of the queue" } }
        (hidden("back", &visit.current_url))
    })
}

#[derive(Deserialize)]
struct Unqueue {
    group: String,
    #[serde(default)]
    back: String,
}

pub fn unqueue(call: &HttpRequest) -> ActionResult {
    let visit = PageContext::for_writing(call)?;
    let form: Unqueue = call.parse_form()?;
    let ids =
        changes::unqueue_group(call.app.editor(), &form.group).map_err(HttpError::bad_request)?;
    if ids.is_empty() {
        return Err(HttpError::conflict("This group is no longer in the queue."));
    }
    let notes = Vec::from_iter(ids.iter().filter_map(|id| visit.library.card(id)));
    let sentence = format!(
        "Took {} out of the queue for compression.",
        confirm::names(&visit, &notes)
    );
    action::done(
        sentence,
        Some(Undo::QueueGroup(ids)),
        address::own_page_or(&form.back, "inbox"),
    )
}
