//! Handles the entries that `notes tidy` queues: builds the call for each, and stores its answer.

pub mod command;

use std::path::Path;

use anyhow::Result;

use super::examine::Need;
use super::job::Job;
use super::judge::Verdict;
use super::profiles::Logins;
use super::writer;
use crate::app::App;
use crate::notes::edit::operations::Operations;
use crate::notes::file::lesson::Answer;
use crate::notes::index::Index;
use crate::notes::learn::revise::Applied;
use crate::notes::tidy::question_files::Questions;
use crate::notes::tidy::{self, questions};
use crate::notes::undo::log::Operation;
use crate::store::attempt::{Attempt, Question, Work};
use crate::store::journal::QueueLock;
use crate::store::ledger::outcome::Outcome;
use crate::store::queue::entry::Entry;
use crate::store::queue::priority::Priority;

pub fn examine(app: &App, entry: &Entry, question: &Path) -> Need {
    match job(app, entry, question) {
        Ok(Some(job)) => Need::Call(Box::new(job)),
        Ok(None) => Verdict::logged(
            Outcome::SkipNoSignal,
            "too few of the notes to tidy are still in use".into(),
        )
        .into(),
        Err(error) => Verdict::logged(Outcome::FailUnreadable, format!("{error:#}")).into(),
    }
}

fn job(app: &App, entry: &Entry, question: &Path) -> Result<Option<Job>> {
    let settings = app.settings();
    let question = Questions::new(&app.state.root).load(question)?;
    let index = Index::open_read_only(&app.notebook)?;
    let prompt = questions::prompt(&question, &index, settings, &app.exclusion, &app.scrubber);
    if prompt.offered.len() < 2 {
        return Ok(None);
    }
    let writer = writer::for_own_work(&app.config, &app.state.installation);
    Ok(Some(Job {
        entry: entry.clone(),
        writer,
        profile: Logins::of(writer, &app.state).and_then(|it| it.own_profile()),
        priority: Priority::First,
        prompt: prompt.text,
        work: Work::Tidy(Question {
            task: question.task,
            notes: prompt.offered,
        }),
        report: None,
    }))
}

/// Stores the answer's proposals as held notes for review. Repeating this after a crash adds
/// nothing.
pub fn store(
    app: &App,
    attempt: &Attempt,
    question: &Question,
    answer: &Answer,
    lock: &QueueLock<'_>,
) -> Result<Applied> {
    let mut notes = Operations::open(&app.notebook, Operation::of_attempt(&attempt.id), lock)?;
    let mut applied = Applied::default();
    for proposal in questions::proposals(question, answer, notes.index(), &app.scrubber) {
        let review = app.settings().review;
        let (key, at) = (&attempt.id, attempt.started);
        tidy::propose(&mut notes, &proposal, key, at, review, &app.scrubber)?;
        let index = notes.index();
        if let Some(card) = proposal.earlier(index)
            && index.read(card)?.front.attempt_id == attempt.id
        {
            applied.changes.held.push(card.id.clone());
        }
    }
    notes.finish()?;
    // Since the question was queued, the writer may have been changed to one that does not read
    // notes, and so has not answered it.
    if writer::named(&attempt.writer)?
        .properties()
        .reads_known_notes
    {
        let questions = Questions::new(&app.state.root);
        questions.save(attempt.entry.subject.name(), question, true)?;
    }
    Ok(applied)
}
