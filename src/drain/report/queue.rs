//! The lines of the queue and of the archive.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use crate::app::App;
use crate::config::Config;
use crate::project;
use crate::store::State;
use crate::store::hub::job::JobState;
use crate::store::hub::view;
use crate::store::ledger::outcome::RecordedOutcome;
use crate::store::queue::counters::CounterFiles;
use crate::store::queue::entry::QueueLine;
use crate::sys::clock::Time;

#[derive(Serialize)]
pub struct LineView {
    /// The transcript's path. Empty for a line that is not a valid entry.
    pub transcript_path: PathBuf,
    pub session_id: String,
    /// The name of the session's project, if its hook recorded that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    pub trigger: String,
    pub queued_at: Option<Time>,
    pub retries: u64,
    /// When and why the line was archived. Set only for an archived line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub archived: Option<ArchiveReason>,
    /// The job's details. Set only for a job on the hub.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hub: Option<HubJobView>,
}

/// The details of a line that is a job on the hub.
#[derive(Serialize)]
pub struct HubJobView {
    pub job: String,
    pub state: JobState,
    /// The machine that submitted the job.
    pub machine: String,
    pub writer: String,
}

/// When and why a line was archived.
#[derive(Clone, Serialize)]
pub struct ArchiveReason {
    pub at: Option<Time>,
    /// The outcome that archived the line, or `unknown` if the ledger has no row for it.
    pub outcome: RecordedOutcome,
    pub detail: String,
}

/// Lists the waiting lines. The hub's jobs come first, since they have waited longer.
pub fn waiting(app: &App) -> Result<Vec<LineView>> {
    let (_, views) = with_jobs(&app.config, &app.state, app.state.queue.lines()?, |state| {
        state != JobState::Archived
    })?;
    Ok(views)
}

/// Returns the lines of the hub's jobs that pass `is_wanted` followed by `own`, and a view of each
/// line.
fn with_jobs(
    config: &Config,
    state: &State,
    own: Vec<QueueLine>,
    is_wanted: fn(JobState) -> bool,
) -> Result<(Vec<QueueLine>, Vec<LineView>)> {
    let on_hub = view::jobs(config, state)
        .into_iter()
        .filter(|(_, job)| is_wanted(job.state));
    let (mut lines, jobs): (Vec<_>, Vec<_>) = on_hub.unzip();
    lines.extend(own);
    let mut views = describe(&lines, &state.counters)?;
    for (view, job) in views.iter_mut().zip(jobs) {
        view.retries = job.retries;
        view.hub = Some(HubJobView {
            job: job.id,
            state: job.state,
            machine: job.origin.machine,
            writer: job.writer,
        });
    }
    Ok((lines, views))
}

pub fn describe(lines: &[QueueLine], counters: &CounterFiles) -> Result<Vec<LineView>> {
    let counters = counters.load()?;
    let mut views = Vec::new();
    for line in lines {
        let entry = line.entry.clone().unwrap_or_default();
        views.push(LineView {
            retries: counters.tries_for(entry.subject.name()).retries,
            transcript_path: entry.subject.name().to_owned(),
            project: entry.project_root.as_deref().map(project::name_of),
            session_id: entry.session.unwrap_or_default(),
            trigger: entry
                .trigger
                .map(|trigger| trigger.to_string())
                .unwrap_or_default(),
            queued_at: entry.queued_at,
            archived: None,
            hub: None,
        });
    }
    Ok(views)
}

/// Lists the archived lines, each with the reason from the last ledger row that archived it. A line is
/// left out if its session has been read to its end since, as when a hook queued it again.
pub fn archived(config: &Config, state: &State) -> Result<Vec<LineView>> {
    let is_archived = |state| state == JobState::Archived;
    let (lines, views) = with_jobs(config, state, state.archive.lines()?, is_archived)?;
    let mut missing: HashSet<_> = lines.iter().map(|line| &line.id).collect();
    let mut by_line = HashMap::new();
    // reflect's rows name only the transcript.
    let mut by_transcript = HashMap::new();
    let mut read_later = HashSet::new();
    state.ledger.newest_first(|row| {
        if missing.is_empty() {
            return ControlFlow::Break(());
        }
        if row.outcome.is_archiving() {
            let is_over = read_later.contains(&row.transcript);
            let reason = ArchiveReason {
                at: row.at,
                outcome: row.outcome,
                detail: row.detail,
            };
            if let Some(id) = row.line {
                missing.remove(&id);
                by_line.entry(id).or_insert((reason, is_over));
            } else {
                by_transcript
                    .entry(row.transcript)
                    .or_insert((reason, is_over));
            }
        } else if row.outcome.leaves_nothing_to_learn() && row.transcript.is_absolute() {
            read_later.insert(row.transcript);
        }
        ControlFlow::Continue(())
    })?;

    let unknown = ArchiveReason {
        at: None,
        outcome: RecordedOutcome::Foreign("unknown".into()),
        detail: String::new(),
    };
    let mut archived = Vec::new();
    for (mut view, line) in views.into_iter().zip(&lines) {
        let found = by_line.get(&line.id).or(by_transcript.get(line.name()));
        let (reason, is_over) = found.cloned().unwrap_or((unknown.clone(), false));
        view.archived = Some(reason);
        // A hub's job has its own slice, which no later one repeats.
        if !is_over || view.hub.is_some() {
            archived.push(view);
        }
    }
    Ok(archived)
}
