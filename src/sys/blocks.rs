//! A cache file of numbered blocks, from which a reader loads only the blocks that it needs. Each
//! block has a checksum, so corruption gives an error and never a wrong answer.
//!
//! The file holds the blocks, then a table of their lengths and checksums, and then the length and
//! checksum of that table.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::disk;

/// A block's length and its checksum.
type BlockChecksum = [[u8; 4]; 2];

fn checksum_of(block: &[u8]) -> BlockChecksum {
    [block.len() as u32, crc32fast::hash(block)].map(u32::to_le_bytes)
}

fn length(seal: BlockChecksum) -> u64 {
    u32::from_le_bytes(seal[0]).into()
}

/// Builds the bytes of a block file.
#[derive(Default)]
pub struct BlockWriter {
    bytes: Vec<u8>,
    table: Vec<u8>,
}

impl BlockWriter {
    pub fn add(&mut self, block: &[u8]) {
        self.bytes.extend(block);
        self.table.extend(checksum_of(block).as_flattened());
    }

    pub fn add_value(&mut self, value: &impl Serialize) -> Result<()> {
        self.add(&postcard::to_stdvec(value)?);
        Ok(())
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.bytes.extend(&self.table);
        self.bytes.extend(checksum_of(&self.table).as_flattened());
        self.bytes
    }
}

enum BlockSource {
    /// An open file. Its content cannot change, since the file is only ever replaced by a rename.
    File(File),
    Memory(Vec<u8>),
}

impl BlockSource {
    fn read(&self, start: u64, length: u64) -> Result<Vec<u8>> {
        match self {
            Self::File(file) => {
                let mut bytes = vec![0; length as usize];
                file.read_exact_at(&mut bytes, start)?;
                Ok(bytes)
            }
            Self::Memory(bytes) => {
                let range = start as usize..(start + length) as usize;
                Ok(bytes.get(range).context(TRUNCATED)?.to_vec())
            }
        }
    }

    fn read_verified(&self, start: u64, expected: BlockChecksum) -> Result<Vec<u8>> {
        let block = self.read(start, length(expected))?;
        ensure!(checksum_of(&block) == expected, "a checksum is wrong");
        Ok(block)
    }
}

const TRUNCATED: &str = "it is cut short";

/// A reader of a block file, which verifies the checksum of each block that it reads.
pub struct Blocks {
    source: BlockSource,
    /// The offset of each block, with its length and checksum.
    table: Vec<(u64, BlockChecksum)>,
}

impl Blocks {
    /// Opens a block file and reads its table. Returns `None` if there is no such file.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let Some(file) = disk::open(path)? else {
            return Ok(None);
        };
        let size = file.metadata()?.len();
        Self::new(BlockSource::File(file), size).map(Some)
    }

    pub fn in_memory(bytes: Vec<u8>) -> Result<Self> {
        let size = bytes.len() as u64;
        Self::new(BlockSource::Memory(bytes), size)
    }

    fn new(source: BlockSource, size: u64) -> Result<Self> {
        let seal_bytes = size_of::<BlockChecksum>() as u64;
        let table_end = size.checked_sub(seal_bytes).context(TRUNCATED)?;
        let table_seal = parse_checksums(&source.read(table_end, seal_bytes)?)[0];
        let table_start = table_end
            .checked_sub(length(table_seal))
            .context(TRUNCATED)?;

        let mut table = Vec::new();
        let mut start = 0;
        for seal in parse_checksums(&source.read_verified(table_start, table_seal)?) {
            table.push((start, *seal));
            start += length(*seal);
        }
        ensure!(start == table_start, TRUNCATED);
        Ok(Self { source, table })
    }

    pub fn read(&self, number: usize) -> Result<Vec<u8>> {
        let (start, seal) = self.table.get(number).context(TRUNCATED)?;
        self.source.read_verified(*start, *seal)
    }

    pub fn read_value<T: DeserializeOwned>(&self, number: usize) -> Result<T> {
        Ok(postcard::from_bytes(&self.read(number)?)?)
    }
}

fn parse_checksums(bytes: &[u8]) -> &[BlockChecksum] {
    bytes.as_chunks().0.as_chunks().0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cut_and_no_changed_byte_goes_unnoticed() {
        let mut writer = BlockWriter::default();
        let written = [&b"first"[..], b"", b"third"];
        written.iter().for_each(|block| writer.add(block));
        let whole = writer.finish();
        let read_all = |bytes: Vec<u8>| -> Result<Vec<Vec<u8>>> {
            let blocks = Blocks::in_memory(bytes)?;
            (0..3).map(|number| blocks.read(number)).collect()
        };
        assert_eq!(read_all(whole.clone()).unwrap(), written);
        for at in 0..whole.len() {
            let mut changed = whole.clone();
            changed[at] ^= 0x10;
            assert!(read_all(changed).is_err(), "byte {at}");
            assert!(read_all(whole[..at].to_vec()).is_err(), "cut at {at}");
        }
    }
}
