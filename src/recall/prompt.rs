//! Chooses the notes for a prompt: those that are new to the context, and those that match it.

use anyhow::{Result, ensure};

use super::OmissionReason;
use super::message::RecallMessage;
use crate::notes::search::Hit;
use crate::scrub::tags::OpenSpans;

const MAX_NOTES: usize = 3;

/// How many of the closest notes are candidates. Some of them may have been given before.
pub const MAX_CANDIDATES: usize = 10;

const MAX_PROMPT_BYTES: usize = 256 << 10;

/// Returns the prompt's text to search with, without tagged spans such as our own notes. Copilot
/// starts a sub-agent's prompt with the notes that we gave it.
pub fn searchable_text(prompt: &str) -> Result<String> {
    ensure!(
        prompt.len() <= MAX_PROMPT_BYTES,
        "the prompt is longer than the limit of {} KiB",
        MAX_PROMPT_BYTES >> 10
    );
    Ok(OpenSpans::default().strip(prompt, &mut 0))
}

/// Adds up to `MAX_NOTES` new and matching notes to the message. `closest` and `new` must each be
/// sorted best first.
pub(super) fn fill(message: &mut RecallMessage<'_>, closest: &[Hit], new: &[&Hit]) {
    let matches = Vec::from_iter(closest.iter().filter(|hit| hit.is_match(&closest[0])));
    // A long list of new notes takes many prompts to give, so then the matches go first.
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

/// Records why each of the closest notes is left out, unless the message already has a reason.
pub(super) fn record_omissions(message: &mut RecallMessage<'_>, closest: &[Hit]) {
    for hit in closest {
        if !hit.is_close_enough() {
            message.leave_out(hit, OmissionReason::WeakMatch);
        } else if !hit.is_match(&closest[0]) || message.count() >= MAX_NOTES {
            message.leave_out(hit, OmissionReason::Outranked);
        }
    }
}
