//! Opens a transcript that its harness may have compressed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use ruzstd::decoding::StreamingDecoder;

use crate::sys::clock::Time;
use crate::sys::disk;

const MAX_BYTES: u64 = 2 << 30;

/// Returns an open file with a transcript's uncompressed text, and the transcript's modification
/// time.
pub fn open(path: &Path) -> Result<(File, Time)> {
    let file = disk::open(path)?.with_context(|| format!("no such file: {}", path.display()))?;
    let modified = disk::modified(&file.metadata()?);
    let text = as_text(file, path).with_context(|| disk::cannot_read(path))?;
    Ok((text, modified))
}

/// Returns the file itself or, for a `.zst` file, its text in an unnamed temporary file. Cursors
/// count uncompressed bytes, so they stay valid when a transcript is compressed.
fn as_text(file: File, path: &Path) -> Result<File> {
    if path.extension().is_none_or(|end| end != "zst") {
        return Ok(file);
    }
    let mut text = tempfile::tempfile()?;
    let mut frames = BufReader::new(file);
    let mut length = 0;
    while !frames.fill_buf()?.is_empty() {
        let frame = StreamingDecoder::new(&mut frames)?;
        length += io::copy(&mut frame.take(MAX_BYTES + 1 - length), &mut text)?;
        ensure!(
            length <= MAX_BYTES,
            "it holds more than the limit of {} GiB",
            MAX_BYTES >> 30
        );
    }
    Ok(text)
}
