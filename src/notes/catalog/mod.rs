//! The prepared index. A hook reads the few blocks of it that it needs, and lists no folder.
//!
//! It is made from an [`Index`], and saved whenever one that has seen a change is dropped. Notes are
//! known by their numbers, which hold only within one catalog.

mod build;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::card::{NoteProject, Standing};
use super::coverage::Reach;
use super::gist::GistKey;
use super::index::{Index, signature};
use super::note::Note;
use super::terms::Term;
use super::{Notebook, files};
use crate::base::blocks::Blocks;
use crate::base::clock::Time;
use crate::base::disk;
use crate::base::project::Project;
use crate::guard::Guard;
use crate::model::agent_context::RuleKey;
use crate::model::names::NoteId;

pub(super) use build::build;

/// The first four blocks are followed by the entries, and those by the postings.
const SIGNATURE_BLOCK: usize = 0;
const HEAD_BLOCK: usize = 1;
const GIST_BLOCK: usize = 2;
const GUARD_BLOCK: usize = 3;
const FIRST_ENTRY_BLOCK: usize = 4;
const ENTRIES_PER_BLOCK: usize = 128;

/// A term, the number of a note that has it, and its weight there in hundredths.
type Posting = [u8; 9];

pub type Number = u32;

#[derive(Serialize, Deserialize)]
struct Head {
    /// That of the files which it was made from.
    fingerprint: u64,
    is_complete: bool,
    groups: Vec<Group>,
    /// Each exception, and the wider note that it takes the place of.
    exceptions: Vec<(Number, Number)>,
    /// Each merged note, and the one that stands for it.
    merges: Vec<(Number, Number)>,
    posting_blocks: usize,
}

impl Head {
    fn count(&self) -> usize {
        self.groups.last().map_or(0, |last| last.notes.end as usize)
    }
}

fn block_of(term: Term, posting_blocks: usize) -> usize {
    ((u64::from(term) * posting_blocks as u64) >> Term::BITS) as usize
}

/// The notes that are filed alike and have the same standing.
#[derive(Serialize, Deserialize)]
pub struct Group {
    /// `None` for global notes.
    pub project: Option<NoteProject>,
    pub standing: Standing,
    pub has_rule: bool,
    pub notes: Range<Number>,
}

/// What is kept of a note's card.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub id: NoteId,
    /// Relative to the knowledge base.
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

/// The notes of a project that were asked for, in the order of their numbers.
#[derive(Default)]
pub struct Selection {
    pub notes: Vec<Number>,
    /// Those that are left out, since the project has an exception to them.
    pub overridden: Vec<Number>,
}

pub struct Catalog {
    root: PathBuf,
    blocks: Blocks,
    head: Head,
}

/// Marks an error as the saved catalog's.
#[derive(Debug)]
pub struct Damaged;

impl std::fmt::Display for Damaged {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the index of the notes is damaged")
    }
}

impl Catalog {
    /// The saved catalog. `None` if there is none, or it is of another folder or another build.
    pub fn open(notebook: &Notebook) -> Result<Option<Self>> {
        let Some(blocks) = Blocks::open(&notebook.catalog).context(Damaged)? else {
            return Ok(None);
        };
        let saved_for: u64 = blocks.read_value(SIGNATURE_BLOCK).context(Damaged)?;
        if saved_for != signature(&notebook.root) {
            return Ok(None);
        }
        Self::new(&notebook.root, blocks).map(Some)
    }

    pub(super) fn new(root: &Path, blocks: Blocks) -> Result<Self> {
        Ok(Self {
            root: root.to_owned(),
            head: blocks.read_value(HEAD_BLOCK).context(Damaged)?,
            blocks,
        })
    }

    /// Gives `read` the catalog as it was last saved, and makes one only if there is none. A damaged
    /// one is an error, and is removed so that the next call makes a new one.
    pub fn with_saved<T>(
        notebook: &Notebook,
        deadline: Instant,
        read: impl Fn(&Self) -> Result<T>,
    ) -> Result<T> {
        let result = Self::open(notebook).and_then(|saved| match saved {
            Some(catalog) => read(&catalog),
            None => Index::open_by(notebook, Some(deadline))?.with_catalog(&read),
        });
        if result.as_ref().is_err_and(anyhow::Error::is::<Damaged>) {
            let _ = disk::remove(&notebook.catalog);
        }
        result
    }

    /// Gives `read` the saved catalog if that is sound and has every note, and else a new one.
    pub fn with_whole<T>(
        notebook: &Notebook,
        deadline: Instant,
        read: impl Fn(&Self) -> Result<T>,
    ) -> Result<T> {
        Self::with_saved_if(|saved| Ok(saved.is_complete()), notebook, deadline, read)
    }

