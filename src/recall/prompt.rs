//! What a prompt is given: the notes that are new to its context, and those that match it.

use anyhow::{Result, ensure};

use super::Cut;
use super::message::Message;
use super::search::Hit;
use crate::scrub::tags::OpenSpans;

const MAX_NOTES: usize = 3;

/// How many of the closest notes are weighed. Some of them may have been given before.
pub const CLOSEST: usize = 10;

const MAX_PROMPT_BYTES: usize = 256 << 10;

/// The words to match. Copilot starts a sub-agent's prompt with the notes that we gave it.
pub fn words_of(prompt: &str) -> Result<String> {
    ensure!(
        prompt.len() <= MAX_PROMPT_BYTES,
        "the prompt is longer than the limit of {} KiB",
        MAX_PROMPT_BYTES >> 10
    );
    Ok(OpenSpans::default().strip(prompt, &mut 0))
}

/// `closest` and `new` are each in the order of their scores.
pub(super) fn fill(message: &mut Message<'_>, closest: &[Hit], new: &[&Hit]) {
    let matches = Vec::from_iter(closest.iter().filter(|hit| hit.is_match(&closest[0])));
    // A long list of new notes takes many prompts, and must not keep their matches from them.
    let wanted = if new.len() <= MAX_NOTES {
        [new, &matches].concat()
    } else {
        [&matches, new].concat()
    };
    for hit in wanted {
        if message.count() < MAX_NOTES {
            message.add_all(&[hit], 0.0);
        }
    }
}

/// Why each of the closest notes is not given, unless the message knows a better reason.
pub(super) fn explain(message: &mut Message<'_>, closest: &[Hit]) {
    for hit in closest {
        if !hit.is_close_enough() {
            message.leave_out(hit, Cut::WeakMatch);
        } else if !hit.is_match(&closest[0]) || message.count() >= MAX_NOTES {
            message.leave_out(hit, Cut::Outranked);
        }
    }
}
