//! The page of one note: its rule, its evidence, its guard, whether it worked, and its history.

use maud::{Markup, html};

use super::address::{self, Named};
use super::layout::{Section, Visit};
use super::{cards, confirm, edit};
use crate::ids::NoteId;
use crate::notes::edit::bulk::Action;
use crate::notes::file::front_matter::PERSON;
use crate::notes::index::card::{Card, Standing};
use crate::notes::report::NoteView;
use crate::notes::report::browse::detail::{Detail, Happening, detail};
use crate::session::record::events::NoteEvent;
use crate::sys::{platform, text};
use crate::ui::web::html::{alert, fields, markdown, prose, when};
use crate::ui::web::request::{Answer, Call, Failure};
use crate::ui::wording::notes;

/// The actions that need no confirmation, since one more click undoes them.
const AT_ONCE: [Action; 5] = [
    Action::Accept,
    Action::Refuse,
    Action::Restore,
    Action::Pin,
    Action::Unpin,
];
const AFTER_ASKING: [Action; 3] = [Action::Move, Action::Unguard, Action::Retire];

pub fn show(call: &Call) -> Answer {
    let visit = Visit::to_read(call, Section::Notes)?;
    let card = visit
        .library
        .card(&call.asked::<Named>()?.id)
        .ok_or_else(Failure::no_note)?;
    let detail = detail(&visit.app.state, &visit.app.scrubber, &visit.library, card)?;
    let note = &detail.note;
    let content = html! {
        article #note data-live {
            h1.headline { (prose(cards::name(note))) }
            (cards::facts(note, &detail.tags))
            (actions(&visit, card))
            (alert(card.guard_flaw().map(|flaw| call.cleaned(flaw)).as_deref()))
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

fn actions(visit: &Visit<'_>, card: &Card) -> Markup {
    let standing = (card.standing != Standing::Live).then_some("all");
    let graph = [("note", Some(card.id.0.as_str())), ("standing", standing)];
    html! {
        div.actions {
            @if visit.can_change {
                @for action in AT_ONCE {
                    @if action.applies_to(card) {
                        @if action.revives_a_proposal(card) {
                            (confirm::link(visit, action, card))
                        } @else {
                            (confirm::button(visit, action, card))
                        }
                    }
                }
                (edit::link(visit, card))
                @for action in AFTER_ASKING {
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
        (cards::grounds(note))
        @if adds_insight { (fields(&[("insight", detail.key_insight.clone())])) }
    }
}

fn effect(note: &NoteView) -> Markup {
    let counts = note.events.unwrap_or_default();
    let sessions = |count| text::counted(count, "session");
    let happened = notes::happened(&counts);
    html! {
        @if counts.repeated > 0 {
            p.bad { "No: you had to say it again in " (sessions(counts.repeated)) "." }
        } @else if counts.given > 0 {
            p.good { "It was given in " (sessions(counts.given)) ", and you have not had to say it again." }
        } @else {
            p { "It is too early to say: no drained session was given it." }
        }
        @if !happened.is_empty() { p.faint { "Sessions: " (happened) } }
        @if let Some(offer) = notes::guard_offer(note) { p { (prose(&offer)) } }
    }
}

fn history(visit: &Visit<'_>, detail: &Detail) -> Markup {
    html! {
        ol.history {
            @for step in &detail.history {
                li {
                    span { (happening(visit, &step.what)) }
                    @if let Some(at) = step.at { (when(at)) }
                }
            }
        }
    }
}

fn happening(visit: &Visit<'_>, what: &Happening) -> Markup {
    let other = |id: &NoteId| match visit.library.card(&id.0) {
        Some(card) => cards::link(card),
        None => html! { "a note that has gone" },
    };
    html! {
        @match what {
            Happening::Written { by, session } => {
                @match by.as_str() {
                    "" => "Written",
                    PERSON => "Written by hand",
                    writer => { "Written by the " code { (text::shorten(writer, 40)) } " writer" }
                }
                (in_session(session))
            }
            Happening::Proved { session } => { "Proved again" (in_session(session)) }
            Happening::Event { event, session } => { (event_words(*event)) (in_session(session)) }
            Happening::Edited => "Edited by hand",
            Happening::Gained(id) => { "Took in " (other(id)) }
            Happening::Retired { reason } => {
                "Taken out of use" @if !reason.is_empty() { ": " (prose(reason)) }
            }
            Happening::Succeeded(id) => { "Gave way to " (other(id)) }
        }
    }
}

fn event_words(event: NoteEvent) -> &'static str {
    match event {
        NoteEvent::Taught => "Taught",
        NoteEvent::Given => "Given",
        NoteEvent::Reminded => "Its guard stopped a call",
        NoteEvent::Heeded => "The agent heeded its guard",
        NoteEvent::Ignored => "The agent ignored its guard",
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
