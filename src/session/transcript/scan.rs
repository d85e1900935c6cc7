//! Splits a transcript into lines and keeps the text of the few that must be parsed. The scan needs
//! nothing from the readers, so on a large file it runs ahead of them on a second thread.

use std::io::{self, Read};
use std::mem::take;
use std::ops::{ControlFlow, Range};

use serde::de::IgnoredAny;

use super::folders::FolderFinder;
use super::reader::{Format, Sniffed, Sniffer};
use super::tally::SkipReason;
use super::type_field::TypeField;
use super::{MAX_LINE_BYTES, starting_with};
use crate::session::record::cursor::HarnessState;
use crate::sys::lines::{self, RawLine};

/// The size of a batch, measured in bytes of the file and not of the text that is kept.
const BATCH_BYTES: u64 = 512 << 10;

/// The classification of a line. Each `format` is an index into the list of formats.
pub enum Scanned {
    Blank,
    /// NUL bytes, which a crash can leave in place of data.
    Nuls,
    Unfinished,
    Unreadable(SkipReason),
    NoDialogue {
        format: usize,
    },
    Call {
        format: usize,
    },
    /// A record to parse, with its range in the batch's text, and its format if a sniffer knew it.
    ToParse {
        place: Range<usize>,
        format: Option<usize>,
    },
}

/// Consecutive scanned lines, which the scanner hands to the readers together.
#[derive(Default)]
pub struct ScannedBatch {
    /// Each line's classification, with the number of bytes by which the line advances the cursor.
    pub lines: Vec<(Scanned, u64)>,
    pub text: String,
    /// The working folders named by the records that are not parsed.
    pub folders: Vec<String>,
    bytes: u64,
}

pub struct Scanner {
    sniffers: Vec<Box<dyn Sniffer>>,
    folder_finders: Vec<FolderFinder>,
    /// The index of the file's format, which is tried first.
    file_format: Option<usize>,
    batch: ScannedBatch,
}

impl Scanner {
    pub fn new(formats: &[Format], memory: &HarnessState, own: Option<usize>) -> Self {
        Self {
            sniffers: formats
                .iter()
                .map(|format| (format.sniffer)(memory))
                .collect(),
            folder_finders: formats
                .iter()
                .map(|format| FolderFinder::new(format.folder_keys))
                .collect(),
            file_format: own,
            batch: ScannedBatch::default(),
        }
    }

    /// Passes the lines to `deliver` in batches, until the input ends or `deliver` breaks.
    pub fn scan(
        mut self,
        source: impl Read,
        deliver: &mut dyn FnMut(ScannedBatch) -> ControlFlow<()>,
    ) -> io::Result<()> {
        lines::forwards(source, MAX_LINE_BYTES, |line| {
            self.add(&line);
            if self.batch.bytes < BATCH_BYTES {
                ControlFlow::Continue(())
            } else {
                deliver(take(&mut self.batch))
            }
        })?;
        if !self.batch.lines.is_empty() {
            let _ = deliver(self.batch);
        }
        Ok(())
    }

    fn add(&mut self, line: &RawLine<'_>) {
        let scanned = match line.bytes.map(lines::trim) {
            None => Scanned::Unreadable(SkipReason::TooLong),
            Some(b"") if line.bytes.is_some_and(|raw| raw.contains(&0)) => Scanned::Nuls,
            Some(b"") => Scanned::Blank,
            Some(record) if !line.terminated && is_unfinished(record) => Scanned::Unfinished,
            Some(record) => self.keep_if_wanted(record),
        };
        // NULs at the very end may be space that the harness has yet to fill.
        let may_change = !line.terminated
            && matches!(
                scanned,
                Scanned::Blank | Scanned::Nuls | Scanned::Unfinished
            );
        let moves_cursor_by = if may_change { 0 } else { line.length };
        self.batch.lines.push((scanned, moves_cursor_by));
        // Blank lines take more room here than in the file.
        self.batch.bytes += line.length.max(size_of::<(Scanned, u64)>() as u64);
    }

    fn keep_if_wanted(&mut self, record: &[u8]) -> Scanned {
        if !record.ends_with(b"}") {
            return Scanned::Unreadable(SkipReason::Damaged);
        }
        let format = match self.sniff(record) {
            Some((format, sniffed @ (Sniffed::Skip | Sniffed::Call))) => {
                self.batch
                    .folders
                    .extend(self.folder_finders[format].find(record));
                return match sniffed {
                    Sniffed::Call => Scanned::Call { format },
                    _ => Scanned::NoDialogue { format },
                };
            }
            Some((format, Sniffed::Parse)) => Some(format),
            None => None,
        };
        let Ok(record) = str::from_utf8(record) else {
            return Scanned::Unreadable(SkipReason::InvalidUtf8);
        };
        let start = self.batch.text.len();
        self.batch.text.push_str(record);
        Scanned::ToParse {
            place: start..self.batch.text.len(),
            format,
        }
    }

    /// Returns the index of the first format whose sniffer recognises the record, and its decision.
    fn sniff(&mut self, record: &[u8]) -> Option<(usize, Sniffed)> {
        let opening = TypeField::next_in(record.strip_prefix(b"{")?);
        for format in starting_with(self.file_format, self.sniffers.len()) {
            if let Some(sniffed) = self.sniffers[format].sniff(record, opening) {
                self.file_format.get_or_insert(format);
                return Some((format, sniffed));
            }
        }
        None
    }
}

fn is_unfinished(line: &[u8]) -> bool {
    line.starts_with(b"{") && serde_json::from_slice::<IgnoredAny>(line).is_err()
}
