//! Renders a new note and its sidecar in reflect's format, with escapes for the text that reflect
//! cannot read.

use std::collections::HashSet;

use super::front_matter::Confidence;
use super::lesson::{CausalRelation, Lesson, ProposalKind, Provenance, Scope};
use super::note::Note;
use super::set_keys::Yaml::{self, Plain, Text, Texts};
use super::yaml::GUARD_KEY;
use crate::guard::Guard;
use crate::notes::learn::draft::{Draft, ProposedChange};
use crate::notes::learn::quote::Speaker;
use crate::notes::learn::trust::DistrustReason;
use crate::notes::named_files::{self, TRACKED_FILES_KEY};
use crate::project::Project;
use crate::sys::{clock, text};

const PROBLEM: &str = "## Problem";
const SOLUTION: &str = "## Solution";
const CONTEXT: &str = "## Context";
const PROPOSAL: &str = "## Proposal";
const EVIDENCE: &str = "## Evidence";
const NO_DESCRIPTION: &str = "    description: \"\"\n";

/// Renders the Markdown below the front matter. It ends with the session and the time, so the same
/// lesson in another project gets another file name.
pub fn body(
    lesson: &Lesson,
    speaker: Speaker,
    change: &ProposedChange,
    provenance: &Provenance,
) -> String {
    let mut body = section(PROBLEM, &[&lesson.problem, &lesson.root_cause]);
    body += &solution(lesson);
    if lesson.body.starts_with("## ") {
        body += &format!("{}\n\n", lesson.body);
    } else {
        body += &section(CONTEXT, &[&lesson.body]);
    }
    if change.kind != ProposalKind::Note {
        let about = format!("{}: {}.", change.kind, ids_of(change).join(", "));
        // Include the patterns: the file name hashes the body, and two proposals may differ only in
        // them.
        let patterns = change
            .guard
            .as_ref()
            .map(Guard::patterns)
            .unwrap_or_default();
        let patterns = Vec::from_iter(patterns.all().map(String::as_str)).join(", ");
        body += &section(
            PROPOSAL,
            &[&text::one_line(&about), &change.reason, &patterns],
        );
    }
    let time = clock::stamp(provenance.at);
    if provenance.session.is_empty() {
        let place = provenance
            .project
            .as_ref()
            .map_or("every project", |it| &it.id);
        let place = text::one_line(place);
        return format!(
            "{body}{EVIDENCE}\nFrom {}, for {place}, at {time}.",
            provenance.writer
        );
    }
    let quote = &lesson.evidence;
    let said = match speaker {
        Speaker::Nobody if quote.is_empty() => "The writer gave no quote from".into(),
        Speaker::Nobody => format!("> {quote}\n\nThis quote was not found in"),
        Speaker::Person | Speaker::Agent => format!("> {quote}\n\nSaid by the {speaker} in"),
    };
    let session = text::one_line(&provenance.session);
    format!("{body}{EVIDENCE}\n{said} session {session}, read at {time}.")
}

/// Renders the Solution section of the body, which repeats the rule.
pub fn solution(lesson: &Lesson) -> String {
    section(SOLUTION, &[&lesson.rule, &lesson.fix])
}

fn ids_of(change: &ProposedChange) -> Vec<String> {
    change.targets.iter().map(|id| id.0.clone()).collect()
}

/// Renders a heading with these texts under it, or an empty string if they are all empty.
fn section(heading: &str, texts: &[&str]) -> String {
    let mut texts = texts.to_vec();
    texts.retain(|text| !text.is_empty());
    if texts.is_empty() {
        return String::new();
    }
    format!("{heading}\n{}\n\n", texts.join(" "))
}

/// Returns the lines of a note's body that are worth searching: all but our headings and other
/// boilerplate.
pub fn searchable_lines(body: &str) -> Vec<&str> {
    let mut lines: Vec<_> = body.lines().collect();
    // The last paragraph under our last heading says only where the note came from.
    if let [.., EVIDENCE, _] | [.., EVIDENCE, _, "", _] = lines[..] {
        lines.pop();
    }
    lines.retain(|line| ![PROBLEM, SOLUTION, CONTEXT, PROPOSAL, EVIDENCE].contains(line));
    lines
}

