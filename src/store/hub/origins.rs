//! Maps a hub job to a local transcript path or a label. Text from the hub is never trusted as a
//! path: it can only name a transcript that this machine has read and submitted.

use std::path::Path;

use super::job::{JobOrigin, ListedJob};
use crate::ids::LineId;
use crate::store::State;
use crate::store::queue::entry::{QueueLine, Subject};
use crate::sys::text;

pub type JobLine = (QueueLine, ListedJob);

/// Maps the origins of hub jobs to local transcripts and queue lines.
pub struct OriginResolver<'a> {
    state: &'a State,
    tag: Option<String>,
}

impl<'a> OriginResolver<'a> {
    pub fn new(state: &'a State) -> Self {
        Self {
            state,
            tag: state.hub.tag(),
        }
    }

    /// Whether this machine submitted the job with this origin.
    pub fn is_ours(&self, origin: &JobOrigin) -> bool {
        self.tag
            .as_ref()
            .is_some_and(|tag| origin.machine.ends_with(tag))
    }

    /// Returns the transcript if it is this machine's, or else a label such as
    /// `hub:laptop-1a2b3c4d:SESSION`.
    pub fn subject(&self, origin: &JobOrigin) -> Subject {
        let named = Path::new(&origin.transcript);
        if self.is_ours(origin) && named.is_absolute() && self.state.cursors.has_cursor(named) {
            return Subject::Transcript(named.to_owned());
        }
        let [machine, session] = [&origin.machine, &origin.session].map(|name| {
            text::head(name, 60).replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-")
        });
        Subject::Elsewhere(format!("{}{machine}:{session}", Subject::ELSEWHERE_PREFIX))
    }

    /// Pairs each job with a queue line that represents it.
    pub fn with_lines(&self, jobs: Vec<ListedJob>) -> Vec<JobLine> {
        jobs.into_iter()
            .map(|job| (self.line(&job.id, &job.origin), job))
            .collect()
    }

    /// Builds a queue line that represents the job with the id `job`.
    pub fn line(&self, job: &str, origin: &JobOrigin) -> QueueLine {
        QueueLine {
            id: LineId(job.to_owned()),
            bytes: Vec::new(),
            entry: Some(Box::new(origin.entry(self.subject(origin)))),
        }
    }
}
