//! Locates a writer's quote in the slice, to establish who said it and when.

use std::sync::LazyLock;

use chrono::SubsecRound;
use regex::Regex;
use strum::{Display, EnumString};

use crate::notes::file::lesson::Provenance;
use crate::session::cascade::shown::ShownToWriter;
use crate::sys::clock::Time;
use crate::sys::text;

/// The minimum length for a quote to match part of a turn. A shorter one would match any session.
const MIN_QUOTE_BYTES: usize = 8;

/// The characters ignored when matching quotes: Markdown syntax, and the quotation marks that a
/// model swaps for one another.
const MARKS: &str = "*_`~#>-…\"“”'‘’";

/// Who said a quote. `Nobody` means that the quote was not found in the session.
#[derive(Clone, Copy, Debug, Default, PartialEq, Display, EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Speaker {
    Person,
    Agent,
    #[default]
    #[strum(serialize = "unverified")]
    Nobody,
}

/// Who said the quote that supports a note, and when.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Attribution {
    pub by: Speaker,
    /// When the quote was said, in whole seconds like a note's dates.
    pub at: Time,
}

impl Attribution {
    /// Returns the attribution for a note that comes from no session, dated when the note is made.
    pub fn without_session(by: Speaker, provenance: &Provenance) -> Self {
        Self {
            by,
            at: provenance.at.trunc_subsecs(0),
        }
    }

    /// Finds who said a quote, and when. A quote that is not the user's is dated at the end of the
    /// session. `read_at`, when the session was read, is the upper bound for the time.
    pub fn of(quote: &str, shown: &ShownToWriter, read_at: Time) -> Self {
        let quote = normalize(without_label(quote));
        let holds_it = |turn: &String| contains_quote(turn, &quote);
        let (by, time) = if let Some(turn) = shown.person.iter().rposition(holds_it) {
            (Speaker::Person, shown.person_times.get(turn).copied())
        } else if shown.agent.iter().any(holds_it) {
            (Speaker::Agent, None)
        } else {
            (Speaker::Nobody, None)
        };
        let at = time.or(shown.last_time).unwrap_or(read_at);
        Self {
            by,
            at: at.min(read_at).trunc_subsecs(0),
        }
    }
}

/// Whether two quotes have the same words, or one contains the other.
pub fn overlap(one: &str, other: &str) -> bool {
    contains_quote(one, &normalize(other)) || contains_quote(other, &normalize(one))
}

/// Whether the user said both quotes, and in different turns.
pub fn are_in_different_turns(one: &str, other: &str, shown: &ShownToWriter) -> bool {
    let (one, other) = (
        normalize(without_label(one)),
        normalize(without_label(other)),
    );
    let is_found = |quote| shown.person.iter().any(|turn| contains_quote(turn, quote));
    let are_together = shown
        .person
        .iter()
        .any(|turn| contains_quote(turn, &one) && contains_quote(turn, &other));
    is_found(&one) && is_found(&other) && !are_together
}

/// Whether the user's turn with this quote says that it makes an exception for once.
///
/// The writer is told not to reverse a rule for that. These English cues catch the plainest cases in
/// which it does so all the same.
pub fn is_for_once(quote: &str, shown: &ShownToWriter) -> bool {
    static CUE: LazyLock<Regex> = LazyLock::new(|| {
        let occasion = "(time|one|task|commit|change|fix|pr|session)";
        let cues = format!(
            r"(?i-u)\b(this once|for once|one[- ]off|as an exception|make an exception|(just|only) (for (now|today)|(for )?this {occasion})|this {occasion} only|for this one)\b"
        );
        Regex::new(&cues).expect("a valid pattern")
    });
    turn_has(&CUE, quote, shown)
}

/// Whether the user's turn with this quote may be meant only for now. A correction can have these words
/// too, so they only keep a rule from being reversed.
pub fn is_for_now(quote: &str, shown: &ShownToWriter) -> bool {
    static CUE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\b(this time|for now|for today)\b").expect("a valid pattern")
    });
    turn_has(&CUE, quote, shown)
}

fn turn_has(cue: &Regex, quote: &str, shown: &ShownToWriter) -> bool {
    let quote = normalize(without_label(quote));
    let mut turns = shown.person.iter();
    turns
        .rfind(|turn| contains_quote(turn, &quote))
        .is_some_and(|turn| cue.is_match(turn))
}

fn contains_quote(turn: &str, bare_quote: &str) -> bool {
    static LINK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\[([^\]]*)\]\([^)]*\)").expect("a valid pattern"));
    let is_in = |turn: &str| {
        let turn = normalize(turn);
        turn == bare_quote || (bare_quote.len() >= MIN_QUOTE_BYTES && turn.contains(bare_quote))
    };
    if bare_quote.is_empty() {
        return false;
    }
    is_in(turn) || (turn.contains("](") && is_in(&LINK.replace_all(turn, "$1")))
}

fn without_label(quote: &str) -> &str {
    let quote = quote.trim_start();
    match quote.split_once(']') {
        Some((label, rest)) if label.starts_with("[person") || label.starts_with("[agent") => rest,
        _ => quote,
    }
}

/// Returns the text without whitespace and `MARKS`.
fn normalize(text: &str) -> String {
    let mut bare = text::printable(text).into_owned();
    bare.retain(|c| !c.is_whitespace() && !MARKS.contains(c));
    bare
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exception_for_once_is_told_by_the_whole_turn() {
        for (more, expected) in [
            ("Just this once.", true),
            ("It is a one-off.", true),
            ("Only for this PR, though.", true),
            ("This time only!", true),
            ("Only for this repository.", false),
            ("I noticed it just now.", false),
            ("Once the build is green.", false),
        ] {
            let shown = ShownToWriter {
                person: vec![
                    "Just this once, hurry.".into(),
                    format!("Skip the linter. {more}"),
                ],
                ..ShownToWriter::default()
            };
            assert_eq!(is_for_once("Skip the linter", &shown), expected, "{more}");
        }
    }

    #[test]
    fn a_quote_belongs_to_whoever_said_it() {
        let shown = ShownToWriter {
            person: vec!["Pin the base image by digest.".into(), "tabs".into()],
            agent: vec![
                "I will pin the base image, and the lockfile too.".into(),
                "- **It's** the `cache`,\n- see [the log](build.txt) first".into(),
            ],
            ..ShownToWriter::default()
        };
        for (quote, speaker) in [
            ("the base\n  image", Speaker::Person),
            ("[person] “Pin the base image…”", Speaker::Person),
            ("tabs", Speaker::Person),
            ("the lockfile too", Speaker::Agent),
            ("It’s the cache, see the log first", Speaker::Agent),
            ("digest", Speaker::Nobody),
            ("Pin every image", Speaker::Nobody),
            ("**", Speaker::Nobody),
            ("", Speaker::Nobody),
        ] {
            assert_eq!(
                Attribution::of(quote, &shown, Time::default()).by,
                speaker,
                "{quote}"
            );
        }
    }
}
