//! Reads and writes `compress-queue.yaml`: the groups of notes that the user chose to merge,
//! through reflect's routes.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_with::{As, DefaultOnNull};
use strum::Display;

use crate::notes::Notebook;
use crate::notes::edit::merge;
use crate::notes::index::Index;
use crate::notes::index::card::{Card, Standing};
use crate::sys::clock::{self, Time};
use crate::sys::{disk, text};

const MAX_BYTES: u64 = 4 << 20;
const PENDING: &str = "pending";

/// The content of `compress-queue.yaml`. Unknown keys are preserved.
#[derive(Serialize, Deserialize)]
pub struct CompressQueueFile {
    #[serde(flatten)]
    other: Map<String, Value>,
    #[serde(default, deserialize_with = "As::<DefaultOnNull>::deserialize")]
    pub groups: Vec<CompressGroup>,
}

impl Default for CompressQueueFile {
    fn default() -> Self {
        Self {
            other: Map::from_iter([("version".into(), 1.into())]),
            groups: Vec::new(),
        }
    }
}

/// A set of notes that the user wants merged into one.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct CompressGroup {
    pub ids: Vec<String>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

/// A parse error in `compress-queue.yaml`, worded as reflect's browser words it.
#[derive(Debug, Display)]
pub enum Malformed {
    #[strum(to_string = "compress-queue.yaml is not a mapping")]
    NoMapping,
    #[strum(
        to_string = "compress-queue.yaml is malformed: see line {line}; it needs a list of `groups`, each with a list of `ids`"
    )]
    At { line: u64 },
}

impl std::error::Error for Malformed {}

pub struct CompressQueue {
    path: PathBuf,
}

impl CompressQueue {
    pub fn of(notebook: &Notebook) -> Self {
        Self {
            path: notebook.root.join("compress-queue.yaml"),
        }
    }

    /// Loads the file as reflect does, which treats an empty file as damaged.
    #[cfg_attr(not(feature = "serve"), allow(dead_code))]
    pub fn load_strictly(&self) -> Result<CompressQueueFile> {
        if !self.path.exists() {
            return Ok(CompressQueueFile::default());
        }
        self.check_is_a_mapping()?;
        Ok(self.parse()?.ok_or(Malformed::NoMapping)?)
    }

    /// Fails if the file is YAML but not a mapping. reflect's routes have a separate message for
    /// that.
    fn check_is_a_mapping(&self) -> Result<()> {
        match serde_saphyr::from_str::<Option<Value>>(&self.text()?) {
            Ok(Some(other)) if !other.is_object() => bail!(Malformed::NoMapping),
            _ => Ok(()),
        }
    }

    fn load(&self) -> Result<CompressQueueFile> {
        Ok(self.parse()?.unwrap_or_default())
    }

    /// Parses the file. Returns `None` if it is missing or empty.
    fn parse(&self) -> Result<Option<CompressQueueFile>> {
        let parsed = serde_saphyr::from_str(&self.text()?).map_err(|error| Malformed::At {
            line: error.location().map_or(1, |place| place.line()),
        });
        parsed.with_context(|| disk::cannot_read(&self.path))
    }

    fn text(&self) -> Result<String> {
        let text = disk::read_text(&self.path, MAX_BYTES)?.unwrap_or_default();
        Ok(text::without_bom(&text).to_owned())
    }

    fn save(&self, written: &CompressQueueFile) -> Result<()> {
        let text = serde_saphyr::to_string(written).context("cannot write YAML")?;
        disk::replace_through_links(&self.path, text.as_bytes())
    }

    pub fn pending(&self) -> Result<Vec<CompressGroup>> {
        let mut groups = self.load()?.groups;
        groups.retain(CompressGroup::is_pending);
        Ok(groups)
    }

    /// Adds a group unless an equal one is pending, and returns the number of groups.
    #[cfg_attr(not(feature = "serve"), allow(dead_code))]
    pub fn add(&self, ids: &[String], now: Time) -> Result<usize> {
        let mut written = self.load_strictly()?;
        let is_the_same = |group: &CompressGroup| {
            group.is_pending() && BTreeSet::from_iter(&group.ids) == BTreeSet::from_iter(ids)
        };
        if !written.groups.iter().any(is_the_same) {
            written.groups.push(CompressGroup {
                ids: ids.to_vec(),
                other: Map::from_iter([
                    ("queued_at".into(), clock::stamp(now).into()),
                    ("status".into(), PENDING.into()),
                ]),
            });
            self.save(&written)?;
        }
        Ok(written.groups.len())
    }

    /// Removes these groups. The file is read again, since reflect's browser adds to it with no
    /// lock.
    pub fn remove(&self, done: &[CompressGroup]) -> Result<()> {
        if done.is_empty() {
            return Ok(());
        }
        let mut written = self.load()?;
        written.groups.retain(|group| !done.contains(group));
        self.save(&written)
    }

    /// Removes a note from its groups, and drops those that are then left with fewer than two
    /// notes.
    #[cfg_attr(not(feature = "serve"), allow(dead_code))]
    pub fn remove_note(&self, id: &str) -> Result<()> {
        self.check_is_a_mapping()?;
        let mut written = self.load()?;
        let before = written.groups.clone();
        written.groups.retain_mut(|group| {
            let count = group.ids.len();
            group.ids.retain(|other| other != id);
            group.ids.len() >= count.min(2)
        });
        if written.groups == before {
            return Ok(());
        }
        self.save(&written)
    }
}

impl CompressGroup {
    /// A short hash that identifies the group, however many notes it has.
    #[cfg_attr(not(feature = "serve"), allow(dead_code))]
    pub fn key(&self) -> String {
        text::digest(self.ids.join("\n"), 16)
    }

    fn is_pending(&self) -> bool {
        let status = self.other.get("status").and_then(Value::as_str);
        status.is_none_or(|status| status.eq_ignore_ascii_case(PENDING))
    }

    /// Returns the group's notes that are still in use.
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

/// Fails unless these notes can be merged into one without changing the projects that they apply
/// in.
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
