//! The screens that show the matching notes. The list is here, and the other views are beside it.

pub mod filters;
pub mod graph;
pub mod superseded;
pub mod timeline;

use std::collections::HashSet;

use maud::{Markup, html};
use serde::Deserialize;

use super::layout::{NavSection, PageContext};
use super::{address, cards, confirm};
use crate::notes::edit::bulk::BulkAction;
use crate::notes::index::card::{Card, Standing};
use crate::notes::named_files::Checkouts;
use crate::notes::report::browse::criteria::{Criteria, Order};
use crate::notes::report::browse::snippet;
use crate::notes::search::typed::TypedSearch;
use crate::sys::text;
use crate::ui::web::html::prose::with_matches;
use crate::ui::web::html::{day_element, form_value, hidden};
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

/// Returns the response for a screen of filtered notes. `draw` renders the content beside the filters,
/// if any note matches.
fn screen(
    call: &HttpRequest,
    address: &str,
    title: &str,
    draw: impl FnOnce(&PageContext<'_>, &Criteria, Vec<&Card>) -> Markup,
) -> HttpResult {
    let mut visit = PageContext::for_reading(call, NavSection::Notes)?;
    // The list's pager sends the fields of the form for selected notes.
    visit.current_url = address::without(&visit.current_url, &["back", "id", "all", "except"]);
    let criteria: Criteria = call.parse_query()?;
    let found = criteria.found(&visit.library);
    let sidebar = filters::sidebar(&visit, address, &criteria, &found);
    let matches = criteria.narrow(found);
    let content = html! {
        (filters::head(&visit, address, title, &criteria))
        div.beside {
            (sidebar)
            div #matches {
                (cards::damaged_files_notice(&visit))
                @if matches.is_empty() {
                    (filters::no_matches(&visit, address, &criteria))
                } @else {
                    (draw(&visit, &criteria, matches))
                }
            }
        }
    };
    visit.show(title, &content)
}

/// The notes that the user has ticked, on this page of the list or on others.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Ticked {
    #[serde(rename = "id")]
    ids: HashSet<String>,
    all: bool,
    /// With `all`, the notes that the user has unticked.
    except: Vec<String>,
}

pub fn list(call: &HttpRequest) -> HttpResult {
    let mut ticked: Ticked = call.parse_query()?;
    screen(call, "notes", "Notes", |visit, criteria, matches| {
        let page = visit.page_of(&matches);
        let search = TypedSearch::new(&criteria.words);
        let mut checkouts = Checkouts::default();
        let rows = html! {
            @for card in page.items {
                @let is_ticked = ticked.ids.remove(&card.id.0) && !ticked.all;
                (row(visit, criteria, card, is_ticked, &search, &mut checkouts))
            }
        };
        html! {
            form #selection action="confirm" {
                // As the default button, this keeps Enter on a box from choosing the first action.
                button disabled hidden {}
                (filters::hidden_inputs(criteria, &[]))
                (hidden("back", &visit.current_url))
                span #elsewhere data-own {
                    @if ticked.all {
                        @for id in &ticked.except { (hidden("except", id)) }
                    } @else {
                        @for id in &ticked.ids { (hidden("id", id)) }
                    }
                }
                div.list.searched[!search.is_empty()] {
                    (list_head(visit, &matches, &ticked))
                    div #items { (rows) }
                }
                (page.pager_in_form("notes"))
            }
        }
    })
}

/// `ticked` has only the ids of the notes on other pages.
fn list_head(visit: &PageContext<'_>, matches: &[&Card], ticked: &Ticked) -> Markup {
    let count = text::counted(matches.len(), "note");
    html! {
        div #list-head .list-head data-live {
            @if visit.can_change {
                label.tick {
                    input type="checkbox" name="all" value="true" checked[ticked.all] data-count=(matches.len());
                    " Select all: " (count)
                }
                div.toolbar role="group" aria-label="Actions on the selected notes" {
                    output #selected data-own {
                        @if !ticked.all && !ticked.ids.is_empty() { (ticked.ids.len()) " selected on other pages" }
                    }
                    kbd.scripted title="The key that leads here" { "b" }
                    @for action in ACTIONS {
                        @if matches.iter().any(|card| action.applies_to(card)) {
                            button name="action" value=(action) { (confirm::verbs(action).0) }
                        }
                    }
                    a.button.quiet href=(visit.current_url) data-unselect { "Clear" }
                }
            } @else {
                p { (count) }
            }
        }
    }
}

fn row(
    visit: &PageContext<'_>,
    criteria: &Criteria,
    card: &Card,
    is_ticked: bool,
    search: &TypedSearch,
    checkouts: &mut Checkouts,
) -> Markup {
    let name = cards::name(visit, card);
    let has_lapsed = card.standing == Standing::Live
        && card.lapses_with_its_files()
        && !checkouts.gone_files(card).is_empty();
    let date = match criteria.sort {
        Order::Newest | Order::Oldest => card.created,
        _ => card.updated,
    };
    html! {
        article.row.ended[card.standing.is_out_of_use()] id=(cards::element_id(&card.id)) data-item tabindex="-1" {
            @if visit.can_change {
                label.box {
                    input type="checkbox" name="id" value=(form_value(&card.id.0)) checked[is_ticked] data-key="x"
                        aria-label={ "Select " (text::shorten(&name, 60)) };
                }
            }
            a.name href=(address::note(&card.id)) {
                span.words { (with_matches(&name, search)) }
                @if let Some(passage) = passage(visit, card, &name, search) {
                    span.snippet { (with_matches(&passage, search)) }
                }
            }
            div.facts {
                (cards::badges(card))
                @if has_lapsed { span.badge.ended title="Not given, since a file that it names has gone" { "File gone" } }
                @if card.times_taught > 1 { span { "taught " (card.times_taught) "×" } }
                @if criteria.project.is_empty() && !criteria.global { span.project { (cards::project(card)) } }
                (day_element(date))
            }
        }
    }
}

/// Returns the passage that has the first of the search's words which the note's name lacks.
fn passage(
    visit: &PageContext<'_>,
    card: &Card,
    name: &str,
    search: &TypedSearch,
) -> Option<String> {
    let needle = search
        .needles
        .iter()
        .find(|it| it.places_in(name).is_empty())?;
    snippet::of(
        &visit.library.index.read(card).ok()?,
        needle,
        &visit.app.scrubber,
    )
}
