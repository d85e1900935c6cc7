//! The catalog: a read-only, block-structured form of the index. A hook reads only the few blocks
//! that it needs, and lists no folder.
//!
//! It is built from an [`Index`], and saved whenever a changed index is dropped. Notes are
//! identified by numbers, which are valid only within one catalog.

pub mod build;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::card::{NoteProject, Standing};
use super::coverage::ProjectMatcher;
use super::{Index, signature};
use crate::guard::Guard;
use crate::ids::NoteId;
use crate::notes::Notebook;
use crate::notes::file::note::Note;
use crate::notes::search::meaning::gist::GistKey;
use crate::notes::search::terms::Term;
use crate::project::Project;
use crate::session::record::context::RuleKey;
use crate::sys::blocks::Blocks;
use crate::sys::clock::Time;
use crate::sys::disk;

/// The block layout: four fixed blocks, then the entries, then the postings.
const SIGNATURE_BLOCK: usize = 0;
const HEAD_BLOCK: usize = 1;
const GIST_BLOCK: usize = 2;
const GUARD_BLOCK: usize = 3;
const FIRST_ENTRY_BLOCK: usize = 4;
const ENTRIES_PER_BLOCK: usize = 128;

/// One record of the inverted index: a term, the number of a note that has it, and its weight in
/// that note in hundredths.
type Posting = [u8; 9];

/// A note's position in one catalog.
pub type NoteNumber = u32;

#[derive(Serialize, Deserialize)]
struct CatalogHeader {
    /// The fingerprint of the note files that the catalog was built from.
    fingerprint: u64,
    is_complete: bool,
    groups: Vec<CatalogGroup>,
    /// Each exception, with the wider note that it overrides.
    exceptions: Vec<(NoteNumber, NoteNumber)>,
    /// Each merged note, with the note that it ended up in.
    merges: Vec<(NoteNumber, NoteNumber)>,
    posting_blocks: usize,
}

impl CatalogHeader {
    fn count(&self) -> usize {
        self.groups.last().map_or(0, |last| last.notes.end as usize)
    }
}

fn block_of(term: Term, posting_blocks: usize) -> usize {
    ((u64::from(term) * posting_blocks as u64) >> Term::BITS) as usize
}

/// A range of notes with the same project, status and `has_rule`.
#[derive(Serialize, Deserialize)]
pub struct CatalogGroup {
    /// The project that the notes are filed under, or `None` for global notes.
    pub project: Option<NoteProject>,
    pub standing: Standing,
    pub has_rule: bool,
    pub notes: Range<NoteNumber>,
}

/// The part of a note's card that the catalog stores.
#[derive(Clone, Serialize, Deserialize)]
pub struct CatalogEntry {
    pub id: NoteId,
    /// The note's path, relative to the knowledge base.
    pub file: String,
    pub rule_key: RuleKey,
    pub is_global: bool,
    pub pinned: bool,
    pub is_persons: bool,
    pub speculative: bool,
    pub proofs: u64,
    pub confidence: f64,
    #[serde(with = "chrono::serde::ts_seconds")]
    pub updated: Time,
}

/// The notes that `Catalog::select` found for a project, in ascending order of number.
#[derive(Default)]
pub struct CatalogSelection {
    pub notes: Vec<NoteNumber>,
    /// The notes left out because an exception in the project overrides them.
    pub overridden: Vec<NoteNumber>,
}

/// An open catalog, whose blocks are read on demand.
pub struct Catalog {
    root: PathBuf,
    blocks: Blocks,
    head: CatalogHeader,
}

/// The error context that marks the saved catalog as damaged.
#[derive(Debug)]
pub struct DamagedCatalog;

impl std::fmt::Display for DamagedCatalog {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the index of the notes is damaged")
    }
}

impl Catalog {
    /// Opens the saved catalog. Returns `None` if there is none, or it is for another folder or
    /// build.
    pub fn open(notebook: &Notebook) -> Result<Option<Self>> {
        let Some(blocks) = Blocks::open(&notebook.catalog).context(DamagedCatalog)? else {
            return Ok(None);
        };
        let saved_for: u64 = blocks.read_value(SIGNATURE_BLOCK).context(DamagedCatalog)?;
        if saved_for != signature(&notebook.root) {
            return Ok(None);
        }
        Self::new(&notebook.root, blocks).map(Some)
    }

    pub(super) fn new(root: &Path, blocks: Blocks) -> Result<Self> {
        Ok(Self {
            root: root.to_owned(),
            head: blocks.read_value(HEAD_BLOCK).context(DamagedCatalog)?,
            blocks,
        })
    }

    /// Calls `read` with the saved catalog, even a stale one, and builds one only if there is none.
    /// A damaged catalog is an error, and is removed so that the next call rebuilds it.
    pub fn with_saved<T>(
        notebook: &Notebook,
        deadline: Instant,
        read: impl Fn(&Self) -> Result<T>,
    ) -> Result<T> {
        let result = Self::open(notebook).and_then(|saved| match saved {
            Some(catalog) => read(&catalog),
            None => Index::open_with_deadline(notebook, Some(deadline))?.with_catalog(&read),
        });
        if result
            .as_ref()
            .is_err_and(anyhow::Error::is::<DamagedCatalog>)
        {
            let _ = disk::remove(&notebook.catalog);
        }
        result
    }

    /// Calls `read` with the saved catalog if that is undamaged and complete, and else with a
    /// rebuilt one.
    pub fn with_complete<T>(
        notebook: &Notebook,
        deadline: Instant,
        read: impl Fn(&Self) -> Result<T>,
    ) -> Result<T> {
        Self::with_saved_if(|saved| Ok(saved.is_complete()), notebook, deadline, read)
    }

