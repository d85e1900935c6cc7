//! The receipts of the latest actions. A receipt confirms an action on the page that follows it, says how
//! to undo it, and answers a form that is sent a second time.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::notes::undo::log::Operation;

const MAX_RECEIPTS: usize = 100;

pub struct Receipt {
    /// A random id. Only this is in a page's URL, so that a link cannot inject text of its own.
    pub id: String,
    /// A hash of the form that was sent, if the form had its one-time key.
    pub form: Option<String>,
    pub done: Done,
}

/// An action that has been carried out.
pub struct Done {
    pub sentence: String,
    pub undo: Option<Undo>,
    /// The relative URL of the page to show next.
    pub page: String,
}

/// What takes an action back.
pub enum Undo {
    Notes(Operation),
    /// Queue these transcripts again.
    Retry(Vec<String>),
    /// Move these transcripts back to the archive.
    Drop(Vec<String>),
    SetPaused(bool),
    /// Bring back the errors with these ids.
    Unacknowledge(Vec<String>),
    /// Queue the notes with these ids for compression again.
    QueueGroup(Vec<String>),
}

#[derive(Default)]
pub struct Receipts {
    /// Held for the length of an action, so that a second copy of its form waits for the receipt.
    turn: Mutex<()>,
    latest: Mutex<VecDeque<Arc<Receipt>>>,
}

impl Receipts {
    pub fn wait_for_turn(&self) -> MutexGuard<'_, ()> {
        self.turn.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn latest(&self) -> MutexGuard<'_, VecDeque<Arc<Receipt>>> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&self, form: Option<String>, done: Done) -> Arc<Receipt> {
        let id = random_key();
        let receipt = Arc::new(Receipt { id, form, done });
        let mut latest = self.latest();
        latest.push_front(Arc::clone(&receipt));
        latest.truncate(MAX_RECEIPTS);
        receipt
    }

    pub fn with_id(&self, id: &str) -> Option<Arc<Receipt>> {
        self.latest().iter().find(|it| it.id == id).cloned()
    }

    pub fn of_form(&self, form: &str) -> Option<Arc<Receipt>> {
        let is_it = |it: &&Arc<Receipt>| it.form.as_deref() == Some(form);
        self.latest().iter().find(is_it).cloned()
    }

    pub fn remove(&self, id: &str) {
        self.latest().retain(|it| it.id != id);
    }
}

pub fn random_key() -> String {
    format!("{:016x}", fastrand::u64(..))
}
