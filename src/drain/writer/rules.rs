//! The built-in `rules` writer, which needs no model. A sentence in which the user states a rule
//! becomes a low-confidence note that quotes the sentence.

use std::ops::Range;

use anyhow::Result;

use super::reply::Reply;
use super::{Call, Checkup, Metering, RunProgram, Writer, WriterProperties, process};
use crate::config::{Settings, WriterKind};
use crate::notes::file::lesson::{Answer, Lesson, WriterAction};
use crate::session::cascade::cues::Cues;
use crate::store::attempt::{Attempt, Spool};
use crate::store::queue::entry::Entry;
use crate::sys::text;

const CONFIDENCE: f64 = 0.4;

/// The longest turn that is searched. A longer turn is mostly pasted, so its rules are not the
/// user's own.
const MAX_TURN_CHARS: usize = 700;
const SENTENCE_BYTES: std::ops::RangeInclusive<usize> = 14..=400;

/// Phrases that show that a sentence is a one-off instruction, or no instruction at all.
const ONE_OFF_PHRASES: [&str; 14] = [
    "never mind",
    "don't know",
    "dont know",
    "don't think",
    "don't worry",
    "don't see",
    "don't understand",
    "don't care",
    " yet",
    "for now",
    "right now",
    "this time",
    "don't do that",
    "don't do anything",
];
const QUESTION_OPENINGS: [&str; 6] = ["can ", "could ", "should ", "do we ", "why ", "how "];

/// Pronouns that refer to something on the screen, and so rule a sentence out, unless one of the
/// `PROJECT_NOUNS` nouns follows, as in "this project".
const PRONOUNS: [&str; 6] = ["this", "that", "it", "these", "those", "them"];
const PROJECT_NOUNS: [&str; 5] = ["repo", "repository", "project", "codebase", "team"];

/// Words that turn a cue such as "never" or "don't" into a report or a feeling, not an instruction.
#[rustfmt::skip]
const REPORTING_WORDS: [&str; 17] = [
    "seen", "said", "told", "heard", "been", "done", "made", "had", "was", "like", "want", "believe",
    "works", "fails", "happens", "breaks", "same",
];

/// Opening words that are stripped from a rule.
const LEAD_INS: [&str; 10] = [
    "no, ",
    "no. ",
    "also, ",
    "also ",
    "and ",
    "but ",
    "please ",
    "actually, ",
    "ok, ",
    "yes, ",
];

pub struct RulesWriter;

impl Writer for RulesWriter {
    fn properties(&self) -> WriterProperties {
        WriterProperties {
            kind: WriterKind::Rules,
            account: "rules",
            metering: Metering::Free,
            login: None,
            reads_known_notes: false,
            has_tools: false,
        }
    }

    fn program<'a>(&self, _settings: &'a Settings) -> Option<&'a str> {
        None
    }

    fn model(&self, _settings: &Settings) -> String {
        String::new()
    }

    fn signature(&self, _settings: &Settings) -> String {
        <&str>::from(self.properties().kind).into()
    }

    fn destination(&self, _settings: &Settings) -> String {
        "is read by the built-in rules writer. Nothing is sent anywhere".into()
    }

    fn describe_call(&self, _settings: &Settings, _entry: &Entry) -> String {
        "the rules writer on".into()
    }

    fn describe_no_output(&self, _exit_code: i32, _stderr: &str) -> String {
        "the rules writer gave no answer".into()
    }

    fn call(&self, call: &Call<'_>) -> Result<Reply> {
        let mut answer = Answer::default();
        if let Some(sent) = call.attempt.work.sent() {
            for turn in &sent.shown.person {
                for rule in rules_in(turn, call.cues) {
                    answer
                        .actions
                        .push(WriterAction::Create(Box::new(lesson(rule))));
                }
            }
        }
        Ok(Reply::answered(answer))
    }

    /// A free call is never reserved, so there is nothing to recover.
    fn recover(&self, _attempt: &Attempt, _spool: &Spool) -> Result<Reply> {
        Ok(Reply::no_output(&process::interrupted()))
    }

    fn check(&self, _settings: &Settings, _ask: &RunProgram<'_>) -> Option<Checkup> {
        None
    }
}