    /// Calls `read` with a catalog that matches the current files. Changed files that are not read
    /// by the deadline are left out.
    pub fn with_current<T>(
        notebook: &Notebook,
        deadline: Instant,
        read: impl Fn(&Self) -> Result<T>,
    ) -> Result<T> {
        let is_current = |saved: &Self| Ok(saved.fingerprint() == notebook.fingerprint()?);
        Self::with_saved_if(is_current, notebook, deadline, read)
    }

    fn with_saved_if<T>(
        will_do: impl Fn(&Self) -> Result<bool>,
        notebook: &Notebook,
        deadline: Instant,
        read: impl Fn(&Self) -> Result<T>,
    ) -> Result<T> {
        if let Ok(Some(saved)) = Self::open(notebook)
            && will_do(&saved)?
        {
            match read(&saved) {
                Err(error) if error.is::<DamagedCatalog>() => {}
                result => return result,
            }
        }
        Index::open_with_deadline(notebook, Some(deadline))?.with_catalog(read)
    }

    /// The fingerprint of the note files that the catalog was built from.
    pub fn fingerprint(&self) -> u64 {
        self.head.fingerprint
    }

    /// Whether every changed file was read before the deadline when the catalog was built.
    pub fn is_complete(&self) -> bool {
        self.head.is_complete
    }

    pub fn count(&self) -> usize {
        self.head.count()
    }

    pub fn groups(&self) -> &[CatalogGroup] {
        &self.head.groups
    }

    pub fn project_matcher<'a>(&'a self, project: Option<&'a Project>) -> ProjectMatcher<'a> {
        let in_use = self.groups().iter();
        let in_use = in_use.filter(|group| group.standing == Standing::Live);
        ProjectMatcher::new(project, in_use.filter_map(|group| group.project.as_ref()))
    }

    /// Returns the notes in the groups that `is_wanted` accepts, in any project.
    pub fn select_anywhere(&self, is_wanted: impl Fn(&CatalogGroup) -> bool) -> Vec<NoteNumber> {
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
        is_wanted: impl Fn(&CatalogGroup) -> bool,
    ) -> CatalogSelection {
        let reach = self.project_matcher(project);
        let applies = |group: &CatalogGroup| reach.covers(group.project.as_ref());
        let mut selection = CatalogSelection {
            notes: self.select_anywhere(|group| applies(group) && is_wanted(group)),
            overridden: Vec::new(),
        };
        for (exception, wider) in &self.head.exceptions {
            let has_it = |group: &&CatalogGroup| group.notes.contains(exception);
            if self.groups().iter().find(has_it).is_some_and(applies)
                && let Ok(position) = selection.notes.binary_search(wider)
            {
                selection.overridden.push(selection.notes.remove(position));
            }
        }
        selection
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

    /// Returns the entries of `notes`, in the same order. Ascending order is fastest.
    pub fn entries(&self, notes: &[NoteNumber]) -> Result<Vec<CatalogEntry>> {
        let block_of = |note: &NoteNumber| FIRST_ENTRY_BLOCK + *note as usize / ENTRIES_PER_BLOCK;
        let mut entries = Vec::with_capacity(notes.len());
        for neighbours in notes.chunk_by(|a, b| block_of(a) == block_of(b)) {
            let block = self
                .blocks
                .read_value::<Vec<CatalogEntry>>(block_of(&neighbours[0]));
            let block = block.context(DamagedCatalog)?;
            for note in neighbours {
                let entry = block.get(*note as usize % ENTRIES_PER_BLOCK);
                entries.push(entry.context(DamagedCatalog)?.clone());
            }
        }
        Ok(entries)
    }

    /// The key of each note's vector, by the note's number.
    pub fn gist_keys(&self) -> Result<Vec<Option<GistKey>>> {
        self.blocks.read_value(GIST_BLOCK).context(DamagedCatalog)
    }

    /// The guards of the notes in use, in the order of their numbers.
    pub fn guards(&self) -> Result<Vec<(NoteNumber, Guard)>> {
        self.blocks.read_value(GUARD_BLOCK).context(DamagedCatalog)
    }

    /// Calls `visit` for each posting of the sorted `terms`, with the note's number, the term's
    /// position in `terms` and the weight.
    pub fn each_posting(
        &self,
        terms: &[Term],
        mut visit: impl FnMut(NoteNumber, usize, f32),
    ) -> Result<()> {
        let first_block = FIRST_ENTRY_BLOCK + self.count().div_ceil(ENTRIES_PER_BLOCK);
        let block_of = |term: &Term| first_block + block_of(*term, self.head.posting_blocks);
        let mut terms_before = 0;
        for neighbours in terms.chunk_by(|a, b| block_of(a) == block_of(b)) {
            let block = self
                .blocks
                .read(block_of(&neighbours[0]))
                .context(DamagedCatalog)?;
            let postings: &[Posting] = block.as_chunks().0;
            for &[a, b, c, d, e, f, g, h, weight] in postings {
                if let Ok(position) = neighbours.binary_search(&Term::from_le_bytes([a, b, c, d])) {
                    let note = NoteNumber::from_le_bytes([e, f, g, h]);
                    visit(note, terms_before + position, f32::from(weight) / 100.0);
                }
            }
            terms_before += neighbours.len();
        }
        Ok(())
    }

    /// Reads a note's file, which may have changed since the catalog was made.
    pub fn read(&self, entry: &CatalogEntry) -> Result<Note> {
        Note::read(&self.root.join(&entry.file))
    }

    /// Reads a note's file. Returns `None` if it is unreadable or the note is no longer in use.
    pub fn read_if_live(&self, entry: &CatalogEntry) -> Option<Note> {
        let note = self.read(entry).ok()?;
        (Standing::of(Path::new(&entry.file), &note.front) == Standing::Live).then_some(note)
    }
}
