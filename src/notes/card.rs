//! What the index keeps of one note: enough to list, rank and search it without reading the file.

use std::path::{Path, PathBuf};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::defuse;
use super::draft::Change;
use super::front::{BY_ACCEPTANCE, BY_MERGE, BY_WRITER, Front};
use super::gist::{Gist, GistKey};
use super::guard::GuardKey;
use super::note::Note;
use super::operations::archived_stem;
use super::terms::{KnownStems, Term};
use super::{ARCHIVED, DOCUMENTS, REVIEW, is_put_away, stem_of};
use crate::base::clock::{self, Time};
use crate::base::project::{self, Project};
use crate::base::{remote, text};
use crate::config::Exclusion;
use crate::guard::Guard;
use crate::model::agent_context::RuleKey;
use crate::model::lesson::{Kind, Scope};
use crate::model::names::NoteId;

/// Whether a note is in use. The order runs from most to least in use, and where several notes
/// could be meant, the first in this order is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Standing {
    Live,
    /// Waits for a person.
    Held,
    /// reflect keeps it out of use, or made it of a tool's output.
    Quarantined,
    /// A session reversed it, so a later one may bring it back.
    Reversed,
    /// By a person, who may have refused it in review.
    Retired,
    /// Another note stands for it.
    Merged,
    /// A proposal that was carried out.
    Applied,
}

impl Standing {
    pub fn is_live_or_held(self) -> bool {
        matches!(self, Self::Live | Self::Held)
    }

    /// Whether something has ended its use, as opposed to its never having been in use.
    pub fn has_ended(self) -> bool {
        matches!(
            self,
            Self::Reversed | Self::Retired | Self::Merged | Self::Applied
        )
    }

    /// A note's standing, from its folder and its keys. `file` is relative to the knowledge base.
    pub fn of(file: &Path, front: &Front) -> Self {
        if is_put_away(file) || (front.is_retired() && !was_moved_back(file, front)) {
            match front.retired_by.as_str() {
                BY_WRITER => Self::Reversed,
                BY_MERGE => Self::Merged,
                // An unmerge was cut short: it clears `merged_into` last.
                "" if !front.merged_into.is_empty() => Self::Merged,
                BY_ACCEPTANCE => Self::Applied,
                _ => Self::Retired,
            }
        } else if file.starts_with(REVIEW) || !front.has_rule() {
            Self::Held
        } else if front.is_quarantined() || front.is_tool_output() {
            Self::Quarantined
        } else {
            Self::Live
        }
    }
}

/// Whether a note that we archived lies in `documents/` again under the name that we gave it then.
/// That is how reflect's browser restores one, and it edits no key.
fn was_moved_back(file: &Path, front: &Front) -> bool {
    front.retired_under().is_some_and(|id| {
        file.parent() == Some(Path::new(DOCUMENTS)) && stem_of(file).starts_with(&archived_stem(id))
    })
}

#[derive(Serialize, Deserialize)]
pub struct Card {
    /// Relative to the knowledge base.
    pub file: String,
    /// Changes when the file is edited, replaced or moved.
    pub stamp: u64,
    /// No other note has it. It is `own_id`, unless another note has as good a right to that.
    pub id: NoteId,
    /// What the note calls itself: its `id:`, or else its file's name.
    pub own_id: String,
    pub title: String,
    pub standing: Standing,
    /// `None` for a global note.
    pub project: Option<NoteProject>,
    /// Where it was learned or filed before, if it has been made global or moved.
    pub(super) former_projects: Box<[NoteProject]>,
    pub proofs: u64,
    pub confidence: f64,
    pub speculative: bool,
    pub pinned: bool,
    /// A person wrote its rule, or has changed it.
    pub is_persons: bool,
    pub has_rule: bool,
    pub breaks_reflect: bool,
    pub(super) rule_key: RuleKey,
    /// `None` if the search model would make nothing of it.
    pub gist_key: Option<GistKey>,
    /// Its guard, or what is wrong with that. Most notes have none.
    guard: Option<Box<Result<Guard, String>>>,
    /// `None` where there are none, as for most notes.
    links: Option<Box<Links>>,
    /// When it was last taught or edited.
    #[serde(with = "chrono::serde::ts_seconds")]
    pub updated: Time,
    /// When it was first taught.
    #[serde(with = "chrono::serde::ts_seconds")]
    pub created: Time,
    /// Lower-cased, one to a line. One text loads much faster than a list of them.
    tags: String,
    /// Five bytes for each term: the term, and how often it occurs. They are most of the cache, so
    /// the index saves them beside the card and loads them without a copy.
    #[serde(skip)]
    pub(super) packed_terms: Bytes,
}

