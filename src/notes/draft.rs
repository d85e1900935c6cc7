//! A learning on its way to becoming a note: checked against the slice, scrubbed, bounded, rendered.

use std::sync::LazyLock;

use regex::Regex;

use super::edit::{list, quoted};
use super::note::{DEFAULT_CONFIDENCE, SPECULATIVE};
use crate::base::{clock, named_enum, text};
use crate::model::attempt::{Attempt, Shown};
use crate::scrub::Scrubber;
use crate::writer::answer::{Learning, Relation};

const TITLE_CHARS: usize = 200;
const SENTENCE_CHARS: usize = 600;
const BODY_CHARS: usize = 2000;
const NAME_CHARS: usize = 80;
const MAX_NAMES: usize = 12;
const SLUG_CHARS: usize = 50;
const MAX_SPECULATIVE_CONFIDENCE: f64 = 0.7;

/// A shorter quote would be found in any session.
const MIN_EVIDENCE_BYTES: usize = 8;

const RELATIONS: [&str; 13] = [
    "caused_by",
    "causes",
    "enables",
    "prevents",
    "contradicts",
    "supersedes",
    "part_of",
    "uses",
    "solves",
    "requires",
    "implements",
    "configures",
    "triggers",
];

named_enum! {
    /// Who said the quote that a note rests on.
    pub enum Speaker { Person = "person", Agent = "agent", Nobody = "unverified" }
}

pub struct Draft<'a> {
    pub learning: Learning,
    pub speaker: Speaker,
    pub doc_id: String,
    body: String,
    attempt: &'a Attempt,
    source_path: String,
}

/// The file name that `reflect add` gives a note.
pub fn doc_id(title: &str, body: &str) -> String {
    // `is_alphanumeric` also takes combining vowel signs, which Python does not.
    static LETTER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\p{L}\p{N}]").expect("a valid pattern"));
    let is_kept = |c: &char| {
        *c == ' ' || c.is_ascii_alphanumeric() || (!c.is_ascii() && LETTER.is_match(&c.to_string()))
    };
    let slug = title
        .to_lowercase()
        .chars()
        .filter(is_kept)
        .collect::<String>()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join("-");
    format!(
        "{}-{}",
        text::head(&slug, SLUG_CHARS),
        text::digest(format!("{title}\n{}", body.trim()), 6)
    )
}

/// The lines of a body that are not the same in every note, and so are worth searching.
pub fn own_words(body: &str) -> impl Iterator<Item = &str> {
    let is_frame = |line: &&str| {
        ["## Problem", "## Solution", "## Context", "## Evidence"].contains(line)
            || line.contains(", read at 2")
    };
    body.lines().filter(move |line| !is_frame(line))
}

fn speaker_of(evidence: &str, shown: &Shown) -> Speaker {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let quote = squeezed(evidence);
    let quote = quote
        .trim_start_matches("[person]")
        .trim_start_matches("[agent]")
        .trim_matches(['"', '“', '”', '…']);
    let says = |turns: &[String]| {
        turns.iter().map(|turn| squeezed(turn)).any(|turn| {
            turn == quote || (quote.len() >= MIN_EVIDENCE_BYTES && turn.contains(quote))
        })
    };
    match () {
        () if says(&shown.person) => Speaker::Person,
        () if says(&shown.agent) => Speaker::Agent,
        () => Speaker::Nobody,
    }
}

