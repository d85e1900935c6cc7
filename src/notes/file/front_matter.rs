//! The keys of a note's front matter, and what they mean.

use std::path::PathBuf;

use serde::Deserialize;
use serde_with::{As, DefaultOnError, Same, SerializeDisplay, VecSkipError};
use strum::{Display, EnumString};

use super::history::{Quote, Wording};
use super::lesson::{Lesson, ProposalKind, Scope};
use crate::ids::NoteId;
use crate::project::{self, Project, remote};
use crate::sys::clock::{self, Time};
use crate::sys::{lenient, platform, text};

pub const DEFAULT_CONFIDENCE: f64 = 0.6;
pub const SPECULATIVE: &str = "speculative";
/// The `retired_reason` of a note that was refused in review.
pub const REFUSED: &str = "refused in review";
/// The value of `writer` or `edited_by` when the user wrote or edited the note.
pub const PERSON: &str = "person";
/// The values of `writer` for a note from `notes import`, and for one offered by a hub member.
pub const IMPORT: &str = "import";
pub const HUB: &str = "hub";
/// The values of `writer` for an agent's proposal, and for one that `notes tidy` made without a model.
#[cfg_attr(not(any(feature = "mcp", feature = "serve")), allow(dead_code))]
pub const MCP: &str = "mcp";
pub const TIDY: &str = "tidy";
/// The words before the member's name, in the body of a note that a hub's member has offered.
#[cfg_attr(not(any(feature = "hub", feature = "serve")), allow(dead_code))]
pub const OFFERED_BY: &str = "Offered by the hub's member ";

/// The front matter keys that we read. Other keys stay in the file, since edits are made line by
/// line.
#[serde_with::apply(String => #[serde(deserialize_with = "lenient::text")])]
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Front {
    #[serde(flatten)]
    pub lesson: Lesson,
    /// The id that the note declares. It may not be unique; the index resolves clashes.
    pub id: String,
    pub evidence_by: String,
    /// The raw value of `scope:`. `lesson` holds only the parsed value.
    pub written_scope: String,
    project_id: String,
    project_root: String,
    pub project_remote: String,
    /// The project's previous remote, which some clones may still have.
    pub project_old_remote: String,
    pub project_mark: String,
    /// The roots and remotes of the projects that the note was moved out of.
    #[serde(deserialize_with = "lenient::texts")]
    pub moved_from: Vec<String>,
    /// The roots and remotes of the other projects from which the note has quotes or wordings.
    #[serde(deserialize_with = "lenient::texts")]
    pub quoted_from: Vec<String>,
    /// The writer that made the note. Only notes written by reflect-drain have this key.
    pub writer: String,
    #[serde(rename = "type")]
    note_type: String,
    learning_type: String,
    pub edited_by: String,
    pinned: String,
    confidence: String,
    /// What a speculative note's confidence will be once it is confirmed.
    #[serde(deserialize_with = "lenient::number")]
    pub confirmed_confidence: Option<f64>,
    #[serde(deserialize_with = "lenient::count")]
    proof_count: u64,
    pub session_id: String,
    /// The transcript that the note was learned from, or the file that it was imported from.
    #[cfg_attr(not(feature = "serve"), allow(dead_code))]
    pub source_path: String,
    #[serde(deserialize_with = "lenient::texts")]
    source_sessions: Vec<String>,
    /// The sessions that had been given the note, and in which the user had to repeat its rule.
    #[serde(deserialize_with = "lenient::texts")]
    pub repeated_in: Vec<String>,
    #[serde(deserialize_with = "As::<DefaultOnError<VecSkipError<Same>>>::deserialize")]
    pub later_quotes: Vec<Quote>,
    #[serde(deserialize_with = "As::<DefaultOnError<VecSkipError<Same>>>::deserialize")]
    pub earlier_wordings: Vec<Wording>,
    pub created: String,
    pub updated: String,
    status: String,
    pub superseded_by: String,
    quarantine: String,
    source: String,
    retired_by: String,
    retired_at: String,
    pub retired_reason: String,
    /// Set in a note that was held once, but in use when it was retired. Earlier releases did not tell
    /// that from a refusal.
    pub retired_from: String,
    /// The id that the index had assigned the note when it was retired, if that differed from `id`.
    pub retired_as: String,
    /// The id of the note that took this one's place when it was taken out of use.
    pub replaced_by: String,
    /// The idempotency key of the change that last wrote the note.
    pub attempt_id: String,
    /// The key of the change that made a note of this candidate or put this held note into use.
    pub promoted_in: String,
    /// The files that the rule names and that git tracked when it was taught, from the checkout's top.
    #[serde(deserialize_with = "lenient::texts")]
    pub tracked_files: Vec<String>,
    /// The id of the wider note that this exception overrides in its project.
    pub overrides: String,
    pub merged_into: String,
    #[serde(deserialize_with = "lenient::texts")]
    pub merged_from: Vec<String>,
    /// The kind of change that a proposal makes. `targets` and `reason` say to which notes and why.
    kind: String,
    #[serde(deserialize_with = "lenient::texts")]
    pub targets: Vec<String>,
    /// For a merge or a rewording: a hash of each target's rule when it was proposed.
    #[serde(deserialize_with = "lenient::texts")]
    pub target_rules: Vec<String>,
    /// For an edit that lost a conflict with another machine: a hash of the winner's rule, which
    /// distinguishes the winner from other notes with the same id.
    pub replaces_rule: String,
    pub reason: String,
    pub held_because: String,
}

