//! Handles a session's start or resume: gives the agent its notes, and the user a short notice.

use std::cell::OnceCell;
use std::time::Instant;

use anyhow::{Result, anyhow, bail};

use super::payload::StartSource;
use super::plugin::Route;
use super::{Hook, give, launch, notice};
use crate::notes::Notebook;
use crate::notes::edit::operations::{Operations, PROJECT_KEYS_TIME_LIMIT};
use crate::notes::index::database::{Database, Freshness};
use crate::notes::undo::log::{Actor, Operation};
use crate::project::Project;
use crate::recall::{OmissionReason, Recalled};
use crate::session::record::context::AgentContext;
use crate::session::record::folder::LockedRecord;
use crate::session::record::marker::{EmptyReason, SessionStarts, SessionState, StartRecall};
use crate::store::State;
use crate::store::journal::QueueLock;
use crate::sys::clock;

/// The result of recall at a session's start.
struct StartHookResult {
    recalled: Recalled,
    /// The context already had its notes, and is given only the changes.
    is_resume: bool,
    is_complete: bool,
    has_loose_notes: bool,
    held: Option<usize>,
}

/// Handles a session's start, and returns what the hook prints, if anything.
pub fn handle(hook: &Hook<'_>) -> Option<String> {
    let app = hook.app;
    let before = app.state.session_starts.load().unwrap_or_default();
    let mut after = before.clone();
    let locked = OnceCell::new();
    let look = if give::is_on(hook) {
        recall_at_start(hook, &locked).or(Err(EmptyReason::BreakerOpen))
    } else {
        Err(EmptyReason::PolicyDenied)
    };

    let account = summarize_recall(&look, &before.last_recall);
    let is_resume = look.as_ref().is_ok_and(|look| look.is_resume);
    let context = look.as_ref().ok().map(|look| &look.recalled.context);
    let locked = locked.into_inner().unwrap_or_else(|| hook.lock_record());
    let saved = locked.and_then(|locked| save_start(hook, locked, context, &account, is_resume));
    if let Err(error) = saved
        && give::is_on(hook)
    {
        hook.record_error(&error);
    }
    hook.log_recalled(account.sources.len());
    if let (Ok(look), Some(project)) = (&look, hook.project())
        && look.has_loose_notes
        && look.is_complete
    {
        add_project_keys(&app.state, &app.notebook, project);
    }
    if !is_resume {
        after.last_recall = account;
    }
    let held = look.as_ref().ok().and_then(|look| look.held);
    let notice = notice::lines(hook, &mut after, held);
    start_drain_if_due(hook, &mut after);
    if after != before {
        let _ = app.state.session_starts.save(&after);
    }

    let text = look.ok().and_then(|look| look.recalled.text);
    if text.is_none() && notice.is_none() {
        return None;
    }
    Some(hook.harness.reply(hook.event, text, notice).to_string())
}

/// Runs recall for a start, checking every note's file so that an edit by hand takes effect. A new
/// session gets its notes even if its record cannot be locked or saved.
fn recall_at_start(
    hook: &Hook<'_>,
    locked: &OnceCell<Result<LockedRecord>>,
) -> Result<StartHookResult> {
    let app = hook.app;
    let deadline = Instant::now() + app.settings().recall_timeout;
    let look = Database::with(&app.notebook, Freshness::Current, deadline, |database| {
        // Locked only now, so that a rebuild of the index holds up no other hook.
        let saved = match locked.get_or_init(|| hook.lock_record()) {
            Ok(locked) => locked.record.context(hook.payload.context_id()?),
            Err(_) if hook.payload.source == StartSource::Resume => {
                bail!("it is not known which notes the session has")
            }
            Err(_) => None,
        };
        let context = give::current_context(hook, saved);
        let recall = give::recall(hook, &context, None, deadline);
        let reach = database.project_matcher(hook.project());
        let mut filed = database.groups().iter().map(|group| group.project.as_ref());
        let mut recalled = recall.run(database)?;
        // This harness takes no notes at a start, so leave them for the next prompt.
        if !hook.harness.hook_settings().takes_notes_at_start {
            recalled.text = None;
            recalled.context = context.clone();
        }
        Ok(StartHookResult {
            recalled,
            is_resume: !context.needs_start,
            is_complete: database.is_complete(),
            held: notice::count_held(database),
            has_loose_notes: filed.any(|filed| reach.has_stale_project_keys(filed)),
        })
    })?;
    if !look.is_complete {
        hook.record_error(&anyhow!("not every note was read within `recall_timeout`"));
    }
    Ok(look)
}

