//! Prepares a lesson for storing as a note: scrubs it, limits its length and names its file.

use std::sync::LazyLock;

use regex::Regex;

use super::quote::{Attribution, Speaker};
use crate::guard::Guard;
use crate::ids::NoteId;
use crate::notes::file::front_matter::{DEFAULT_CONFIDENCE, SPECULATIVE};
use crate::notes::file::lesson::{CausalRelation, Lesson, ProposalKind, Provenance, Scope};
use crate::notes::file::render;
use crate::scrub::Scrubber;
use crate::sys::text;

const TITLE_CHARS: usize = 200;
/// The length limit for a one-sentence field. A longer rule is not cut, but held for review.
pub const SENTENCE_CHARS: usize = 600;
/// The length above which a lesson is dropped. A rule is never truncated, since that would change
/// its meaning.
pub const MAX_RULE_CHARS: usize = 20_000;
const BODY_CHARS: usize = 2000;
const NAME_CHARS: usize = 80;
const MAX_NAMES: usize = 12;
const SLUG_CHARS: usize = 50;
const MAX_SPECULATIVE_CONFIDENCE: f64 = 0.7;

/// The relation types that reflect's graph supports.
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

/// The change that a note proposes to other notes. Most notes propose none.
#[derive(Clone, Default)]
pub struct ProposedChange {
    pub kind: ProposalKind,
    pub targets: Vec<NoteId>,
    pub reason: String,
    pub guard: Option<Guard>,
}

/// A scrubbed lesson that is ready to be written as a note.
pub struct Draft<'a> {
    pub lesson: Lesson,
    pub said: Attribution,
    pub change: ProposedChange,
    pub is_pinned: bool,
    pub provenance: &'a Provenance,
    /// The transcript's path, scrubbed.
    pub source_path: String,
    pub body: String,
    /// The file's name, without `.md`.
    pub stem: String,
}

impl<'a> Draft<'a> {
    /// Prepares a lesson for storing. Returns `None` if its title is empty after scrubbing, or its
    /// rule is too long.
    pub fn new(
        written: &Lesson,
        said: Attribution,
        mut change: ProposedChange,
        provenance: &'a Provenance,
        scrubber: &Scrubber,
    ) -> Option<Self> {
        let mut lesson = cleaned(written, scrubber);
        if lesson.title.is_empty() || text::char_count(&lesson.rule) > MAX_RULE_CHARS {
            return None;
        }
        for printed in [&mut lesson.title, &mut lesson.category] {
            *printed = render::break_closing_tags(printed);
        }
        // `reflect add` ignores a note that lacks either of these.
        if lesson.category.is_empty() {
            lesson.category = "general".into();
        }
        if lesson.key_insight.is_empty() {
            let stated = if lesson.rule.is_empty() {
                &lesson.title
            } else {
                &lesson.rule
            };
            lesson.key_insight = stated.clone();
        }
        lesson
            .tags
            .retain(|tag| !tag.eq_ignore_ascii_case(SPECULATIVE));
        if provenance.speculative {
            lesson.tags.push(SPECULATIVE.into());
        }

        if provenance.project.is_none() {
            lesson.scope = Scope::Global;
        }
        change.reason = clean_line(&change.reason, SENTENCE_CHARS, scrubber);

        let body = render::body(&lesson, said.by, &change, provenance);
        let mut stem = file_stem(&lesson.title, &body);
        // Name a proposal after its kind. Its title repeats the target's, so a partial id would
        // otherwise match both.
        if change.kind == ProposalKind::Rewording
            || (change.kind != ProposalKind::Note && lesson.rule.is_empty())
        {
            stem = file_stem(&change.kind.to_string().replace('_', " "), &body);
        }
        if stem.starts_with('-') {
            stem.insert_str(0, "learning");
        }
        let source_path = scrubber.clean(&provenance.transcript.to_string_lossy());
        Some(Self {
            lesson,
            said,
            change,
            is_pinned: false,
            provenance,
            source_path,
            body,
            stem,
        })
    }

    /// Like [`Self::new`], for a lesson that comes from no session and changes no other note.
    pub fn without_session(
        lesson: &Lesson,
        by: Speaker,
        provenance: &'a Provenance,
        scrubber: &Scrubber,
    ) -> Option<Self> {
        let said = Attribution::without_session(by, provenance);
        Self::new(
            lesson,
            said,
            ProposedChange::default(),
            provenance,
            scrubber,
        )
    }

