//! Reads a note, whether we, reflect or a person wrote it.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::base::{disk, lenient, text};
use crate::scrub::Scrubber;

const MAX_NOTE_BYTES: u64 = 1 << 20;
pub(super) const DEFAULT_CONFIDENCE: f64 = 0.6;
pub(super) const SPECULATIVE: &str = "speculative";

/// The keys that we read. Any others stay in the file, since edits are made line by line.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Front {
    #[serde(deserialize_with = "lenient::text")]
    pub id: String,
    #[serde(deserialize_with = "lenient::text")]
    pub title: String,
    #[serde(deserialize_with = "lenient::text")]
    pub rule: String,
    #[serde(deserialize_with = "lenient::text")]
    pub key_insight: String,
    #[serde(deserialize_with = "lenient::text")]
    pub problem: String,
    #[serde(deserialize_with = "lenient::text")]
    pub root_cause: String,
    #[serde(deserialize_with = "lenient::text")]
    pub fix: String,
    #[serde(deserialize_with = "lenient::text")]
    pub category: String,
    #[serde(deserialize_with = "lenient::text")]
    pub evidence: String,
    #[serde(deserialize_with = "lenient::text")]
    pub evidence_by: String,
    #[serde(deserialize_with = "lenient::texts")]
    pub tags: Vec<String>,
    #[serde(deserialize_with = "lenient::texts")]
    pub entities: Vec<String>,
    #[serde(deserialize_with = "lenient::text")]
    pub scope: String,
    #[serde(deserialize_with = "lenient::text")]
    pub project_id: String,
    #[serde(deserialize_with = "lenient::text")]
    pub project_root: String,
    #[serde(deserialize_with = "lenient::text")]
    confidence: String,
    #[serde(deserialize_with = "lenient::number")]
    confidence_num: Option<f64>,
    #[serde(deserialize_with = "lenient::count")]
    proof_count: u64,
    #[serde(deserialize_with = "lenient::text")]
    session_id: String,
    #[serde(deserialize_with = "lenient::texts")]
    source_sessions: Vec<String>,
    #[serde(deserialize_with = "lenient::text")]
    pub created: String,
    #[serde(deserialize_with = "lenient::text")]
    pub updated: String,
    #[serde(deserialize_with = "lenient::text")]
    status: String,
    #[serde(deserialize_with = "lenient::text")]
    superseded_by: String,
    #[serde(deserialize_with = "lenient::text")]
    quarantine: String,
    #[serde(deserialize_with = "lenient::text")]
    pub retired_by: String,
    /// The attempt that last wrote the note, so that one applied again can tell its own work.
    #[serde(deserialize_with = "lenient::text")]
    pub attempt_id: String,
}

impl Front {
    pub fn confidence(&self) -> f64 {
        let by_name = match self.confidence.to_lowercase().as_str() {
            "high" => 0.9,
            "low" => 0.3,
            _ => DEFAULT_CONFIDENCE,
        };
        self.confidence_num.unwrap_or(by_name).clamp(0.0, 1.0)
    }

    pub fn proofs(&self) -> u64 {
        self.proof_count.max(1)
    }

    /// The sessions that have been counted as proof.
    pub fn sessions(&self) -> Vec<String> {
        let first = Some(&self.session_id)
            .filter(|id| !id.is_empty() && !self.source_sessions.contains(id));
        first
            .into_iter()
            .chain(&self.source_sessions)
            .cloned()
            .collect()
    }

    pub fn is_speculative(&self) -> bool {
        self.tags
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

    pub fn is_quarantined(&self) -> bool {
        matches!(
            self.quarantine.to_lowercase().as_str(),
            "true" | "yes" | "1"
        )
    }
}

pub struct Note {
    pub path: PathBuf,
    /// `id` and `title` are never empty.
    pub front: Front,
    pub text: String,
    /// Where the YAML lies in `text`, between its two fences.
    pub(super) yaml: Option<Range<usize>>,
    body_start: usize,
}

impl Note {
    pub fn read(path: &Path) -> Result<Self> {
        let text = disk::read_text(path, MAX_NOTE_BYTES)?
            .with_context(|| format!("{} is gone", path.display()))?;
        Self::parse(path, text).with_context(|| path.display().to_string())
    }

    pub(super) fn parse(path: &Path, text: String) -> Result<Self> {
        let (yaml, body_start) = split(&text)?;
        let front = yaml
            .clone()
            .map(|yaml| parse_front(&text[yaml]))
            .transpose()?
            .unwrap_or_default();
        let mut note = Self {
            path: path.to_owned(),
            front,
            text,
            yaml,
            body_start,
        };
        if note.front.id.trim().is_empty() {
            note.front.id = super::stem_of(path);
        }
        if note.front.title.trim().is_empty() {
            let heading = note.body().lines().find_map(|line| line.strip_prefix("# "));
            note.front.title =
                heading.map_or_else(|| super::stem_of(path), |heading| heading.trim().to_owned());
        }
        Ok(note)
    }

    pub fn body(&self) -> &str {
        text::without_bom(&self.text[self.body_start..]).trim()
    }

    /// What the note tells an agent to do. People's notes may hold secrets, and this goes to a model.
    pub fn lesson(&self, scrubber: &Scrubber) -> String {
        let front = &self.front;
        let line = |text: &str| text::one_line(&scrubber.clean(text));
        if !front.rule.trim().is_empty() {
            return line(&front.rule);
        }
        let detail = scrubber.clean(if front.key_insight.is_empty() {
            self.body()
        } else {
            &front.key_insight
        });
        let prose = text::one_line(
            &detail
                .lines()
                .filter(|line| !line.starts_with('#'))
                .collect::<Vec<_>>()
                .join(" "),
        );
        let title = line(&front.title);
        if prose.is_empty() || prose == title {
            title
        } else {
            format!("{title}: {prose}")
        }
    }
}

fn split(text: &str) -> Result<(Option<Range<usize>>, usize)> {
    let start = text.len() - text::without_bom(text).trim_start().len();
    let mut lines = text[start..].split_inclusive('\n');
    let Some(fence) = lines.next().filter(|line| line.trim_end() == "---") else {
        return Ok((None, 0));
    };
    let mut end = start + fence.len();
    for line in lines {
        if matches!(line.trim_end(), "---" | "...") {
            return Ok((Some(start + fence.len()..end), end + line.len()));
        }
        end += line.len();
    }
    Err(anyhow!("the front matter has no closing `---`"))
}

fn parse_front(yaml: &str) -> Result<Front> {
    let keys: Option<Map<String, Value>> = serde_saphyr::from_str(yaml).map_err(|error| {
        // The rest of the library's message quotes the note.
        anyhow!(
            "the front matter is not valid YAML: {}",
            error.to_string().lines().next().unwrap_or_default()
        )
    })?;
    let keys = keys
        .unwrap_or_default()
        .into_iter()
        .map(|(key, value)| (key.to_lowercase(), value));
    Ok(Front::deserialize(Value::Object(keys.collect()))?)
}
