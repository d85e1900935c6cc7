//! Splits a transcript into lines and keeps the text of the few that must be parsed. It needs
//! nothing from the readers, so on a large file it runs ahead of them on a second core.

use std::io::{self, Read};
use std::mem::take;
use std::ops::{ControlFlow, Range};

use serde::de::IgnoredAny;

use super::LeftOut;
use super::sniff::{Sniffed, Sniffer};
use crate::base::lines::{self, RawLine};
use crate::config::Harness;

/// Far above real lines, which images make a few megabytes long.
pub const MAX_LINE_BYTES: usize = 32 << 20;

/// Of the file, not of the text that is kept.
const BATCH_BYTES: u64 = 512 << 10;

pub enum Scanned {
    Blank,
    /// What a crash leaves in place of data.
    Nuls,
    Unfinished,
    Unreadable(LeftOut),
    NoDialogue(Harness),
    /// Where its text is in the batch, and its harness if that was plain to see.
    ToParse(Range<usize>, Option<Harness>),
}

#[derive(Default)]
pub struct Batch {
    /// Each with the number of bytes by which it moves the cursor.
    pub lines: Vec<(Scanned, u64)>,
    pub text: String,
    bytes: u64,
}

pub fn batches(
    source: impl Read,
    mut sniffer: Sniffer,
    deliver: &mut dyn FnMut(Batch) -> ControlFlow<()>,
) -> io::Result<()> {
    let mut batch = Batch::default();
    lines::forwards(source, MAX_LINE_BYTES, |line| {
        batch.add(&line, &mut sniffer);
        if batch.bytes < BATCH_BYTES {
            ControlFlow::Continue(())
        } else {
            deliver(take(&mut batch))
        }
    })?;
    if !batch.lines.is_empty() {
        let _ = deliver(batch);
    }
    Ok(())
}

impl Batch {
    fn add(&mut self, line: &RawLine<'_>, sniffer: &mut Sniffer) {
        let scanned = match line.bytes.map(lines::trim) {
            None => Scanned::Unreadable(LeftOut::TooLong),
            Some(b"") if line.bytes.is_some_and(|raw| raw.contains(&0)) => Scanned::Nuls,
            Some(b"") => Scanned::Blank,
            Some(record) if !line.terminated && is_unfinished(record) => Scanned::Unfinished,
            Some(record) => self.keep_if_wanted(record, sniffer),
        };
        // NULs at the very end may be space that a writer has yet to fill.
        let may_change = !line.terminated
            && matches!(
                scanned,
                Scanned::Blank | Scanned::Nuls | Scanned::Unfinished
            );
        self.lines
            .push((scanned, if may_change { 0 } else { line.length }));
        // Blank lines take more room here than in the file.
        self.bytes += line.length.max(size_of::<(Scanned, u64)>() as u64);
    }

    fn keep_if_wanted(&mut self, record: &[u8], sniffer: &mut Sniffer) -> Scanned {
        if !record.starts_with(b"{") || !record.ends_with(b"}") {
            return Scanned::Unreadable(LeftOut::Damaged);
        }
        let harness = match sniffer.sniff(record) {
            Some(Sniffed::Skip(harness)) => return Scanned::NoDialogue(harness),
            Some(Sniffed::Parse(harness)) => Some(harness),
            None => None,
        };
        let Ok(record) = str::from_utf8(record) else {
            return Scanned::Unreadable(LeftOut::InvalidUtf8);
        };
        self.text.push_str(record);
        Scanned::ToParse(self.text.len() - record.len()..self.text.len(), harness)
    }
}

fn is_unfinished(line: &[u8]) -> bool {
    line.starts_with(b"{") && serde_json::from_slice::<IgnoredAny>(line).is_err()
}
