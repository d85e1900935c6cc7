//! Distinguishes a prompt sent by a stop hook from the user's own, where the transcript does not.
//! The only evidence is `stop_hook_active` in the payload at the end of that turn.

use anyhow::Result;

use super::Hook;
use crate::session::harness::transcripts;
use crate::session::record::hook_facts::PromptKey;

/// Returns the key of the session's hook facts, or `None` if its harness's transcripts say who wrote a
/// prompt.
fn facts_key(hook: &Hook<'_>) -> Option<String> {
    if !hook.harness.hook_settings().hides_stop_hook_prompts {
        return None;
    }
    let transcript = hook.payload.transcript(hook.harness, hook.event)?;
    Some(transcripts::guess_session(&transcript))
}

/// Saves the prompt's key until its turn ends. Returns whether a stop hook is known to have sent
/// the same prompt before.
pub(super) fn record_prompt(hook: &Hook<'_>) -> Result<bool> {
    let Some(name) = facts_key(hook) else {
        return Ok(false);
    };
    let state = &hook.app.state;
    let words = (hook.harness.format().typed_part)(&hook.payload.prompt);
    let key = words.as_deref().map(PromptKey::of);
    state
        .sessions
        .update(&hook.session(), |marker| marker.last_prompt = key)?;
    Ok(key.is_some_and(|key| state.hook_facts.get(&name).sent_back.contains(&key)))
}

/// Records that the last prompt was a stop hook's, if it was.
pub(super) fn record_turn_end(hook: &Hook<'_>) -> Result<()> {
    let state = &hook.app.state;
    if hook.payload.stop_hook_active
        && let Some(name) = facts_key(hook)
        && let Some(key) = state
            .sessions
            .get(&hook.session())
            .and_then(|it| it.last_prompt)
    {
        state.hook_facts.update(&name, |facts| {
            if !facts.sent_back.contains(&key) {
                facts.sent_back.push(key);
            }
        })?;
    }
    Ok(())
}
