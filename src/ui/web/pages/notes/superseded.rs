//! The matching notes by which has taken the place of which.

use maud::{Markup, html};

use crate::notes::report::browse::lineage::{Lineage, lineages};
use crate::ui::web::html::{empty, folded_list};
use crate::ui::web::pages::cards;
use crate::ui::web::pages::layout::PageContext;
use crate::ui::web::request::{HttpRequest, HttpResult};

const SHOWN_NOTES: usize = 6;

pub fn show(call: &HttpRequest) -> HttpResult {
    super::screen(call, "superseded", "Superseded", |visit, _, matches| {
        let lineages = lineages(&visit.library, &matches);
        let page = visit.page_of(&lineages);
        html! {
            @if lineages.is_empty() {
                (empty("None of these notes has taken another's place", &html! {
                    "That happens when a session reverses a rule, or when you merge notes in "
                    a href="notes" { "the list" } "."
                }))
            }
            @for one in page.items { (lineage(visit, one)) }
            (visit.pager(&page))
        }
    })
}

fn lineage(visit: &PageContext<'_>, lineage: &Lineage<'_>) -> Markup {
    let rows = Vec::from_iter(lineage.replaced.iter().map(|card| {
        html! { s { (cards::link(visit, card)) } " " (cards::standing_badge(card.standing)) }
    }));
    let first = lineage.successor.or(lineage.replaced.first().copied());
    html! {
        article.card id=[first.map(|card| cards::element_id(&card.id))] data-item tabindex="-1" {
            h2 {
                @match lineage.successor {
                    Some(heir) => { (cards::link(visit, heir)) " " (cards::standing_badge(heir.standing)) }
                    None => "No note",
                }
            }
            p.faint { "stands in the place of" }
            (folded_list(SHOWN_NOTES, &rows))
        }
    }
}