    /// Gives `read` a catalog of the files as they are now. Changed files that are not read by the
    /// deadline are left out of it.
    pub fn with_current<T>(
        notebook: &Notebook,
        deadline: Instant,
        read: impl Fn(&Self) -> Result<T>,
    ) -> Result<T> {
        let is_current =
            |saved: &Self| Ok(saved.fingerprint() == files::fingerprint(&notebook.folders())?);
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
                Err(error) if error.is::<Damaged>() => {}
                result => return result,
            }
        }
        Index::open_by(notebook, Some(deadline))?.with_catalog(read)
    }

    /// Changes whenever a note's file does.
    pub fn fingerprint(&self) -> u64 {
        self.head.fingerprint
    }

    /// False if a deadline passed before every changed file was read.
    pub fn is_complete(&self) -> bool {
        self.head.is_complete
    }

    pub fn count(&self) -> usize {
        self.head.count()
    }

    pub fn groups(&self) -> &[Group] {
        &self.head.groups
    }

    pub fn reach<'a>(&'a self, project: Option<&'a Project>) -> Reach<'a> {
        let in_use = self.groups().iter();
        let in_use = in_use.filter(|group| group.standing == Standing::Live);
        Reach::new(project, in_use.filter_map(|group| group.project.as_ref()))
    }

    /// The wanted notes, of whatever project.
    pub fn select_anywhere(&self, is_wanted: impl Fn(&Group) -> bool) -> Vec<Number> {
        let mut notes = Vec::new();
        for group in self.groups() {
            if is_wanted(group) {
                notes.extend(group.notes.clone());
            }
        }
        notes
    }

    /// The wanted notes that apply in a project. With none, only the global notes apply.
    pub fn select(
        &self,
        project: Option<&Project>,
        is_wanted: impl Fn(&Group) -> bool,
    ) -> Selection {
        let reach = self.reach(project);
        let applies = |group: &Group| reach.covers(group.project.as_ref());
        let mut selection = Selection {
            notes: self.select_anywhere(|group| applies(group) && is_wanted(group)),
            overridden: Vec::new(),
        };
        for (exception, wider) in &self.head.exceptions {
            let has_it = |group: &&Group| group.notes.contains(exception);
            if self.groups().iter().find(has_it).is_some_and(applies)
                && let Ok(position) = selection.notes.binary_search(wider)
            {
                selection.overridden.push(selection.notes.remove(position));
            }
        }
        selection
    }

    /// The notes that have been merged into any of these, which are in ascending order.
    pub fn merged_into(&self, notes: &[Number]) -> Vec<Number> {
        let mut merged = Vec::new();
        for (note, survivor) in &self.head.merges {
            if notes.binary_search(survivor).is_ok() {
                merged.push(*note);
            }
        }
        merged
    }

    /// The entries of these notes, in their order. It is quickest if that is ascending.
    pub fn entries(&self, notes: &[Number]) -> Result<Vec<Entry>> {
        let block_of = |note: &Number| FIRST_ENTRY_BLOCK + *note as usize / ENTRIES_PER_BLOCK;
        let mut entries = Vec::with_capacity(notes.len());
        for neighbours in notes.chunk_by(|a, b| block_of(a) == block_of(b)) {
            let block = self
                .blocks
                .read_value::<Vec<Entry>>(block_of(&neighbours[0]));
            let block = block.context(Damaged)?;
            for note in neighbours {
                let entry = block.get(*note as usize % ENTRIES_PER_BLOCK);
                entries.push(entry.context(Damaged)?.clone());
            }
        }
        Ok(entries)
    }

    /// The key of each note's vector, by the note's number.
    pub fn gist_keys(&self) -> Result<Vec<Option<GistKey>>> {
        self.blocks.read_value(GIST_BLOCK).context(Damaged)
    }

    /// The guards of the notes in use, in the order of their numbers.
    pub fn guards(&self) -> Result<Vec<(Number, Guard)>> {
        self.blocks.read_value(GUARD_BLOCK).context(Damaged)
    }

    /// Visits each note that has one of the sorted `terms`, with the term's position and its weight.
    pub fn each_posting(
        &self,
        terms: &[Term],
        mut visit: impl FnMut(Number, usize, f32),
    ) -> Result<()> {
        let first_block = FIRST_ENTRY_BLOCK + self.count().div_ceil(ENTRIES_PER_BLOCK);
        let block_of = |term: &Term| first_block + block_of(*term, self.head.posting_blocks);
        let mut terms_before = 0;
        for neighbours in terms.chunk_by(|a, b| block_of(a) == block_of(b)) {
            let block = self
                .blocks
                .read(block_of(&neighbours[0]))
                .context(Damaged)?;
            let postings: &[Posting] = block.as_chunks().0;
            for &[a, b, c, d, e, f, g, h, weight] in postings {
                if let Ok(position) = neighbours.binary_search(&Term::from_le_bytes([a, b, c, d])) {
                    let note = Number::from_le_bytes([e, f, g, h]);
                    visit(note, terms_before + position, f32::from(weight) / 100.0);
                }
            }
            terms_before += neighbours.len();
        }
        Ok(())
    }

    /// Reads a note's file, which may have changed since the catalog was made.
    pub fn read(&self, entry: &Entry) -> Result<Note> {
        Note::read(&self.root.join(&entry.file))
    }

    /// The same, unless the file is gone or says that the note is no longer in use.
    pub fn read_if_live(&self, entry: &Entry) -> Option<Note> {
        let note = self.read(entry).ok()?;
        (Standing::of(Path::new(&entry.file), &note.front) == Standing::Live).then_some(note)
    }
}
