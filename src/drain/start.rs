//! The `run` command, as the user or a timer starts it.

use std::collections::{HashMap, HashSet};

use super::gates::hold::Cause;
use super::summary::Summary;
use super::{Progress, Request, sweep};
use crate::app::App;
use crate::ids::{LineId, NoteId};
use crate::notes::index::Index;
use crate::notes::search::meaning::model_commands;
use crate::store::queue::Queue;
use crate::store::queue::entry::QueueLine;

/// A run's summary, with the extra details needed to show it to the user.
pub struct RunReport {
    pub summary: Summary,
    /// How many entries still wait. Set only if the run stopped early and was not a dry run.
    pub still_queued: Option<usize>,
    /// The title of each note that the run touched.
    pub titles: HashMap<NoteId, String>,
}

/// Drains the queue. A scheduled run sweeps first.
pub fn run(app: &App, mut request: Request, progress: &mut dyn FnMut(Progress<'_>)) -> Summary {
    if request.scheduled {
        let swept = sweep::sweep_quietly(app);
        if app.settings().dry_run {
            request.swept = swept;
        }
    }
    let is_unattended = request.scheduled || request.from_hook;
    let mut results = Vec::new();
    loop {
        let ended_before = is_unattended.then(|| ended_sessions(&app.state.queue));
        let mut summary = super::run(app, &request, progress);
        results.append(&mut summary.results);
        if may_go_on(&summary) {
            // The run has released its lock, so making vectors delays no other run.
            model_commands::refresh_vectors_after_drain(app.settings(), &app.notebook);
            // A session that ended during the run could not start its own drain, so run again for
            // it.
            if ended_before
                .is_some_and(|before| !ended_sessions(&app.state.queue).is_subset(&before))
            {
                continue;
            }
        }
        summary.results = results;
        return summary;
    }
}

fn may_go_on(summary: &Summary) -> bool {
    let cause = summary.stopped.as_ref().map(|hold| hold.cause);
    let must_rest = matches!(
        cause,
        Some(Cause::SwitchedOff | Cause::Locked | Cause::Interrupted)
    );
    !summary.dry_run && summary.error.is_none() && !must_rest
}

/// Returns the ids of the queue lines that were added by a session's end.
fn ended_sessions(queue: &Queue) -> HashSet<LineId> {
    let mut lines = queue.lines().unwrap_or_default();
    lines.retain(QueueLine::is_session_end);
    lines.into_iter().map(|line| line.id).collect()
}

/// Builds a run's report, by looking up the notes' titles and the number of entries still queued.
/// `elsewhere` counts the open jobs that have left the queue file.
pub fn report(app: &App, summary: Summary, elsewhere: usize) -> RunReport {
    let mut still_queued = None;
    if summary.stopped.is_some() && !summary.dry_run {
        still_queued = app
            .state
            .queue
            .lines()
            .ok()
            .map(|lines| lines.len().saturating_add(elsewhere));
    }
    let ids: Vec<_> = summary
        .results
        .iter()
        .flat_map(|result| result.notes.ids())
        .collect();
    let mut titles = HashMap::new();
    if !ids.is_empty()
        && let Ok(index) = Index::open_read_only(&app.notebook)
    {
        for id in ids {
            if let Some(card) = index.get(id) {
                let mut title = card.title.clone();
                if card.links().overrides().is_some() {
                    title += " (in place of a wider note, in this project)";
                }
                titles.insert(id.clone(), title);
            }
        }
    }
    RunReport {
        summary,
        still_queued,
        titles,
    }
}
