//! A tool is about to run: denies the call if a guard says so. Whatever goes wrong here lets it run.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;

use super::give;
use super::hook::Hook;
use crate::app::App;
use crate::base::clock;
use crate::drain::hold::Hold;
use crate::guard::Call;
use crate::model::act::Act;
use crate::model::guard::GuardAction;
use crate::model::names::NoteId;
use crate::notes::catalog::Catalog;
use crate::recall::guards::{self, Stop};

/// Why no guard stops anything, if none does.
pub fn why_off(app: &App) -> Option<String> {
    if !app.config.problems.is_empty() {
        // It may have switched them off, or held a pattern for a secret.
        Some("a setting is invalid".into())
    } else if !app.settings().guards {
        Some("`guards` is off".into())
    } else {
        Hold::switched_off(app).map(|hold| hold.reason)
    }
}

/// Returns the denial to print, if there is one.
pub(super) fn answer(hook: &Hook<'_>) -> Result<Option<String>> {
    let acts = hook.payload.acts(hook.harness);
    if acts.is_empty() || why_off(hook.app).is_some() {
        return Ok(None);
    }
    let deadline = Instant::now() + hook.app.settings().recall_timeout;
    let find = |catalog: &Catalog| stops(hook, catalog, &acts);
    let mut stops = Catalog::with_saved(&hook.app.notebook, deadline, find)?;
    if stops.is_empty() {
        return Ok(None);
    }
    let first_time = match remind(hook, &stops) {
        Ok(first_time) => {
            hook.mark(|marker| {
                for stop in &stops {
                    marker.add_match(&stop.id, first_time.contains(&stop.id), clock::now());
                }
            });
            first_time
        }
        // A reminder that cannot be recorded would deny every retry too, so none is given.
        Err(error) => {
            hook.report(&error);
            Vec::new()
        }
    };
    stops.retain(|stop| stop.action == GuardAction::Block || first_time.contains(&stop.id));
    if stops.is_empty() {
        return Ok(None);
    }
    for stop in &stops {
        hook.log(&format!("denied a call ({} {})", stop.action, stop.id));
    }
    Ok(Some(
        hook.harness.denial(&guards::reason(&stops)).to_string(),
    ))
}

fn stops(hook: &Hook<'_>, catalog: &Catalog, acts: &[Act]) -> Result<Vec<Stop>> {
    let all = catalog.guards()?;
    if all.is_empty() {
        return Ok(Vec::new());
    }
    let saved = hook.app.state.contexts.peek(hook.payload.context_id()?);
    let context = give::context_now(hook, saved);
    let folder = hook.payload.folder().unwrap_or(Path::new("/"));
    let call = Call::new(acts, folder, context.folder.as_deref().unwrap_or(folder));
    guards::stops(hook.app, catalog, &all, context.project.as_ref(), &call)
}

/// Records that the context is told of these notes, and returns those that it had not been. The
/// lock lets only one of several parallel calls be the first.
fn remind(hook: &Hook<'_>, stops: &[Stop]) -> Result<Vec<NoteId>> {
    let file = hook.app.state.contexts.lock(hook.payload.context_id()?)?;
    let mut context = give::context_now(hook, file.load());
    let mut first_time: Vec<_> = stops.iter().map(|stop| stop.id.clone()).collect();
    first_time.retain(|id| !context.reminded.contains(id));
    if !first_time.is_empty() {
        context.reminded.extend_from_slice(&first_time);
        file.save(&context)?;
    }
    Ok(first_time)
}

/// A compaction takes the reminders out of the agent's mind, so each is given once more.
pub(super) fn forget_reminders(hook: &Hook<'_>) -> Result<()> {
    let contexts = &hook.app.state.contexts;
    let Ok(id) = hook.payload.context_id() else {
        return Ok(());
    };
    if contexts.peek(id).is_none_or(|it| it.reminded.is_empty()) {
        return Ok(());
    }
    let file = contexts.lock(id)?;
    let mut context = file.load().unwrap_or_default();
    context.reminded.clear();
    file.save(&context)
}
