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
    pub outcome: String,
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

/// Lists the archived lines, each with the reason from the last ledger row that archived it.
pub fn archived(app: &App) -> Result<Vec<LineView>> {
    let state = &app.state;
    let (lines, mut views) = with_jobs(&app.config, &app.state, state.archive.lines()?, |state| {
        state == JobState::Archived
    })?;
    let mut missing: HashSet<_> = lines.iter().map(|line| &line.id).collect();
    // reflect's rows name only the transcript.
    let mut by_line = HashMap::new();
    let mut by_transcript = HashMap::new();
    state.ledger.newest_first(|row| {
        if row.outcome.is_archiving() {
            let reason = ArchiveReason {
                at: row.at,
                outcome: row.outcome.to_string(),
                detail: row.detail,
            };
            if let Some(id) = row.line {
                missing.remove(&id);
                by_line.entry(id).or_insert(reason);
            } else {
                by_transcript.entry(row.transcript).or_insert(reason);
            }
        }
        if missing.is_empty() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    })?;

    let unknown = ArchiveReason {
        at: None,
        outcome: "unknown".into(),
        detail: String::new(),
    };
    for (view, line) in views.iter_mut().zip(&lines) {
        let reason = by_line.get(&line.id).or(by_transcript.get(line.name()));
        view.archived = Some(reason.unwrap_or(&unknown).clone());
    }
    Ok(views)
}
