//! The page of one note: its rule, its evidence, its guard, whether it worked, and its history.

use maud::{Markup, html};

use super::address::{self, IdQuery};
use super::layout::{NavSection, PageContext};
use super::{cards, confirm, edit};
use crate::ids::NoteId;
use crate::notes::edit::bulk::BulkAction;
use crate::notes::file::front_matter::PERSON;
use crate::notes::index::card::{Card, Standing};
use crate::notes::report::NoteView;
use crate::notes::report::browse::detail::{Detail, HistoryEvent, detail};
use crate::session::record::events::NoteEvent;
use crate::sys::{platform, text};
use crate::ui::web::html::{fields, markdown, prose, time_element};
use crate::ui::web::request::{HttpRequest, HttpResult};
use crate::ui::wording::notes;

/// The actions that need no confirmation, since one more click undoes them.
const IMMEDIATE_ACTIONS: [BulkAction; 5] = [
    BulkAction::Accept,
    BulkAction::Refuse,
    BulkAction::Restore,
    BulkAction::Pin,
    BulkAction::Unpin,
];
const CONFIRMED_ACTIONS: [BulkAction; 3] =
    [BulkAction::Move, BulkAction::Unguard, BulkAction::Retire];

pub fn show(call: &HttpRequest) -> HttpResult {
    let visit = PageContext::for_reading(call, NavSection::Notes)?;
    let card = visit.card(&call.parse_query::<IdQuery>()?.id)?;
    let detail = detail(&visit.app.state, &visit.app.scrubber, &visit.library, card)?;
    let note = &detail.note;
    let content = html! {
        article #note data-live {
            h1.headline { (prose(cards::name(note))) }
            (cards::facts(note, &detail.tags))
            (actions(&visit, card))
            (visit.alert(card.guard_flaw().map(String::as_str)))
            section.card { (rule(&detail)) }
            section.card { h2 { "Did it work?" } (effect(note)) }
            section.card { h2 { "History" } (history(&visit, &detail)) }
            @if !detail.body.trim().is_empty() {
                section.card { h2 { "The note in full" } (markdown::render(&detail.body)) }
            }
            (fields(&[
                ("id", note.id.to_string()),
                ("file", platform::tilde(&note.path)),
                ("confidence", format!("{:.2}", note.confidence)),
            ]))
        }
    };
    visit.show(&note.title, &content)
}

fn actions(visit: &PageContext<'_>, card: &Card) -> Markup {
    let standing = (card.standing != Standing::Live).then_some("all");
    let graph = [("note", Some(card.id.0.as_str())), ("standing", standing)];
    html! {
        div.actions {
            @if visit.can_change {
                @for action in IMMEDIATE_ACTIONS {
                    @if action.applies_to(card) {
                        @if action.revives_a_proposal(card) {
                            (confirm::link(visit, action, card))
                        } @else {
                            (confirm::button(visit, action, card))
                        }
                    }
                }
                (edit::link(visit, card))
                @for action in CONFIRMED_ACTIONS {
                    @if action.applies_to(card) { (confirm::link(visit, action, card)) }
                }
            }
            a.button href=(address::with("graph", graph)) { "Graph" }
        }
    }
}

fn rule(detail: &Detail) -> Markup {
    let note = &detail.note;
    let adds_insight = !detail.key_insight.is_empty() && !note.rule.contains(&detail.key_insight);
    html! {
        @if note.rule.is_empty() {
            h2 { "What it proposes" }
        } @else {
            h2 { @if note.standing == Standing::Live { "What the agent is told" } @else { "Its rule" } }
            p.rule { (prose(&note.rule)) }
        }
        (cards::review_details(note))
        @if adds_insight { (fields(&[("insight", detail.key_insight.clone())])) }
    }
}

fn effect(note: &NoteView) -> Markup {
    let counts = note.events.unwrap_or_default();
    let sessions = |count| text::counted(count, "session");
    let happened = notes::event_counts(&counts);
    html! {
        @if counts.repeated > 0 {
            p.bad { "No: you had to say it again in " (sessions(counts.repeated)) "." }
        } @else if counts.given > 0 {
            p.good { "It was given in " (sessions(counts.given)) ", and you have not had to say it again." }
        } @else {
            p { "It is too early to say: no drained session was given it." }
        }
        @if !happened.is_empty() { p.faint { "Sessions: " (happened) } }
        @if let Some(offer) = notes::guard_suggestion(note) { p { (prose(&offer)) } }
    }
}

fn history(visit: &PageContext<'_>, detail: &Detail) -> Markup {
    html! {
        ol.history {
            @for step in &detail.history {
                li {
                    span { (history_item(visit, &step.what)) }
                    @if let Some(at) = step.at { (time_element(at)) }
                }
            }
        }
    }
}

fn history_item(visit: &PageContext<'_>, what: &HistoryEvent) -> Markup {
    let other = |id: &NoteId| match visit.library.card(&id.0) {
        Some(card) => cards::link(card),
        None => html! { "a note that has gone" },
    };
    html! {
        @match what {
            HistoryEvent::Written { by, session } => {
                @match by.as_str() {
                    "" => "Written",
                    PERSON => "Written by hand",
                    writer => { "Written by the " code { (text::shorten(writer, 40)) } " writer" }
                }
                (in_session(session))
            }
            HistoryEvent::Proved { session } => { "Proved again" (in_session(session)) }
            HistoryEvent::Event { event, session } => { (event_words(*event)) (in_session(session)) }
            HistoryEvent::Edited => "Edited by hand",
            HistoryEvent::MergedFrom(id) => { "Took in " (other(id)) }
            HistoryEvent::Retired { reason } => {
                "Taken out of use" @if !reason.is_empty() { ": " (prose(reason)) }
            }
            HistoryEvent::ReplacedBy(id) => { "Gave way to " (other(id)) }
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
        NoteEvent::Reversed => "Reversed",
    }
}

fn in_session(session: &str) -> Markup {
    html! {
        @if !session.is_empty() {
            " in session "
            a href=(address::with("session", [("id", text::head(session, 100))])) { (text::head(session, 8)) }
        }
    }
}
