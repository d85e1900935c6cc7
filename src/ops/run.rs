//! A run as a person or a timer asks for it.

use std::collections::HashMap;

use crate::app::App;
use crate::drain::hold::Cause;
use crate::drain::summary::Summary;
use crate::drain::{self, Progress, Request};
use crate::intake::sweep;
use crate::model::names::NoteId;
use crate::notes::index::Index;

/// A run's summary, with what it takes to tell a person about it.
pub struct RunReport {
    pub summary: Summary,
    /// How many entries wait, where a real run stopped early.
    pub still_queued: Option<usize>,
    /// The title of each note that the run touched.
    pub titles: HashMap<NoteId, String>,
}

/// Drains once. A scheduled run sweeps first.
pub fn run(app: &App, mut request: Request, progress: &mut dyn FnMut(Progress<'_>)) -> Summary {
    if request.scheduled {
        let swept = sweep::sweep_quietly(app);
        if app.settings().dry_run {
            request.swept = swept;
        }
    }
    let summary = drain::run(app, &request, progress);
    // After the run has given up its lock, so that no other run waits for this.
    let cause = summary.stopped.as_ref().map(|hold| hold.cause);
    let must_rest = matches!(
        cause,
        Some(Cause::SwitchedOff | Cause::Locked | Cause::Interrupted)
    );
    if !summary.dry_run && !must_rest {
        super::model::after_a_drain(app);
    }
    summary
}

/// Looks up what a summary only refers to.
pub fn report(app: &App, summary: Summary) -> RunReport {
    let mut still_queued = None;
    if summary.stopped.is_some() && !summary.dry_run {
        still_queued = app.state.queue.lines().ok().map(|lines| lines.len());
    }
    let ids: Vec<_> = summary
        .results
        .iter()
        .flat_map(|result| result.notes.ids())
        .collect();
    let mut titles = HashMap::new();
    if !ids.is_empty()
        && let Ok(index) = Index::peek(&app.notebook)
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