    pub fn id(&self) -> NoteId {
        NoteId::of_stem(&self.stem)
    }

    /// The confidence that the lesson states, clamped to 0 to 1 and rounded to hundredths.
    pub fn claimed_confidence(&self) -> f64 {
        let claimed = self.lesson.confidence_num.unwrap_or(DEFAULT_CONFIDENCE);
        (claimed.clamp(0.0, 1.0) * 100.0).round() / 100.0
    }

    /// The confidence to store: the claimed confidence, capped while the note is speculative.
    pub fn confidence(&self) -> f64 {
        if self.provenance.speculative {
            self.claimed_confidence().min(MAX_SPECULATIVE_CONFIDENCE)
        } else {
            self.claimed_confidence()
        }
    }
}

/// The file name that `reflect add` gives a note, without `.md`.
pub fn file_stem(title: &str, body: &str) -> String {
    // `is_alphanumeric` also takes combining vowel signs, which Python does not.
    static LETTER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\p{L}\p{N}]").expect("a valid pattern"));
    let mut kept = title.to_lowercase();
    kept.retain(|c| {
        c == ' ' || c.is_ascii_alphanumeric() || (!c.is_ascii() && LETTER.is_match(&c.to_string()))
    });
    let slug = kept.split_whitespace().collect::<Vec<_>>().join("-");
    let digest = text::digest(format!("{title}\n{}", body.trim()), 6);
    format!("{}-{digest}", text::head(&slug, SLUG_CHARS))
}

pub fn clean_line(text: &str, limit: usize, scrubber: &Scrubber) -> String {
    text::shorten(&text::one_line(&scrubber.clean(text)), limit)
}

/// Returns the scrubbed rule, never truncated. A note without a rule gives an agent its title and
/// insight, so if those would be truncated, their full text becomes the rule.
fn whole_rule(written: &Lesson, scrubber: &Scrubber) -> String {
    let fits = text::char_count(&written.title) <= TITLE_CHARS
        && text::char_count(&written.key_insight) <= SENTENCE_CHARS;
    if written.rule.trim().is_empty() && fits {
        return String::new();
    }
    text::one_line(&scrubber.clean(&written.text_for_agent()))
}

/// Returns the lesson with every field scrubbed, and every field but the rule truncated to its
/// limit.
fn cleaned(written: &Lesson, scrubber: &Scrubber) -> Lesson {
    let line = |text: &str, limit| clean_line(text, limit, scrubber);
    let names = |written: &[String]| {
        let mut names = Vec::new();
        for name in written.iter().take(MAX_NAMES) {
            names.extend(text::non_empty(line(name, NAME_CHARS)));
        }
        names
    };
    let mut causal_relations = Vec::new();
    for relation in written.causal_relations.iter().take(MAX_NAMES) {
        let source = line(&relation.source, NAME_CHARS);
        let target = line(&relation.target, NAME_CHARS);
        let known = RELATIONS
            .into_iter()
            .find(|kind| relation.kind.eq_ignore_ascii_case(kind));
        if !source.is_empty() && !target.is_empty() {
            let kind = known.unwrap_or("relates_to").into();
            causal_relations.push(CausalRelation {
                source,
                target,
                kind,
            });
        }
    }
    Lesson {
        title: line(&written.title, TITLE_CHARS),
        category: line(&written.category, NAME_CHARS),
        key_insight: line(&written.key_insight, SENTENCE_CHARS),
        problem: line(&written.problem, SENTENCE_CHARS),
        root_cause: line(&written.root_cause, SENTENCE_CHARS),
        fix: line(&written.fix, SENTENCE_CHARS),
        rule: whole_rule(written, scrubber),
        applies_when: line(&written.applies_when, SENTENCE_CHARS),
        body: text::shorten(scrubber.clean(&written.body).trim(), BODY_CHARS),
        evidence: line(&written.evidence, SENTENCE_CHARS),
        scope: written.scope,
        confidence_num: written.confidence_num,
        tags: names(&written.tags),
        entities: names(&written.entities),
        causal_relations,
        guard: written.guard.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_a_file_as_reflect_does() {
        assert_eq!(
            file_stem("Don't re-run Café_v2.1 jobs", "Body text.\n"),
            "dont-rerun-cafév21-jobs-6f175c"
        );
    }
}
