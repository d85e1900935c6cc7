//! Reading line-oriented files of any size in bounded memory, forwards or from the end.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::{ControlFlow, Range};
use std::os::unix::fs::FileExt;

const BLOCK: usize = 128 << 10;

/// One line of a file, as [`forwards`] passes it to its visitor.
pub struct RawLine<'a> {
    /// The line's content without the newline, or `None` for a line over the limit.
    pub bytes: Option<&'a [u8]>,
    /// Bytes that the line takes in the file, newline included.
    pub length: u64,
    pub terminated: bool,
}

/// Calls `visit` for each line in order. A line is copied only if it straddles two read buffers.
pub fn forwards(
    source: impl Read,
    limit: usize,
    mut visit: impl FnMut(RawLine<'_>) -> ControlFlow<()>,
) -> io::Result<()> {
    let mut reader = BufReader::with_capacity(BLOCK, source);
    let mut carried = Vec::new();
    let mut length = 0;
    loop {
        let block = reader.fill_buf()?;
        let newline = memchr::memchr(b'\n', block);
        let at_end = block.is_empty();
        if at_end && length == 0 {
            return Ok(());
        }
        let part = &block[..newline.unwrap_or(block.len())];
        let in_one_block = length == 0 && newline.is_some();
        length += part.len();
        if !in_one_block && length <= limit {
            carried.extend_from_slice(part);
        }
        let terminated = newline.is_some();
        if terminated || at_end {
            let bytes = if length > limit {
                None
            } else if in_one_block {
                Some(part)
            } else {
                Some(carried.as_slice())
            };
            let line = RawLine {
                bytes,
                length: length as u64 + u64::from(terminated),
                terminated,
            };
            if visit(line).is_break() || at_end {
                return Ok(());
            }
            carried.clear();
            length = 0;
        }
        let used = part.len() + usize::from(terminated);
        reader.consume(used);
    }
}

/// Visits the non-empty lines, last first. The start of a line over `limit` is dropped.
pub fn backwards(
    file: &File,
    limit: usize,
    visit: impl FnMut(&[u8]) -> ControlFlow<()>,
) -> io::Result<()> {
    backwards_in(file, 0..file.metadata()?.len(), limit, visit)
}

/// Like [`backwards`], for a range of the file's bytes.
pub fn backwards_in(
    file: &File,
    range: Range<u64>,
    limit: usize,
    mut visit: impl FnMut(&[u8]) -> ControlFlow<()>,
) -> io::Result<()> {
    let mut end = range.end;
    let mut block = Vec::new();
    let mut carried = Vec::new();
    while end > range.start {
        // The blocks grow with a long line, or it would be copied again for each.
        let length = (BLOCK / 4).max(carried.len());
        let start = end.saturating_sub(length as u64).max(range.start);
        block.resize((end - start) as usize, 0);
        file.read_exact_at(&mut block, start)?;
        block.append(&mut carried);
        let mut rest = block.as_slice();
        while let Some(newline) = memchr::memrchr(b'\n', rest) {
            let line = &rest[newline + 1..];
            if !line.is_empty() && visit(line).is_break() {
                return Ok(());
            }
            rest = &rest[..newline];
        }
        carried.extend_from_slice(&rest[rest.len().saturating_sub(limit)..]);
        end = start;
    }
    if !carried.is_empty() {
        let _ = visit(&carried);
    }
    Ok(())
}

/// Strips what editors and crashes leave around a JSON line: a BOM, NULs, CR and spaces.
pub fn trim(line: &[u8]) -> &[u8] {
    let line = line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line);
    let is_content = |byte: &u8| *byte != 0 && !byte.is_ascii_whitespace();
    let start = line.iter().position(is_content).unwrap_or(line.len());
    let end = line
        .iter()
        .rposition(is_content)
        .map_or(start, |last| last + 1);
    &line[start..end]
}
