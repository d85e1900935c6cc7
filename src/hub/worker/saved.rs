//! A writer's answer as saved on the hub, so that any worker can store it without another call.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::drain::writer::reply::{Reply, ReportedUsage, Response};
use crate::ids::NoteId;
use crate::notes::file::lesson::Answer;
use crate::scrub::Scrubber;
use crate::store::attempt::{Attempt, Work};

#[derive(Serialize, Deserialize)]
pub(super) struct SavedAnswer {
    answer: Answer,
    is_partial: bool,
    spent: Option<ReportedUsage>,
    auth_source: Option<String>,
    /// The notes that the worker offered in the prompt. The job's excerpt lacks these, and `closes`
    /// (whether the call confirms speculative notes).
    note_ids: Vec<NoteId>,
    closes: bool,
}

impl SavedAnswer {
    /// Serializes the reply's answer, scrubbed, as JSON. Returns `None` if the reply has no answer
    /// or the call was not about a session.
    pub fn to_scrubbed_json(
        attempt: &Attempt,
        reply: &Reply,
        scrubber: &Scrubber,
    ) -> Result<Option<String>> {
        let (Some(answer), Some(sent)) = (reply.answer(), attempt.work.sent()) else {
            return Ok(None);
        };
        let mut saved = serde_json::to_value(Self {
            answer: answer.clone(),
            is_partial: matches!(reply.response, Response::Partial(_)),
            spent: reply.spent,
            auth_source: reply.auth_source.clone(),
            note_ids: sent.shown.note_ids.clone(),
            closes: sent.closes,
        })?;
        scrubber.clean_json(&mut saved["answer"]);
        Ok(Some(saved.to_string()))
    }

    /// Rebuilds the reply from the saved answer, and restores `note_ids` and `closes` in `attempt`.
    pub fn restore(self, attempt: &mut Attempt) -> Reply {
        if let Work::Learn(sent) = &mut attempt.work {
            sent.shown.note_ids = self.note_ids;
            sent.closes = self.closes;
        }
        let response = if self.is_partial {
            Response::Partial(self.answer)
        } else {
            Response::Whole(self.answer)
        };
        Reply {
            spent: self.spent,
            auth_source: self.auth_source,
            ..Reply::of(response)
        }
    }
}
