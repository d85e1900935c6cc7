//! Checks, repairs and cleans reflect's GraphML file. The file is edited as text, so unknown
//! content is preserved.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use roxmltree::{Document, Node};

use crate::config::Settings;
use crate::sys::disk::{self, Durability};
use crate::sys::text;

const FILE: &str = "nano_graphrag_cache/graph_chunk_entity_relation.graphml";
const CLOSING_TAG: &[u8] = b"</graphml>";
const MAX_GRAPH_BYTES: u64 = 1 << 30;

/// The GraphML file in which reflect keeps its entities and their relations.
pub struct GraphFile {
    pub path: PathBuf,
}

/// An edge between two entities.
#[cfg_attr(not(feature = "serve"), allow(dead_code))]
pub struct GraphRelation {
    pub ends: [String; 2],
    pub weight: f64,
}

fn parse(bytes: &[u8]) -> Result<Document<'_>> {
    Ok(Document::parse(str::from_utf8(bytes)?)?)
}

impl GraphFile {
    /// The folder of reflect's whole index.
    pub(super) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub fn of(settings: &Settings) -> Self {
        Self {
            path: settings.global_learnings_path.join(FILE),
        }
    }

    /// Fails if the graph file exists and is not valid XML.
    pub fn check(&self) -> Result<()> {
        if let Some(bytes) = disk::read(&self.path, MAX_GRAPH_BYTES)? {
            parse(&bytes)?;
        }
        Ok(())
    }

    #[cfg_attr(not(feature = "serve"), allow(dead_code))]
    pub fn relations(&self) -> Result<Vec<GraphRelation>> {
        let Some(bytes) = disk::read(&self.path, MAX_GRAPH_BYTES)? else {
            return Ok(Vec::new());
        };
        let document = parse(&bytes)?;
        let key = key_of(&document, "weight", "node");
        let mut relations = Vec::new();
        for edge in elements(&document, "edge") {
            let weight = data(edge, key).and_then(|text| text.trim().parse().ok());
            relations.push(GraphRelation {
                ends: ends(edge).map(str::to_owned),
                weight: weight.unwrap_or(1.0),
            });
        }
        Ok(relations)
    }

    /// Repairs a graph file that does not parse, by truncating what concurrent writes left after
    /// the first closing tag. The original is kept as a backup.
    pub(super) fn repair(&self) -> Result<()> {
        let Some(bytes) = disk::read(&self.path, MAX_GRAPH_BYTES)? else {
            return Ok(());
        };
        if parse(&bytes).is_ok() {
            return Ok(());
        }
        let end = memchr::memmem::find(&bytes, CLOSING_TAG).context("no closing tag")?
            + CLOSING_TAG.len();
        parse(&bytes[..end])?;
        disk::replace(
            &self.path.with_added_extension("corrupt.bak"),
            &bytes,
            Durability::Synced,
        )?;
        disk::replace_through_links(&self.path, &[&bytes[..end], b"\n"].concat())
    }

    /// Applies the edits of [`cleaning_edits`] to the graph file. The result is parsed before it
    /// replaces the file, so no backup is needed.
    pub(super) fn clean(&self) -> Result<()> {
        let Some(bytes) = disk::read(&self.path, MAX_GRAPH_BYTES)? else {
            return Ok(());
        };
        let document = parse(&bytes)?;
        let mut edits = cleaning_edits(&document);
        if edits.is_empty() {
            return Ok(());
        }
        edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
        let mut swept = Vec::new();
        let mut copied = 0;
        for edit in edits {
            swept.extend(bytes.get(copied..edit.range.start).unwrap_or_default());
            swept.extend(edit.replacement.as_bytes());
            copied = edit.range.end;
        }
        swept.extend(&bytes[copied..]);
        parse(&swept)?;
        disk::replace_through_links(&self.path, &swept)
    }
}

