//! One line of the queue or of the archive.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::json::parse_row;
use crate::base::clock::{self, Time};
use crate::base::{Named, lenient, lines, named_enum, text};

/// A longer line is not searched for entries.
const MAX_ENTRY_BYTES: usize = 64 << 10;

named_enum! {
    /// The triggers that we write or act on. Producers may use any other.
    pub enum Trigger {
        Stop = "stop",
        SessionEnd = "session_end",
        SubagentStop = "subagent_stop",
        Idle = "idle",
        Backfill = "backfill",
        ByHand = "by_hand",
        SkillRefresh = "skill_refresh",
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Entry {
    #[serde(default, deserialize_with = "lenient::or_default")]
    pub ts: String,
    #[serde(default, deserialize_with = "lenient::or_default")]
    pub session_id: String,
    pub transcript_path: String,
    #[serde(default, deserialize_with = "lenient::or_default")]
    pub trigger: String,
    #[serde(
        default,
        deserialize_with = "lenient::or_default",
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub speculative: bool,
    #[serde(
        default,
        deserialize_with = "lenient::or_default",
        skip_serializing_if = "String::is_empty"
    )]
    pub cwd: String,
    #[serde(
        default,
        deserialize_with = "lenient::or_default",
        skip_serializing_if = "String::is_empty"
    )]
    pub harness: String,
    /// The file did not exist when the hook ran, as for a session that was opened and closed again.
    #[serde(
        default,
        deserialize_with = "lenient::or_default",
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub unwritten: bool,
    /// The main repository, noted while the session's worktree still existed.
    #[serde(
        default,
        deserialize_with = "lenient::or_default",
        skip_serializing_if = "Option::is_none"
    )]
    pub project_root: Option<PathBuf>,
    #[serde(
        default,
        deserialize_with = "lenient::or_default",
        skip_serializing_if = "String::is_empty"
    )]
    pub skill_name: String,
    #[serde(
        default,
        deserialize_with = "lenient::or_default",
        skip_serializing_if = "String::is_empty"
    )]
    pub learning_id: String,
    #[serde(
        default,
        deserialize_with = "lenient::or_default",
        skip_serializing_if = "String::is_empty"
    )]
    pub reason: String,
}

impl Entry {
    pub fn new(transcript: &Path, session_id: &str, trigger: &str) -> Self {
        Self {
            ts: clock::stamp(clock::now()),
            session_id: session_id.to_owned(),
            transcript_path: transcript.to_string_lossy().into_owned(),
            trigger: trigger.to_owned(),
            speculative: trigger == Trigger::Idle.name(),
            ..Self::default()
        }
    }

    /// For a file that no hook announced, so its session is guessed from its name.
    pub fn for_file(transcript: &Path, trigger: Trigger) -> Self {
        const UUID_CHARS: usize = 36;
        let name = |path: &Path| {
            path.file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned()
        };
        let session = match name(transcript) {
            stem if stem == "events" => transcript.parent().map(name).unwrap_or(stem),
            stem if stem.starts_with("rollout-") => text::tail(&stem, UUID_CHARS).to_owned(),
            stem => stem,
        };
        Self::new(transcript, &session, trigger.name())
    }

    pub fn path(&self) -> &Path {
        Path::new(&self.transcript_path)
    }

    pub fn is(&self, trigger: Trigger) -> bool {
        self.trigger.eq_ignore_ascii_case(trigger.name())
    }

    pub fn session(&self) -> Option<&str> {
        Some(self.session_id.as_str()).filter(|id| !id.is_empty() && *id != "unknown")
    }

    pub fn queued_at(&self) -> Option<Time> {
        clock::parse(&self.ts)
    }

    pub fn is_from_sweep(&self) -> bool {
        self.is(Trigger::Idle) || self.is(Trigger::Backfill)
    }
}

/// Names a line by its exact bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LineId(String);

#[derive(Clone)]
pub struct Line {
    pub id: LineId,
    /// As they were written, without the newline.
    pub bytes: Vec<u8>,
    /// `None` for a line that is no entry.
    pub entry: Option<Box<Entry>>,
}

impl Line {
    pub fn new(bytes: &[u8]) -> Self {
        Self {
            id: LineId(text::digest(bytes, 24)),
            bytes: bytes.to_vec(),
            entry: parse_entry(bytes).map(Box::new),
        }
    }

    pub fn of(entry: &Entry) -> anyhow::Result<Self> {
        Ok(Self::new(&serde_json::to_vec(entry)?))
    }

    pub fn transcript(&self) -> &str {
        self.entry
            .as_deref()
            .map_or("", |entry| &entry.transcript_path)
    }

    pub fn is_backfill(&self) -> bool {
        self.entry
            .as_deref()
            .is_some_and(|entry| entry.is(Trigger::Backfill))
    }

    /// The lines in one physical line. A producer that appends after a missing newline glues its
    /// entry to whatever came before, which may be whole or torn.
    pub fn split(physical: &[u8]) -> Vec<Self> {
        let mut found = Vec::new();
        let mut rest = physical;
        while !lines::trim(rest).is_empty() {
            let whole = Self::new(rest);
            let searchable = whole.entry.is_none() && rest.len() <= MAX_ENTRY_BYTES;
            let mut starts = memchr::memrchr_iter(b'{', if searchable { rest } else { &[] });
            if let Some(start) = starts.find(|start| parse_entry(&rest[*start..]).is_some()) {
                found.push(Self::new(&rest[start..]));
                rest = &rest[..start];
            } else if let Some(end) = searchable.then(|| end_of_leading_entry(rest)).flatten() {
                found.extend([Self::new(&rest[end..]), Self::new(&rest[..end])]);
                break;
            } else {
                found.push(whole);
                break;
            }
        }
        found.reverse();
        found
    }
}

fn parse_entry(bytes: &[u8]) -> Option<Entry> {
    parse_row::<Entry>(bytes)
        .filter(|entry| !entry.transcript_path.trim().is_empty() && str::from_utf8(bytes).is_ok())
}

fn end_of_leading_entry(bytes: &[u8]) -> Option<usize> {
    memchr::memchr_iter(b'}', bytes)
        .map(|brace| brace + 1)
        .find(|end| parse_entry(&bytes[..*end]).is_some())
}

pub fn join<'a>(lines: impl IntoIterator<Item = &'a Line>) -> Vec<u8> {
    lines
        .into_iter()
        .flat_map(|line| [line.bytes.as_slice(), b"\n"])
        .collect::<Vec<_>>()
        .concat()
}
