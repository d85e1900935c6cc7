//! Opens a transcript that its harness may have compressed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use ruzstd::decoding::StreamingDecoder;

use crate::base::clock::Time;
use crate::base::disk;

const MAX_BYTES: u64 = 2 << 30;

/// A transcript's text, and when its file was last changed.
pub fn open(path: &Path) -> Result<(File, Time)> {
    let file = disk::open(path)?.with_context(|| format!("no such file: {}", path.display()))?;
    let modified = disk::modified(&file.metadata()?);
    let text = as_text(file, path).with_context(|| disk::cannot_read(path))?;
    Ok((text, modified))
}

/// The file itself, or its text in a temporary file that has no name. Cursors count the bytes of
/// the text, so they outlive the compression.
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