/// What ties a note to others, or to a session.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Links {
    pub kind: Kind,
    pub targets: Vec<NoteId>,
    pub merged_into: Option<NoteId>,
    pub superseded_by: Option<NoteId>,
    /// The session whose end will confirm it.
    pub unconfirmed_in: Option<String>,
}

impl Links {
    fn of(front: &Front) -> Option<Box<Self>> {
        let links = Self {
            kind: front.kind(),
            targets: front.targets(),
            merged_into: text::non_empty(front.merged_into.clone()).map(NoteId),
            superseded_by: text::non_empty(front.superseded_by.clone()).map(NoteId),
            unconfirmed_in: front.is_speculative().then(|| front.session_id.clone()),
        };
        (links != Self::default()).then(|| Box::new(links))
    }

    /// The note that an exception takes the place of.
    pub fn overrides(&self) -> Option<&NoteId> {
        self.targets
            .first()
            .filter(|_| self.kind == Kind::Exception)
    }
}

/// The project that a note is filed under. reflect's notes have only its name.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NoteProject {
    pub id: String,
    pub root: Option<PathBuf>,
    pub(super) remote: Option<String>,
    old_remote: Option<String>,
    pub(super) mark: Option<String>,
}

impl NoteProject {
    pub(super) fn of(front: &Front) -> Option<Self> {
        Self::named_in(front).filter(|_| front.lesson.scope != Scope::Global)
    }

    fn all_former(front: &Front) -> Box<[Self]> {
        let mut projects = Vec::new();
        if front.lesson.scope == Scope::Global {
            projects.extend(Self::named_in(front));
        }
        for place in &front.moved_from {
            let is_folder = place.starts_with('/');
            projects.push(Self {
                id: project::name_of(Path::new(place)),
                root: is_folder.then(|| place.into()),
                remote: (!is_folder).then(|| place.clone()),
                old_remote: None,
                mark: None,
            });
        }
        projects.into()
    }

    /// The project that the keys name, whatever the note's scope.
    fn named_in(front: &Front) -> Option<Self> {
        let key = |written: &str| text::non_empty(remote::usual_name(written));
        Some(Self {
            id: front.project_name()?,
            root: front.project_folder(),
            remote: key(&front.project_remote),
            old_remote: key(&front.project_old_remote),
            mark: key(&front.project_mark),
        })
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &str> {
        let keys = self.remote.iter().chain(&self.old_remote).chain(&self.mark);
        keys.map(String::as_str)
    }

    /// As far as two notes can tell. One with only a name counts as any project of that name.
    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        if self.keys().next().is_some() && other.keys().next().is_some() {
            self.keys().any(|key| other.keys().any(|its| its == key))
        } else if self.root.is_some() && other.root.is_some() {
            self.root == other.root
        } else {
            self.id.to_lowercase() == other.id.to_lowercase()
        }
    }

    /// `None` if it is known only by its name.
    pub fn project(&self) -> Option<Project> {
        Some(Project {
            id: self.id.clone(),
            root: self.root.clone()?,
            remote: self.remote.clone(),
            mark: self.mark.clone(),
            written_remote: self.old_remote.clone(),
            former_remotes: Vec::new(),
        })
    }

    pub fn is_excluded(&self, exclusion: &Exclusion) -> bool {
        let by_name = Path::new("/").join(&self.id);
        exclusion.has_repository(self.root.as_deref().unwrap_or(&by_name), self.keys())
    }

    /// Its root, if that is all that the project is known by.
    pub fn folder(&self) -> Option<&Path> {
        match self.keys().next() {
            Some(_) => None,
            None => self.root.as_deref(),
        }
    }
}

