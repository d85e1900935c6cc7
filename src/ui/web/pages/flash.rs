//! Flash messages, which confirm an action on the page that follows it. The URL carries only the
//! action's name and a count, so that a link cannot inject text of its own.

use axum::response::{IntoResponse, Redirect};
use serde::{Deserialize, Serialize};

use super::address;
use crate::notes::edit::bulk::BulkAction;
use crate::sys::text::counted;
use crate::ui::web::request::HttpResult;

pub const KEYS: [&str; 2] = ["done", "count"];

#[derive(Serialize, Deserialize)]
pub struct Flash {
    done: CompletedAction,
    count: usize,
}

/// The completed action that a flash message reports.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CompletedAction {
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
    Notes(BulkAction),
}

impl CompletedAction {
    /// Redirects to `page`, with a flash message that this action was applied to `count` items.
    pub fn redirect_to(self, page: &str, count: usize) -> HttpResult {
        let page = address::with(page, Flash { done: self, count });
        Ok(Redirect::to(&page).into_response())
    }
}

impl Flash {
    pub fn sentence(&self) -> String {
        let (notes, sessions) = (counted(self.count, "note"), counted(self.count, "session"));
        match self.done {
            CompletedAction::Add => "Added. Sessions are given it from now on.".into(),
            CompletedAction::AddAgain => "This note said the same already.".into(),
            CompletedAction::Save => "Saved.".into(),
            CompletedAction::Unqueue => {
                "The group is out of the queue. Its notes are as they were.".into()
            }
            CompletedAction::Retry => format!("Queued {sessions} again, for the next run."),
            CompletedAction::Drop => {
                format!("Dropped {sessions}. Retry in the archive undoes that.")
            }
            CompletedAction::Pause => "Paused.".into(),
            CompletedAction::Resume => "Resumed.".into(),
            CompletedAction::Acknowledge => {
                format!("Acknowledged {}.", counted(self.count, "error"))
            }
            CompletedAction::Notes(BulkAction::Accept) => format!("Accepted {notes}."),
            CompletedAction::Notes(BulkAction::Refuse) => {
                format!("Refused {notes}, now among the retired.")
            }
            CompletedAction::Notes(BulkAction::Pin) => format!("Pinned {notes}."),
            CompletedAction::Notes(BulkAction::Unpin) => format!("Unpinned {notes}."),
            CompletedAction::Notes(BulkAction::Move) => format!("Moved {notes}."),
            CompletedAction::Notes(BulkAction::Merge) => format!("Merged {notes} into one."),
            CompletedAction::Notes(BulkAction::Retire) => format!("Retired {notes}."),
            CompletedAction::Notes(BulkAction::Restore) => format!("Restored {notes}."),
            CompletedAction::Notes(BulkAction::Unguard) => format!("Took the guard off {notes}."),
        }
    }
}
