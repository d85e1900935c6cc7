//! The page of one note: its rule, its guard, its quotes, whether it worked, and its history.

mod history;

use maud::{Markup, html};

use super::address::{self, IdQuery};
use super::layout::{NavSection, PageContext};
use super::{cards, confirm, edit, proposal};
use crate::notes::edit::bulk::BulkAction;
use crate::notes::edit::successors;
use crate::notes::file::history::all_quotes;
use crate::notes::file::note::Note;
use crate::notes::index::card::{Card, Standing};
use crate::notes::report::browse::criteria::{Criteria, Standings};
use crate::notes::report::browse::lineage;
use crate::notes::report::stats::{self, EventCounts};
use crate::sys::{clock, platform, text};
use crate::ui::web::html::{fields, markdown, prose, time_element};
use crate::ui::web::request::{HttpRequest, HttpResult};
use crate::ui::wording::notes;

const QUOTES: usize = 10;
const TAG_CHARS: usize = 60;

/// The actions that need no confirmation.
const IMMEDIATE_ACTIONS: [BulkAction; 5] = [
    BulkAction::Accept,
    BulkAction::Refuse,
    BulkAction::Restore,
    BulkAction::Pin,
    BulkAction::Unpin,
];
/// The actions that ask for a project or a reason first.
const CONFIRMED_ACTIONS: [BulkAction; 2] = [BulkAction::Move, BulkAction::Retire];

pub fn show(call: &HttpRequest) -> HttpResult {
    let visit = PageContext::for_reading(call, NavSection::Notes)?;
    let card = visit.card(&call.parse_query::<IdQuery>()?.id)?;
    let note = visit.library.index.read(card)?;
    let counts = stats::of_note(&visit.app.state, &visit.library.index, card).unwrap_or_default();
    let rule = cards::rule(&visit, card);
    let content = html! {
        div.narrow {
            div #note data-live {
                h1.headline { (prose(&rule)) }
                p.facts { (cards::badges(card)) span { "For " (cards::project(card)) } (tags(card)) }
                (actions(&visit, card))
                (standing(&visit, card, &note))
                (proposed(&visit, card, &note))
            }
            @if card.is_a_rule() {
                section #guard .card data-live { (guard(&visit, card, &counts)) }
                section #effect .card data-live { h2 { "Did it work?" } (effect(&counts)) }
            }
            (quotes(&visit, &note))
            (history::section(&visit, card, &note))
            (details(&visit, card, &note))
        }
    };
    visit.show(&rule, &content)
}

/// Returns the filter under which a list has this note.
fn among_its_like(card: &Card) -> Criteria {
    let mut criteria = Criteria::default();
    if card.standing != Standing::Live {
        criteria.standing = Standings::All;
    }
    criteria
}

fn tags(card: &Card) -> Markup {
    html! {
        @for tag in card.tags().filter(|it| text::char_count(it) <= TAG_CHARS) {
            @let criteria = Criteria { tag: tag.into(), ..among_its_like(card) };
            a.tag href=(address::with("notes", criteria)) { "#" (tag) }
        }
    }
}

fn actions(visit: &PageContext<'_>, card: &Card) -> Markup {
    html! {
        @if visit.can_change {
            div.actions {
                @for action in IMMEDIATE_ACTIONS.into_iter().filter(|it| it.applies_to(card)) {
                    @if action.restores_over_others(&visit.library.index, card) {
                        (confirm::link(visit, action, card))
                    } @else {
                        (confirm::button(visit, action, card, &visit.current_url))
                    }
                }
                (edit::link(visit, card, &visit.current_url))
                @for action in CONFIRMED_ACTIONS.into_iter().filter(|it| it.applies_to(card)) {
                    (confirm::link(visit, action, card))
                }
            }
        }
    }
}

/// Renders why agents are not told the note, and which note they are told instead.
fn standing(visit: &PageContext<'_>, card: &Card, note: &Note) -> Markup {
    let why = match card.standing {
        Standing::Live | Standing::Held => return Markup::default(),
        Standing::Quarantined => "reflect quarantined it, or made it from a tool's output.",
        Standing::Candidate => "It may be a rule, and waits for another session to bear it out.",
        Standing::Reversed => "A later session went against it.",
        Standing::Retired => "It was retired.",
        Standing::Refused => "You refused it.",
        Standing::Merged => "It was merged into another note.",
        Standing::Applied => "It is a proposal that was carried out.",
    };
    let index = &visit.library.index;
    let successor = lineage::direct_successor(index, card);
    let in_use = successor
        .filter(|it| it.standing != Standing::Live)
        .and_then(|it| {
            let survivor = Some(index.survivor(it)).filter(|it| it.standing == Standing::Live);
            survivor.or_else(|| successors::in_use_instead(index, it))
        });
    let reason = visit.app.scrubber.clean(&note.front.retired_reason);
    html! {
        div.notice {
            p { b { "Agents are not told this note. " } (why) }
            dl.fields {
                @if card.standing.has_ended() && !reason.is_empty() { dt { "Reason" } dd { (prose(&reason)) } }
                @if let Some(successor) = successor { dt { "In its place" } dd { (cards::link_by_id(visit, &successor.id)) } }
                @if let Some(in_use) = in_use { dt { "In use now" } dd { (cards::link(visit, in_use)) } }
            }
        }
    }
}

