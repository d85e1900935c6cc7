//! `tidy/`: the questions that `notes tidy` puts to a writer. A question is the subject of a
//! queue entry, so it is budgeted, retried and recovered like a session. An answered
//! question is kept for a while, so that the same notes are not paid for twice.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::store::attempt::Question;
use crate::store::prune;
use crate::sys::clock::Time;
use crate::sys::disk::{self, Durability};
use crate::sys::{json, text};

#[derive(Serialize, Deserialize)]
struct QuestionFile {
    #[serde(flatten)]
    question: Question,
    answered: bool,
}

pub struct Questions {
    pub folder: PathBuf,
}

impl Questions {
    pub fn new(root: &Path) -> Self {
        Self {
            folder: root.join("tidy"),
        }
    }

    /// Returns the path of a question's file, which is named after its task and a hash of `prompt`.
    pub fn path(&self, question: &Question, prompt: &str) -> PathBuf {
        let name = format!("{}-{}.json", question.task, text::digest(prompt, 12));
        self.folder.join(name)
    }

    pub fn load(&self, path: &Path) -> Result<Question> {
        let written: QuestionFile = json::load(path)?.context("the question is gone")?;
        Ok(written.question)
    }

    pub fn is_answered(&self, path: &Path) -> bool {
        matches!(
            json::load(path),
            Ok(Some(QuestionFile { answered: true, .. }))
        )
    }

    pub fn save(&self, path: &Path, question: &Question, answered: bool) -> Result<()> {
        let written = QuestionFile {
            question: question.clone(),
            answered,
        };
        json::save(path, &written, Durability::Synced)
    }

    /// Deletes the old questions that were answered.
    pub fn prune(&self, now: Time) -> Result<()> {
        for path in prune::files_older_than(prune::KEEP, &self.folder, now)? {
            if self.is_answered(&path) {
                disk::remove(&path)?;
            }
        }
        Ok(())
    }
}
