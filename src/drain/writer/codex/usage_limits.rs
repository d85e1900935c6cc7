//! Reads the plan's quota usage from the user's own Codex transcripts, which costs no call.

use std::cmp::Reverse;
use std::fs::File;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use memchr::memmem;
use serde::Deserialize;

use crate::store::quota::{
    DEFAULT_WINDOW, FIVE_HOUR_WINDOW, QuotaReading, QuotaReadings, SEVEN_DAY_WINDOW,
};
use crate::sys::{clock, disk, lines};

/// Limits on the search, which a status line runs too: only the sessions that began on the last
/// days of use, and only the ends of the newest of those.
const DAYS: usize = 7;
const SESSIONS: usize = 3;
const TAIL_BYTES: usize = 1 << 20;

#[derive(Deserialize)]
struct TokenCountRecord {
    timestamp: String,
    payload: TokenCount,
}

#[derive(Deserialize)]
struct TokenCount {
    rate_limits: CodexRateLimits,
}

#[derive(Deserialize)]
struct CodexRateLimits {
    /// The id of the limit. Some models have their own limit, under an id other than `codex`.
    limit_id: Option<String>,
    primary: Option<CodexLimitWindow>,
    secondary: Option<CodexLimitWindow>,
}

#[derive(Deserialize)]
struct CodexLimitWindow {
    used_percent: f64,
    window_minutes: Option<u64>,
    resets_at: Option<serde_json::Number>,
}

pub fn readings(profile: Option<&Path>) -> QuotaReadings {
    let folder = profile.map_or_else(super::own_folder, Path::to_owned);
    let mut rollouts = Vec::new();
    for day in newest_folders(&folder.join("sessions"), 3) {
        for entry in disk::list(&day).unwrap_or_default() {
            if let Some(file) = disk::metadata_of(&entry).filter(|file| file.is_file()) {
                rollouts.push((Reverse(disk::modified(&file)), entry.path()));
            }
        }
    }
    rollouts.sort();
    let mut newest = rollouts.iter().take(SESSIONS);
    newest
        .find_map(|(_, path)| last_in(path))
        .unwrap_or_default()
}

/// Returns the newest [`DAYS`] folders at this depth. Folders are named by year, month and day.
fn newest_folders(folder: &Path, depth: usize) -> Vec<PathBuf> {
    if depth == 0 {
        return vec![folder.to_owned()];
    }
    let entries = disk::list(folder).unwrap_or_default();
    let mut inner: Vec<_> = entries.iter().map(|entry| entry.path()).collect();
    inner.sort();
    let newest = inner.iter().rev().filter(|path| path.is_dir());
    let days = newest.flat_map(|path| newest_folders(path, depth - 1));
    days.take(DAYS).collect()
}

fn last_in(rollout: &Path) -> Option<QuotaReadings> {
    let mut found = None;
    let mut searched = 0;
    let visit = |line: &[u8]| {
        if memmem::find(line, b"\"used_percent\"").is_some() {
            found = readings_in(line);
        }
        searched += line.len();
        if found.is_some() || searched > TAIL_BYTES {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    lines::backwards(&File::open(rollout).ok()?, TAIL_BYTES, visit).ok()?;
    found
}

fn readings_in(line: &[u8]) -> Option<QuotaReadings> {
    let record: TokenCountRecord = serde_json::from_slice(lines::trim(line)).ok()?;
    let limits = record.payload.rate_limits;
    if limits.limit_id.is_some_and(|id| id != "codex") {
        return None;
    }
    let at = clock::parse(&record.timestamp)?;
    let mut windows = Vec::from_iter(limits.primary.into_iter().chain(limits.secondary));
    // If two windows get the same name, the fuller one is inserted last and wins.
    windows.sort_by(|a, b| a.used_percent.total_cmp(&b.used_percent));
    let mut readings = QuotaReadings::new();
    for window in windows {
        let name = match window.window_minutes {
            Some(300) => FIVE_HOUR_WINDOW,
            Some(10_080) => SEVEN_DAY_WINDOW,
            _ => DEFAULT_WINDOW,
        };
        let reading = QuotaReading::of_percent(window.used_percent, window.resets_at);
        readings.insert(name.into(), reading.observed(at));
    }
    Some(readings)
}
