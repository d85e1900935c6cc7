//! Finds a writer's quote in what it was shown: who said it, and when.

use std::sync::LazyLock;

use chrono::SubsecRound;
use regex::Regex;
use strum::Display;

use crate::base::clock::Time;
use crate::base::text;
use crate::model::attempt::Shown;
use crate::model::lesson::Provenance;

/// A shorter quote would be found in any session.
const MIN_QUOTE_BYTES: usize = 8;

/// Markdown's marks, and the quotation marks that a model swaps for one another.
const MARKS: &str = "*_`~#>-…\"“”'‘’";

#[derive(Clone, Copy, Debug, Default, PartialEq, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Speaker {
    Person,
    Agent,
    #[default]
    #[strum(serialize = "unverified")]
    Nobody,
}

/// Who said what a note rests on, and when.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Said {
    pub by: Speaker,
    /// In whole seconds, as notes are dated.
    pub at: Time,
}

impl Said {
    /// For a note that comes from no session, and so is as new as its making.
    pub fn on_reading(by: Speaker, provenance: &Provenance) -> Self {
        Self {
            by,
            at: provenance.at.trunc_subsecs(0),
        }
    }

    /// What is known of a quote. One that is not the person's is dated by the end of the session.
    /// `read_at` is when the session was read, which nothing in it can be later than.
    pub fn of(quote: &str, shown: &Shown, read_at: Time) -> Self {
        let quote = bare(without_label(quote));
        let holds_it = |turn: &String| holds(turn, &quote);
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

/// Whether two quotes are of the same words, or one is a part of the other.
pub fn overlap(one: &str, other: &str) -> bool {
    holds(one, &bare(other)) || holds(other, &bare(one))
}

/// Whether the person said both quotes, and in different turns.
pub fn are_apart(one: &str, other: &str, shown: &Shown) -> bool {
    let (one, other) = (bare(without_label(one)), bare(without_label(other)));
    let is_found = |quote| shown.person.iter().any(|turn| holds(turn, quote));
    let are_together = shown
        .person
        .iter()
        .any(|turn| holds(turn, &one) && holds(turn, &other));
    is_found(&one) && is_found(&other) && !are_together
}

fn holds(turn: &str, bare_quote: &str) -> bool {
    static LINK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\[([^\]]*)\]\([^)]*\)").expect("a valid pattern"));
    let is_in = |turn: &str| {
        let turn = bare(turn);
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

/// The text without spacing and marks.
fn bare(text: &str) -> String {
    let mut bare = text::printable(text).into_owned();
    bare.retain(|c| !c.is_whitespace() && !MARKS.contains(c));
    bare
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quote_belongs_to_whoever_said_it() {
        let shown = Shown {
            person: vec!["Pin the base image by digest.".into(), "tabs".into()],
            agent: vec![
                "I will pin the base image, and the lockfile too.".into(),
                "- **It's** the `cache`,\n- see [the log](build.txt) first".into(),
            ],
            ..Shown::default()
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
                Said::of(quote, &shown, Time::default()).by,
                speaker,
                "{quote}"
            );
        }
    }
}
