//! `compress-queue.yaml`: the groups of notes that a person chose, in reflect's browser, to become one.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::base::{disk, text};
use crate::notes::Notebook;
use crate::notes::card::{Card, Standing};
use crate::notes::index::Index;
use crate::notes::merge;

const MAX_BYTES: u64 = 4 << 20;

/// Keys that we do not know are kept.
#[derive(Default, Serialize, Deserialize)]
struct Written {
    #[serde(flatten)]
    other: Map<String, Value>,
    #[serde(default)]
    groups: Vec<Group>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub ids: Vec<String>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

pub struct CompressQueue {
    path: PathBuf,
}

impl CompressQueue {
    pub fn of(notebook: &Notebook) -> Self {
        Self {
            path: notebook.root.join("compress-queue.yaml"),
        }
    }

    fn load(&self) -> Result<Written> {
        let text = disk::read_text(&self.path, MAX_BYTES)?.unwrap_or_default();
        match serde_saphyr::from_str::<Option<Written>>(text::without_bom(&text)) {
            Ok(written) => Ok(written.unwrap_or_default()),
            Err(error) => bail!(
                "{} is malformed at line {}; it needs a list of `groups`, each with a list of `ids`",
                self.path.display(),
                error.location().map_or(1, |place| place.line())
            ),
        }
    }

    pub fn pending(&self) -> Result<Vec<Group>> {
        let mut groups = self.load()?.groups;
        groups.retain(|group| {
            let status = group.other.get("status").and_then(Value::as_str);
            status.is_none_or(|status| status.eq_ignore_ascii_case("pending"))
        });
        Ok(groups)
    }

    /// Takes groups out. The file is read again, since reflect's browser adds to it with no lock.
    pub fn remove(&self, done: &[Group]) -> Result<()> {
        if done.is_empty() {
            return Ok(());
        }
        let mut written = self.load()?;
        written.groups.retain(|group| !done.contains(group));
        let text = serde_saphyr::to_string(&written).context("cannot write YAML")?;
        disk::replace_through_links(&self.path, text.as_bytes())
    }
}

impl Group {
    /// Those of its notes that are still in use.
    pub fn cards<'a>(&self, index: &'a Index) -> Vec<&'a Card> {
        let mut cards: Vec<_> = index.cards().iter().collect();
        cards.retain(|card| {
            card.standing == Standing::Live
                && self
                    .ids
                    .iter()
                    .any(|id| *id == card.id.0 || *id == card.own_id)
        });
        cards.sort_by_key(|card| &card.file);
        cards
    }
}

/// Fails unless one note could stand for all of these in just the projects that have them now.
pub fn check(cards: &[&Card]) -> Result<()> {
    for pair in cards.windows(2) {
        ensure!(
            pair[0].links().overrides().is_none()
                && merge::check(pair[0], pair[1]).is_ok()
                && merge::check(pair[1], pair[0]).is_ok(),
            "{} and {} do not apply in the same projects; `notes move` one, or take it out of its group",
            pair[0].id,
            pair[1].id
        );
    }
    Ok(())
}
