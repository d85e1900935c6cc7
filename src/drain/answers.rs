//! Stores the notes of a writer's answer. Doing so twice, as after a crash, changes nothing.

use std::path::PathBuf;

use anyhow::Result;
use tracing::info;

use super::judge::StoreResult;
use super::tidy;
use super::writer::reply::Reply;
use crate::app::App;
use crate::config::Review;
use crate::notes::Notebook;
use crate::notes::edit::operations::Operations;
use crate::notes::file::lesson::{Answer, Provenance};
use crate::notes::index::Index;
use crate::notes::learn::revise::{self, Applied, Revision};
use crate::notes::undo::log::{Actor, Operation};
use crate::project::checkout::Checkout;
use crate::store::State;
use crate::store::attempt::{Attempt, SentSlice, Work};
use crate::store::journal::QueueLock;
use crate::store::queue::entry::QueueLine;

/// Stores the notes of a reply. `index` is used if it is there, and is left up to date.
pub fn store(
    app: &App,
    attempt: &Attempt,
    reply: &Reply,
    index: &mut Option<Index>,
    lock: &QueueLock<'_>,
) -> StoreResult {
    let Some(answer) = reply.answer() else {
        return StoreResult::NoAnswer;
    };
    if was_dropped(&app.state, attempt) {
        return StoreResult::Discarded;
    }
    let stored = match &attempt.work {
        Work::Learn(sent) => store_lessons(app, attempt, sent, answer, index, lock),
        // The writer edits the skill file itself, so there is nothing to store.
        Work::RefreshSkill => Ok(Applied::default()),
        Work::Tidy(question) => tidy::store(app, attempt, question, answer, lock),
    };
    match stored {
        Ok(applied) => StoreResult::Applied(applied),
        Err(error) => StoreResult::Failed(format!("{error:#}")),
    }
}

/// Whether `queue drop` has moved the attempt's line to the archive since the call began.
fn was_dropped(state: &State, attempt: &Attempt) -> bool {
    let has_it = |lines: Vec<QueueLine>| lines.iter().any(|line| line.id == attempt.line);
    state.archive.lines().is_ok_and(has_it) && !state.queue.lines().is_ok_and(has_it)
}

fn store_lessons(
    app: &App,
    attempt: &Attempt,
    sent: &SentSlice,
    answer: &Answer,
    index: &mut Option<Index>,
    lock: &QueueLock<'_>,
) -> Result<Applied> {
    if let Some(project) = &sent.project
        && project.root.is_dir()
    {
        app.state.repositories.enter_project(&project.root);
    }
    let began_in = sent.advance.cursor.reader.folders.first();
    let provenance = Provenance {
        key: attempt.id.clone(),
        at: attempt.started,
        writer: attempt.writer.clone(),
        session: attempt.entry.session.clone().unwrap_or_default(),
        transcript: attempt.entry.subject.name().to_owned(),
        project: sent.project.clone(),
        checkout: Checkout::of(sent.project.as_ref(), began_in.map(PathBuf::as_path)),
        speculative: sent.speculative,
    };
    let revision = Revision {
        answer: &answer.with_full_ids(&sent.shown.note_ids),
        shown: &sent.shown,
        provenance: &provenance,
        // The submitting machine may have another `review` setting. The stricter one applies.
        review: app
            .settings()
            .review
            .max(sent.review.unwrap_or(Review::None)),
        matcher: app.matcher(),
        installation: &app.state.installation,
    };
    let applied = revise::apply(&revision, &app.notebook, index, lock)?;
    if sent.closes {
        confirm_session_notes(&app.notebook, &provenance.session, lock);
    }
    Ok(applied)
}

/// Confirms the speculative notes of a session that has ended. A failure is only logged, since the
/// notes are in use either way.
pub fn confirm_session_notes(notebook: &Notebook, session: &str, lock: &QueueLock<'_>) {
    match Operations::open(notebook, Operation::new(Actor::Upkeep), lock)
        .and_then(|mut notes| notes.confirm(session))
    {
        Ok(()) => info!("  the session has ended, which confirms its notes"),
        Err(error) => info!("  the session's notes stay unconfirmed: {error:#}"),
    }
}