fn cleaned(written: &Learning, scrubber: &Scrubber) -> Learning {
    let line = |text: &str, limit| text::shorten(&text::one_line(&scrubber.clean(text)), limit);
    let names = |names: &[String]| -> Vec<String> {
        names
            .iter()
            .take(MAX_NAMES)
            .map(|name| line(name, NAME_CHARS))
            .filter(|name| !name.is_empty())
            .collect()
    };
    let relation = |relation: &Relation| Relation {
        source: line(&relation.source, NAME_CHARS),
        target: line(&relation.target, NAME_CHARS),
        kind: RELATIONS
            .into_iter()
            .find(|kind| relation.kind.eq_ignore_ascii_case(kind))
            .unwrap_or("relates_to")
            .into(),
    };
    let relations = written
        .causal_relations
        .iter()
        .take(MAX_NAMES)
        .map(relation);
    Learning {
        title: line(&written.title, TITLE_CHARS),
        category: line(&written.category, NAME_CHARS),
        key_insight: line(&written.key_insight, SENTENCE_CHARS),
        problem: line(&written.problem, SENTENCE_CHARS),
        root_cause: line(&written.root_cause, SENTENCE_CHARS),
        fix: line(&written.fix, SENTENCE_CHARS),
        rule: line(&written.rule, SENTENCE_CHARS),
        body: text::shorten(scrubber.clean(&written.body).trim(), BODY_CHARS),
        evidence: line(&written.evidence, SENTENCE_CHARS),
        scope: written.scope.trim().to_lowercase(),
        confidence_num: written.confidence_num,
        tags: names(&written.tags),
        entities: names(&written.entities),
        causal_relations: relations
            .filter(|relation| !relation.source.is_empty() && !relation.target.is_empty())
            .collect(),
    }
}

impl<'a> Draft<'a> {
    /// `None` if nothing is left of the title.
    pub fn new(written: &Learning, attempt: &'a Attempt, scrubber: &Scrubber) -> Option<Self> {
        let mut learning =
            Some(cleaned(written, scrubber)).filter(|learning| !learning.title.is_empty())?;
        // `reflect add` ignores a note that lacks either of these.
        if learning.category.is_empty() {
            learning.category = "general".into();
        }
        if learning.key_insight.is_empty() {
            learning.key_insight = if learning.rule.is_empty() {
                &learning.title
            } else {
                &learning.rule
            }
            .clone();
        }
        learning
            .tags
            .retain(|tag| !tag.eq_ignore_ascii_case(SPECULATIVE));
        learning.tags.extend(
            attempt
                .work
                .sent()
                .is_some_and(|sent| sent.speculative)
                .then(|| SPECULATIVE.into()),
        );

        let speaker = speaker_of(
            &written.evidence,
            &attempt
                .work
                .sent()
                .map(|sent| sent.shown.clone())
                .unwrap_or_default(),
        );
        let body = body(&learning, speaker, attempt);
        let doc_id = doc_id(&learning.title, &body);
        let doc_id = if doc_id.starts_with('-') {
            format!("learning{doc_id}")
        } else {
            doc_id
        };
        Some(Self {
            learning,
            speaker,
            doc_id,
            body,
            attempt,
            source_path: scrubber.clean(&attempt.entry.transcript.to_string_lossy()),
        })
    }

    pub fn id(&self) -> String {
        format!("lrn-{}", self.doc_id)
    }

    fn confidence(&self) -> f64 {
        let ceiling = if self
            .attempt
            .work
            .sent()
            .is_some_and(|sent| sent.speculative)
        {
            MAX_SPECULATIVE_CONFIDENCE
        } else {
            1.0
        };
        (self
            .learning
            .confidence_num
            .unwrap_or(DEFAULT_CONFIDENCE)
            .clamp(0.0, ceiling)
            * 100.0)
            .round()
            / 100.0
    }