/// Returns the sentences of a user's turn that state a rule.
fn rules_in<'a>(turn: &'a str, cues: &Cues) -> Vec<&'a str> {
    let mut rules = Vec::new();
    if looks_pasted(turn) {
        return rules;
    }
    let outside_code = turn.split("```").step_by(2);
    for line in outside_code.flat_map(str::lines) {
        // Skip quotes, headings, tables and our own placeholders.
        if line.trim_start().starts_with(['>', '#', '|', '[']) {
            continue;
        }
        for sentence in sentences(line) {
            let sentence = sentence.trim().trim_start_matches(['-', '*', ' ']);
            if states_a_rule(sentence, cues) {
                rules.push(sentence);
            }
        }
    }
    rules
}

fn looks_pasted(turn: &str) -> bool {
    if text::char_count(turn) > MAX_TURN_CHARS || turn.contains("[…]") {
        return true;
    }
    // Nobody breaks a line by hand in the middle of a long sentence.
    turn.lines().zip(turn.lines().skip(1)).any(|(line, next)| {
        line.len() > 60
            && line.trim_end().ends_with(char::is_alphabetic)
            && next
                .trim_start()
                .starts_with(|c: char| c.is_lowercase() || c == '`')
    })
}

fn sentences(line: &str) -> Vec<&str> {
    let mut sentences = Vec::new();
    let mut start = 0;
    for (at, c) in line.char_indices() {
        let end = at + c.len_utf8();
        let is_abbreviation = ["e.g", "i.e", "etc", " vs"]
            .iter()
            .any(|short| line[..at].ends_with(short));
        let is_spaced_stop = ".!?".contains(c) && line[end..].starts_with(' ') && !is_abbreviation;
        if is_spaced_stop || "。！？".contains(c) {
            sentences.push(&line[start..end]);
            start = end;
        }
    }
    sentences.push(&line[start..]);
    sentences
}

fn states_a_rule(sentence: &str, cues: &Cues) -> bool {
    let lower = sentence.to_lowercase().replace('’', "'");
    let is_question = sentence.ends_with(['?', '？'])
        || QUESTION_OPENINGS
            .iter()
            .any(|opening| lower.starts_with(opening));
    let is_passing = ONE_OFF_PHRASES.iter().any(|phrase| lower.contains(phrase));
    if !SENTENCE_BYTES.contains(&sentence.len()) || is_question || is_passing {
        return false;
    }
    let names_a_replacement = lower.trim_start_matches("please ").starts_with("use ")
        && [" instead", ", not ", " rather than "]
            .iter()
            .any(|words| lower.contains(words));
    let is_order = |cue: Range<usize>| !is_complaint(&sentence[cue.end..]);
    (names_a_replacement && !is_complaint(&lower)) || cues.rules(sentence).any(is_order)
}

/// Whether the words after a cue describe what has just happened, and so state no lasting rule.
fn is_complaint(after_cue: &str) -> bool {
    let lower = after_cue.to_lowercase();
    let words: Vec<_> = lower
        .split(|c: char| c.is_whitespace() || ",.!:;".contains(c))
        .filter(|word| !word.is_empty())
        .collect();
    let is_report = |word: &str| {
        let is_past = word.ends_with("ed") && !word.ends_with("eed") && word != "embed";
        is_past || REPORTING_WORDS.contains(&word)
    };
    let is_pointer = |word: &str, rest: &[&str]| {
        PRONOUNS.contains(&word)
            && !rest
                .first()
                .is_some_and(|next| PROJECT_NOUNS.contains(next))
    };
    match words[..] {
        [.., "again"] => true,
        ["have" | "the", word, ..] => is_report(word),
        ["ensure" | "check" | "verify", "that", ..] => false,
        [first, second, ..] => {
            is_report(first) || is_pointer(first, &words[1..]) || is_pointer(second, &words[2..])
        }
        [only] => is_report(only) || is_pointer(only, &[]),
        [] => false,
    }
}

/// Returns the sentence without its lead-in words, and capitalised.
fn as_rule(sentence: &str) -> String {
    let mut rule = sentence;
    while let Some(lead_in) = LEAD_INS
        .iter()
        .find(|words| text::head(rule, words.len()).eq_ignore_ascii_case(words))
    {
        rule = &rule[lead_in.len()..];
    }
    let (first, rest) = rule.split_at(text::head(rule, 1).len());
    first.to_uppercase() + rest
}

fn lesson(sentence: &str) -> Lesson {
    let rule = as_rule(sentence);
    Lesson {
        category: "preference".into(),
        key_insight: rule.clone(),
        body: "## How this note was made\nThe `rules` writer matched a phrase in what the person \
               typed. No model has judged whether it is meant to last."
            .into(),
        evidence: sentence.to_owned(),
        confidence_num: Some(CONFIDENCE),
        tags: vec!["rules-writer".into()],
        ..Lesson::of_rule(&rule)
    }
}
