//! The overview's answer to "does it help?": what was learned, what guards caught, and what was repeated.

use std::cmp::Reverse;

use maud::{Markup, html};

use crate::health::dashboard::Dashboard;
use crate::notes::index::card::{Card, Standing};
use crate::sys::text;
use crate::ui::web::pages::cards;
use crate::ui::web::pages::layout::PageContext;

const NOTES: usize = 4;

/// A figure of the overview, with the notes behind it.
struct Tile<'a> {
    /// The tile's HTML id, and the query's field for its page.
    id: &'static str,
    heading: &'static str,
    figure: String,
    remark: Markup,
    /// Each note, with a few words about it.
    notes: Vec<(&'a Card, String)>,
}

impl Tile<'_> {
    fn render(&self, visit: &PageContext<'_>) -> Markup {
        let page = visit.part_of(self.id, NOTES, &self.notes);
        html! {
            section id=(self.id) .card.tile data-live {
                h2 { (self.heading) }
                p.figure { (self.figure) }
                p.faint { (self.remark) }
                ul.plain {
                    @for (card, words) in page.items { li { (cards::link(visit, card)) span.faint { (words) } } }
                }
                (visit.pager(&page))
            }
        }
    }
}

pub fn learned(visit: &PageContext<'_>, dashboard: &Dashboard) -> Markup {
    let notes = dashboard
        .learned
        .iter()
        .filter_map(|id| visit.library.index.get(id));
    let status = &dashboard.status;
    let tile = Tile {
        id: "learned",
        heading: "Learned this week",
        figure: text::counted(dashboard.learned.len(), "note"),
        remark: html! {
            a href="notes" { (status.notes) " in use" }
            @if status.notes_held > 0 { ", and " a href="inbox" { (status.notes_held) " to review" } } "."
        },
        notes: notes.map(|card| (card, cards::project(card))).collect(),
    };
    tile.render(visit)
}

pub fn caught(visit: &PageContext<'_>, dashboard: &Dashboard) -> Markup {
    let week = &dashboard.week.counts;
    let mut notes = Vec::new();
    for (id, counts) in &dashboard.caught {
        notes.extend(
            visit
                .library
                .index
                .get(id)
                .map(|card| (card, format!("{}×", counts.reminded))),
        );
    }
    let tile = Tile {
        id: "caught",
        heading: "Caught by guards this week",
        figure: text::counted(week.reminded, "time"),
        remark: html! {
            @if week.reminded > 0 { "The agent heeded " (week.heeded) " and overrode " (week.ignored) ". " }
            a href="notes?only=guarded" { "See the guards" } "."
        },
        notes,
    };
    tile.render(visit)
}

pub fn repeated(visit: &PageContext<'_>, dashboard: &Dashboard) -> Markup {
    let mut notes = Vec::from_iter(visit.library.newest_first());
    notes.retain(|card| card.standing == Standing::Live && card.repeats() > 0);
    notes.sort_by_key(|card| Reverse(card.repeats()));
    let totals = &dashboard.status.note_events.totals;
    let tile = Tile {
        id: "repeated",
        heading: "You had to repeat",
        figure: text::counted(notes.len(), "rule"),
        remark: html! {
            @if totals.counts.repeated > 0 {
                (totals.counts.repeated) " of " (text::counted(totals.corrections, "correction")) " so far, "
                (dashboard.week.counts.repeated) " this week."
            } @else {
                "A rule counts here if you say it again to an agent that was given it."
            }
        },
        notes: notes
            .into_iter()
            .map(|card| (card, format!("{}×", card.repeats())))
            .collect(),
    };
    tile.render(visit)
}
