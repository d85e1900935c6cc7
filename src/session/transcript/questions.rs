//! Tracks the calls of an agent's question tool that have no result yet. Only the results of those
//! calls count as the user's answers.

use serde::{Deserialize, Serialize};

const MAX_OPEN: usize = 16;

/// The ids of the question tool's calls that have no result yet.
#[derive(Default, Serialize, Deserialize)]
pub struct OpenQuestions(Vec<String>);

impl OpenQuestions {
    pub fn open(&mut self, call: &str) {
        super::push_bounded(&mut self.0, call.to_owned(), MAX_OPEN);
    }

    /// Removes the call, and returns whether it was an open question.
    pub fn close(&mut self, call: &str) -> bool {
        let before = self.0.len();
        self.0.retain(|open| open != call);
        self.0.len() < before
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