    pub fn note(&self) -> String {
        let (learning, attempt) = (&self.learning, self.attempt);
        let time = clock::stamp(attempt.started);
        let is_global = learning.scope == "global"
            || attempt
                .work
                .sent()
                .and_then(|sent| sent.project.as_ref())
                .is_none();
        let level = match self.confidence() {
            0.8.. => "high",
            0.5.. => "medium",
            _ => "low",
        };
        let relations: String = learning
            .causal_relations
            .iter()
            .map(relation_item)
            .collect();
        let project = attempt
            .work
            .sent()
            .and_then(|sent| sent.project.as_ref())
            .into_iter()
            .flat_map(|project| {
                [
                    ("project_id", quoted(&project.id)),
                    ("project_root", quoted(&project.root.to_string_lossy())),
                ]
            });
        let keys = [
            ("type", "learning".into()),
            ("id", self.id()),
            ("created", time.clone()),
            ("updated", time),
            ("scope", if is_global { "global" } else { "project" }.into()),
            ("confidence", level.into()),
            ("confidence_num", format!("{:?}", self.confidence())),
            (
                "learning_type",
                if learning.root_cause.is_empty() {
                    "correction"
                } else {
                    "bug-fix"
                }
                .into(),
            ),
            ("title", quoted(&learning.title)),
            ("tags", list(&learning.tags)),
            ("key_insight", quoted(&learning.key_insight)),
            ("problem", quoted(&learning.problem)),
            ("root_cause", quoted(&learning.root_cause)),
            ("fix", quoted(&learning.fix)),
            ("rule", quoted(&learning.rule)),
            ("category", quoted(&learning.category)),
            ("entities", list(&learning.entities)),
            (
                "causal_relations",
                if relations.is_empty() {
                    "[]".into()
                } else {
                    relations
                },
            ),
            ("evidence", quoted(&learning.evidence)),
            ("evidence_by", self.speaker.to_string()),
            ("proof_count", "1".into()),
            ("writer", attempt.writer.to_string()),
            ("attempt_id", quoted(&attempt.id)),
            ("source_path", quoted(&self.source_path)),
            (
                "session_id",
                quoted(&attempt.entry.session.clone().unwrap_or_default()),
            ),
        ];
        let line = |(key, value): (&str, String)| {
            format!(
                "{key}:{}{value}\n",
                if value.starts_with('\n') { "" } else { " " }
            )
        };
        format!(
            "---\n{}---\n\n{}\n",
            keys.into_iter()
                .chain(project)
                .map(line)
                .collect::<String>(),
            self.body
        )
    }

    pub fn sidecar(&self) -> String {
        let relations = &self.learning.causal_relations;
        let mut names: Vec<&String> = Vec::new();
        // reflect's strict check wants both ends of a relation among the entities.
        for name in self.learning.entities.iter().chain(
            relations
                .iter()
                .flat_map(|link| [&link.source, &link.target]),
        ) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        let described = |item: String| item + "\n    description: \"\"";
        let block = |items: String| {
            if items.is_empty() {
                " []".into()
            } else {
                items
            }
        };
        let entities = names
            .iter()
            .map(|name| format!("\n  - name: {}\n    type: technology", quoted(name)));
        format!(
            "document_id: {}\nextracted_at: \"{}\"\nentities:{}\nrelationships:{}\n",
            self.id(),
            clock::stamp(self.attempt.started),
            block(entities.map(described).collect()),
            block(relations.iter().map(relation_item).map(described).collect()),
        )
    }
}

fn relation_item(
    Relation {
        source,
        target,
        kind,
    }: &Relation,
) -> String {
    format!(
        "\n  - source: {}\n    target: {}\n    type: {kind}",
        quoted(source),
        quoted(target)
    )
}

/// It names its session and time, so the same words in another project get another file.
fn body(learning: &Learning, speaker: Speaker, attempt: &Attempt) -> String {
    let section = |heading: &str, texts: &[&String]| {
        let texts: Vec<_> = texts
            .iter()
            .map(|text| text.as_str())
            .filter(|text| !text.is_empty())
            .collect();
        if texts.is_empty() {
            String::new()
        } else {
            format!("## {heading}\n{}\n\n", texts.join(" "))
        }
    };
    let Learning {
        problem,
        root_cause,
        rule,
        fix,
        body,
        evidence,
        ..
    } = learning;
    let context = if body.starts_with("## ") {
        format!("{body}\n\n")
    } else {
        section("Context", &[body])
    };
    let quote = match speaker {
        Speaker::Nobody if evidence.is_empty() => "The writer gave no quote from".into(),
        Speaker::Nobody => format!("> {evidence}\n\nThis quote was not found in"),
        speaker => format!("> {evidence}\n\nSaid by the {speaker} in"),
    };
    format!(
        "{}{}{context}## Evidence\n{quote} session {}, read at {}.",
        section("Problem", &[problem, root_cause]),
        section("Solution", &[rule, fix]),
        text::one_line(&attempt.entry.session.clone().unwrap_or_default()),
        clock::stamp(attempt.started),
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_a_file_as_reflect_does() {
        assert_eq!(
            super::doc_id("Don't re-run Café_v2.1 jobs", "Body text.\n"),
            "dont-rerun-cafév21-jobs-6f175c"
        );
    }
}
