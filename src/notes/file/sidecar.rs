//! Reads a note's sidecar: the file that lists its entities and their relationships.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_with::{As, DefaultOnError, Same, VecSkipError};

use crate::sys::{disk, lenient, text};

const MAX_BYTES: u64 = 1 << 20;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Sidecar {
    #[serde(deserialize_with = "As::<DefaultOnError<VecSkipError<Same>>>::deserialize")]
    pub entities: Vec<SidecarEntity>,
    #[serde(deserialize_with = "As::<DefaultOnError<VecSkipError<Same>>>::deserialize")]
    pub relationships: Vec<Relationship>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SidecarEntity {
    #[serde(deserialize_with = "lenient::text")]
    pub name: String,
    /// The normalized name, from [`entity_key`].
    #[serde(skip)]
    pub key: String,
    #[serde(rename = "type", default, deserialize_with = "lenient::text")]
    pub kind: String,
    #[serde(flatten)]
    other: Map<String, Value>,
}

#[serde_with::apply(String => #[serde(default, deserialize_with = "lenient::text")])]
#[derive(Clone, Serialize, Deserialize)]
pub struct Relationship {
    pub source: String,
    pub target: String,
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(flatten)]
    other: Map<String, Value>,
}

impl Sidecar {
    /// Reads a sidecar. Returns `None` if it is missing or damaged, which does not affect its note.
    pub fn read(path: &Path) -> Option<Self> {
        let text = disk::read_text(path, MAX_BYTES).ok()??;
        let mut sidecar: Self = serde_saphyr::from_str(text::without_bom(&text)).ok()?;
        for entity in &mut sidecar.entities {
            entity.key = entity_key(&entity.name);
        }
        sidecar.entities.retain(|entity| !entity.key.is_empty());
        Some(sidecar)
    }
}

/// Normalizes an entity's name for comparison. Quotes are stripped, since reflect's graph adds
/// them.
pub fn entity_key(name: &str) -> String {
    text::one_line(name).trim_matches('"').to_lowercase()
}
