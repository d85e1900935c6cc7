//! The counts of reflect's Stats tab.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::{As, Map, Same};

use super::fields::FieldLibrary;
use super::memories;
use crate::notes::Notebook;
use crate::sys::{disk, lenient, text};

const TOP_TAGS: usize = 20;
const MAX_METRICS_BYTES: u64 = 64 << 20;

type CountsByKey = BTreeMap<String, usize>;

#[derive(Default, Serialize)]
pub struct ReflectStats {
    documents: usize,
    repo: String,
    confidence: CountsByKey,
    types: CountsByKey,
    scopes: CountsByKey,
    #[serde(serialize_with = "As::<Map<Same, Same>>::serialize")]
    top_tags: Vec<(String, usize)>,
    metrics_ops: CountsByKey,
    metrics_errors: usize,
    with_sidecars: usize,
}

/// A line of the log that reflect keeps of its own operations.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Metric {
    #[serde(deserialize_with = "lenient::text")]
    op: String,
    error: Value,
}

fn count(counts: &mut CountsByKey, key: impl ToString) {
    *counts.entry(key.to_string()).or_default() += 1;
}

pub fn stats(notebook: &Notebook, library: &FieldLibrary) -> ReflectStats {
    let mut stats = ReflectStats {
        repo: notebook.root.display().to_string(),
        ..ReflectStats::default()
    };
    let mut tags = CountsByKey::new();
    for memory in memories(library) {
        stats.documents += 1;
        stats.with_sidecars += usize::from(memory.sidecar.is_some());
        count(&mut stats.confidence, memory.written.confidence);
        count(&mut stats.types, &memory.written.kind);
        count(&mut stats.scopes, &memory.written.scope);
        for tag in &memory.written.tags {
            count(&mut tags, tag);
        }
    }
    stats.top_tags.extend(tags);
    stats.top_tags.sort_by_key(|(_, count)| Reverse(*count));
    stats.top_tags.truncate(TOP_TAGS);
    add_metrics(&mut stats, &notebook.root.join("metrics.jsonl"));
    stats
}

/// Adds the counts from reflect's metrics log to `stats`. An unreadable log or line is ignored.
fn add_metrics(stats: &mut ReflectStats, log: &Path) {
    let Ok(Some(lines)) = disk::read_text(log, MAX_METRICS_BYTES) else {
        return;
    };
    for line in text::without_bom(&lines).lines() {
        let Ok(metric) = serde_json::from_str::<Metric>(line) else {
            continue;
        };
        if !metric.op.is_empty() {
            count(&mut stats.metrics_ops, metric.op);
        }
        let is_well = metric.error.is_null() || metric.error == false || metric.error == "";
        stats.metrics_errors += usize::from(!is_well);
    }
}
