//! `notes.sqlite`: the saved index. A hook reads only the few rows that it needs, and lists no folder.
//!
//! The file is never changed, only replaced whole. So a reader takes no lock and sees one version,
//! and nothing needs a sync. SQLite does not notice a changed byte, so each row has a checksum.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use rusqlite::{Connection, OpenFlags};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};
use url::Url;

use super::card::{Card, NoteProject, Standing};
use super::coverage::ProjectMatcher;
use super::{Index, signature};
use crate::guard::Guard;
use crate::ids::NoteId;
use crate::notes::Notebook;
use crate::notes::file::note::Note;
use crate::notes::search::meaning::Vector;
use crate::notes::search::meaning::folder::Stamp;
use crate::notes::search::meaning::gist::GistKey;
use crate::notes::search::terms::Term;
use crate::project::Project;
use crate::sys::disk::Durability;
use crate::sys::{disk, platform};

/// A note's position in one version of the index.
pub type NoteNumber = u32;

/// The tables. Each row has an integer `key`, a `value` and a `checksum`.
#[derive(Clone, Copy, Display, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Table {
    /// The rows [`HEAD`] and [`GUARDS`]. Each is one value, so no part of it can go missing.
    Summary,
    /// Each note's card followed by its search terms, by the note's number.
    Notes,
    /// The notes that have a term, by the term.
    Postings,
    /// A note's gist key and its vector, by the note's number.
    Vectors,
}

pub(super) const HEAD: u32 = 0;
pub(super) const GUARDS: u32 = 1;

/// The number of a note that has a term, and the term's weight in that note in hundredths.
pub(super) type Posting = [u8; 5];

#[derive(Serialize, Deserialize)]
pub(super) struct IndexHead {
    /// The fingerprint of the note files that the index was built from.
    pub fingerprint: u64,
    pub is_complete: bool,
    pub groups: Vec<NoteGroup>,
    /// The project of each exception, with the wider note that it overrides.
    pub exceptions: Vec<(Option<NoteProject>, NoteNumber)>,
    /// Each merged note, with the note that it ended up in.
    pub merges: Vec<(NoteNumber, NoteNumber)>,
    pub vectors: VectorState,
}

/// The guard of a note in use.
#[derive(Serialize, Deserialize)]
pub struct LiveGuard {
    pub number: NoteNumber,
    pub note: NoteId,
    pub guard: Guard,
}

/// How far the notes' vectors have been made.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct VectorState {
    /// The stamp of the search model's files when they were last verified.
    pub model: Option<Stamp>,
    /// How many notes could have a vector and have none.
    pub missing: usize,
}

/// A range of notes with the same project, status and `has_rule`.
#[derive(Serialize, Deserialize)]
pub struct NoteGroup {
    /// The project that the notes are filed under, or `None` for global notes.
    pub project: Option<NoteProject>,
    pub standing: Standing,
    pub has_rule: bool,
    pub notes: Range<NoteNumber>,
}

/// The notes that `Database::select` found for a project, in ascending order of number.
pub struct NoteSelection {
    pub notes: Vec<NoteNumber>,
    /// The notes left out because an exception in the project overrides them.
    pub overridden: Vec<NoteNumber>,
}

/// How well the saved index must agree with the notes' files.
#[derive(Clone, Copy)]
pub enum Freshness {
    /// As it was last saved. A note that was edited by hand since then is missed.
    Saved,
    /// Every file is checked.
    Current,
}

/// The error context that marks the saved index as damaged.
#[derive(Debug, Display)]
pub(super) enum IndexError {
    #[strum(to_string = "the index of the notes is damaged")]
    Damaged,
}

/// The checksum of a row. It covers the key too, so that no row can pass for another.
pub(super) fn checksum(table: Table, key: u32, value: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(table as u32);
    hasher.update(&key.to_le_bytes());
    hasher.update(value);
    hasher.finalize()
}

/// Visits the rows of a table whose keys are in `ranges`, in that order.
fn each_row(
    connection: &Connection,
    table: Table,
    ranges: impl IntoIterator<Item = Range<u64>>,
    mut visit: impl FnMut(u32, &[u8]) -> Result<()>,
) -> Result<()> {
    let read = || -> Result<()> {
        let sql = format!("select key, value, checksum from {table} where key >= ? and key < ?");
        let mut query = connection.prepare_cached(&sql)?;
        for range in ranges {
            let mut rows = query.query([range.start, range.end])?;
            while let Some(row) = rows.next()? {
                let (key, value): (u32, _) = (row.get(0)?, row.get_ref(1)?.as_blob()?);
                let is_intact = checksum(table, key, value) == row.get::<_, u32>(2)?;
                ensure!(
                    is_intact && range.contains(&key.into()),
                    "a row has changed"
                );
                visit(key, value)?;
            }
        }
        Ok(())
    };
    read().context(IndexError::Damaged)
}

