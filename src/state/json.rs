//! The two shapes of state file: one versioned JSON document, or one JSON row a line.

use std::io::{Seek, SeekFrom};
use std::ops::ControlFlow;
use std::path::Path;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::base::disk::{self, Durability};
use crate::base::lines;

pub const VERSION: u32 = 1;
pub const MAX_ROW_BYTES: usize = 4 << 20;
const MAX_DOCUMENT_BYTES: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

/// Reads one of reflect's documents, which have no version of ours.
pub fn load_plain<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let parse = |bytes: Vec<u8>| {
        serde_json::from_slice(lines::trim(&bytes))
            .with_context(|| format!("{} is damaged", path.display()))
    };
    disk::read(path, MAX_DOCUMENT_BYTES)?.map(parse).transpose()
}

pub fn save_plain(path: &Path, content: &impl Serialize, durability: Durability) -> Result<()> {
    disk::replace(path, &rows([content])?, durability)
}

pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(Versioned { version, content }) = load_plain(path)? else {
        return Ok(None);
    };
    anyhow::ensure!(
        version <= VERSION,
        "{} was written by a newer reflect-drain; upgrade this one",
        path.display()
    );
    Ok(Some(content))
}

/// For files whose loss costs nothing that cannot be found out again.
pub fn load_or_default<T: DeserializeOwned + Default>(path: &Path) -> T {
    load(path).ok().flatten().unwrap_or_default()
}

pub fn save(path: &Path, content: &impl Serialize, durability: Durability) -> Result<()> {
    disk::replace(path, &document(content)?, durability)
}

pub fn document(content: &impl Serialize) -> Result<Vec<u8>> {
    rows([Versioned {
        version: VERSION,
        content,
    }])
}

pub fn rows<T: Serialize>(rows: impl IntoIterator<Item = T>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for row in rows {
        serde_json::to_writer(&mut bytes, &row)?;
        bytes.push(b'\n');
    }
    Ok(bytes)
}

/// One row, if the line is a JSON object of that shape.
pub fn parse_row<T: DeserializeOwned>(line: &[u8]) -> Option<T> {
    let line = lines::trim(line);
    line.starts_with(b"{")
        .then(|| serde_json::from_slice(line).ok())?
}

/// Visits the lines from byte `offset` on, and returns where the last whole one ends.
pub fn each_line(path: &Path, offset: u64, mut visit: impl FnMut(&[u8])) -> Result<u64> {
    let Some(mut file) = disk::open(path)? else {
        return Ok(0);
    };
    let mut end = offset;
    file.seek(SeekFrom::Start(offset))?;
    lines::forwards(file, MAX_ROW_BYTES, |line| {
        line.bytes.map(&mut visit);
        end += if line.terminated { line.length } else { 0 };
        ControlFlow::Continue(())
    })
    .with_context(|| disk::cannot_read(path))?;
    Ok(end)
}

/// Visits the rows from byte `offset` on. Lines that are not rows are skipped.
pub fn each_row<T: DeserializeOwned>(
    path: &Path,
    offset: u64,
    mut visit: impl FnMut(T),
) -> Result<u64> {
    each_line(path, offset, |line| {
        parse_row(line).into_iter().for_each(&mut visit)
    })
}
