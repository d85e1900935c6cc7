//! A person's changes to the queue. Each is one settlement, so it is safe while a drain runs.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use crate::app::App;
use crate::base::disk::{self, Durability};
use crate::base::{platform, text};
use crate::drain::rows;
use crate::intake::transcripts;
use crate::model::entry::{Entry, Line, Trigger};
use crate::model::names::HarnessName;
use crate::model::outcome::Outcome;
use crate::model::row::Row;
use crate::state::counters::{RetryRow, StreakRow};
use crate::state::journal::{QueueLock, Settlement};

/// An entry for each file, and for each `.jsonl` under each folder.
pub fn entries_for(app: &App, paths: &[PathBuf]) -> Result<Vec<Entry>> {
    let mut files = Vec::new();
    for path in paths {
        let before = files.len();
        for found in WalkDir::new(platform::absolute(path)).sort_by_file_name() {
            // walkdir's own message would name the path a second time.
            let found = found.map_err(|error| {
                error
                    .into_io_error()
                    .unwrap_or_else(|| std::io::Error::other("a loop of links"))
            });
            let found = found.with_context(|| disk::cannot_read(path))?;
            let is_jsonl = found
                .path()
                .extension()
                .is_some_and(|end| end.eq_ignore_ascii_case("jsonl"));
            if (found.depth() == 0 || is_jsonl) && found.path().is_file() {
                ensure!(
                    found.path().to_str().is_some(),
                    "the name of {} is not UTF-8; rename it",
                    found.path().display()
                );
                files.push(found.into_path());
            }
        }
        ensure!(
            files.len() > before,
            "{} is no transcript and holds no .jsonl file",
            path.display()
        );
    }
    let mut seen = HashSet::new();
    let entry = |file: &PathBuf| Entry {
        harness: text::non_empty(app.settings().harness.clone()).map(HarnessName),
        ..transcripts::entry_for(file, Trigger::ByHand)
    };
    Ok(files
        .iter()
        .filter(|file| seen.insert(*file))
        .map(entry)
        .collect())
}

/// Queues the entries that are not waiting already, and returns them.
pub fn add(app: &App, entries: &[Entry], durability: Durability) -> Result<Vec<Entry>> {
    if entries.is_empty() {
        return Ok(Vec::new());
    }
    let queued = app.state.queue.lines()?;
    let waiting: HashSet<_> = crate::model::entry::entries(&queued)
        .filter(|entry| !entry.is_from_sweep())
        .map(|entry| entry.transcript.as_path())
        .collect();
    let new: Vec<_> = entries
        .iter()
        .filter(|entry| !waiting.contains(entry.transcript.as_path()))
        .cloned()
        .collect();
    app.state.queue.append(&new, durability).map(|()| new)
}

/// Makes the next run send all of each transcript again.
pub fn rewind(app: &App, entries: &[Entry]) -> Result<()> {
    let queue = QueueLock::take(&app.state)?;
    entries
        .iter()
        .try_for_each(|entry| app.state.cursors.rewind(&entry.transcript, &queue))
}

/// Whether a person who types `name` means this line: by its path, its folder or its session.
pub fn is_meant(line: &Line, name: &str) -> bool {
    let Some(entry) = &line.entry else {
        return false;
    };
    let typed = platform::absolute(&platform::expand_home(name));
    let same_file = || {
        fs::canonicalize(&typed).is_ok_and(|typed| {
            fs::canonicalize(entry.transcript.as_path()).is_ok_and(|path| path == typed)
        })
    };
    !name.is_empty()
        && (entry.transcript == Path::new(name)
            || entry.session.as_deref() == Some(name)
            || entry.transcript.as_path().starts_with(&typed)
            || same_file()
            || entry.transcript.as_path().file_name() == Some(Path::new(name).as_os_str()))
}

/// The lines that `names` mean, or all if there are no names. Each name must mean one.
fn chosen(mut lines: Vec<Line>, names: &[String], place: &str) -> Result<Vec<Line>> {
    for name in names {
        ensure!(
            lines.iter().any(|line| is_meant(line, name)),
            "`{name}` is not in the {place}; nothing was changed"
        );
    }
    lines.retain(|line| names.is_empty() || names.iter().any(|name| is_meant(line, name)));
    Ok(lines)
}

/// Dropped lines are archived, so that `queue retry` can undo it.
pub fn drop_lines(app: &App, names: &[String]) -> Result<Vec<Line>> {
    let queue = QueueLock::take(&app.state)?;
    let lines = chosen(app.state.queue.lines()?, names, "queue")?;
    let (outcome, mut settlement) = (Outcome::SkipDropped, Settlement::default());
    for line in &lines {
        let row = rows::for_line(app, line, outcome, "dropped with `queue drop`");
        settlement
            .results
            .extend(rows::session_result(app, &row, outcome, None));
        settlement
            .edits
            .push((line.id.clone(), outcome.effects().queue));
        settlement.rows.push(row);
    }
    queue.settle(settlement).map(|()| lines)
}

/// Brings archived entries back, with clean counters. Lines that are no entries stay.
pub fn retry(app: &App, names: &[String]) -> Result<Vec<Line>> {
    let queue = QueueLock::take(&app.state)?;
    let mut lines = chosen(app.state.archive.lines()?, names, "archive")?;
    let mut seen = HashSet::new();
    lines.retain(|line| line.entry.is_some() && seen.insert(line.id.clone()));
    let settlement = Settlement {
        restored: lines.iter().map(|line| line.id.clone()).collect(),
        retries: lines
            .iter()
            .map(|line| RetryRow::new(line.transcript(), 0, 0, crate::base::clock::now()))
            .collect(),
        streaks: lines
            .iter()
            .map(|line| StreakRow::reset(line.transcript(), crate::base::clock::now()))
            .collect(),
        ..Settlement::default()
    };
    queue.settle(settlement).map(|()| lines)
}

/// Each archived line, with the row that says when and why, if there is one.
pub fn archived_with_reasons(app: &App) -> Result<Vec<(Line, Option<Row>)>> {
    let lines = app.state.archive.lines()?;
    let (mut ours, mut reflects) = (HashMap::new(), HashMap::new());
    let mut missing: HashSet<_> = lines.iter().map(|line| &line.id).collect();
    app.state.ledger.newest_first(|row| {
        if row.outcome.is_archiving() {
            match row.line.clone() {
                Some(id) if missing.remove(&id) => ours.extend([(id, row)]),
                Some(_) => {}
                None => _ = reflects.entry(row.transcript.clone()).or_insert(row),
            }
        }
        if missing.is_empty() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    })?;
    let reason = |line: &Line| {
        ours.get(&line.id)
            .or_else(|| reflects.get(line.transcript()))
            .cloned()
    };
    Ok(lines
        .iter()
        .map(|line| (line.clone(), reason(line)))
        .collect())
}
