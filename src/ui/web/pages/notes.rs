//! The pages that show the matching notes: as a list, as a timeline, and by which superseded which.

use std::cmp::Reverse;

use chrono::{Local, NaiveDate};
use maud::{Markup, html};

use super::layout::{NavSection, PageContext};
use super::{cards, confirm, filter};
use crate::notes::edit::bulk::BulkAction;
use crate::notes::index::card::Card;
use crate::notes::report::browse::criteria::{Criteria, Matches};
use crate::notes::report::browse::lineage::{Lineage, lineages};
use crate::notes::report::browse::listed;
use crate::sys::text;
use crate::ui::web::html::{empty, first_that_fit, form_value};
use crate::ui::web::request::{HttpRequest, HttpResult};

/// The bulk actions, in the order of their buttons. An action is offered only if it would change a
/// matching note.
const ACTIONS: [BulkAction; 8] = [
    BulkAction::Accept,
    BulkAction::Refuse,
    BulkAction::Pin,
    BulkAction::Unpin,
    BulkAction::Move,
    BulkAction::Merge,
    BulkAction::Retire,
    BulkAction::Restore,
];

/// Returns the response for a page of filtered notes. `draw` renders the content below the filters,
/// if any note matches.
pub fn screen(
    call: &HttpRequest,
    address: &str,
    title: &str,
    draw: impl FnOnce(&PageContext<'_>, &Criteria, Matches<'_>) -> Markup,
) -> HttpResult {
    let visit = PageContext::for_reading(call, NavSection::Notes)?;
    let criteria: Criteria = call.parse_query()?;
    let matches = criteria.matches(&visit.library)?;
    let content = html! {
        (filter::head(&visit, address, &criteria))
        div #matches data-live {
            (cards::damaged_files_notice(&visit))
            @if matches.cards.is_empty() {
                (filter::no_matches(&visit, address))
            } @else {
                (draw(&visit, &criteria, matches))
            }
        }
    };
    visit.show(title, &content)
}

pub fn list(call: &HttpRequest) -> HttpResult {
    screen(call, "notes", "Notes", |visit, criteria, matches| {
        let page = visit.page_of(&matches.cards);
        html! {
            form #selection action="confirm" {
                (filter::hidden_inputs(criteria))
                input type="hidden" name="back" value=(visit.current_url);
                (toolbar(visit, &matches.cards))
                @for card in page.items {
                    article.card.choosable id=(cards::element_id(&card.id)) data-item tabindex="-1" {
                        @if visit.can_change {
                            input type="checkbox" name="id" value=(form_value(&card.id.0)) data-key="x"
                                aria-label={ "Select " (text::shorten(&card.title, 60)) };
                        }
                        @let listed = listed(&visit.app.scrubber, &visit.library, card, &matches.terms);
                        div { (cards::link_if_too_long(card, cards::summary(&listed))) }
                    }
                }
            }
            (visit.pager(&page))
        }
    })
}

fn toolbar(visit: &PageContext<'_>, cards: &[&Card]) -> Markup {
    let count = text::counted(cards.len(), "note");
    if !visit.can_change {
        return html! { p.lead { (count) } };
    }
    html! {
        div.toolbar {
            label { input type="checkbox" name="all" value="true"; " Select all: " (count) }
            div.actions {
                @for action in ACTIONS {
                    @if cards.iter().any(|card| action.applies_to(card)) {
                        button name="action" value=(action) { (confirm::verb(action)) }
                    }
                }
            }
        }
    }
}

pub fn timeline(call: &HttpRequest) -> HttpResult {
    screen(call, "timeline", "Timeline", |visit, _, matches| {
        let mut by_age = matches.cards;
        by_age.sort_by_key(|card| Reverse(card.created));
        let page = visit.page_of(&by_age);
        html! {
            p.lead { (text::counted(by_age.len(), "note")) ", by the day on which each was first taught." }
            @for of_a_day in page.items.chunk_by(|a, b| day(a) == day(b)) {
                section.day {
                    h2 { (day(of_a_day[0]).format("%-d %B %Y")) }
                    ul { @for card in of_a_day { (row(visit, card)) } }
                }
            }
            (visit.pager(&page))
        }
    })
}

fn day(card: &Card) -> NaiveDate {
    card.created.with_timezone(&Local).date_naive()
}

fn row(visit: &PageContext<'_>, card: &Card) -> Markup {
    let listed = listed(&visit.app.scrubber, &visit.library, card, &[]);
    html! {
        li id=(cards::element_id(&card.id)) data-item tabindex="-1" {
            (cards::link(card))
            (cards::facts(&listed.note, &listed.tags))
        }
    }
}

pub fn superseded(call: &HttpRequest) -> HttpResult {
    screen(call, "superseded", "Superseded", |visit, _, matches| {
        let lineages = lineages(&visit.library, &matches.cards);
        let page = visit.page_of(&lineages);
        html! {
            @if lineages.is_empty() {
                (empty("None of these notes has taken another's place", &html! {
                    "That happens when a session reverses a rule, or when you merge notes in "
                    a href="notes" { "the list" } "."
                }))
            }
            @for one in page.items { (lineage(one)) }
            (visit.pager(&page))
        }
    })
}

fn lineage(lineage: &Lineage<'_>) -> Markup {
    let rows = lineage.replaced.iter().map(|card| {
        html! {
            li { s { (cards::link(card)) } " " span.badge { (card.standing) } }
        }
    });
    let (rows, shown) = first_that_fit(cards::MAX_ITEM_BYTES, rows);
    html! {
        article.card.lineage data-item tabindex="-1" {
            h2.headline {
                @match lineage.successor {
                    Some(heir) => (cards::link(heir)),
                    None => span.faint { "No note" },
                }
            }
            p.faint { "stands in the place of" }
            ul {
                (rows)
                @if shown < lineage.replaced.len() { li { "and " (lineage.replaced.len() - shown) " more" } }
            }
        }
    }
}
