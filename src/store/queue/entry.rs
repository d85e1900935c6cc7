//! A request to learn from one transcript, and the line of the queue that holds it.

use std::path::{Path, PathBuf};

use strum::{Display, EnumString};

use crate::ids::{HarnessName, LineId};
use crate::session::harness::transcripts;
use crate::sys::clock::{self, Time};
use crate::sys::text;

/// What queued an entry.
#[derive(Clone, Debug, PartialEq, Display, EnumString)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Trigger {
    Stop,
    SessionEnd,
    SubagentStop,
    /// The sweep found the transcript quiet. Its session may still continue.
    Idle,
    Backfill,
    ByHand,
    /// reflect asks for a skill to be edited.
    SkillRefresh,
    /// `notes tidy` has a question for the writer.
    Tidy,
    /// Any other trigger, such as the `auto` or `manual` of a compaction. Nothing acts on it.
    #[strum(default)]
    Other(String),
}

/// What a piece of work is about. A path here is always UTF-8, since it is written as JSON.
#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    Transcript(PathBuf),
    /// A skill that reflect asks to be edited.
    Skill(Box<SkillRequest>),
    /// The file of a question that `notes tidy` has for the writer.
    Question(PathBuf),
    /// The file of a job that was taken back from a hub, with its excerpt.
    ReturnedJob(PathBuf),
    /// The label of a session whose transcript is on another of the hub's machines.
    Elsewhere(String),
}

impl Subject {
    pub const ELSEWHERE_PREFIX: &str = "hub:";

    /// The name by which the queue, the ledger and the counters know the subject. reflect's formats
    /// call it the transcript's path, whatever it is.
    pub fn name(&self) -> &Path {
        match self {
            Self::Transcript(file) | Self::Question(file) | Self::ReturnedJob(file) => file,
            Self::Skill(skill) => &skill.file,
            Self::Elsewhere(label) => Path::new(label),
        }
    }

    pub fn transcript(&self) -> Option<&Path> {
        match self {
            Self::Transcript(file) => Some(file),
            _ => None,
        }
    }
}

impl Default for Subject {
    fn default() -> Self {
        Self::Transcript(PathBuf::new())
    }
}

/// One queued piece of work, usually a transcript to learn from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    pub subject: Subject,
    pub session: Option<String>,
    pub queued_at: Option<Time>,
    pub trigger: Option<Trigger>,
    pub harness: Option<HarnessName>,
    /// The absolute working directory of the program that queued the entry.
    pub cwd: Option<PathBuf>,
    /// The main repository's root, recorded while the session's worktree still existed.
    pub project_root: Option<PathBuf>,
    /// Whether the transcript did not exist when the hook ran, as for a session that was opened and
    /// closed again.
    pub transcript_was_missing: bool,
    /// Whether the user named this very file, and not a folder that holds it.
    pub is_named_by_user: bool,
}

/// The details of reflect's request to refresh a skill.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SkillRequest {
    pub file: PathBuf,
    pub name: String,
    pub learning_id: String,
    pub reason: String,
}

impl Entry {
    pub fn new(transcript: &Path, session: &str, trigger: Trigger, now: Time) -> Self {
        Self {
            subject: Subject::Transcript(transcript.to_string_lossy().into_owned().into()),
            session: text::non_empty(session.to_owned()),
            queued_at: Some(now),
            trigger: Some(trigger),
            ..Self::default()
        }
    }

    pub fn is(&self, trigger: &Trigger) -> bool {
        self.trigger.as_ref() == Some(trigger)
    }

    pub fn harness_name(&self) -> Option<&str> {
        self.harness.as_ref().map(|name| name.0.as_str())
    }

    pub fn is_from_sweep(&self) -> bool {
        self.is(&Trigger::Idle) || self.is(&Trigger::Backfill)
    }

    /// Returns the folder that the session worked in. An entry from a sweep has none, since
    /// reflect's sweep records its own working directory.
    pub fn session_folder(&self) -> Option<&Path> {
        if self.is_from_sweep() {
            None
        } else {
            self.cwd.as_deref()
        }
    }

    /// Creates a queue entry for a transcript that no hook has reported.
    pub fn for_file(transcript: &Path, trigger: Trigger) -> Self {
        Self::new(
            transcript,
            &transcripts::guess_session(transcript),
            trigger,
            clock::now(),
        )
    }
}

/// One line of the queue or of the archive.
#[derive(Clone)]
pub struct QueueLine {
    pub id: LineId,
    /// The line's bytes as written, without the newline.
    pub bytes: Vec<u8>,
    /// The parsed entry, or `None` if the line is not a valid entry.
    pub entry: Option<Box<Entry>>,
}

impl QueueLine {
    /// Returns the name of the entry's subject, or an empty path if the line is not a valid entry.
    pub fn name(&self) -> &Path {
        match &self.entry {
            Some(entry) => entry.subject.name(),
            None => Path::new(""),
        }
    }

    pub fn is_session_end(&self) -> bool {
        let entry = self.entry.as_ref();
        entry.is_some_and(|entry| entry.is(&Trigger::SessionEnd))
    }
}

/// Returns the entries of the lines that could be parsed.
pub fn entries(lines: &[QueueLine]) -> impl Iterator<Item = &Entry> {
    lines.iter().filter_map(|line| line.entry.as_deref())
}

impl Trigger {
    /// Parses a trigger as a file stores it. Returns `None` for empty text.
    pub fn parse_stored(written: &str) -> Option<Self> {
        if written.is_empty() {
            return None;
        }
        written.parse().ok()
    }
}
