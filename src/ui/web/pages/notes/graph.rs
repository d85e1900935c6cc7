//! The graph page: entities in one column, notes in another, and a line for each mention. Labels
//! are rows of text, so they cannot overlap. Choosing any of them makes it the centre.

use maud::{Markup, html};
use serde::Deserialize;

use crate::notes::report::browse::criteria::Criteria;
use crate::notes::report::browse::graph::{self, Centre, EntityNode, GraphNote, NoteGraph};
use crate::sys::text;
use crate::ui::web::html::{empty, folded_list, prose};
use crate::ui::web::pages::layout::PageContext;
use crate::ui::web::pages::{address, cards};
use crate::ui::web::request::{HttpRequest, HttpResult};

const NOTES: usize = 12;
const RELATIONS: usize = 10;
const NAME_CHARS: usize = 80;

#[derive(Default, Deserialize)]
#[serde(default)]
struct GraphQuery {
    /// The centre or, if `entity` is set, the note whose project comes first.
    note: String,
    entity: String,
}

pub fn show(call: &HttpRequest) -> HttpResult {
    let around: GraphQuery = call.parse_query()?;
    super::screen(call, "graph", "Graph", |visit, criteria, matches| {
        let centre = match visit.library.card(&around.note) {
            from if !around.entity.is_empty() => Centre::Entity(&around.entity, from),
            Some(card) => Centre::Note(card),
            None => Centre::None,
        };
        let notes = graph::notes_around(&visit.library, &matches, &centre);
        if notes.is_empty() {
            return empty(
                "There is nothing to draw",
                &html! {
                    "The graph shows the tools, files and ideas that the writer named in a note, and these notes name none. "
                    a href="graph" { "Try all notes in use" } "."
                },
            );
        }
        let page = visit.part_of("page", NOTES, &notes);
        let graph = graph::graph(page.items, &centre);
        let entity_link = |entity: &EntityNode<'_>| {
            let name = text::head(entity.name, NAME_CHARS);
            let href = address::with(
                &address::with("graph", criteria),
                [("entity", name), ("note", &around.note)],
            );
            html! { a href=(address::without(&href, &[])) aria-current=[entity.is_centre.then_some("true")] { (name) } }
        };
        html! {
            div #picture data-live {
                (caption(visit, notes.len(), &centre, criteria))
                (picture(visit, page.items, &graph, &centre, criteria, &entity_link))
                @if !graph.other_entities.is_empty() {
                    h2 { "Other entities of these notes" }
                    (folded_list(0, &Vec::from_iter(graph.other_entities.iter().map(entity_link))))
                }
                (relations(&graph))
            }
            (visit.pager(&page))
        }
    })
}

fn caption(
    visit: &PageContext<'_>,
    count: usize,
    centre: &Centre<'_>,
    criteria: &Criteria,
) -> Markup {
    html! {
        p.faint {
            (text::counted(count, "note"))
            @match centre {
                Centre::None => ". Choose a note or an entity to draw the graph around it.",
                Centre::Note(card) => { " around " (cards::link(visit, card)) " · " }
                Centre::Entity(name, _) => { " around " b { (text::shorten(name, NAME_CHARS)) } " · " }
            }
            @if !matches!(centre, Centre::None) {
                a href=(address::with("graph", criteria)) { "Draw all that match" }
            }
        }
    }
}

fn picture(
    visit: &PageContext<'_>,
    notes: &[GraphNote<'_>],
    graph: &NoteGraph<'_>,
    centre: &Centre<'_>,
    criteria: &Criteria,
    entity_link: &impl Fn(&EntityNode<'_>) -> Markup,
) -> Markup {
    let here = address::with("graph", criteria);
    // The rows of a column have equal heights, and the SVG is stretched to the column's height.
    let middle = |row: usize, rows: usize| (row as f64 + 0.5) * 100.0 / rows as f64;
    let curve = |entity, note| {
        let from = middle(entity, graph.entities.len());
        let to = middle(note, notes.len());
        format!("M0 {from:.2}C50 {from:.2} 50 {to:.2} 100 {to:.2}")
    };
    html! {
        div.graph {
            ul.entities aria-label="Entities" {
                @for (row, entity) in graph.entities.iter().enumerate() {
                    li data-node={ "e" (row) } { (entity_link(entity)) }
                }
            }
            svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true" {
                @for (row, entity) in graph.entities.iter().enumerate() {
                    @for &note in &entity.notes {
                        path d=(curve(row, note)) data-ends={ "e" (row) " n" (note) } {}
                    }
                }
            }
            ul aria-label="Notes" {
                @for (row, (card, _)) in notes.iter().enumerate() {
                    @let is_centre = matches!(centre, Centre::Note(it) if it.id == card.id);
                    li data-node={ "n" (row) } {
                        a href=(address::with(&here, [("note", &card.id.0)])) aria-current=[is_centre.then_some("true")] {
                            span { (prose(&cards::name(visit, card))) } " " small { (cards::project(card)) }
                        }
                    }
                }
            }
        }
    }
}

fn relations(graph: &NoteGraph<'_>) -> Markup {
    let mut rows = Vec::new();
    for parts in &graph.relations {
        let [source, kind, target] = parts.map(|it| text::shorten(it, NAME_CHARS));
        rows.push(html! { (source) " " span.faint { (kind.replace('_', " ")) } " " (target) });
    }
    html! { @if !rows.is_empty() { h2 { "How they relate" } (folded_list(RELATIONS, &rows)) } }
}
