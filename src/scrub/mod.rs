//! Removes private spans and secrets from text. Text is scrubbed before it is truncated, and again
//! before it is stored or logged.

mod anchors;
mod assigned;
pub mod erased;
mod names;
mod nearby;
#[cfg(test)]
mod planted;
mod shape;
pub mod tags;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::{Captures, Match, Regex};
use serde_json::Value;

use crate::config::SecretRule;
use crate::sys::text;
use shape::Shape;

/// The prefix of the placeholder that replaces a secret. The secret's class and `>` follow.
pub const REDACTED: &str = "<REDACTED:";

/// The longest text that is searched for keywords without building the Aho-Corasick searcher. A
/// hook scrubs only a note's rule or two, which takes less time than building it.
const SHORT_TEXT_BYTES: usize = 1000;

pub const BUILT_IN: &str = include_str!("../../policies/secrets.toml");

const GENERIC: &str = "generic_secret";

/// The expansion of `\<` in a built-in pattern. It also matches escape sequences, because in a log
/// or a URL no word boundary separates an escape from the token after it.
const WORD_START: &str = r"(?:\b|_|\\[nrt]|\\u[0-9A-Fa-f]{4}|%(?:25)?[0-9A-Fa-f]{2})";

/// The number of secrets removed, by class.
pub type Redactions = BTreeMap<String, u64>;

/// Removes secrets using the built-in rules and the user's. The rules are loaded on first use, and
/// a pattern is compiled only once its keyword appears: most runs have nothing to scrub, and most
/// text holds no secret.
pub struct Scrubber {
    pub user_rules: Vec<SecretRule>,
    loaded: OnceLock<SecretRuleSet>,
}

struct SecretRuleSet {
    rules: Vec<LazyRule>,
    keywords: Vec<String>,
    rule_of_keyword: Vec<usize>,
    /// The automaton that finds all the keywords in one pass.
    searcher: OnceLock<AhoCorasick>,
}

/// A rule that is parsed and compiled when it is first needed.
struct LazyRule {
    source: RuleSource,
    /// The class of the rule's secrets, and its pattern.
    compiled: OnceLock<(String, Regex)>,
}

enum RuleSource {
    /// The rule's table in [`BUILT_IN`]. It is tried only on a text that has one of its keywords.
    BuiltIn(&'static str),
    User(SecretRule),
}

fn built_in_tables() -> impl Iterator<Item = &'static str> {
    BUILT_IN.split("\n[[secret]]\n").skip(1)
}

fn built_in_rule(table: &str) -> SecretRule {
    let mut rule: SecretRule = toml::from_str(table).expect("the built-in secret rules parse");
    rule.pattern = rule.pattern.replace(r"\<", WORD_START);
    rule
}

/// Returns a built-in rule's keywords from their one line, which is JSON too. A hook has no time to
/// parse every table.
fn keywords_in(table: &str) -> Vec<String> {
    let list = table
        .lines()
        .find_map(|line| line.strip_prefix("keywords = "));
    serde_json::from_str(list.unwrap_or_default()).expect("each built-in rule has keywords")
}

impl LazyRule {
    fn compiled(&self) -> &(String, Regex) {
        self.compiled.get_or_init(|| {
            let rule = match &self.source {
                RuleSource::BuiltIn(table) => built_in_rule(table),
                RuleSource::User(rule) => rule.clone(),
            };
            let pattern =
                Regex::new(&rule.pattern).expect("patterns are checked when they are loaded");
            (rule.class, pattern)
        })
    }
}

impl SecretRuleSet {
    fn load(user_rules: &[SecretRule]) -> Self {
        let (mut sources, mut keywords, mut rule_of_keyword) = (Vec::new(), Vec::new(), Vec::new());
        for table in built_in_tables() {
            for keyword in keywords_in(table) {
                keywords.push(keyword.to_ascii_lowercase());
                rule_of_keyword.push(sources.len());
            }
            sources.push(RuleSource::BuiltIn(table));
        }
        // Ignore the user's keywords: they are only an optimisation, and a wrong one would leak.
        for rule in user_rules {
            let patterns = [
                Some(rule.pattern.clone()),
                anchors::to_word_boundaries(&rule.pattern),
            ];
            for pattern in patterns.into_iter().flatten() {
                sources.push(RuleSource::User(SecretRule {
                    pattern,
                    ..rule.clone()
                }));
            }
        }
        let lazy = |source| LazyRule {
            source,
            compiled: OnceLock::new(),
        };
        Self {
            rules: sources.into_iter().map(lazy).collect(),
            keywords,
            rule_of_keyword,
            searcher: OnceLock::new(),
        }
    }

