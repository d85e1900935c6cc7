//! Parses a note, whether reflect-drain, reflect or the user wrote it.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use chrono::SubsecRound;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::flaw::{self, Flaw};
use super::front_matter::{Front, PERSON};
use super::lesson::Lesson;
use super::{render, yaml};
use crate::notes::learn::quote::Speaker;
use crate::notes::stem_of;
use crate::scrub::Scrubber;
use crate::session::record::context::RuleKey;
use crate::sys::clock::{self, Time};
use crate::sys::{disk, text};

pub const MAX_NOTE_BYTES: u64 = 1 << 20;
const SEARCHED_BODY_CHARS: usize = 20_000;

pub struct Note {
    pub path: PathBuf,
    /// The parsed front matter. Its `id` and its lesson's `title` are never empty.
    pub front: Front,
    pub text: String,
    /// The byte range of the YAML in `text`, between the two `---` lines.
    pub yaml: Option<Range<usize>>,
    pub body_start: usize,
}

impl Note {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(path, read_text(path)?).with_context(|| path.display().to_string())
    }

    pub fn parse(path: &Path, text: String) -> Result<Self> {
        flaw::check_text(&text)?;
        let (yaml, body_start) = split(&text)?;
        let front = match &yaml {
            Some(yaml) => parse_front(&text, yaml.clone())?,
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

    /// Parses a file of the knowledge base at `root`, and also validates its file name and scope.
    pub fn parse_and_validate(path: &Path, text: String, root: &Path) -> Result<Self> {
        let check = || -> Result<Self> {
            let note = Self::parse(path, text)?;
            flaw::check_name(&note, root)?;
            flaw::check_scope(&note)?;
            Ok(note)
        };
        check().with_context(|| path.display().to_string())
    }

    pub fn title(&self) -> &str {
        &self.front.lesson.title
    }

    pub fn body(&self) -> &str {
        text::without_bom(&self.text[self.body_start..]).trim()
    }

    /// The texts that search indexes for this note, the most important first.
    pub fn searched_texts(&self) -> Vec<&str> {
        let lesson = &self.front.lesson;
        let mut texts: Vec<&str> = vec![
            &lesson.rule,
            &lesson.title,
            &lesson.applies_when,
            &lesson.key_insight,
            &lesson.problem,
            &lesson.root_cause,
            &lesson.fix,
        ];
        let body = text::head(self.body(), SEARCHED_BODY_CHARS);
        texts.extend(render::searchable_lines(body));
        texts.push(&lesson.category);
        for label in lesson.tags.iter().chain(&lesson.entities) {
            texts.push(label);
        }
        texts
    }

    pub fn has_front_matter(&self) -> bool {
        self.yaml.is_some()
    }

    /// Deserializes the front matter into another type, to read keys that `Front` lacks.
    #[cfg_attr(not(feature = "serve"), allow(dead_code))]
    pub fn keys_as<T: DeserializeOwned>(&self) -> Result<T> {
        let keys = yaml::keys(&self.text, self.yaml.clone().unwrap_or_default())?;
        Ok(T::deserialize(Value::Object(keys))?)
    }

    /// Whether the user wrote or edited the rule.
    pub fn is_user_authored(&self) -> bool {
        let front = &self.front;
        let is_hand_written = front.writer.is_empty() && !front.is_from_reflect();
        is_hand_written
            || front.writer == PERSON
            || front.edited_by == PERSON
            || self.has_hand_edited_rule()
    }

    /// Whether the note rests on the agent's words alone: the user has not said, written or pinned it.
    pub fn is_finding(&self) -> bool {
        let front = &self.front;
        let is_by = |by: &str, speaker: Speaker| by.parse() == Ok(speaker);
        is_by(&front.evidence_by, Speaker::Agent)
            && !front
                .later_quotes
                .iter()
                .any(|it| is_by(&it.by, Speaker::Person))
            && !front.is_pinned()
            && !self.is_user_authored()
    }

    /// Whether the rule was edited by hand, so that it differs from the copy that we wrote into the
    /// body.
    pub fn has_hand_edited_rule(&self) -> bool {
        !self.front.writer.is_empty()
            && self.front.edited_by.is_empty()
            && self.rule_in_body().is_none()
            && !render::solution(&self.front.lesson).is_empty()
    }

    /// Returns the line of the body that repeats the rule, as we write it.
    pub fn rule_in_body(&self) -> Option<&str> {
        let solution = render::solution(&self.front.lesson);
        let copy = solution.lines().nth(1)?;
        let is_it = |line: &&str| *line == copy || line.replace(render::IN_MARKDOWN, "<|") == copy;
        self.body().lines().find(is_it)
    }

    /// When the note was last taught or edited, to the second.
    pub fn taught_at(&self) -> Time {
        let written =
            clock::parse(&self.front.updated).or_else(|| clock::parse(&self.front.created));
        let time = match written {
            Some(time) if !self.has_hand_edited_rule() => Some(time),
            _ => written.max(disk::modified_at(&self.path)),
        };
        time.unwrap_or_default().trunc_subsecs(0)
    }

    /// Converts the note into a lesson, as if a writer had proposed it.
    pub fn into_lesson(self) -> Lesson {
        Lesson {
            body: self.body().to_owned(),
            confidence_num: Some(self.front.confidence()),
            ..self.front.lesson
        }
    }

    /// What the note tells an agent to do, on one line. The text is scrubbed, since hand-written
    /// notes may hold secrets and this goes to a model.
    pub fn instruction(&self, scrubber: &Scrubber) -> String {
        self.instruction_with(|part| scrubber.clean(part))
    }

    pub fn rule_key(&self) -> RuleKey {
        RuleKey::of(&self.instruction_with(str::to_owned))
    }

    pub fn instruction_with(&self, clean: impl Fn(&str) -> String) -> String {
        let lesson = &self.front.lesson;
        if !lesson.rule.trim().is_empty() {
            return text::one_line(&clean(&lesson.rule));
        }
        let title = text::one_line(&clean(&lesson.title));
        let detail = clean(if lesson.key_insight.is_empty() {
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

/// Returns a hash of a note's text, with which an edit can detect a concurrent change.
pub fn version_of(text: &str) -> String {
    text::digest(text, 16)
}

pub fn read_text(path: &Path) -> Result<String> {
    match disk::read_text(path, MAX_NOTE_BYTES)? {
        Some(text) => Ok(text),
        None if path.is_symlink() => bail!("{} is a link that leads nowhere", path.display()),
        None => bail!("{} is gone", path.display()),
    }
}

/// Returns the byte range of the front matter, if there is any, and the offset of the body.
pub fn split(text: &str) -> Result<(Option<Range<usize>>, usize), Flaw> {
    let content = text::without_bom(text).trim_start();
    let mut lines = content.split_inclusive('\n');
    let fence = lines.next().unwrap_or_default();
    if fence.trim_end() != "---" {
        if fence.starts_with("---") {
            flaw::check_line_ends(text.as_bytes())?;
        }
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
    Err(Flaw::new(
        text[..start].lines().count(),
        "the front matter has no closing `---`",
        "add that line after the last key",
    ))
}

fn parse_front(text: &str, yaml: Range<usize>) -> Result<Front> {
    let mut keys = yaml::keys(text, yaml)?;
    flaw::check_keys(&keys, text)?;
    // Copy the raw value of `scope`, since the lesson consumes that key and keeps only the parsed
    // value.
    let scope = keys.get("scope").cloned().unwrap_or_default();
    keys.insert("written_scope".into(), scope);
    Ok(Front::deserialize(Value::Object(keys))?)
}
