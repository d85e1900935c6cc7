//! The graph page: entities in one column, notes in another, and a line for each mention. Labels
//! are rows of text, so they cannot overlap.

use maud::{Markup, html};
use serde::Deserialize;

use super::{address, cards, notes};
use crate::notes::report::browse::criteria::Criteria;
use crate::notes::report::browse::graph::{Centre, NoteGraph, graph};
use crate::sys::text;
use crate::ui::web::html::empty;
use crate::ui::web::request::{HttpRequest, HttpResult};

const NAME_CHARS: usize = 80;

#[derive(Default, Deserialize)]
#[serde(default)]
struct GraphQuery {
    note: String,
    entity: String,
}

pub fn show(call: &HttpRequest) -> HttpResult {
    let around: GraphQuery = call.parse_query()?;
    notes::screen(call, "graph", "Graph", |visit, criteria, matches| {
        let centre = match visit.library.card(&around.note) {
            Some(card) => Centre::Note(card),
            None if around.entity.is_empty() => Centre::None,
            None => Centre::Entity(&around.entity),
        };
        let graph = graph(&visit.library, &matches.cards, &centre);
        html! {
            @if graph.notes.is_empty() {
                (empty("There is nothing to draw", &html! {
                    "The graph shows the tools, files and ideas that the writer named in a note, and these notes name none. "
                    a href="graph" { "Try all notes in use" } "."
                }))
            } @else {
                (caption(&graph, &centre, criteria))
                (picture(&graph, criteria))
                (relations(&graph))
            }
        }
    })
}

fn caption(graph: &NoteGraph<'_>, centre: &Centre<'_>, criteria: &Criteria) -> Markup {
    html! {
        p.lead {
            @if graph.notes.len() < graph.all_notes { "The first " (graph.notes.len()) " of " }
            (text::counted(graph.all_notes, "note"))
            @match centre {
                Centre::None => ". Choose an entity to draw the graph around it.",
                Centre::Note(card) => { " around " (cards::link(card)) ". " }
                Centre::Entity(name) => { " around " b { (text::shorten(name, NAME_CHARS)) } ". " }
            }
            @if !matches!(centre, Centre::None) {
                a href=(address::with("graph", criteria)) { "Draw all that match" }
            }
        }
    }
}

fn picture(graph: &NoteGraph<'_>, criteria: &Criteria) -> Markup {
    let here = address::with("graph", criteria);
    // The rows of a column have equal heights, and the SVG is stretched to the column's height.
    let middle = |row: usize, rows: usize| (row as f64 + 0.5) * 100.0 / rows as f64;
    let curve = |entity, note| {
        let from = middle(entity, graph.entities.len());
        let to = middle(note, graph.notes.len());
        format!("M0 {from:.2}C50 {from:.2} 50 {to:.2} 100 {to:.2}")
    };
    html! {
        div.graph {
            ul.entities aria-label="Entities" {
                @for (row, entity) in graph.entities.iter().enumerate() {
                    @let name = text::head(entity.name, NAME_CHARS);
                    li data-node={ "e" (row) } {
                        a href=(address::with(&here, [("entity", name)])) title=(name) { (name) }
                    }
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
                @for (row, card) in graph.notes.iter().enumerate() {
                    li data-node={ "n" (row) } { (cards::link(card)) }
                }
            }
        }
    }
}

fn relations(graph: &NoteGraph<'_>) -> Markup {
    html! {
        @if !graph.relations.is_empty() {
            h2 { "How they relate" }
            ul.relations {
                @for parts in &graph.relations {
                    @let [source, kind, target] = parts.map(|it| text::shorten(it, NAME_CHARS));
                    li { (source) " " span.faint { (kind.replace('_', " ")) } " " (target) }
                }
            }
        }
    }
}