/// Joins consecutive keys into ranges.
fn ranges_of(keys: &[u32]) -> impl Iterator<Item = Range<u64>> {
    let runs = keys.chunk_by(|a, b| a.checked_add(1) == Some(*b));
    runs.map(|run| run[0].into()..u64::from(run[0]) + run.len() as u64)
}

/// Returns the value of each key, in the same order. A missing row is damage.
fn values<T>(
    connection: &Connection,
    table: Table,
    keys: &[u32],
    parse: impl Fn(&[u8]) -> Result<T>,
) -> Result<Vec<T>> {
    let mut values = Vec::with_capacity(keys.len());
    each_row(connection, table, ranges_of(keys), |key, value| {
        ensure!(keys.get(values.len()) == Some(&key), "a row is missing");
        values.push(parse(value)?);
        Ok(())
    })?;
    if values.len() < keys.len() {
        return Err(anyhow!("a row is missing").context(IndexError::Damaged));
    }
    Ok(values)
}

fn decode<T: DeserializeOwned>(value: &[u8]) -> Result<T> {
    Ok(postcard::from_bytes(value)?)
}

/// One version of the index, whose rows are read on demand.
pub struct Database {
    root: PathBuf,
    connection: Mutex<Connection>,
    head: IndexHead,
}

impl Database {
    pub(super) fn new(root: &Path, connection: Connection, head: IndexHead) -> Self {
        Self {
            root: root.to_owned(),
            connection: Mutex::new(connection),
            head,
        }
    }

    /// Opens the saved index. Returns `None` if it is missing, damaged, or for another folder or build.
    pub fn open(notebook: &Notebook) -> Option<Self> {
        let file = Some(platform::absolute(&notebook.index)).filter(|file| file.is_file())?;
        let address = format!("{}?immutable=1", Url::from_file_path(file).ok()?);
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
            | OpenFlags::SQLITE_OPEN_URI
            | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(address, flags).ok()?;
        let (saved_for, head): (u64, _) = values(&connection, Table::Summary, &[HEAD], decode)
            .ok()?
            .pop()?;
        (saved_for == signature(&notebook.root))
            .then(|| Self::new(&notebook.root, connection, head))
    }

    /// Calls `read` with the saved index if that is intact, complete and fresh enough, and else with a
    /// new one. Changed files that are not read by the deadline are left out.
    pub fn with<T>(
        notebook: &Notebook,
        freshness: Freshness,
        deadline: Instant,
        read: impl Fn(&Self) -> Result<T>,
    ) -> Result<T> {
        let is_fresh = |saved: &Self| match freshness {
            Freshness::Saved => true,
            Freshness::Current => notebook
                .fingerprint()
                .is_ok_and(|now| now == saved.fingerprint()),
        };
        if let Some(saved) = Self::open(notebook).filter(|it| it.is_complete() && is_fresh(it)) {
            match read(&saved) {
                Err(error) if error.is::<IndexError>() => {}
                result => return result,
            }
        }
        Index::open_with_deadline(notebook, Some(deadline))?.with_database(read)
    }

    fn connection(&self) -> std::sync::MutexGuard<'_, Connection> {
        self.connection
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Writes this version over the saved one.
    pub(super) fn save(&self, path: &Path) -> Result<()> {
        let connection = self.connection();
        let bytes = connection.serialize(rusqlite::DatabaseName::Main)?;
        disk::replace(path, &bytes, Durability::Cached)
    }

    pub fn count(&self) -> usize {
        self.groups()
            .last()
            .map_or(0, |last| last.notes.end as usize)
    }

    pub fn vector_state(&self) -> VectorState {
        self.head.vectors
    }

    /// The fingerprint of the note files that the index was built from.
    pub fn fingerprint(&self) -> u64 {
        self.head.fingerprint
    }

    /// Whether every changed file was read before the deadline when the index was built.
    pub fn is_complete(&self) -> bool {
        self.head.is_complete
    }

    pub fn groups(&self) -> &[NoteGroup] {
        &self.head.groups
    }

    pub fn project_matcher<'a>(&'a self, project: Option<&'a Project>) -> ProjectMatcher<'a> {
        let in_use = self.groups().iter();
        let in_use = in_use.filter(|group| group.standing == Standing::Live);
        ProjectMatcher::new(project, in_use.filter_map(|group| group.project.as_ref()))
    }

