//! Runs recall for a hook event, and tracks which notes the agent's context has.

use std::time::Instant;

use anyhow::{Result, ensure};

use super::Hook;
use super::payload::StartSource;
use crate::ids::NoteId;
use crate::notes::index::database::{Database, Freshness};
use crate::recall::{Recall, Recalled, why_off};
use crate::session::harness::hooks::HookEvent;
use crate::session::record::context::AgentContext;
use crate::sys::clock;

pub(super) fn is_on(hook: &Hook<'_>) -> bool {
    why_off(&hook.app.config, hook.harness).is_none()
}

/// Returns the state of the agent's context at this event, derived from the saved state.
pub(super) fn current_context(hook: &Hook<'_>, saved: Option<AgentContext>) -> AgentContext {
    let fresh = || {
        let folder = hook.payload.folder().map(ToOwned::to_owned);
        AgentContext::new(folder, hook.project().cloned())
    };
    let is_start = matches!(
        hook.event,
        HookEvent::SessionStart | HookEvent::SubagentStart
    );
    if !is_start {
        return saved.unwrap_or_else(fresh);
    }
    match (saved, hook.payload.source) {
        (Some(mut context), StartSource::Compact) => {
            context.forget(|_| true);
            context
        }
        (Some(mut context), StartSource::Resume) => {
            if hook.harness.hook_settings().loses_start_context_on_resume {
                context.forget(|given| given.at_start);
            }
            context
        }
        // The first prompt's hook ran before this one, and its notes are already in the context.
        (Some(context), StartSource::New) => AgentContext {
            needs_start: true,
            ..context
        },
        _ => AgentContext {
            needs_start: true,
            ..fresh()
        },
    }
}

pub(super) fn recall<'a>(
    hook: &'a Hook<'_>,
    context: &'a AgentContext,
    prompt: Option<&'a str>,
    deadline: Instant,
) -> Recall<'a> {
    Recall {
        app: hook.app,
        harness: hook.harness,
        event: hook.event,
        prompt,
        context,
        deadline,
    }
}

pub(super) fn ids_in(recalled: &Recalled) -> Vec<NoteId> {
    let given = recalled.given.iter();
    given.map(|(hit, _)| hit.card.id.clone()).collect()
}

/// Runs recall for any event but a session's start, and returns the reply to print. These events
/// are frequent, so they use the saved index without checking every file.
pub(super) fn answer(hook: &Hook<'_>, prompt: Option<&str>) -> Result<Option<String>> {
    if !is_on(hook) {
        return Ok(None);
    }
    let id = hook.payload.context_id()?;
    // Most tool calls end with nothing to give, and need no lock to see that.
    let needs_start = || {
        hook.app
            .state
            .sessions
            .get(&hook.session())?
            .context(id)
            .filter(|it| it.needs_start)
    };
    if hook.event == HookEvent::ToolDone && needs_start().is_none() {
        return Ok(None);
    }
    let deadline = Instant::now() + hook.app.settings().recall_timeout;
    // The record is locked only once the index is there, so that a rebuild holds up no other hook.
    let recall_locked = |database: &Database| {
        let locked = hook.lock_record()?;
        let context = current_context(hook, locked.record.context(id));
        let recalled = recall(hook, &context, prompt, deadline).run(database)?;
        Ok((locked, recalled))
    };
    let (mut locked, recalled) = Database::with(
        &hook.app.notebook,
        Freshness::Saved,
        deadline,
        recall_locked,
    )?;
    ensure!(
        Instant::now() < deadline,
        "finding the notes took longer than `recall_timeout`"
    );
    let ids = ids_in(&recalled);
    locked.record.set_context(id, &recalled.context)?;
    locked.record.add_given(&ids, clock::now());
    locked.save()?;
    if !ids.is_empty() {
        hook.log_recalled(ids.len());
    }
    let reply = |text| hook.harness.reply(hook.event, Some(text), None).to_string();
    Ok(recalled.text.map(reply))
}

/// Lets each guard fire in the context again after a compaction. Forgets the context's notes too if the
/// harness then sends no start event, so that the next prompt or tool call gives them again.
pub(super) fn before_compaction(hook: &Hook<'_>) -> Result<()> {
    let Ok(id) = hook.payload.context_id() else {
        return Ok(());
    };
    let mut locked = hook.lock_record()?;
    locked.record.guards.forget_context(id);
    if !hook.harness.hook_settings().starts_after_compaction && is_on(hook) {
        let mut context = current_context(hook, locked.record.context(id));
        context.forget(|_| true);
        locked.record.set_context(id, &context)?;
    }
    locked.save()
}