impl Card {
    pub(super) fn new(file: &Path, stamp: u64, note: &Note, stems: &mut KnownStems) -> Self {
        let front = &note.front;
        let updated = note.taught_at();
        let tags = front.lesson.tags.iter().map(|tag| text::one_line(tag));
        Self {
            file: file.display().to_string(),
            stamp,
            id: NoteId(front.id.clone()),
            own_id: front.id.clone(),
            title: text::one_line(note.title()),
            standing: Standing::of(file, front),
            project: NoteProject::of(front),
            former_projects: NoteProject::all_former(front),
            proofs: front.proofs(),
            confidence: front.confidence(),
            speculative: front.is_speculative(),
            pinned: front.is_pinned(),
            is_persons: note.is_persons(),
            has_rule: front.has_rule(),
            breaks_reflect: defuse::breaks_reflect(note),
            rule_key: note.rule_key(),
            gist_key: Gist::of(note).map(|gist| gist.key()),
            guard: match GuardKey::of(note) {
                GuardKey::Absent | GuardKey::Off => None,
                GuardKey::Sound(guard) => Some(Box::new(Ok(guard))),
                GuardKey::Broken(flaw) => Some(Box::new(Err(flaw.to_string()))),
            },
            links: Links::of(front),
            updated,
            created: clock::parse(&front.created).unwrap_or(updated),
            tags: Vec::from_iter(tags).join("\n").to_lowercase(),
            packed_terms: packed_terms(note, stems).into(),
        }
    }

    /// The root of the project that it is filed under, if the note names one.
    pub fn root(&self) -> Option<&Path> {
        self.project.as_ref()?.root.as_deref()
    }

    /// Whether its file lies among those in use, whatever its keys say.
    pub fn is_in_documents(&self) -> bool {
        let file = Path::new(&self.file);
        file.starts_with(DOCUMENTS) && !is_put_away(file)
    }

    pub fn is_in_archive(&self) -> bool {
        Path::new(&self.file).starts_with(ARCHIVED)
    }

    pub fn tags(&self) -> impl Iterator<Item = &str> {
        self.tags.lines()
    }

    pub fn guard(&self) -> Option<&Guard> {
        self.guard.as_deref()?.as_ref().ok()
    }

    /// What is wrong with its guard and in which line, and the fix.
    pub fn guard_flaw(&self) -> Option<&String> {
        self.guard.as_deref()?.as_ref().err()
    }

    pub fn links(&self) -> &Links {
        static NONE: Links = Links {
            kind: Kind::Note,
            targets: Vec::new(),
            merged_into: None,
            superseded_by: None,
            unconfirmed_in: None,
        };
        self.links.as_deref().unwrap_or(&NONE)
    }

    pub(super) fn proposes(&self, change: &Change) -> bool {
        let links = self.links();
        links.kind == change.kind
            && links.targets.len() == change.targets.len()
            && change.targets.iter().all(|id| links.targets.contains(id))
    }

    /// Whether it is marked as reversed or merged, and a crash kept it from being moved.
    pub(super) fn is_half_retired(&self) -> bool {
        matches!(self.standing, Standing::Reversed | Standing::Merged)
            && !is_put_away(Path::new(&self.file))
    }

    /// Whether it is global, or filed under the same project as the other.
    pub(super) fn applies_wherever(&self, other: &Self) -> bool {
        match (&self.project, &other.project) {
            (None, _) => true,
            (Some(_), None) => false,
            (Some(ours), Some(theirs)) => ours.is_same_as(theirs),
        }
    }

    /// Whether the two have the same right to the same id.
    pub(super) fn has_the_same_claim(&self, other: &Self) -> bool {
        self.file == other.file && self.own_id == other.own_id && self.standing == other.standing
    }

    pub(super) fn shares_a_name_with(&self, other: &Self) -> bool {
        self.own_id == other.own_id || self.own_id == other.file || self.file == other.own_id
    }

    /// Each of its terms, and how often it occurs.
    pub(super) fn terms(&self) -> impl ExactSizeIterator<Item = (Term, u8)> {
        let packed = self.packed_terms.as_chunks().0.iter();
        packed.map(|&[a, b, c, d, count]| (Term::from_be_bytes([a, b, c, d]), count))
    }
}

fn packed_terms(note: &Note, stems: &mut KnownStems) -> Vec<u8> {
    let mut texts = note.searched_texts();
    // The title counts twice.
    texts.push(note.title());

    let mut terms = Vec::new();
    for text in texts {
        terms.extend(stems.terms_of(text));
    }
    terms.sort_unstable();
    let mut packed = Vec::new();
    for repeats in terms.chunk_by(Term::eq) {
        packed.extend(repeats[0].to_be_bytes());
        packed.push(u8::try_from(repeats.len()).unwrap_or(u8::MAX));
    }
    packed
}
