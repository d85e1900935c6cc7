//! Reads and writes the two kinds of state file: a single JSON document, and one JSON row per line.

use std::io::{Seek, SeekFrom};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::disk::{self, Durability};
use super::{lines, text};

/// The format version of our own state files, except those that [`load_format_2`] reads.
pub const VERSION: u32 = 1;
pub const MAX_ROW_BYTES: usize = 4 << 20;
const MAX_DOCUMENT_BYTES: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

/// Returns the path of the document for `id` in `folder`. An id that is not a plain name is hashed,
/// so that it cannot act as a path.
pub fn path_for(folder: &Path, id: &str) -> PathBuf {
    if text::is_plain_name(id) {
        folder.join(format!("{id}.json"))
    } else {
        folder.join(format!("id-{}.json", text::digest(id, 24)))
    }
}

/// Reads a document without our `version` key, such as reflect's. `None` if there is no file.
pub fn load_unversioned<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(bytes) = disk::read(path, MAX_DOCUMENT_BYTES)? else {
        ensure!(
            !disk::is_dangling(path),
            "{} is a link that leads nowhere",
            path.display()
        );
        return Ok(None);
    };
    let content = serde_json::from_slice(lines::trim(&bytes)).with_context(|| damaged(path))?;
    Ok(Some(content))
}

pub fn save_unversioned(
    path: &Path,
    content: &impl Serialize,
    durability: Durability,
) -> Result<()> {
    disk::replace(path, &serialize_rows([content])?, durability)
}

/// Reads a versioned document. Returns `None` if there is no file, and fails on a newer version.
pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(Versioned { version, content }) = load_unversioned(path)? else {
        return Ok(None);
    };
    ensure!(version <= VERSION, too_new(path));
    Ok(Some(content))
}

/// Parses one line of the file at `path` as a versioned document. Returns `None` if the line is
/// damaged, and fails on a newer version.
pub fn parse_versioned<T: DeserializeOwned>(line: &[u8], path: &Path) -> Result<Option<T>> {
    if let Some(Versioned {
        version,
        content: IgnoredAny,
    }) = parse_row(line)
    {
        ensure!(version <= VERSION, too_new(path));
    }
    Ok(parse_row(line))
}

/// Reads a versioned document, falling back to the default if it is missing or cannot be loaded.
pub fn load_or_default<T: DeserializeOwned + Default>(path: &Path) -> T {
    load(path).unwrap_or(None).unwrap_or_default()
}

pub fn save(path: &Path, content: &impl Serialize, durability: Durability) -> Result<()> {
    disk::replace(path, &serialize_document(content)?, durability)
}

/// Serializes `content` as a versioned document.
pub fn serialize_document(content: &impl Serialize) -> Result<Vec<u8>> {
    serialize_rows([Versioned {
        version: VERSION,
        content,
    }])
}

/// Serializes `rows` as JSON, one per line.
fn serialize_rows(rows: impl IntoIterator<Item: Serialize>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for row in rows {
        serde_json::to_writer(&mut bytes, &row)?;
        bytes.push(b'\n');
    }
    Ok(bytes)
}

pub fn append_rows(
    path: &Path,
    rows: impl IntoIterator<Item: Serialize>,
    durability: Durability,
) -> Result<()> {
    disk::append(path, &serialize_rows(rows)?, durability)
}

/// Replaces a file's rows. A power cut leaves all the old rows or all the new ones.
pub fn replace_rows(path: &Path, rows: impl IntoIterator<Item: Serialize>) -> Result<()> {
    disk::replace(path, &serialize_rows(rows)?, Durability::ContentSynced)
}

/// Parses one row. `None` unless the line is a JSON object that deserializes as `T`.
pub fn parse_row<T: DeserializeOwned>(line: &[u8]) -> Option<T> {
    let line = lines::trim(line);
    // serde would also fill a struct from an array.
    if !line.starts_with(b"{") {
        return None;
    }
    serde_json::from_slice(line).ok()
}

/// Visits the lines from byte `offset` on, and returns the offset after the last complete line.
pub fn each_line(path: &Path, offset: u64, mut visit: impl FnMut(&[u8])) -> Result<u64> {
    let Some(mut file) = disk::open(path)? else {
        return Ok(0);
    };
    let mut end = offset;
    file.seek(SeekFrom::Start(offset))?;
    let read = lines::forwards(file, MAX_ROW_BYTES, |line| {
        if let Some(bytes) = line.bytes {
            visit(bytes);
        }
        if line.terminated {
            end += line.length;
        }
        ControlFlow::Continue(())
    });
    read.with_context(|| disk::cannot_read(path))?;
    Ok(end)
}

/// Visits the rows from byte `offset` on. Lines that are not rows are skipped.
pub fn each_row<T: DeserializeOwned>(
    path: &Path,
    offset: u64,
    mut visit: impl FnMut(T),
) -> Result<()> {
    each_line(path, offset, |line| {
        if let Some(row) = parse_row(line) {
            visit(row);
        }
    })?;
    Ok(())
}

/// Reads a document whose shape changed in format 2. `migrate` converts one that is in format 1.
pub fn load_format_2<Old: DeserializeOwned, T: DeserializeOwned>(
    path: &Path,
    migrate: impl FnOnce(Old) -> T,
) -> Result<Option<T>> {
    let Some(Versioned::<Value> { version, content }) = load_unversioned(path)? else {
        return Ok(None);
    };
    let parsed = match version {
        ..=1 => Old::deserialize(content).map(migrate),
        2 => T::deserialize(content),
        _ => bail!(too_new(path)),
    };
    parsed.map(Some).with_context(|| damaged(path))
}

/// Serializes a document that [`load_format_2`] reads.
pub fn serialize_format_2(content: &impl Serialize) -> Result<Vec<u8>> {
    serialize_rows([Versioned {
        version: 2,
        content,
    }])
}

fn too_new(path: &Path) -> String {
    format!(
        "{} was written by a newer reflect-drain; upgrade this one",
        path.display()
    )
}

fn damaged(path: &Path) -> String {
    format!("{} is damaged", path.display())
}
