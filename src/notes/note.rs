//! Reads a note, whether we, reflect or a person wrote it.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::stem_of;
use crate::base::{disk, lenient, text};
use crate::model::lesson::Lesson;
use crate::scrub::Scrubber;

const MAX_NOTE_BYTES: u64 = 1 << 20;
pub(super) const DEFAULT_CONFIDENCE: f64 = 0.6;
pub(super) const SPECULATIVE: &str = "speculative";
/// The value of `retired_by` in a note that a session reversed.
pub(super) const BY_WRITER: &str = "writer";

/// The keys that we read. Any others stay in the file, since edits are made line by line.
#[serde_with::apply(String => #[serde(deserialize_with = "lenient::text")])]
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Front {
    #[serde(flatten)]
    pub lesson: Lesson,
    /// What the note calls itself. The index knows whether another does too.
    pub id: String,
    pub evidence_by: String,
    pub project_id: String,
    pub project_root: String,
    pub project_remote: String,
    pub project_mark: String,
    confidence: String,
    #[serde(deserialize_with = "lenient::count")]
    proof_count: u64,
    session_id: String,
    #[serde(deserialize_with = "lenient::texts")]
    source_sessions: Vec<String>,
    pub created: String,
    pub updated: String,
    status: String,
    superseded_by: String,
    quarantine: String,
    source: String,
    pub retired_by: String,
    /// The id that a note had in use, where that was not its own.
    pub retired_as: String,
    /// The key of the change that last wrote the note.
    pub attempt_id: String,
}

impl Front {
    /// From 0 to 1: the number, unless the word says otherwise. reflect's browser edits only the word.
    pub fn confidence(&self) -> f64 {
        let word = self.confidence.to_lowercase();
        let by_word = match word.as_str() {
            "high" => Some(0.9),
            "medium" => Some(DEFAULT_CONFIDENCE),
            "low" => Some(0.3),
            _ => None,
        };
        match self.lesson.confidence_num {
            Some(number) if by_word.is_none() || confidence_word(number) == word => {
                number.clamp(0.0, 1.0)
            }
            _ => by_word.unwrap_or(DEFAULT_CONFIDENCE),
        }
    }

    pub fn proofs(&self) -> u64 {
        self.proof_count.max(1)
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

    /// The id under which we retired it, if we did and nothing has superseded it since.
    pub(super) fn retired_under(&self) -> Option<&str> {
        if self.retired_by.is_empty() || !self.superseded_by.is_empty() {
            return None;
        }
        Some(if self.retired_as.is_empty() {
            &self.id
        } else {
            &self.retired_as
        })
    }

    /// Whether reflect made it of a failed tool's output. It has no project, and nobody has read it.
    pub fn is_tool_output(&self) -> bool {
        self.source == "posttooluse-minilearning"
    }

    pub fn is_quarantined(&self) -> bool {
        matches!(
            self.quarantine.to_lowercase().as_str(),
            "true" | "yes" | "1"
        )
    }
}

pub(super) fn confidence_word(number: f64) -> &'static str {
    match number {
        0.8.. => "high",
        0.5.. => "medium",
        _ => "low",
    }
}

pub struct Note {
    pub path: PathBuf,
    /// `id` and the lesson's `title` are never empty.
    pub front: Front,
    pub text: String,
    /// Where the YAML lies in `text`, between its two fences.
    pub(super) yaml: Option<Range<usize>>,
    body_start: usize,
}

impl Note {
    pub fn read(path: &Path) -> Result<Self> {
        let Some(text) = disk::read_text(path, MAX_NOTE_BYTES)? else {
            bail!("{} is gone", path.display());
        };
        Self::parse(path, text).with_context(|| path.display().to_string())
    }

    pub(super) fn parse(path: &Path, text: String) -> Result<Self> {
        let (yaml, body_start) = split(&text)?;
        let front = match &yaml {
            Some(yaml) => parse_front(&text[yaml.clone()])?,
            None => Front::default(),
        };
        let mut note = Self {
            path: path.to_owned(),
            front,
            text,
            yaml,
            body_start,
        };
        if note.front.id.trim().is_empty() {
            note.front.id = stem_of(path);
        }
        if note.title().trim().is_empty() {
            let heading = note.body().lines().find_map(|line| line.strip_prefix("# "));
            note.front.lesson.title = match heading {
                Some(heading) => heading.trim().to_owned(),
                None => stem_of(path),
            };
        }
        Ok(note)
    }

    pub fn title(&self) -> &str {
        &self.front.lesson.title
    }

    pub fn body(&self) -> &str {
        text::without_bom(&self.text[self.body_start..]).trim()
    }

    /// All that the note says, as if a writer had proposed it.
    pub fn into_lesson(self) -> Lesson {
        Lesson {
            body: self.body().to_owned(),
            confidence_num: Some(self.front.confidence()),
            ..self.front.lesson
        }
    }

    /// What the note tells an agent to do, on one line. It is scrubbed, since people's notes may
    /// hold secrets and this goes to a model.
    pub fn instruction(&self, scrubber: &Scrubber) -> String {
        let lesson = &self.front.lesson;
        if !lesson.rule.trim().is_empty() {
            return text::one_line(&scrubber.clean(&lesson.rule));
        }
        let title = text::one_line(&scrubber.clean(&lesson.title));
        let detail = scrubber.clean(if lesson.key_insight.is_empty() {
            self.body()
        } else {
            &lesson.key_insight
        });
        let without_headings: Vec<_> = detail
            .lines()
            .filter(|line| !line.starts_with('#'))
            .collect();
        let prose = text::one_line(&without_headings.join(" "));
        if prose.is_empty() || prose == title {
            title
        } else {
            format!("{title}: {prose}")
        }
    }
}

/// Where the front matter lies, if there is any, and where the body starts.
fn split(text: &str) -> Result<(Option<Range<usize>>, usize)> {
    let content = text::without_bom(text).trim_start();
    let mut lines = content.split_inclusive('\n');
    let fence = lines.next().unwrap_or_default();
    if fence.trim_end() != "---" {
        return Ok((None, 0));
    }
    let start = text.len() - content.len() + fence.len();
    let mut end = start;
    for line in lines {
        if matches!(line.trim_end(), "---" | "...") {
            return Ok((Some(start..end), end + line.len()));
        }
        end += line.len();
    }
    bail!("the front matter has no closing `---`")
}

fn parse_front(yaml: &str) -> Result<Front> {
    let written: Option<Map<String, Value>> = serde_saphyr::from_str(yaml).map_err(|error| {
        // The rest of the library's message quotes the note.
        let message = error.to_string();
        anyhow!(
            "the front matter is not valid YAML: {}",
            message.lines().next().unwrap_or_default()
        )
    })?;
    let mut keys = Map::new();
    for (key, value) in written.unwrap_or_default() {
        keys.insert(key.to_lowercase(), value);
    }
    Ok(Front::deserialize(Value::Object(keys))?)
}
