//! What stands for a job's transcript on this machine. The hub's text never becomes a path by
//! itself: it can only name a transcript that this machine has read and submitted.

use std::path::{Path, PathBuf};

use crate::base::text;
use crate::model::entry::Line;
use crate::model::hub::{ListedJob, Origin};
use crate::model::names::LineId;
use crate::state::State;

pub type JobLine = (Line, ListedJob);

pub struct Places<'a> {
    state: &'a State,
    tag: Option<String>,
}

impl<'a> Places<'a> {
    pub fn new(state: &'a State) -> Self {
        Self {
            state,
            tag: state.hub.tag(),
        }
    }

    /// Whether this machine submitted it.
    pub fn is_ours(&self, origin: &Origin) -> bool {
        self.tag
            .as_ref()
            .is_some_and(|tag| origin.machine.ends_with(tag))
    }

    /// The transcript if it is this machine's, and else a label such as `hub:laptop-1a2b3c4d:SESSION`.
    pub fn transcript(&self, origin: &Origin) -> PathBuf {
        let named = Path::new(&origin.transcript);
        if self.is_ours(origin) && named.is_absolute() && self.state.cursors.knows(named) {
            return named.to_owned();
        }
        let [machine, session] = [&origin.machine, &origin.session].map(|name| {
            text::head(name, 60).replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-")
        });
        format!("hub:{machine}:{session}").into()
    }

    /// Each job, with the line that stands for it.
    pub fn with_lines(&self, jobs: Vec<ListedJob>) -> Vec<JobLine> {
        jobs.into_iter()
            .map(|job| (self.line(&job.id, &job.origin), job))
            .collect()
    }

    /// The job as if it were a line of the queue.
    pub fn line(&self, job: &str, origin: &Origin) -> Line {
        Line {
            id: LineId(job.to_owned()),
            bytes: Vec::new(),
            entry: Some(Box::new(origin.entry(self.transcript(origin)))),
        }
    }
}