    /// Visits the index in `keywords` of each keyword that `text` contains, ignoring ASCII case.
    fn each_keyword_in(&self, text: &str, mut visit: impl FnMut(usize)) {
        if text.len() <= SHORT_TEXT_BYTES && self.searcher.get().is_none() {
            let text = text.to_ascii_lowercase();
            for (position, keyword) in self.keywords.iter().enumerate() {
                if text.contains(keyword) {
                    visit(position);
                }
            }
            return;
        }
        let searcher = self.searcher.get_or_init(|| {
            AhoCorasick::builder()
                .ascii_case_insensitive(true)
                .kind(Some(AhoCorasickKind::DFA))
                .build(&self.keywords)
                .expect("the built-in keywords are few")
        });
        for keyword in searcher.find_overlapping_iter(text) {
            visit(keyword.pattern().as_usize());
        }
    }

    /// Returns the range and class of each match of each rule. Every rule sees the original text,
    /// so that one replacement cannot hide another rule's match.
    fn find(&self, text: &str) -> Vec<(Range<usize>, &str)> {
        let mut has_keyword = vec![false; self.rules.len()];
        self.each_keyword_in(text, |keyword| {
            has_keyword[self.rule_of_keyword[keyword]] = true
        });
        let mut found = Vec::new();
        for (rule, has_keyword) in self.rules.iter().zip(has_keyword) {
            if matches!(rule.source, RuleSource::BuiltIn(_)) && !has_keyword {
                continue;
            }
            let (class, pattern) = rule.compiled();
            for captures in pattern.captures_iter(text) {
                if let Some(secret) = secret_in(&captures) {
                    found.push((secret.range(), class.as_str()));
                }
            }
        }
        found
    }
}

/// Returns the part of a match that is to be redacted, if any.
fn secret_in<'a>(captures: &Captures<'a>) -> Option<Match<'a>> {
    if let Some(value) = captures.name("unless_readable") {
        return (!Shape::of(value.as_str()).is_readable()).then_some(value);
    }
    if let Some(value) = captures.name("unless_variable") {
        let is_variable = value.as_str().contains(":${") && value.as_str().ends_with('}');
        return (!is_variable).then_some(value);
    }
    let named = captures.name("secret").or(captures.name("other_secret"));
    named.or(captures.get(0))
}

impl Scrubber {
    pub fn new(user_rules: &[SecretRule]) -> Self {
        Self {
            user_rules: user_rules.to_vec(),
            loaded: OnceLock::new(),
        }
    }

    /// Removes private spans and secrets from a standalone text, as opposed to a turn of a
    /// dialogue.
    pub fn clean(&self, text: &str) -> String {
        let public = tags::OpenSpans::default().strip(&text::printable(text), &mut 0);
        self.redact(public, &mut Redactions::new())
    }

    /// Applies [`Self::clean`] to every string in a JSON value. A field's name can mark its value
    /// as a secret, as it would in text.
    pub fn clean_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.clean(text),
            Value::Array(items) => {
                for item in items {
                    self.clean_json(item);
                }
            }
            Value::Object(fields) => {
                for (name, field) in fields {
                    self.clean_json(field);
                    if field
                        .as_str()
                        .is_some_and(|text| assigned::is_secret(name, text))
                    {
                        *field = format!("{REDACTED}{GENERIC}>").into();
                    }
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    /// Replaces each secret by a placeholder, and counts it under its class.
    pub fn redact(&self, text: String, counts: &mut Redactions) -> String {
        let rules = self
            .loaded
            .get_or_init(|| SecretRuleSet::load(&self.user_rules));
        let mut found = rules.find(&text);
        for value in [assigned::find(&text), nearby::find(&text)].concat() {
            found.push((value, GENERIC));
        }
        if found.is_empty() {
            text
        } else {
            replace(&text, found, counts)
        }
    }
}

/// Replaces the ranges in `found` with placeholders, and counts them. Overlapping secrets become
/// one placeholder, with the class of the one that starts first.
fn replace(text: &str, mut found: Vec<(Range<usize>, &str)>, counts: &mut Redactions) -> String {
    // The sort is stable, so a rule's class wins over a generic match that starts at the same byte.
    found.sort_by_key(|(range, _)| range.start);
    let mut redacted = String::with_capacity(text.len());
    let mut copied = 0;
    for (range, class) in found {
        if range.start >= copied && !text[range.start..].starts_with(REDACTED) {
            redacted.extend([&text[copied..range.start], REDACTED, class, ">"]);
            *counts.entry(class.to_owned()).or_default() += 1;
            copied = range.end;
        } else if range.start < copied {
            copied = copied.max(range.end);
        }
    }
    redacted + &text[copied..]
}