/// Renders the whole file of a new note. For a held note, `doubt` is recorded as the reason.
pub fn note(draft: &Draft<'_>, doubt: Option<DistrustReason>, target_rules: &[String]) -> String {
    let Draft {
        lesson, provenance, ..
    } = draft;
    let time = clock::stamp(draft.said.at);
    let confidence = Confidence::of_number(draft.confidence());
    let kind = if lesson.root_cause.is_empty() {
        "correction"
    } else {
        "bug-fix"
    };
    let mut relations = String::new();
    for relation in &lesson.causal_relations {
        relations += &relation_item(relation);
    }

    let mut front = keys(&[
        ("type", Plain(&"learning")),
        ("id", Plain(&draft.id())),
        ("created", Plain(&time)),
        ("updated", Plain(&time)),
        ("scope", Plain(&lesson.scope)),
        ("confidence", Plain(&confidence)),
        (
            "confidence_num",
            Plain(&format!("{:?}", draft.confidence())),
        ),
        ("learning_type", Plain(&kind)),
        ("title", Text(&lesson.title)),
        ("tags", Texts(&lesson.tags)),
        ("key_insight", Text(&lesson.key_insight)),
        ("problem", Text(&lesson.problem)),
        ("root_cause", Text(&lesson.root_cause)),
        ("fix", Text(&lesson.fix)),
        ("rule", Text(&lesson.rule)),
        ("applies_when", Text(&lesson.applies_when)),
        ("category", Text(&lesson.category)),
        ("entities", Texts(&lesson.entities)),
    ]);
    front += &block("causal_relations", &relations);
    front += &keys(&[
        ("evidence", Text(&lesson.evidence)),
        ("evidence_by", Plain(&draft.said.by)),
        ("proof_count", Plain(&1)),
        ("writer", Plain(&provenance.writer)),
        ("attempt_id", Text(&provenance.key)),
        ("source_path", Text(&draft.source_path)),
        ("session_id", Text(&provenance.session)),
    ]);
    if let Some(project) = &provenance.project {
        front += &keys(&project_keys(project));
    }
    front += &optional_keys(draft, doubt);
    if !target_rules.is_empty() {
        front += &keys(&[("target_rules", Texts(target_rules))]);
    }
    format!("---\n{front}---\n\n{}\n", draft.body)
}

/// Renders the optional keys, which most notes lack.
fn optional_keys(draft: &Draft<'_>, doubt: Option<DistrustReason>) -> String {
    let change = &draft.change;
    let mut front = String::new();
    if draft.confidence() < draft.claimed_confidence() {
        front += &keys(&[("confirmed_confidence", Plain(&draft.claimed_confidence()))]);
    }
    if draft.lesson.scope == Scope::Project {
        let files =
            named_files::tracked(&draft.lesson.text_for_agent(), &draft.provenance.checkout);
        if !files.is_empty() {
            front += &keys(&[(TRACKED_FILES_KEY, Texts(&files))]);
        }
    }
    if draft.is_pinned {
        front += &keys(&[("pinned", Plain(&true))]);
    }
    match (change.kind, change.targets.first()) {
        (ProposalKind::Exception, Some(target)) => {
            front += &keys(&[("overrides", Text(&target.0))])
        }
        (_, Some(_)) => front += &keys(&[("targets", Texts(&ids_of(change)))]),
        (_, None) => {}
    }
    if let Some(guard) = &change.guard {
        front += &keys(&[(GUARD_KEY, Yaml::Guard(guard))]);
    }
    if !change.reason.is_empty() {
        front += &keys(&[("reason", Text(&change.reason))]);
    }
    if let Some(doubt) = doubt {
        front += &keys(&[
            ("kind", Plain(&change.kind)),
            ("held_because", Text(&doubt.to_string())),
        ]);
    }
    front
}

/// The keys that file a note under a project.
pub fn project_keys(project: &Project) -> Vec<(&'static str, Yaml<'_>)> {
    let mut keys = vec![
        ("project_id", Text(&project.id)),
        (
            "project_root",
            Text(project.root.to_str().unwrap_or_default()),
        ),
    ];
    if let Some(remote) = &project.remote {
        keys.push(("project_remote", Text(remote)));
    }
    if let Some(written) = &project.written_remote {
        keys.push(("project_old_remote", Text(written)));
    }
    if let Some(mark) = &project.mark {
        keys.push(("project_mark", Text(mark)));
    }
    keys
}