    /// Returns the notes in the groups that `is_wanted` accepts, in any project.
    pub fn select_anywhere(&self, is_wanted: impl Fn(&NoteGroup) -> bool) -> Vec<NoteNumber> {
        let mut notes = Vec::new();
        for group in self.groups() {
            if is_wanted(group) {
                notes.extend(group.notes.clone());
            }
        }
        notes
    }

    /// Returns the notes that `is_wanted` accepts and that apply in `project`. With no project,
    /// only the global notes apply.
    pub fn select(
        &self,
        project: Option<&Project>,
        is_wanted: impl Fn(&NoteGroup) -> bool,
    ) -> NoteSelection {
        let matcher = self.project_matcher(project);
        let mut notes = self
            .select_anywhere(|group| matcher.covers(group.project.as_ref()) && is_wanted(group));
        let exceptions = self.head.exceptions.iter();
        let wider = matcher.overridden(exceptions.map(|(filed, wider)| (filed.as_ref(), wider)));
        let overridden = notes
            .extract_if(.., |note| wider.contains(&&*note))
            .collect();
        NoteSelection { notes, overridden }
    }

    /// Returns the notes that have been merged into any of `notes`, which must be in ascending
    /// order.
    pub fn merged_into(&self, notes: &[NoteNumber]) -> Vec<NoteNumber> {
        let mut merged = Vec::new();
        for (note, survivor) in &self.head.merges {
            if notes.binary_search(survivor).is_ok() {
                merged.push(*note);
            }
        }
        merged
    }

    /// Returns the cards of `notes`, in the same order and without their search terms.
    pub fn cards(&self, notes: &[NoteNumber]) -> Result<Vec<Card>> {
        values(&self.connection(), Table::Notes, notes, decode)
    }

    /// Returns every card, with its search terms.
    pub(super) fn all_cards(&self) -> Result<Vec<Card>> {
        let notes = self.select_anywhere(|_| true);
        values(&self.connection(), Table::Notes, &notes, |value| {
            let (mut card, terms) = postcard::take_from_bytes::<Card>(value)?;
            card.packed_terms = terms.into();
            Ok(card)
        })
    }

    /// The guards of the notes in use, in the order of their numbers.
    pub fn guards(&self) -> Result<Vec<LiveGuard>> {
        Ok(values(&self.connection(), Table::Summary, &[GUARDS], decode)?.remove(0))
    }

    /// Calls `visit` for each posting of the sorted `terms`, with the note's number, the term's
    /// position in `terms` and the weight.
    pub fn each_posting(
        &self,
        terms: &[Term],
        mut visit: impl FnMut(NoteNumber, usize, f32),
    ) -> Result<()> {
        each_row(
            &self.connection(),
            Table::Postings,
            ranges_of(terms),
            |term, value| {
                let position = terms.partition_point(|other| *other < term);
                let postings: &[Posting] = value.as_chunks().0;
                for &[a, b, c, d, weight] in postings {
                    visit(
                        NoteNumber::from_le_bytes([a, b, c, d]),
                        position,
                        f32::from(weight) / 100.0,
                    );
                }
                Ok(())
            },
        )
    }

    /// Calls `visit` for each of `notes` that has a vector.
    pub fn each_vector(
        &self,
        notes: &[NoteNumber],
        mut visit: impl FnMut(NoteNumber, GistKey, Vector),
    ) -> Result<()> {
        each_row(
            &self.connection(),
            Table::Vectors,
            ranges_of(notes),
            |note, value| {
                let (key, vector) = value.split_first_chunk().context("a vector is cut short")?;
                visit(
                    note,
                    GistKey::from_le_bytes(*key),
                    Vector(vector.try_into()?),
                );
                Ok(())
            },
        )
    }

    /// Returns the vectors by their gists. Those from a damaged row on are left out, and made again.
    pub fn vectors(&self) -> HashMap<GistKey, Vector> {
        let mut vectors = HashMap::new();
        let notes = self.select_anywhere(|_| true);
        let _ = self.each_vector(&notes, |_, key, vector| _ = vectors.insert(key, vector));
        vectors
    }

    /// Whether a note's file is as it was when its card was made.
    pub fn is_unchanged(&self, card: &Card) -> bool {
        super::files::stamp(&self.root.join(&card.file)) == Some(card.stamp)
    }

    /// Reads a note's file. Returns `None` if it is unreadable or the note is no longer in use.
    pub fn read_if_live(&self, card: &Card) -> Option<Note> {
        let note = Note::read(&self.root.join(&card.file)).ok()?;
        (Standing::of(Path::new(&card.file), &note.front) == Standing::Live).then_some(note)
    }
}
