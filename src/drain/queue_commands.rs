//! The user's changes to the queue. Each is one settlement, so it is safe while a drain runs.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use super::job_queue::JobQueue;
use super::judge::Verdict;
use super::settle::{self, EntryHistory, SettleInput};
use crate::app::App;
use crate::drain;
use crate::ids::HarnessName;
use crate::session::harness::transcripts;
use crate::session::transcript::ended::ended_at;
use crate::store::State;
use crate::store::hub::job::JobState;
use crate::store::hub::origins::JobLine;
use crate::store::journal::{QueueLock, Settlement};
use crate::store::ledger::outcome::Outcome;
use crate::store::queue::counters::{RetryRow, StreakRow};
use crate::store::queue::entry::{Entry, QueueLine, Trigger};
use crate::store::queue::format;
use crate::sys::{clock, disk, platform, text};

/// Builds an entry for each file in `paths`, and for each `.jsonl` file under each folder, oldest
/// session first. A file found in a folder is skipped if the user has dropped it before.
pub fn entries_for(app: &App, paths: &[PathBuf]) -> Result<Vec<Entry>> {
    let named: HashSet<_> = paths.iter().map(|path| platform::absolute(path)).collect();
    let mut dropped = HashSet::new();
    if paths.iter().any(|path| path.is_dir()) {
        dropped = app.state.ledger.dropped()?;
    }
    let mut entries = Vec::new();
    let mut seen = HashSet::new();
    for path in paths {
        let mut files = transcripts_at(path)?;
        files.sort_by_cached_key(|file| ended_at(file));
        for file in files {
            let is_named = named.contains(&file);
            let was_dropped = || {
                transcripts::possible_paths(&file)
                    .iter()
                    .any(|it| dropped.contains(it))
            };
            if (is_named || !was_dropped()) && seen.insert(file.clone()) {
                let mut entry = Entry::for_file(&file, Trigger::ByHand);
                entry.harness = text::non_empty(app.settings().harness.clone()).map(HarnessName);
                entry.is_named_by_user = is_named;
                entries.push(entry);
            }
        }
    }
    ensure!(
        paths.is_empty() || !entries.is_empty(),
        "every transcript there was dropped; name its file to send one"
    );
    Ok(entries)
}

/// Returns the file at `path`, or the `.jsonl` files under it. Fails if there is none.
pub fn transcripts_at(path: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for found in WalkDir::new(platform::absolute(path)).sort_by_file_name() {
        // walkdir's own message would name the path a second time.
        let found = found
            .map_err(|error| {
                error
                    .into_io_error()
                    .unwrap_or_else(|| io::Error::other("a loop of links"))
            })
            .with_context(|| disk::cannot_read(path))?;
        let file = found.path();
        let name = found.file_name().to_string_lossy().to_lowercase();
        let is_jsonl = name.trim_end_matches(".zst").ends_with(".jsonl");
        if (found.depth() == 0 || is_jsonl) && file.is_file() {
            ensure!(
                file.to_str().is_some(),
                "the name of {} is not UTF-8; rename it",
                file.display()
            );
            files.push(found.into_path());
        }
    }
    ensure!(
        !files.is_empty(),
        "{} is no transcript and holds no .jsonl file",
        path.display()
    );
    Ok(files)
}

/// Queues the entries that are not waiting already, and returns their lines. With `from_start`, the
/// next run sends all of each transcript again.
pub fn add(state: &State, entries: &[Entry], from_start: bool) -> Result<Vec<QueueLine>> {
    if from_start {
        let lock = QueueLock::take(state)?;
        for entry in entries {
            state.cursors.rewind(entry.subject.name(), &lock)?;
        }
    }
    let added = drain::enqueue(state, entries)?;
    added.iter().map(format::line_of).collect()
}

/// Moves the named waiting lines to the archive, so that `queue retry` can undo it. Empty `names`
/// selects every line.
pub fn drop_lines(app: &App, queue: &dyn JobQueue, names: &[String]) -> Result<Vec<QueueLine>> {
    let on_hub = queue.jobs(app, JobState::Waiting);
    let lock = QueueLock::take(&app.state)?;
    let (mut lines, on_hub) = select_by_name(app.state.queue.lines()?, on_hub, names, "queue")?;
    let verdict = Verdict::new(Outcome::SkipDropped, "dropped with `queue drop`");
    settle_lines(app, &lines, &verdict, &lock)?;
    drop(lock);
    lines.extend(queue.archive(app, on_hub?, &verdict)?);
    Ok(lines)
}