impl Front {
    pub fn project_folder(&self) -> Option<PathBuf> {
        // The user may type a path in place of the name, or the name in place of the path.
        let path = if !self.project_root.is_empty() && !self.project_id.is_empty() {
            &self.project_root
        } else {
            [&self.project_root, &self.project_id]
                .into_iter()
                .find(|written| is_path(written))?
        };
        Some(platform::expand_home(path))
    }

    /// The name of the project that the note was learned in or is filed under, if any.
    pub fn project_name(&self) -> Option<String> {
        if self.project_id.is_empty() || is_path(&self.project_id) {
            return Some(project::name_of(&self.project_folder()?));
        }
        let mut name = self.project_id.as_str();
        // Strip a word processor's quotes. If there is a root too, we wrote the name and it is
        // exact.
        if self.project_root.is_empty() {
            name = name.trim_matches([' ', '“', '”', '‘', '’']);
        }
        text::non_empty(name.to_owned())
    }

    /// The project that the note is filed under, or `None` if it is global. The root is empty if
    /// only a name is known.
    pub fn project(&self) -> Option<Project> {
        if self.lesson.scope == Scope::Global {
            return None;
        }
        self.named_project()
    }

    /// Like [`Self::project`], but a global note has the project that it was learned in.
    pub fn named_project(&self) -> Option<Project> {
        Some(Project {
            id: self.project_name()?.to_lowercase(),
            root: self.project_folder().unwrap_or_default(),
            remote: text::non_empty(remote::normalize_name(&self.project_remote)),
            mark: text::non_empty(self.project_mark.clone()),
            written_remote: text::non_empty(remote::normalize_name(&self.project_old_remote)),
            former_remotes: Vec::new(),
        })
    }

    pub fn kind(&self) -> ProposalKind {
        if !self.overrides.is_empty() {
            ProposalKind::Exception
        } else if self.targets.is_empty() {
            ProposalKind::Note
        } else {
            self.kind.parse().unwrap_or_default()
        }
    }

    /// The ids of the notes that this note overrides or proposes to change.
    pub fn targets(&self) -> Vec<NoteId> {
        match self.kind() {
            ProposalKind::Note => Vec::new(),
            ProposalKind::Exception => vec![NoteId(self.overrides.trim().to_owned())],
            _ => self.targets.iter().cloned().map(NoteId).collect(),
        }
    }

    /// Whether the note states a rule. A proposal that only changes other notes has none, and is
    /// never itself in use.
    pub fn has_rule(&self) -> bool {
        matches!(self.kind(), ProposalKind::Note | ProposalKind::Exception)
            || !self.lesson.rule.is_empty()
            || !self.replaces_rule.is_empty()
    }

    /// Whether the note has a rule of its own. A rewording only has words for another note.
    pub fn is_a_rule(&self) -> bool {
        self.has_rule() && self.kind() != ProposalKind::Rewording
    }

    pub fn is_pinned(&self) -> bool {
        is_on(&self.pinned)
    }

