//! Flash messages, which confirm an action on the page that follows it. The URL carries only the
//! action's name and a count, so that a link cannot inject text of its own.

use axum::response::{IntoResponse, Redirect};
use serde::{Deserialize, Serialize};

use super::address;
use crate::notes::edit::bulk::Action;
use crate::sys::text::counted;
use crate::ui::web::request::Answer;

pub const KEYS: [&str; 2] = ["done", "count"];

#[derive(Serialize, Deserialize)]
pub struct Flash {
    done: Done,
    count: usize,
}

/// The completed action that a flash message reports.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Done {
    Add,
    AddAgain,
    Save,
    Unqueue,
    Retry,
    Drop,
    Pause,
    Resume,
    Acknowledge,
    #[serde(untagged)]
    Notes(Action),
}

impl Done {
    /// Redirects to `page`, with a flash message that this action was applied to `count` items.
    pub fn lead_to(self, page: &str, count: usize) -> Answer {
        let page = address::with(page, Flash { done: self, count });
        Ok(Redirect::to(&page).into_response())
    }
}

impl Flash {
    pub fn sentence(&self) -> String {
        let (notes, sessions) = (counted(self.count, "note"), counted(self.count, "session"));
        match self.done {
            Done::Add => "Added. Sessions are given it from now on.".into(),
            Done::AddAgain => "This note said the same already.".into(),
            Done::Save => "Saved.".into(),
            Done::Unqueue => "The group is out of the queue. Its notes are as they were.".into(),
            Done::Retry => format!("Queued {sessions} again, for the next run."),
            Done::Drop => format!("Dropped {sessions}. Retry in the archive undoes that."),
            Done::Pause => "Paused.".into(),
            Done::Resume => "Resumed.".into(),
            Done::Acknowledge => format!("Acknowledged {}.", counted(self.count, "error")),
            Done::Notes(Action::Accept) => format!("Accepted {notes}."),
            Done::Notes(Action::Refuse) => format!("Refused {notes}, now among the retired."),
            Done::Notes(Action::Pin) => format!("Pinned {notes}."),
            Done::Notes(Action::Unpin) => format!("Unpinned {notes}."),
            Done::Notes(Action::Move) => format!("Moved {notes}."),
            Done::Notes(Action::Merge) => format!("Merged {notes} into one."),
            Done::Notes(Action::Retire) => format!("Retired {notes}."),
            Done::Notes(Action::Restore) => format!("Restored {notes}."),
            Done::Notes(Action::Unguard) => format!("Took the guard off {notes}."),
        }
    }
}
