//! The whole graph of notes and entities, as reflect's browser is sent it.

use std::collections::HashMap;

use serde::Serialize;

use super::fields::{FieldLibrary, Rating};
use super::memories;
use crate::config::Settings;
use crate::ids::NoteId;
use crate::notes::file::sidecar::entity_key;
use crate::reflect::graph::GraphFile;

#[derive(Default, Serialize)]
pub struct WholeGraph<'a> {
    nodes: Vec<Node<'a>>,
    edges: Vec<Edge>,
    /// Each node's index in `nodes`, by node id.
    #[serde(skip)]
    positions: HashMap<String, usize>,
}

#[derive(Serialize)]
struct Node<'a> {
    id: String,
    #[serde(flatten)]
    subject: NodeKind<'a>,
    label: &'a str,
    r#type: &'a str,
    degree: usize,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum NodeKind<'a> {
    Memory {
        confidence: Rating,
        doc: &'a NoteId,
        score: f64,
    },
    Entity,
}

#[derive(Serialize)]
struct Edge {
    s: String,
    t: String,
    w: f64,
    kind: EdgeKind,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum EdgeKind {
    Mention,
    Relation,
}

pub fn graph<'a>(settings: &Settings, library: &'a FieldLibrary) -> WholeGraph<'a> {
    let mut graph = WholeGraph::default();
    for memory in memories(library) {
        let written = memory.written;
        let subject = NodeKind::Memory {
            confidence: written.confidence,
            doc: memory.id,
            score: memory.browse_score,
        };
        let note = format!("m:{}", memory.id);
        graph.add_node(&note, subject, &written.title, &written.kind);
        for entity in memory.sidecar.into_iter().flat_map(|it| &it.entities) {
            let id = format!("e:{}", entity.key);
            graph.add_node(&id, NodeKind::Entity, &entity.name, &entity.kind);
            graph.add_edge(note.clone(), id, 1.0, EdgeKind::Mention);
        }
    }
    // `doctor` reports a graph file that cannot be read.
    for relation in GraphFile::of(settings).relations().unwrap_or_default() {
        let [s, t] = relation.ends.map(|end| format!("e:{}", entity_key(&end)));
        graph.add_edge(s, t, relation.weight, EdgeKind::Relation);
    }
    graph
}

impl<'a> WholeGraph<'a> {
    /// Adds a node, unless a node with this id exists.
    fn add_node(&mut self, id: &str, subject: NodeKind<'a>, label: &'a str, r#type: &'a str) {
        if !self.positions.contains_key(id) {
            self.positions.insert(id.to_owned(), self.nodes.len());
            self.nodes.push(Node {
                id: id.to_owned(),
                subject,
                label,
                r#type,
                degree: 0,
            });
        }
    }

    /// Adds an edge, unless one of its two nodes is missing.
    fn add_edge(&mut self, s: String, t: String, w: f64, kind: EdgeKind) {
        if let (Some(&from), Some(&to)) = (self.positions.get(&s), self.positions.get(&t)) {
            self.nodes[from].degree += 1;
            self.nodes[to].degree += 1;
            self.edges.push(Edge { s, t, w, kind });
        }
    }
}
