//! `compress-queue.yaml`: the groups of notes that a person chose, through reflect's routes, to become one.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_with::{As, DefaultOnNull};
use strum::Display;

use crate::base::clock::{self, Time};
use crate::base::{disk, text};
use crate::notes::Notebook;
use crate::notes::card::{Card, Standing};
use crate::notes::index::Index;
use crate::notes::merge;

const MAX_BYTES: u64 = 4 << 20;
const PENDING: &str = "pending";

/// Keys that we do not know are kept.
#[derive(Serialize, Deserialize)]
pub struct Written {
    #[serde(flatten)]
    other: Map<String, Value>,
    #[serde(default, deserialize_with = "As::<DefaultOnNull>::deserialize")]
    pub groups: Vec<Group>,
}

impl Default for Written {
    fn default() -> Self {
        Self {
            other: Map::from_iter([("version".into(), 1.into())]),
            groups: Vec::new(),
        }
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub ids: Vec<String>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

/// What is wrong with the file, in the words of reflect's browser.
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

    /// As reflect reads it, which takes an empty file for a damaged one.
    pub fn load_strictly(&self) -> Result<Written> {
        if !self.path.exists() {
            return Ok(Written::default());
        }
        self.check_is_a_mapping()?;
        Ok(self.parse()?.ok_or(Malformed::NoMapping)?)
    }

    /// reflect's routes have a message of their own for this fault.
    fn check_is_a_mapping(&self) -> Result<()> {
        match serde_saphyr::from_str::<Option<Value>>(&self.text()?) {
            Ok(Some(other)) if !other.is_object() => bail!(Malformed::NoMapping),
            _ => Ok(()),
        }
    }

    fn load(&self) -> Result<Written> {
        Ok(self.parse()?.unwrap_or_default())
    }

    /// `None` if there is no file, or nothing in it.
    fn parse(&self) -> Result<Option<Written>> {
        let parsed = serde_saphyr::from_str(&self.text()?).map_err(|error| Malformed::At {
            line: error.location().map_or(1, |place| place.line()),
        });
        parsed.with_context(|| disk::cannot_read(&self.path))
    }

    fn text(&self) -> Result<String> {
        let text = disk::read_text(&self.path, MAX_BYTES)?.unwrap_or_default();
        Ok(text::without_bom(&text).to_owned())
    }

    fn save(&self, written: &Written) -> Result<()> {
        let text = serde_saphyr::to_string(written).context("cannot write YAML")?;
        disk::replace_through_links(&self.path, text.as_bytes())
    }

    pub fn pending(&self) -> Result<Vec<Group>> {
        let mut groups = self.load()?.groups;
        groups.retain(Group::is_pending);
        Ok(groups)
    }

    /// Adds a group unless the same one waits, and returns how many there are.
    pub fn add(&self, ids: &[String], now: Time) -> Result<usize> {
        let mut written = self.load_strictly()?;
        let is_the_same = |group: &Group| {
            group.is_pending() && BTreeSet::from_iter(&group.ids) == BTreeSet::from_iter(ids)
        };
        if !written.groups.iter().any(is_the_same) {
            written.groups.push(Group {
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

    /// Takes groups out. The file is read again, since reflect's browser adds to it with no lock.
    pub fn remove(&self, done: &[Group]) -> Result<()> {
        if done.is_empty() {
            return Ok(());
        }
        let mut written = self.load()?;
        written.groups.retain(|group| !done.contains(group));
        self.save(&written)
    }

    /// Takes a note out of its groups, and drops those that it leaves with fewer than two.
    pub fn forget(&self, id: &str) -> Result<()> {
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

impl Group {
    /// Names it in few characters, however many notes it has.
    pub fn key(&self) -> String {
        text::digest(self.ids.join("\n"), 16)
    }

    fn is_pending(&self) -> bool {
        let status = self.other.get("status").and_then(Value::as_str);
        status.is_none_or(|status| status.eq_ignore_ascii_case(PENDING))
    }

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