/// A byte range of the graph file, and the text that replaces it.
struct GraphEdit {
    range: Range<usize>,
    replacement: String,
}

impl GraphEdit {
    fn remove(range: Range<usize>) -> Self {
        Self {
            range,
            replacement: String::new(),
        }
    }

    fn add_edge(at: usize, source: &str, target: &str) -> Self {
        Self {
            range: at..at,
            replacement: format!(
                "\n    <edge source=\"{}\" target=\"{}\" />",
                text::escape_xml(source),
                text::escape_xml(target)
            ),
        }
    }
}

struct GraphEntity<'a> {
    id: &'a str,
    /// The ids of the note chunks that mention the entity.
    sources: Vec<&'a str>,
    range: Range<usize>,
}

fn elements<'a>(document: &'a Document<'a>, name: &str) -> impl Iterator<Item = Node<'a, 'a>> {
    document
        .descendants()
        .filter(move |node| node.tag_name().name() == name)
}

/// Returns the id of the GraphML key for the attribute `name`. Keys declared for `not_for` elements
/// are skipped, since those elements may use another key for the same name.
fn key_of<'a>(document: &'a Document<'a>, name: &'a str, not_for: &str) -> &'a str {
    for key in elements(document, "key") {
        if key.attribute("attr.name") == Some(name) && key.attribute("for") != Some(not_for) {
            return key.attribute("id").unwrap_or(name);
        }
    }
    name
}

fn data<'a>(element: Node<'a, 'a>, key: &str) -> Option<&'a str> {
    let mut children = element.children();
    children
        .find(|data| data.attribute("key") == Some(key))?
        .text()
}

fn ends<'a>(edge: Node<'a, 'a>) -> [&'a str; 2] {
    ["source", "target"].map(|end| edge.attribute(end).unwrap_or_default())
}

fn entities<'a>(document: &'a Document<'a>) -> Vec<GraphEntity<'a>> {
    let key = key_of(document, "source_id", "edge");
    let mut entities = Vec::new();
    for node in elements(document, "node") {
        let list = data(node, key).unwrap_or_default();
        let mut sources: Vec<&str> = list.split("<SEP>").map(str::trim).collect();
        sources.retain(|source| !source.is_empty());
        entities.push(GraphEntity {
            id: node.attribute("id").unwrap_or_default(),
            sources,
            range: node.range(),
        });
    }
    entities
}

/// Returns the edits that clean the graph. They drop edges with a missing end and isolated nodes
/// with no source, and join each other isolated node to the first node that shares a source with
/// it.
fn cleaning_edits(document: &Document<'_>) -> Vec<GraphEdit> {
    let entities = entities(document);
    let ids: HashSet<&str> = entities.iter().map(|entity| entity.id).collect();
    let mut sharing: HashMap<&str, Vec<usize>> = HashMap::new();
    for (position, entity) in entities.iter().enumerate() {
        for source in &entity.sources {
            sharing.entry(source).or_default().push(position);
        }
    }

    let mut edits = Vec::new();
    let mut linked = HashSet::new();
    for edge in elements(document, "edge") {
        let ends = ends(edge);
        if ends.iter().all(|end| ids.contains(end)) {
            linked.extend(ends);
        } else {
            edits.push(GraphEdit::remove(edge.range()));
        }
    }

    let after_nodes = entities.last().map_or(0, |entity| entity.range.end);
    for (position, entity) in entities.iter().enumerate() {
        if linked.contains(entity.id) {
            continue;
        }
        let first_other = |source| sharing[source].iter().find(|other| **other != position);
        if let Some(partner) = entity.sources.iter().filter_map(first_other).min() {
            let partner = entities[*partner].id;
            linked.extend([entity.id, partner]);
            edits.push(GraphEdit::add_edge(after_nodes, entity.id, partner));
        } else if entity.sources.is_empty() {
            edits.push(GraphEdit::remove(entity.range.clone()));
        }
    }
    edits
}
