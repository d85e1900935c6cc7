//! The matching notes by the day on which each was first taught.

use std::cmp::Reverse;

use chrono::{Local, NaiveDate};
use maud::html;

use crate::notes::index::card::Card;
use crate::sys::text;
use crate::ui::web::html::day_element;
use crate::ui::web::pages::cards;
use crate::ui::web::request::{HttpRequest, HttpResult};

pub fn show(call: &HttpRequest) -> HttpResult {
    super::screen(call, "timeline", "Timeline", |visit, _, mut by_age| {
        by_age.sort_by_key(|card| Reverse(card.created));
        let page = visit.page_of(&by_age);
        html! {
            p #count .faint data-live { (text::counted(by_age.len(), "note")) ", by the day on which each was first taught." }
            @for of_a_day in page.items.chunk_by(|a, b| day(a) == day(b)) {
                section.dated {
                    h2 { (day_element(of_a_day[0].created)) }
                    ul {
                        @for card in of_a_day {
                            li id=(cards::element_id(&card.id)) data-item tabindex="-1" {
                                (cards::link(visit, card)) " " (cards::badges(card)) " " span.faint { (cards::project(card)) }
                            }
                        }
                    }
                }
            }
            (visit.pager(&page))
        }
    })
}

fn day(card: &Card) -> NaiveDate {
    card.created.with_timezone(&Local).date_naive()
}