/// Gives each of these waiting lines the same outcome, with no call.
pub fn settle_lines(
    app: &App,
    lines: &[QueueLine],
    verdict: &Verdict,
    lock: &QueueLock<'_>,
) -> Result<()> {
    let counters = app.state.counters.load()?;
    let mut settlement = Settlement::default();
    for line in lines {
        let ending = SettleInput::of_line(line, verdict);
        let past = EntryHistory::read(&ending, counters.tries_for(line.name()), &app.state);
        let settled = settle::settle(&ending, &past, app.settings(), &app.scrubber, clock::now());
        settlement.merge(settled.for_files());
    }
    lock.settle(settlement)
}

/// Moves the named archived entries back to the queue, and resets their counters. Empty `names`
/// selects all. Lines that are not valid entries stay in the archive.
pub fn retry(app: &App, queue: &dyn JobQueue, names: &[String]) -> Result<Vec<QueueLine>> {
    let on_hub = queue.jobs(app, JobState::Archived);
    let lock = QueueLock::take(&app.state)?;
    let (mut lines, on_hub) = select_by_name(app.state.archive.lines()?, on_hub, names, "archive")?;
    let mut seen = HashSet::new();
    lines.retain(|line| line.entry.is_some() && seen.insert(line.id.clone()));
    let now = clock::now();
    let mut settlement = Settlement::default();
    for line in &lines {
        settlement.restored.push(line.id.clone());
        settlement
            .retries
            .push(RetryRow::new(line.name(), 0, 0, now));
        settlement.streaks.push(StreakRow::reset(line.name(), now));
    }
    lock.settle(settlement)?;
    drop(lock);
    lines.extend(queue.retry(app, on_hub?)?);
    Ok(lines)
}

/// The hub's jobs, or the error from fetching them.
type HubJobsResult = Result<Vec<JobLine>>;

/// Selects the lines and the hub jobs that match `names`, or all of them if `names` is empty. Fails
/// if a name matches nothing. A hub that is down does not prevent changes to local lines.
fn select_by_name(
    mut lines: Vec<QueueLine>,
    on_hub: HubJobsResult,
    names: &[String],
    place: &str,
) -> Result<(Vec<QueueLine>, HubJobsResult)> {
    if names.is_empty() {
        return Ok((
            lines,
            on_hub.context("this machine's entries were changed, but not the hub's jobs"),
        ));
    }
    // Whole paths are looked up, so that naming thousands of lines is not quadratic.
    let paths: HashSet<_> = names
        .iter()
        .map(Path::new)
        .filter(|it| it.is_absolute())
        .collect();
    let here: HashSet<_> = lines.iter().map(QueueLine::name).collect();
    let mut others = Vec::from_iter(names);
    others.retain(|name| !(paths.contains(Path::new(name)) && here.contains(Path::new(name))));

    let is_here = |name: &String| lines.iter().any(|line| matches_name(line, name));
    let mut jobs = match on_hub {
        Err(_) if others.iter().all(|name| is_here(name)) => Vec::new(),
        listed => listed?,
    };
    for name in &others {
        ensure!(
            is_here(name) || jobs.iter().any(|(line, _)| matches_name(line, name)),
            "`{name}` is not in the {place}; nothing was changed"
        );
    }
    let is_named = |line: &QueueLine| {
        paths.contains(line.name()) || others.iter().any(|name| matches_name(line, name))
    };
    lines.retain(is_named);
    jobs.retain(|(line, _)| is_named(line));
    Ok((lines, Ok(jobs)))
}

/// Whether the typed `name` matches the line's session id, path, folder or file name.
fn matches_name(line: &QueueLine, name: &str) -> bool {
    let Some(entry) = &line.entry else {
        return false;
    };
    if name.is_empty() {
        return false;
    }
    let path = entry.subject.name();
    let typed = platform::absolute(&platform::expand_home(name));
    entry.session.as_deref() == Some(name)
        || path == Path::new(name)
        || path.starts_with(&typed)
        || path.file_name() == Some(name.as_ref())
        || disk::is_same_file(path, &typed)
}
