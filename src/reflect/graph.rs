//! Upkeep of reflect's graph file. It is edited as text, so whatever we do not know stays as it is.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result};
use roxmltree::{Document, Node};

use crate::base::disk::{self, Durability};
use crate::base::text;
use crate::config::Settings;

const FILE: &str = "nano_graphrag_cache/graph_chunk_entity_relation.graphml";
const CLOSING_TAG: &[u8] = b"</graphml>";
const MAX_GRAPH_BYTES: u64 = 1 << 30;

pub struct Graph {
    pub path: PathBuf,
}

fn parse(bytes: &[u8]) -> Result<Document<'_>> {
    Ok(Document::parse(str::from_utf8(bytes)?)?)
}

impl Graph {
    pub fn of(settings: &Settings) -> Self {
        Self {
            path: settings.global_learnings_path.join(FILE),
        }
    }

    /// Having no file is no fault.
    pub fn check(&self) -> Result<()> {
        disk::read(&self.path, MAX_GRAPH_BYTES)?.map_or(Ok(()), |bytes| parse(&bytes).map(drop))
    }

    /// Cuts off what two writers at once leave after the first closing tag.
    pub(super) fn repair(&self) -> Result<()> {
        let Some(bytes) =
            disk::read(&self.path, MAX_GRAPH_BYTES)?.filter(|bytes| parse(bytes).is_err())
        else {
            return Ok(());
        };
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

    /// The result is parsed before it replaces the file, so no backup is needed.
    pub(super) fn sweep(&self) -> Result<()> {
        let Some(bytes) = disk::read(&self.path, MAX_GRAPH_BYTES)? else {
            return Ok(());
        };
        let document = parse(&bytes)?;
        let mut changes = changes(&document);
        if changes.is_empty() {
            return Ok(());
        }
        changes.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut swept, mut copied) = (Vec::new(), 0);
        for (range, replacement) in changes {
            swept.extend(
                [
                    bytes.get(copied..range.start).unwrap_or_default(),
                    replacement.as_bytes(),
                ]
                .concat(),
            );
            copied = range.end;
        }
        swept.extend(&bytes[copied..]);
        parse(&swept)?;
        disk::replace_through_links(&self.path, &swept)
    }
}

/// Drops edges with a missing end and nodes that nothing refers to, and joins each other isolated
/// node to the first that shares a source with it.
fn changes(document: &Document<'_>) -> Vec<(Range<usize>, String)> {
    let all = |name| {
        document
            .descendants()
            .filter(move |node: &Node<'_, '_>| node.tag_name().name() == name)
    };
    let is_source_key = |key: &Node<'_, '_>| {
        key.attribute("attr.name") == Some("source_id") && key.attribute("for") != Some("edge")
    };
    let key = all("key")
        .find(is_source_key)
        .and_then(|key| key.attribute("id"))
        .unwrap_or("source_id");
    let nodes: Vec<_> = all("node")
        .map(|node| {
            let data = node
                .children()
                .find(|data| data.attribute("key") == Some(key))
                .and_then(|data| data.text());
            let sources: Vec<_> = data
                .unwrap_or_default()
                .split("<SEP>")
                .map(str::trim)
                .filter(|id| !id.is_empty())
                .collect();
            (
                node.attribute("id").unwrap_or_default(),
                sources,
                node.range(),
            )
        })
        .collect();
    let ids: HashSet<_> = nodes.iter().map(|(id, ..)| *id).collect();
    let mut sharing: HashMap<&str, Vec<usize>> = HashMap::new();
    for (position, (_, sources, _)) in nodes.iter().enumerate() {
        sources
            .iter()
            .for_each(|source| sharing.entry(source).or_default().push(position));
    }

    let (mut changes, mut linked) = (Vec::new(), HashSet::new());
    for edge in all("edge") {
        let ends = ["source", "target"].map(|end| edge.attribute(end).unwrap_or_default());
        if ends.iter().all(|end| ids.contains(end)) {
            linked.extend(ends);
        } else {
            changes.push((edge.range(), String::new()));
        }
    }
    let after_nodes = nodes.last().map_or(0, |(.., range)| range.end);
    for (position, (id, sources, range)) in nodes.iter().enumerate() {
        if linked.contains(id) {
            continue;
        }
        let partners = sources
            .iter()
            .filter_map(|source| sharing[source].iter().find(|other| **other != position));
        if let Some(partner) = partners.min().map(|partner| nodes[*partner].0) {
            linked.extend([id, partner]);
            let edge = format!(
                "\n    <edge source=\"{}\" target=\"{}\" />",
                text::xml(id),
                text::xml(partner)
            );
            changes.push((after_nodes..after_nodes, edge));
        } else if sources.is_empty() {
            changes.push((range.clone(), String::new()));
        }
    }
    changes
}
