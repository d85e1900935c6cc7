//! What a note says, and what a writer answers.

use std::collections::HashSet;
use std::ops::Not;
use std::path::PathBuf;

use chrono::NaiveDate;
use serde::{Deserialize, Deserializer, Serialize};
use serde_with::{As, DefaultOnError, SerializeDisplay};
use strum::{Display, EnumString};

use super::guard::Patterns;
use super::names::{NoteId, WriterName};
use crate::base::clock::{self, Time};
use crate::base::project::Project;
use crate::base::{lenient, text};

const TITLE_CHARS: usize = 80;

/// The content of a note, as a writer proposes it and as its front matter holds it. Models and
/// people both get types wrong, and one odd field should not cost a lesson.
#[serde_with::apply(
    String => #[serde(deserialize_with = "lenient::text")],
    Vec<String> => #[serde(deserialize_with = "lenient::texts")],
)]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Lesson {
    pub title: String,
    pub category: String,
    pub key_insight: String,
    pub problem: String,
    pub root_cause: String,
    pub fix: String,
    /// What an agent is told.
    pub rule: String,
    /// The tasks, commands and files that the rule concerns, to find it by.
    pub applies_when: String,
    pub body: String,
    /// A quote from the session.
    pub evidence: String,
    pub scope: Scope,
    #[serde(deserialize_with = "lenient::number")]
    pub confidence_num: Option<f64>,
    pub tags: Vec<String>,
    pub entities: Vec<String>,
    #[serde(with = "As::<DefaultOnError>")]
    pub causal_relations: Vec<Relation>,
    /// Only proposed. It is never written with the note, whose own guard is read apart.
    #[serde(with = "As::<DefaultOnError>")]
    pub guard: Patterns,
}

impl Lesson {
    /// A lesson that is only its rule, with the start of that for a title.
    pub fn of_rule(rule: &str) -> Self {
        let stated = rule.trim_end_matches(['.', '!', '。']);
        let mut title = text::head(stated, TITLE_CHARS).to_owned();
        if title != stated {
            let whole_words = title.rsplit_once(' ').map_or(&*title, |(words, _)| words);
            title = format!("{whole_words}…");
        }
        Self {
            title,
            rule: rule.to_owned(),
            ..Self::default()
        }
    }

    /// What an agent would be told: the rule, or else the title and the insight.
    pub fn told(&self) -> String {
        if !self.rule.trim().is_empty() {
            self.rule.clone()
        } else if self.key_insight.is_empty() || self.key_insight == self.title {
            self.title.clone()
        } else {
            format!("{}: {}", self.title, self.key_insight)
        }
    }
}

/// What a held note proposes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Display, EnumString, Serialize, Deserialize)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Only itself.
    #[default]
    Note,
    /// To be given in one project in place of a wider note.
    Exception,
    /// To retire a note, and to take its place if it has a rule.
    Reversal,
    /// To merge notes: into itself if it has a rule, and else into the first of them.
    Merge,
    /// To retire a note about a file that has gone.
    DeadPath,
    /// To retire a note that another one contradicts.
    Contradiction,
    /// To give a note a guard.
    Guard,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Display, EnumString, SerializeDisplay)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Scope {
    #[default]
    Project,
    Global,
}

/// Anything but `global` is the narrower scope.
impl<'de> Deserialize<'de> for Scope {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(lenient::text(from)?.trim().parse().unwrap_or_default())
    }
}

/// An edge of reflect's graph.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Relation {
    pub source: String,
    pub target: String,
    #[serde(rename = "type")]
    pub kind: String,
}

/// What a writer wants done to the notes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Answer {
    pub actions: Vec<Action>,
    /// Why each of the other actions was dropped.
    pub dropped: Vec<String>,
}

impl Answer {
    pub fn lessons(&self) -> impl Iterator<Item = &Lesson> {
        self.actions.iter().filter_map(|action| match action {
            Action::Create(lesson) => Some(&**lesson),
            _ => None,
        })
    }

    /// The first for each note.
    pub fn deletions(&self) -> impl Iterator<Item = &Deletion> {
        let mut targets = HashSet::new();
        self.actions.iter().filter_map(move |action| match action {
            Action::Delete(deletion) if targets.insert(&deletion.target) => Some(deletion),
            _ => None,
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Create(Box<Lesson>),
    /// The session bears the note out, in the words of `evidence`.
    Update {
        target: NoteId,
        evidence: String,
        guard: Patterns,
    },
    Delete(Deletion),
}

/// The session reverses the note.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Deletion {
    pub target: NoteId,
    pub reason: String,
    pub evidence: String,
    /// It is meant for every project.
    pub is_everywhere: bool,
}

/// A note as a writer is shown it, so that it may revise it.
#[derive(Serialize)]
pub struct KnownNote {
    pub id: NoteId,
    pub rule: String,
    pub scope: Scope,
    /// When it was last taught.
    pub date: NaiveDate,
    /// The session was given it.
    #[serde(skip_serializing_if = "Not::not")]
    pub given: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub retired: bool,
}

/// Where a lesson or a proof comes from.
pub struct Provenance {
    /// Names this batch of changes, so that one applied again after a crash can tell its own work.
    pub key: String,
    /// When it was read or made.
    pub at: Time,
    pub writer: WriterName,
    /// Empty for a note that comes from no session.
    pub session: String,
    pub transcript: PathBuf,
    pub project: Option<Project>,
    /// The session was only quiet, and may still take back what it said.
    pub speculative: bool,
}

impl Provenance {
    /// For a note that is made now by a person or a command. No project means every project.
    pub fn without_session(key: String, maker: &str, project: Option<Project>) -> Self {
        Self {
            key,
            at: clock::now(),
            writer: WriterName(maker.into()),
            session: String::new(),
            transcript: PathBuf::new(),
            project,
            speculative: false,
        }
    }
}
