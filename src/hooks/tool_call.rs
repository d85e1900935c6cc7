//! The hook before a tool call: denies the call if a guard matches. On an error, the hook records
//! it and lets the call run.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, anyhow};

use super::Hook;
use super::payload::StartSource;
use crate::guard::Call;
use crate::guard::patterns::GuardAction;
use crate::guard::shell::Unread;
use crate::ids::NoteId;
use crate::notes::guard::stops::{self, READING_TIME, Stop, why_off};
use crate::notes::index::catalog::Catalog;
use crate::session::harness::hooks::HookEvent;
use crate::session::tool_effect::Act;
use crate::sys::clock;

/// Returns the denial to print, if there is one.
pub(super) fn answer(hook: &Hook<'_>) -> Result<Option<String>> {
    let acts = hook.payload.acts(hook.harness);
    if acts.is_empty() || why_off(hook.app).is_some() {
        return Ok(None);
    }
    let find = |catalog: &Catalog| stops(hook, catalog, &acts);
    let mut stops = Catalog::with_whole(&hook.app.notebook, Instant::now() + READING_TIME, find)?;
    if stops.is_empty() {
        return Ok(None);
    }
    // A reminder that cannot be recorded would deny every retry too, so none is given.
    let first_time = record(hook, &stops).unwrap_or_else(|error| {
        hook.report(&error);
        Vec::new()
    });
    stops.retain(|stop| stop.action == GuardAction::Block || first_time.contains(&stop.id));
    if stops.is_empty() {
        return Ok(None);
    }
    for stop in &stops {
        hook.log(&format!("denied a call ({} {})", stop.action, stop.id));
    }
    Ok(Some(
        hook.harness.denial(&stops::reason(&stops)).to_string(),
    ))
}

fn stops(hook: &Hook<'_>, catalog: &Catalog, acts: &[Act]) -> Result<Vec<Stop>> {
    if !catalog.is_complete() {
        hook.report(&anyhow!(
            "not every note was read in time, so a guard may have been missed"
        ));
    }
    let all = catalog.guards()?;
    if all.is_empty() {
        return Ok(Vec::new());
    }
    let folder = hook.payload.folder().unwrap_or(Path::new("/"));
    // A session keeps its project wherever the agent goes.
    let marker = hook.app.state.markers.get(&hook.session());
    let first_seen = marker.and_then(|marker| marker.first_seen);
    let (began_in, project) = match &first_seen {
        Some(seen) => (seen.folder.as_path(), Some(&seen.project)),
        None => (folder, hook.project()),
    };
    let call = Call::new(acts, folder, began_in);
    if let Some(unread @ (Unread::NoMemory | Unread::TooSlow)) = call.unread {
        hook.report(&anyhow!(
            "no guard has checked a shell line, since {unread}"
        ));
    }
    stops::stops(hook.app, catalog, &all, project, &call)
}

/// Records the matches, and returns the notes that the context had not been reminded of. The lock
/// lets only one of several parallel calls be the first.
fn record(hook: &Hook<'_>, stops: &[Stop]) -> Result<Vec<NoteId>> {
    let context = hook.payload.context_id()?;
    let file = hook.app.state.contexts.lock_guarded(&hook.session())?;
    let mut guarded = file.load().unwrap_or_default();
    let mut first_time = Vec::new();
    for stop in stops {
        if guarded.add_match(context, &stop.id, clock::now()) {
            first_time.push(stop.id.clone());
        }
    }
    file.save(&guarded)?;
    Ok(first_time)
}

/// Resets the context's reminders after a compaction or a fresh start. The agent has lost them, so
/// each guard reminds it again.
pub(super) fn renew_reminders(hook: &Hook<'_>) -> Result<()> {
    let is_lost = match hook.event {
        HookEvent::PreCompact => true,
        HookEvent::SessionStart => hook.payload.source != StartSource::Resume,
        _ => false,
    };
    let contexts = &hook.app.state.contexts;
    if !is_lost || contexts.guarded(&hook.session()).reminded.is_empty() {
        return Ok(());
    }
    let file = contexts.lock_guarded(&hook.session())?;
    let mut guarded = file.load().unwrap_or_default();
    guarded.reminded.remove(hook.payload.context_id()?);
    file.save(&guarded)
}
