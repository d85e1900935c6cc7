//! English words that indicate how a heading or a lead-in affects the rules after it.

const FORWARD: [&str; 4] = ["following", "follows", "below", "these"];
#[rustfmt::skip]
const BANS: [&str; 14] = [
    "no", "not", "never", "don", "dont", "donts", "avoid", "forbidden", "banned", "prohibited", "anti",
    "bad", "mistakes", "wrong",
];
const CONDITIONS: [&str; 9] = [
    "only", "unless", "except", "if", "when", "before", "after", "in", "for",
];

fn has_any(text: &str, cues: &[&str]) -> bool {
    let mut words = text.split(|c: char| !c.is_alphabetic());
    words.any(|word| cues.iter().any(|cue| word.eq_ignore_ascii_case(cue)))
}

/// Whether the text refers to what follows it, as "the following" does.
pub(super) fn points_forward(text: &str) -> bool {
    has_any(text, &FORWARD)
}

pub(super) fn is_a_ban(text: &str) -> bool {
    has_any(text, &BANS)
}

/// Whether a heading with this text may negate the rules below it, or restrict where they apply.
pub fn changes_rules(text: &str) -> bool {
    is_a_ban(text) || has_any(text, &CONDITIONS) || text.contains('/')
}