fn proposed(visit: &PageContext<'_>, card: &Card, note: &Note) -> Markup {
    let applies_when = visit.app.scrubber.clean(&card.applies_when);
    html! {
        @if card.standing == Standing::Held {
            @let (class, heading) = proposal::kind(card);
            section class={ "card proposal " (class) } {
                h2 { span class={ "kind " (class) } { (heading) } }
                (proposal::before_and_after(visit, card))
                (proposal::grounds(visit, note, false))
            }
        } @else {
            dl.fields {
                @if !applies_when.is_empty() { dt { "Applies when" } dd { (prose(&applies_when)) } }
                @for id in &card.links().targets {
                    dt { @if card.links().overrides().is_some() { "Exception to" } @else { "About" } }
                    dd { (cards::link_by_id(visit, id)) }
                }
            }
        }
    }
}

fn guard(visit: &PageContext<'_>, card: &Card, counts: &EventCounts) -> Markup {
    let form = address::with("guard", [("id", &card.id.0)]);
    html! {
        div.title {
            h2 { "Guard" }
            @if visit.can_change && card.standing.is_live_or_held() {
                div.actions {
                    @if BulkAction::Unguard.applies_to(card) {
                        a.button href=(form) { "Change the guard" }
                        (confirm::link(visit, BulkAction::Unguard, card))
                    } @else {
                        a.button href=(form) { "Add a guard" }
                    }
                }
            }
        }
        @if let Some(flaw) = card.guard_flaw() {
            p.notice.bad { "This guard does nothing: " (visit.message(flaw)) }
        } @else if let Some(guard) = card.guard() {
            @if card.standing == Standing::Live {
                (edit::guard::inactive_notice(visit))
            } @else {
                p.notice { "This guard does nothing while the note is not in use." }
            }
            p { (cards::guard(visit, guard)) }
            p.faint { (notes::guard_record(counts)) }
        } @else if counts.repeated > 0 {
            p { "Telling the agent was not enough. A guard would stop it at the moment when the rule matters." }
        } @else {
            p.faint { "None. A guard shows the agent this rule at the moment when it matters, such as before a commit." }
        }
    }
}

fn effect(counts: &EventCounts) -> Markup {
    let sessions = |count| text::counted(count, "session");
    html! {
        @if counts.repeated > 0 {
            p.bad { "No: you had to say it again in " (sessions(counts.repeated)) "." }
        } @else if counts.given > 0 {
            p.good { "It was given in " (sessions(counts.given)) ", and you have not had to say it again." }
        } @else {
            p.faint { "It is too early to say: no session that was given it has been read yet." }
        }
    }
}

fn quotes(visit: &PageContext<'_>, note: &Note) -> Markup {
    let all = all_quotes(note);
    let page = visit.part_of("quotes", QUOTES, &all);
    html! {
        @if !all.is_empty() {
            section #quotes .card data-live {
                h2 { "What was said" }
                @for quote in page.items {
                    figure.quote {
                        blockquote { (prose(&visit.app.scrubber.clean(&quote.quote))) }
                        figcaption {
                            (proposal::speaker(&quote.by))
                            @if !quote.said_in.is_empty() { " in " (cards::session_link(&quote.said_in)) }
                            @if let Some(at) = clock::parse(&quote.at) { ", " (time_element(at)) }
                        }
                    }
                }
                (visit.pager(&page))
            }
        }
    }
}

fn details(visit: &PageContext<'_>, card: &Card, note: &Note) -> Markup {
    let scrubber = &visit.app.scrubber;
    let body = scrubber.clean(note.body());
    let mut facts = vec![
        ("Title", scrubber.clean(&card.title)),
        ("Insight", scrubber.clean(&note.front.lesson.key_insight)),
        ("Confidence", format!("{:.2}", card.confidence)),
        ("Writer", note.front.writer.clone()),
        ("Id", card.id.to_string()),
        ("File", platform::tilde(&note.path)),
    ];
    facts.retain(|(_, value)| !value.is_empty());
    let graph = address::with(
        &address::with("graph", among_its_like(card)),
        [("note", &card.id.0)],
    );
    html! {
        details #details .card data-live {
            summary { "The note in full" }
            (markdown::render(&body))
            (fields(&facts))
            div.actions {
                a.button href=(graph) { "Show in the graph" }
                @if visit.can_change {
                    a.button href=(address::with("file", [("id", &card.id.0), ("back", &visit.current_url)])) { "Edit the file" }
                }
            }
        }
    }
}
