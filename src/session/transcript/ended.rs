//! Finds when a session ended, without reading all of its transcript.

use std::ops::ControlFlow;
use std::path::Path;

use crate::sys::clock::{self, Time};
use crate::sys::{disk, lines};

/// How many of the last records are searched for a time, and how much of each.
const RECORDS: usize = 50;
const RECORD_BYTES: usize = 1 << 20;

/// Returns the time of a transcript's last record, or else the time of its file.
///
/// The record is better, since copying a folder gives every file a new time.
pub fn ended_at(transcript: &Path) -> Option<Time> {
    let file = disk::open(transcript).ok()??;
    let modified = disk::modified(&file.metadata().ok()?);
    let (mut found, mut searched) = (None, 0);
    let _ = lines::backwards(&file, RECORD_BYTES, |record| {
        found = last_timestamp(&String::from_utf8_lossy(record));
        searched += 1;
        if found.is_some() || searched == RECORDS {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    Some(found.map_or(modified, |time| time.min(modified)))
}

/// Returns the latest `timestamp` in a record. A tool's result may hold older ones.
fn last_timestamp(record: &str) -> Option<Time> {
    let mut latest = None;
    for after_key in record.split("\"timestamp\":").skip(1) {
        if let Some(rest) = after_key.trim_start().strip_prefix('"')
            && let Some((value, _)) = rest.split_once('"')
        {
            latest = latest.max(clock::parse(value));
        }
    }
    latest
}
