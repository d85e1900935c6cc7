//! The history on a note's page.

use maud::{Markup, html};

use crate::notes::file::note::Note;
use crate::notes::index::card::Card;
use crate::notes::report::browse::history::{Happened, history};
use crate::session::record::events::NoteEvent;
use crate::store::prune;
use crate::sys::{clock, text};
use crate::ui::web::html::{prose, time_element};
use crate::ui::web::pages::cards;
use crate::ui::web::pages::layout::PageContext;

const ITEMS: usize = 20;
const WORDS_CHARS: usize = 600;

pub fn section(visit: &PageContext<'_>, card: &Card, note: &Note) -> Markup {
    let all = history(&visit.app.state.events, &visit.app.notebook, card, note);
    let page = visit.part_of("history", ITEMS, &all);
    html! {
        section #history .card data-live {
            h2 { "History" }
            ol.history {
                @for item in page.items {
                    li {
                        span { (what_happened(visit, &item.what)) }
                        span.faint { (time_element(item.at)) @if !item.is_exact { " or later" } }
                    }
                }
            }
            (visit.pager(&page))
            @if clock::older_than(card.created, prune::KEEP, clock::now()) {
                p.faint {
                    "A pin, a move, a decision or a change of the guard is listed for "
                    (prune::KEEP.as_secs() / clock::DAY.as_secs()) " days."
                }
            }
        }
    }
}

fn what_happened(visit: &PageContext<'_>, what: &Happened) -> Markup {
    let clean = |words: &str| {
        prose(&text::shorten(
            &visit.app.scrubber.clean(words),
            WORDS_CHARS,
        ))
    };
    html! {
        @match what {
            Happened::Written(source) => (cards::source(visit, source)),
            Happened::TaughtAgain { session } => { "Taught again in " (cards::session_link(session)) }
            Happened::Event { event, session } => { (event_words(*event)) " in " (cards::session_link(session)) }
            Happened::Reworded { old_rule } => { "Reworded. It said " q { (clean(old_rule)) } }
            Happened::Edited => "Edited",
            Happened::Pinned(true) => "Pinned",
            Happened::Pinned(false) => "Unpinned",
            Happened::Moved(Some(project)) => { "Moved to " (clean(project)) }
            Happened::Moved(None) => "Made a note for every project",
            Happened::Guarded(Some(guard)) => { "Guarded: " (cards::guard(visit, guard)) }
            Happened::Guarded(None) => "Its guard was taken off",
            Happened::MergedFrom(id) => { "Took in " (cards::link_by_id(visit, id)) }
            Happened::Accepted => "Put into use",
            Happened::Restored => "Restored",
            Happened::Held => "Held for review",
            Happened::Ended { standing, reason } => {
                (cards::standing_name(*standing)) @if !reason.is_empty() { ": " (clean(reason)) }
            }
        }
    }
}

fn event_words(event: NoteEvent) -> &'static str {
    match event {
        NoteEvent::Taught => "Taught",
        NoteEvent::Given => "Given",
        NoteEvent::Mentioned => "Its guard mentioned it",
        NoteEvent::Reminded => "Its guard stopped the agent",
        NoteEvent::Heeded => "The agent heeded its guard",
        NoteEvent::Ignored => "The agent overrode its guard",
        NoteEvent::Repeated => "You had to say it again",
        NoteEvent::Reversed => "You went against it",
    }
}