/// Renders a new note's sidecar, the file that reflect builds its graph from.
pub fn sidecar(draft: &Draft<'_>) -> String {
    let mut names: Vec<&String> = draft.lesson.entities.iter().collect();
    let mut relations = String::new();
    for relation in &draft.lesson.causal_relations {
        // reflect's strict validation requires both ends of a relation to be listed as entities.
        names.extend([&relation.source, &relation.target]);
        relations += &(relation_item(relation) + NO_DESCRIPTION);
    }
    let mut entities = String::new();
    let mut listed = HashSet::new();
    for name in names {
        if listed.insert(name) {
            entities += &format!(
                "  - name: {}\n    type: technology\n{NO_DESCRIPTION}",
                Text(name)
            );
        }
    }
    let head = keys(&[
        ("document_id", Plain(&draft.id())),
        ("extracted_at", Text(&clock::stamp(draft.provenance.at))),
    ]);
    let sidecar = head + &block("entities", &entities) + &block("relationships", &relations);
    with_an_entity(&sidecar, &draft.lesson.title).unwrap_or(sidecar)
}

/// Returns the sidecar with the note's title added as an entity, or `None` unless its list of
/// entities is empty. reflect's search needs at least one.
pub fn with_an_entity(sidecar: &str, title: &str) -> Option<String> {
    let (before, after) = sidecar.split_once("\nentities: []\n")?;
    let entity = format!(
        "  - name: {}\n    type: concept\n{NO_DESCRIPTION}",
        Text(title)
    );
    Some(format!("{before}\nentities:\n{entity}{after}"))
}

fn keys(keys: &[(&str, Yaml<'_>)]) -> String {
    let mut lines = String::new();
    for (key, value) in keys {
        lines += &value.under(key);
    }
    lines
}

/// Renders a key whose value is a list. `items` holds the already rendered lines.
fn block(key: &str, items: &str) -> String {
    if items.is_empty() {
        format!("{key}: []\n")
    } else {
        format!("{key}:\n{items}")
    }
}

fn relation_item(relation: &CausalRelation) -> String {
    format!(
        "  - source: {}\n    target: {}\n    type: {}\n",
        Text(&relation.source),
        Text(&relation.target),
        relation.kind
    )
}

/// The start of a closing tag in the markup that reflect prints titles with.
const CLOSING_MARKUP: &str = "[/";
/// reflect's tokenizer rejects text that contains `<|` followed by one of these.
const SPECIAL_TOKENS: [&str; 3] = ["endoftext|>", "endofprompt|>", "fim_"];
/// The escaped form of a special token's `<|` in Markdown, which renders the same.
pub const IN_MARKDOWN: &str = r"<\|";
/// The escaped form of a special token's `<|` in a quoted YAML value, which parses the same.
pub const IN_YAML: &str = r"<\u007C";

/// Returns a title or category with closing tags broken up, so that reflect can print it.
pub fn break_closing_tags(words: &str) -> String {
    words.replace(CLOSING_MARKUP, "[ /")
}

pub fn has_closing_tag(words: &str) -> bool {
    let after = words.split_once(CLOSING_MARKUP);
    after.is_some_and(|(_, rest)| rest.contains(']'))
}

/// Returns the text with the `<|` of each special token replaced by `opening`.
pub fn escape_special_tokens(text: &str, opening: &str) -> String {
    let mut text = text.to_owned();
    for token in SPECIAL_TOKENS {
        text = text.replace(&format!("<|{token}"), &format!("{opening}{token}"));
    }
    text
}

pub fn has_token(text: &str) -> bool {
    text.contains("<|") && escape_special_tokens(text, "") != text
}

/// Whether the note contains text that crashes reflect. reflect reads only notes with front matter.
pub fn breaks_reflect(note: &Note) -> bool {
    let lesson = &note.front.lesson;
    note.has_front_matter()
        && (has_closing_tag(&lesson.title)
            || has_closing_tag(&lesson.category)
            || has_token(&note.text))
}
