//! The content of a note, and the answer that a writer gives.

use std::collections::HashSet;
use std::path::PathBuf;
use std::slice;

use serde::{Deserialize, Deserializer, Serialize};
use serde_with::{As, DefaultOnError, SerializeDisplay};
use strum::{Display, EnumString, VariantNames};

use crate::guard::patterns::WrittenGuard;
use crate::ids::{NoteId, WriterName};
use crate::project::Project;
use crate::project::checkout::Checkout;
use crate::sys::clock::{self, Time};
use crate::sys::{lenient, text};

const TITLE_CHARS: usize = 80;

/// The content of a note, as a writer proposes it and as its front matter holds it. Parsing is
/// lenient: models and users both get types wrong, and one odd field should not lose a lesson.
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
    /// The sentence that an agent is given.
    pub rule: String,
    /// The tasks, commands and files that the rule concerns. Used in searching for the note.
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
    pub causal_relations: Vec<CausalRelation>,
    /// The guard that the writer proposes. This field is never written with the note, whose own
    /// guard is parsed separately.
    pub guard: WrittenGuard,
}

impl Lesson {
    /// Creates a lesson that has only a rule, with the start of the rule as its title.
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

    /// Returns the text that an agent would be given: the rule, or else the title and the key
    /// insight.
    pub fn text_for_agent(&self) -> String {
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
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Display,
    EnumString,
    VariantNames,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[serde(rename_all = "snake_case")]
pub enum ProposalKind {
    /// To accept the held note itself, and nothing more.
    #[default]
    Note,
    /// To be given in one project in place of a wider note.
    Exception,
    /// To retire a note, and to take its place if it has a rule.
    Reversal,
    /// To merge notes: into the held note if it has a rule, or else into the first of them.
    Merge,
    /// To retire a note about a file that has gone.
    DeadPath,
    /// To retire a note that another one contradicts.
    Contradiction,
    /// To give a note a guard.
    Guard,
    /// To give a note new words.
    Rewording,
}

/// Whether a note applies to one project or to all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Display, EnumString, SerializeDisplay)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Scope {
    #[default]
    Project,
    Global,
}

/// Any value but `global` is read as the project scope.
impl<'de> Deserialize<'de> for Scope {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(lenient::text(from)?.trim().parse().unwrap_or_default())
    }
}

/// An edge of reflect's graph.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CausalRelation {
    pub source: String,
    pub target: String,
    #[serde(rename = "type")]
    pub kind: String,
}

/// A writer's parsed answer: the changes that it proposes to the notes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Answer {
    pub actions: Vec<WriterAction>,
    /// The reason for each action that was dropped from the answer.
    pub dropped: Vec<String>,
}

impl Answer {
    pub fn lessons(&self) -> impl Iterator<Item = &Lesson> {
        self.actions.iter().filter_map(|action| match action {
            WriterAction::Create(lesson) => Some(&**lesson),
            _ => None,
        })
    }

    /// Returns the answer with each short id of an `offered` note replaced by that note's id.
    pub fn with_full_ids(&self, offered: &[NoteId]) -> Self {
        let mut answer = self.clone();
        for action in &mut answer.actions {
            let targets = match action {
                WriterAction::Update(update) => slice::from_mut(&mut update.target),
                WriterAction::Delete(deletion) => slice::from_mut(&mut deletion.target),
                WriterAction::Merge(targets) => targets,
                WriterAction::Create(_) | WriterAction::Maybe(_) => continue,
            };
            for target in targets {
                let short = target.0.to_lowercase();
                let mut fitting = offered.iter().filter(|id| id.ending_hash() == Some(&short));
                if let (Some(id), None) = (fitting.next(), fitting.next())
                    && !offered.contains(target)
                {
                    target.clone_from(id);
                }
            }
        }
        answer
    }

    /// Returns the proposed deletions, keeping only the first for each note.
    pub fn deletions(&self) -> impl Iterator<Item = &Deletion> {
        let mut targets = HashSet::new();
        self.actions.iter().filter_map(move |action| match action {
            WriterAction::Delete(deletion) if targets.insert(&deletion.target) => Some(deletion),
            _ => None,
        })
    }
}

/// One change to the notes that a writer proposes.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WriterAction {
    Create(Box<Lesson>),
    /// A remark that may be a rule. It becomes a candidate.
    Maybe(Box<Lesson>),
    Update(Update),
    Delete(Deletion),
    /// These notes say the same. Only `notes tidy` asks for that.
    Merge(Vec<NoteId>),
}

/// A writer's report that the session teaches the note `target` again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Update {
    pub target: NoteId,
    /// The quote that shows it.
    pub evidence: String,
    pub guard: WrittenGuard,
    /// New words for the note. Each is empty unless it is to change.
    #[serde(default)]
    pub rule: String,
    #[serde(default)]
    pub title: String,
    #[serde(default)]
    pub applies_when: String,
}

/// A writer's proposal to retire a note that the session went against.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Deletion {
    pub target: NoteId,
    pub reason: String,
    pub evidence: String,
    /// Whether the reversal is meant for every project.
    pub is_everywhere: bool,
}

/// Where a lesson or a proof comes from.
pub struct Provenance {
    /// The id of this batch of changes, so that a batch that is applied again after a crash
    /// recognises its own earlier work.
    pub key: String,
    /// When the session was read or the note was made.
    pub at: Time,
    pub writer: WriterName,
    /// The session's id, or empty for a note that comes from no session.
    pub session: String,
    pub transcript: PathBuf,
    pub project: Option<Project>,
    /// The project's working tree in which the lesson was taught.
    pub checkout: Checkout,
    /// Whether the session had only gone quiet, and so may still take back what it said.
    pub speculative: bool,
}

impl Provenance {
    /// Creates the provenance of a note that the user or a command makes now. A `project` of `None`
    /// means every project.
    pub fn without_session(key: String, maker: &str, project: Option<Project>) -> Self {
        Self {
            key,
            at: clock::now(),
            writer: WriterName(maker.into()),
            session: String::new(),
            transcript: PathBuf::new(),
            checkout: Checkout::at_hand(project.as_ref()),
            project,
            speculative: false,
        }
    }
}