/// Adds the project's keys to its notes, so that they still match after the project is renamed.
fn add_project_keys(state: &State, notebook: &Notebook, project: &Project) {
    if let Some(lock) = QueueLock::take_if_idle(state)
        && let Ok(mut notes) = Operations::open(notebook, Operation::new(Actor::Upkeep), &lock)
    {
        notes.add_project_keys(project, PROJECT_KEYS_TIME_LIMIT);
    }
}

/// Returns the summary of this recall that is saved. The dry streak counts empty recalls, except
/// when recall is off or the agent already has the notes.
fn summarize_recall(
    look: &Result<StartHookResult, EmptyReason>,
    last: &StartRecall,
) -> StartRecall {
    let mut recall = StartRecall::default();
    match look {
        Ok(look) => {
            recall.sources = give::ids_in(&look.recalled);
            let mut cut = look.recalled.omitted.iter();
            let has_some = cut.any(|(_, why)| {
                matches!(
                    why,
                    OmissionReason::InRepository(_) | OmissionReason::GivenBefore
                )
            });
            if recall.sources.is_empty() && !has_some {
                recall.empty_reason = Some(if look.is_complete {
                    EmptyReason::NoEvidence
                } else {
                    EmptyReason::BudgetExhausted
                });
            }
        }
        Err(reason) => recall.empty_reason = Some(*reason),
    }
    if !matches!(recall.empty_reason, None | Some(EmptyReason::PolicyDenied)) {
        recall.dry_streak = last.dry_streak + 1;
    }
    recall
}

/// Saves the start in the session's record. `context` is `None` if there was no recall.
fn save_start(
    hook: &Hook<'_>,
    mut locked: LockedRecord,
    context: Option<&AgentContext>,
    recall: &StartRecall,
    is_resume: bool,
) -> Result<()> {
    let (record, id, source) = (
        &mut locked.record,
        hook.payload.context_id()?,
        hook.payload.source,
    );
    record.state = SessionState::Active;
    if let Some(context) = context {
        record.set_context(id, context)?;
    }
    if source != StartSource::Resume {
        record.guards.forget_context(id);
    }
    if matches!(source, StartSource::Resume | StartSource::Compact) {
        record.add_given(&recall.sources, clock::now());
    }
    if !is_resume {
        record.set_recall(recall.clone());
    }
    // The sweep queues a session that never ends by this path.
    if let Some(transcript) = hook.payload.transcript(hook.harness, hook.event)
        && hook.may_send()
    {
        record.transcript_path = transcript.to_string_lossy().into_owned();
    }
    locked.save()
}

/// Starts a drain if work waits. With only the plugin there is no timer, so that drain sweeps too.
fn start_drain_if_due(hook: &Hook<'_>, starts: &mut SessionStarts) {
    let (app, now) = (hook.app, clock::now());
    let has_swept = |at| clock::within(at, app.settings().debounce_sec, now);
    let must_sweep = hook.route == Route::Plugin
        && !app.state.installation.exists()
        && app.state.plugin.exists()
        && !starts.last_sweep.is_some_and(has_swept);
    // A hub may have work, or notes that another machine has learned.
    let may_have_work =
        || app.state.hub.is_joined(&app.config) || app.state.queue.may_have_work().unwrap_or(true);
    if !(must_sweep || may_have_work())
        || launch::reason_not_to_start(&app.config, &app.state, hook.event).is_some()
    {
        return;
    }
    let mut flags = Vec::new();
    if must_sweep {
        starts.last_sweep = Some(now);
        flags.push("--scheduled");
    }
    if let Err(error) = launch::drain(&app.config, &app.state.installation, &flags) {
        hook.record_error(&error);
    }
}