    /// Who or what took the note out of use, or `None` if the note does not say.
    pub fn retired_by(&self) -> Option<RetiredBy> {
        match self.retired_by.parse().ok()? {
            // Earlier releases told a refusal only by its reason.
            RetiredBy::User if self.retired_reason == REFUSED => Some(RetiredBy::Review),
            by => Some(by),
        }
    }

    pub fn retired_at(&self) -> Option<Time> {
        clock::parse(&self.retired_at)
    }

    /// Whether the note was imported from a file or from another member of a hub.
    pub fn is_imported(&self) -> bool {
        [IMPORT, HUB].contains(&self.writer.as_str())
    }

    pub fn is_from_reflect(&self) -> bool {
        let has_its_keys = self.note_type == "learning" || !self.learning_type.is_empty();
        self.writer.is_empty() && (has_its_keys || self.is_tool_output())
    }

    /// The confidence, from 0 to 1: `confidence_num`, unless the level in `confidence` disagrees.
    /// The level wins because reflect's browser edits only that.
    pub fn confidence(&self) -> f64 {
        let word = self.confidence.parse::<Confidence>().ok();
        match self.lesson.confidence_num {
            Some(number) if word.is_none_or(|word| word == Confidence::of_number(number)) => {
                number.clamp(0.0, 1.0)
            }
            _ => word.map_or(DEFAULT_CONFIDENCE, Confidence::default_number),
        }
    }

    pub fn proofs(&self) -> u64 {
        self.proof_count.max(1)
    }

    /// How often the note's lesson was taught: its proofs, and the times that it had to be repeated.
    pub fn times_taught(&self) -> u64 {
        self.proofs() + self.repeated_in.len() as u64
    }

    /// The sessions that have been counted as proof.
    pub fn sessions(&self) -> Vec<String> {
        let mut sessions = self.source_sessions.clone();
        if !self.session_id.is_empty() && !sessions.contains(&self.session_id) {
            sessions.insert(0, self.session_id.clone());
        }
        sessions
    }

    pub fn is_speculative(&self) -> bool {
        self.lesson
            .tags
            .iter()
            .any(|tag| tag.eq_ignore_ascii_case(SPECULATIVE))
    }

    pub fn is_retired(&self) -> bool {
        !self.superseded_by.is_empty()
            || matches!(
                self.status.to_lowercase().as_str(),
                "superseded" | "archived"
            )
    }

    /// Whether `status` is `archived`, the value that retiring a note sets.
    pub fn is_archived(&self) -> bool {
        self.status.eq_ignore_ascii_case("archived")
    }

    /// The id under which we retired the note, if we did and nothing has superseded it since.
    pub fn retired_under(&self) -> Option<&str> {
        if self.retired_by.is_empty() || !self.superseded_by.is_empty() {
            return None;
        }
        Some(if self.retired_as.is_empty() {
            &self.id
        } else {
            &self.retired_as
        })
    }

    /// Whether reflect generated the note from a failed tool's output. Such a note has no project,
    /// and nobody has reviewed it.
    pub fn is_tool_output(&self) -> bool {
        self.source == "posttooluse-minilearning"
    }

    pub fn is_quarantined(&self) -> bool {
        is_on(&self.quarantine)
    }
}

fn is_path(written: &str) -> bool {
    written.starts_with(['/', '~'])
}

fn is_on(switch: &str) -> bool {
    matches!(switch.to_lowercase().as_str(), "true" | "yes" | "on" | "1")
}

/// Who or what took a note out of use: the value of `retired_by:`.
#[derive(Clone, Copy, PartialEq, Display, EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum RetiredBy {
    User,
    /// The user refused the note while it was held.
    Review,
    /// A session reversed the note.
    Writer,
    Merge,
    /// The note is a proposal that has been accepted and applied.
    Acceptance,
}

/// A confidence level: the value of `confidence:`.
#[derive(Clone, Copy, PartialEq, Display, EnumString, SerializeDisplay)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Confidence {
    High,
    Medium,
    Low,
}

impl Confidence {
    pub fn of_number(number: f64) -> Self {
        match number {
            0.8.. => Self::High,
            0.5.. => Self::Medium,
            _ => Self::Low,
        }
    }

    pub fn default_number(self) -> f64 {
        match self {
            Self::High => 0.9,
            Self::Medium => DEFAULT_CONFIDENCE,
            Self::Low => 0.3,
        }
    }
}
