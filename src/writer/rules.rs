//! The built-in writer. It needs no model: a sentence in which the person states a rule becomes a
//! low-confidence note that quotes it.

use crate::base::text;
use crate::cascade::cues::Cues;
use crate::model::lesson::{Action, Answer, Lesson};

const CONFIDENCE: f64 = 0.4;
const TITLE_CHARS: usize = 80;

/// A longer turn is mostly pasted, and the rules in it are somebody else's.
const MAX_TURN_CHARS: usize = 700;
const SENTENCE_BYTES: std::ops::RangeInclusive<usize> = 14..=400;

/// Orders that are about this moment, or are no orders at all.
const PASSING: [&str; 14] = [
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

pub fn answer(person_turns: &[String], cues: &Cues) -> Answer {
    let typed = person_turns.iter().filter(|turn| !looks_pasted(turn));
    let sentences = typed
        .flat_map(|turn| outside_code(turn))
        .flat_map(sentences);
    let rules = sentences.filter(|sentence| states_a_rule(sentence, cues));
    Answer {
        actions: rules
            .map(|rule| Action::Create(Box::new(learning(rule))))
            .collect(),
        dropped: Vec::new(),
    }
}

/// Nobody breaks a line by hand in the middle of a long sentence.
fn looks_pasted(turn: &str) -> bool {
    let is_wrapped = |(line, next): (&str, &str)| {
        line.len() > 60
            && line.trim_end().ends_with(char::is_alphabetic)
            && next
                .trim_start()
                .starts_with(|c: char| c.is_lowercase() || c == '`')
    };
    text::char_count(turn) > MAX_TURN_CHARS
        || turn.contains("[…]")
        || turn.lines().zip(turn.lines().skip(1)).any(is_wrapped)
}

fn outside_code(turn: &str) -> impl Iterator<Item = &str> {
    turn.split("```")
        .step_by(2)
        .flat_map(str::lines)
        .filter(|line| !line.trim_start().starts_with(['>', '#', '|', '[']))
}

fn sentences(line: &str) -> Vec<&str> {
    let ends_sentence = |(at, c): &(usize, char)| {
        let is_abbreviation = ["e.g", "i.e", "etc", " vs"]
            .iter()
            .any(|short| line[..*at].ends_with(short));
        "。！？".contains(*c)
            || (".!?".contains(*c) && line[at + 1..].starts_with(' ') && !is_abbreviation)
    };
    let ends = line
        .char_indices()
        .filter(ends_sentence)
        .map(|(at, c)| at + c.len_utf8())
        .chain([line.len()]);
    let pieces = ends.scan(0, |start, end| {
        Some(&line[std::mem::replace(start, end)..end])
    });
    pieces
        .map(|sentence| sentence.trim().trim_start_matches(['-', '*', ' ']))
        .collect()
}

fn states_a_rule(sentence: &str, cues: &Cues) -> bool {
    let lower = sentence.to_lowercase().replace('’', "'");
    let is_question = sentence.ends_with(['?', '？'])
        || ["can ", "could ", "should ", "do we ", "why ", "how "]
            .iter()
            .any(|opening| lower.starts_with(opening));
    let replaces = lower.trim_start_matches("please ").starts_with("use ")
        && [" instead", ", not ", " rather than "]
            .iter()
            .any(|turn| lower.contains(turn));
    SENTENCE_BYTES.contains(&sentence.len())
        && !is_question
        && !PASSING.iter().any(|phrase| lower.contains(phrase))
        && (cues.rules(sentence).next().is_some() || replaces)
}

fn title(rule: &str) -> String {
    let start = text::head(rule, TITLE_CHARS);
    if start == rule {
        rule.to_owned()
    } else {
        format!(
            "{}…",
            start.rsplit_once(' ').map_or(start, |(words, _)| words)
        )
    }
}

fn learning(sentence: &str) -> Lesson {
    let openings = [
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
    let mut rule = sentence;
    while let Some(opening) = openings
        .iter()
        .find(|opening| text::head(rule, opening.len()).eq_ignore_ascii_case(opening))
    {
        rule = &rule[opening.len()..];
    }
    let rule: String = text::head(rule, 1).to_uppercase() + &rule[text::head(rule, 1).len()..];
    Lesson {
        title: title(rule.trim_end_matches(['.', '!', '。'])),
        category: "preference".into(),
        key_insight: rule.clone(),
        body: "## How this note was made\nThe `rules` writer matched a phrase in what the person typed. No model has \
               judged whether it is meant to last."
            .into(),
        rule,
        evidence: sentence.to_owned(),
        confidence_num: Some(CONFIDENCE),
        tags: vec!["rules-writer".into()],
        ..Lesson::default()
    }
}
