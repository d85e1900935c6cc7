//! `notes.vectors`: the vector of each note's gist. Hooks only read the file. A note that has no
//! vector is matched by its words.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::encoder::Encoder;
use super::folder::{ModelFolder, Stamp};
use super::gist::{Gist, GistKey};
use super::{DIMENSIONS, Vector};
use crate::config::Settings;
use crate::notes::Notebook;
use crate::notes::index::catalog::{Catalog, NoteNumber};
use crate::sys::blocks::{BlockWriter, Blocks};
use crate::sys::disk::{self, Durability};

/// The version of the vectors. Change it whenever the model, or the way it is used, changes.
const RECIPE: u32 = 1;

const HEAD_BLOCK: usize = 0;
const KEY_BLOCK: usize = 1;
const VECTOR_BLOCK: usize = 2;

#[derive(PartialEq, Serialize, Deserialize)]
struct VectorFileHeader {
    recipe: u32,
    /// The stamp of the model's files when they were last verified.
    model: Stamp,
    /// The fingerprint of the catalog, if every note in it has a vector.
    covers: Option<u64>,
}

/// An open vector file, of which only the header has been read.
pub struct VectorFile {
    head: VectorFileHeader,
    blocks: Blocks,
}

impl VectorFile {
    /// Opens the vector file. Returns `None` if it is missing or was made with another `RECIPE`.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let Some(blocks) = Blocks::open(path)? else {
            return Ok(None);
        };
        let head: VectorFileHeader = blocks.read_value(HEAD_BLOCK)?;
        Ok((head.recipe == RECIPE).then_some(Self { head, blocks }))
    }

    pub fn model_stamp(&self) -> Stamp {
        self.head.model
    }

    pub fn load(&self) -> Result<Vectors> {
        Ok(Vectors {
            keys: self.blocks.read_value(KEY_BLOCK)?,
            bytes: self.blocks.read(VECTOR_BLOCK)?,
        })
    }
}

/// The notes' vectors, loaded into memory.
#[derive(Default)]
pub struct Vectors {
    /// The gist keys, sorted. The vectors in `bytes` are in the same order.
    keys: Vec<GistKey>,
    bytes: Vec<u8>,
}

impl Vectors {
    /// Loads the saved vectors. Returns an empty set if there are none, and fails if they are
    /// damaged.
    pub fn read(path: &Path) -> Result<Self> {
        match VectorFile::open(path)? {
            Some(file) => file.load(),
            None => Ok(Self::default()),
        }
    }

    pub fn get(&self, key: GistKey) -> Option<&[u8; DIMENSIONS]> {
        let position = self.keys.binary_search(&key).ok()?;
        self.bytes.as_chunks().0.get(position)
    }
}

/// Returns the error that makes the user's configured search model unusable, if there is one.
pub fn model_error(settings: &Settings, notebook: &Notebook) -> Option<anyhow::Error> {
    let folder = notebook.model_folder(settings)?;
    let file = VectorFile::open(&notebook.vectors).unwrap_or(None);
    folder
        .check(file.as_ref().map(VectorFile::model_stamp))
        .err()
}

/// How many vectors a refresh has made, and how many are still missing.
#[derive(Clone, Copy, Default)]
pub struct VectorProgress {
    pub made: usize,
    pub missing: usize,
}

/// Makes the missing vectors, for no longer than `limit`. Does nothing without an intact model.
pub fn refresh(
    settings: &Settings,
    notebook: &Notebook,
    limit: Duration,
) -> Result<VectorProgress> {
    let path = &notebook.vectors;
    let Some(folder) = notebook.model_folder(settings) else {
        return Ok(VectorProgress::default());
    };
    let saved = VectorFile::open(path).unwrap_or(None);
    let Ok(model) = folder.check(saved.as_ref().map(VectorFile::model_stamp)) else {
        return Ok(VectorProgress::default());
    };
    let deadline = Instant::now() + limit;
    Catalog::with_saved(notebook, deadline, |catalog| {
        let mut head = VectorFileHeader {
            recipe: RECIPE,
            model,
            covers: Some(catalog.fingerprint()),
        };
        if !catalog.is_complete() || saved.as_ref().is_some_and(|saved| saved.head == head) {
            return Ok(VectorProgress::default());
        }
        let old = saved.as_ref().and_then(|saved| saved.load().ok());
        let (mut vectors, lacking) = split_kept_and_missing(catalog, &old.unwrap_or_default())?;
        let progress = encode_missing(&folder, catalog, &lacking, &mut vectors, deadline)?;
        if progress.missing > 0 {
            head.covers = None;
        }
        save(path, &head, &vectors)?;
        Ok(progress)
    })
}

/// Returns the old vectors that are still needed, and one note for each gist that has no vector.
fn split_kept_and_missing(
    catalog: &Catalog,
    old: &Vectors,
) -> Result<(BTreeMap<GistKey, Vector>, Vec<NoteNumber>)> {
    let mut kept = BTreeMap::new();
    let mut lacking = Vec::new();
    let mut seen = HashSet::new();
    for (key, note) in catalog.gist_keys()?.into_iter().zip(0..) {
        if let Some(key) = key.filter(|key| seen.insert(*key)) {
            match old.get(key) {
                Some(vector) => _ = kept.insert(key, Vector(*vector)),
                None => lacking.push(note),
            }
        }
    }
    Ok((kept, lacking))
}

/// Encodes the gists of `notes` until the deadline. Notes in use have the lowest numbers, so they
/// are encoded first.
fn encode_missing(
    folder: &ModelFolder,
    catalog: &Catalog,
    notes: &[NoteNumber],
    vectors: &mut BTreeMap<GistKey, Vector>,
    deadline: Instant,
) -> Result<VectorProgress> {
    let mut progress = VectorProgress {
        made: 0,
        missing: notes.len(),
    };
    if notes.is_empty() {
        return Ok(progress);
    }
    let encoder = Encoder::load(folder)?;
    for entry in catalog.entries(notes)? {
        // Skip a file that can no longer be read. The next catalog will show the change.
        if let Some(gist) = catalog.read(&entry).ok().as_ref().and_then(Gist::of) {
            let vector = encoder.encode(&gist.0);
            vectors.insert(gist.key(), vector.with_context(|| entry.file)?);
        }
        progress.made += 1;
        progress.missing -= 1;
        if Instant::now() >= deadline {
            break;
        }
    }
    Ok(progress)
}

fn save(path: &Path, head: &VectorFileHeader, vectors: &BTreeMap<GistKey, Vector>) -> Result<()> {
    let mut writer = BlockWriter::default();
    writer.add_value(head)?;
    writer.add_value(&Vec::from_iter(vectors.keys()))?;
    writer.add(&Vec::from_iter(vectors.values().flat_map(|it| it.0)));
    disk::replace(path, &writer.finish(), Durability::Cached)
}
