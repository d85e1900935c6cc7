//! Decides, in the hook before a tool call, which guards deny the call, and records their
//! reminders.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Error, Result, anyhow};

use super::stops::{self, GuardMatch, Matcher};
use crate::guard::ParsedToolCall;
use crate::guard::patterns::GuardAction;
use crate::guard::shell::ShellParseError;
use crate::ids::NoteId;
use crate::notes::Notebook;
use crate::notes::index::database::{Database, Freshness};
use crate::project::Project;
use crate::session::record::folder::SessionRecords;
use crate::session::tool_effect::ToolEffect;
use crate::store::State;
use crate::sys::clock;

/// The time limit for reading the notes when there is no usable index. The hook has ten seconds.
const READING_TIME: Duration = Duration::from_secs(7);

/// The session in which a tool is called. Each answer is asked for only when it is needed, since
/// most calls match no guard and the hook must be quick.
pub trait Caller {
    fn session(&self) -> String;

    /// The id of the session or of the sub-agent that makes the call.
    fn context_id(&self) -> Result<&str>;

    /// The folder that the agent is in now.
    fn folder(&self) -> Option<&Path>;

    /// The project of that folder.
    fn project(&self) -> Option<&Project>;

    /// Records an error after which the hook continues.
    fn report(&self, error: &Error);
}

/// Returns the notes that deny a call: every block that matches, and each matching reminder that
/// the caller has not had yet.
pub fn denials(
    matcher: Matcher<'_>,
    notebook: &Notebook,
    state: &State,
    caller: &dyn Caller,
    acts: &[ToolEffect],
) -> Result<Vec<GuardMatch>> {
    if acts.is_empty() || stops::why_off(matcher.config).is_some() {
        return Ok(Vec::new());
    }
    let find = |database: &Database| matching(matcher, &state.sessions, caller, database, acts);
    let mut stops = Database::with(
        notebook,
        Freshness::Saved,
        Instant::now() + READING_TIME,
        find,
    )?;
    if stops.is_empty() {
        return Ok(stops);
    }
    // A reminder that cannot be recorded would deny every retry too, so none is given.
    let first_time = record_matches(&state.sessions, caller, &stops).unwrap_or_else(|error| {
        caller.report(&error);
        Vec::new()
    });
    stops.retain(|stop| stop.action == GuardAction::Block || first_time.contains(&stop.id));
    Ok(stops)
}

fn matching(
    matcher: Matcher<'_>,
    sessions: &SessionRecords,
    caller: &dyn Caller,
    database: &Database,
    acts: &[ToolEffect],
) -> Result<Vec<GuardMatch>> {
    if !database.is_complete() {
        caller.report(&anyhow!(
            "not every note was read in time, so a guard may have been missed"
        ));
    }
    let all = database.guards()?;
    if all.is_empty() {
        return Ok(Vec::new());
    }
    let folder = caller.folder().unwrap_or(Path::new("/"));
    // A session keeps its project wherever the agent goes.
    let marker = sessions.get(&caller.session());
    let first_seen = marker.and_then(|marker| marker.first_seen);
    let (began_in, project) = match &first_seen {
        Some(seen) => (seen.folder.as_path(), Some(&seen.project)),
        None => (folder, caller.project()),
    };
    let call = ParsedToolCall::new(acts, folder, began_in);
    if let Some(unread @ (ShellParseError::NoMemory | ShellParseError::TooSlow)) = call.parse_error
    {
        caller.report(&anyhow!(
            "no guard has checked a shell line, since {unread}"
        ));
    }
    stops::stops(matcher, database, &all, project, &call)
}

/// Records the matches, and returns the notes that the context had not been reminded of. The lock
/// lets only one of several parallel calls be the first.
fn record_matches(
    sessions: &SessionRecords,
    caller: &dyn Caller,
    stops: &[GuardMatch],
) -> Result<Vec<NoteId>> {
    let context = caller.context_id()?;
    let mut first_time = Vec::new();
    sessions.update(&caller.session(), |marker| {
        for stop in stops {
            if marker.add_guard_match(context, &stop.id, clock::now()) {
                first_time.push(stop.id.clone());
            }
        }
    })?;
    Ok(first_time)
}
