//! Runs the guards at each event of a session, and returns their answer in the harness's format.

use std::path::Path;

use anyhow::Result;

use super::Hook;
use crate::guard::firing::Effect;
use crate::notes::guard::checker::FiredGuard;
use crate::notes::guard::enforce::{self, Caller, Moment};
use crate::notes::guard::message;
use crate::project::Project;
use crate::session::record::guards::GuardRecord;

/// Returns the reply that denies the tool call or mentions a rule. After an error the call runs.
pub(super) fn before_tool(hook: &Hook<'_>) -> Result<Option<String>> {
    let fired = fire(hook, Moment::Call(&hook.payload.tool_use(hook.harness)))?;
    let reply = match fired.first().map(|it| it.effect) {
        Some(Effect::Deny) => hook.harness.denial(&message::denial(&fired)),
        Some(Effect::Mention) if !hook.defers_mentions() => {
            let mention = message::mention(&fired);
            hook.harness.reply(hook.event, Some(mention), None)
        }
        _ => return Ok(None),
    };
    Ok(Some(reply.to_string()))
}

/// Returns the reply with the mentions that could not be given before the tool, if there are any.
pub(super) fn after_tool(hook: &Hook<'_>) -> Result<Option<String>> {
    let mut mentions = Vec::new();
    if hook.defers_mentions() {
        update(hook, |record| {
            mentions = std::mem::take(&mut record.waiting_mentions);
        })?;
    }
    if mentions.is_empty() {
        return Ok(None);
    }
    let reply = hook
        .harness
        .reply(hook.event, Some(mentions.join("\n")), None);
    Ok(Some(reply.to_string()))
}

/// Ends the guards' quiet if the user wrote the prompt. Our own send-back and a harness's notices come
/// as prompts too.
pub(super) fn at_prompt(hook: &Hook<'_>, prompt: &str) -> Result<()> {
    if hook.payload.is_from_subagent() || (hook.harness.format().typed_part)(prompt).is_none() {
        return Ok(());
    }
    update(hook, GuardRecord::begin_prompt)
}

/// Returns the reply that sends the agent back, if a step is still owed.
pub(super) fn at_turn_end(hook: &Hook<'_>) -> Result<Option<String>> {
    if hook.payload.is_from_subagent() {
        return Ok(None);
    }
    let is_continuation = hook.payload.stop_hook_active;
    let fired = fire(hook, Moment::Finish { is_continuation })?;
    if fired.is_empty() {
        return Ok(None);
    }
    let reply = hook.harness.send_back(&message::send_back(&fired));
    Ok(Some(reply.to_string()))
}

fn fire(hook: &Hook<'_>, moment: Moment<'_>) -> Result<Vec<FiredGuard>> {
    let (app, sessions) = (hook.app, &hook.app.state.sessions);
    let fired = enforce::fire(app.matcher(), &app.notebook, sessions, hook, moment)?;
    for one in &fired {
        let done = match one.effect {
            Effect::Mention => "mentioned a rule",
            Effect::Deny => "denied a call",
            Effect::SendBack => "sent the agent back",
        };
        hook.log(&format!(
            "{done} ({} {} at `{}`)",
            one.action, one.id, one.pattern
        ));
    }
    Ok(fired)
}

/// Changes the guards' part of the session's record. Most often nothing changes, and no lock is taken.
fn update(hook: &Hook<'_>, mut change: impl FnMut(&mut GuardRecord)) -> Result<()> {
    let (sessions, session) = (&hook.app.state.sessions, hook.session());
    let Some(saved) = sessions.get(&session) else {
        return Ok(());
    };
    let mut changed = saved.guards.clone();
    change(&mut changed);
    if changed == saved.guards {
        return Ok(());
    }
    sessions.update(&session, |record| change(&mut record.guards))
}

impl Caller for Hook<'_> {
    fn session(&self) -> String {
        Hook::session(self)
    }

    fn context_id(&self) -> Result<&str> {
        self.payload.context_id()
    }

    fn folder(&self) -> Option<&Path> {
        self.payload.folder()
    }

    fn project(&self) -> Option<&Project> {
        Hook::project(self)
    }

    fn defers_mentions(&self) -> bool {
        !self.harness.hook_settings().takes_context_before_tool
    }

    fn report(&self, error: &anyhow::Error) {
        self.record_error(error);
    }
}
