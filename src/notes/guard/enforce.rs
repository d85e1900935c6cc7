//! Finds the guards in use that fire at a tool call or at the end of a turn, and keeps the session's
//! record of them.

use std::path::Path;
use std::slice;
use std::time::{Duration, Instant};

use anyhow::{Error, Result, anyhow};

use super::checker::{Checker, FiredGuard};
use super::message;
use super::places::{self, Matcher};
use crate::config::Config;
use crate::guard::call::ParsedToolCall;
use crate::guard::firing::{self, Effect, Match, Watching};
use crate::guard::patterns::GuardAction;
use crate::guard::shell::{ShellParseError, ShellParser};
use crate::notes::Notebook;
use crate::notes::index::database::{Database, Freshness};
use crate::project::Project;
use crate::session::record::SessionRecord;
use crate::session::record::events::NoteEvent;
use crate::session::record::folder::SessionRecords;
use crate::session::record::guards::GuardRecord;
use crate::session::tool_effect::ToolUse;
use crate::sys::clock;
use crate::sys::feature::Feature;

/// The time limit for reading the notes when there is no usable index. The hook has ten seconds.
const READING_TIME: Duration = Duration::from_secs(7);

/// The session in which a hook runs. Each answer is asked for only when it is needed, since most
/// calls match no guard and the hook must be quick.
pub trait Caller {
    fn session(&self) -> String;

    /// The id of the session or of the sub-agent that makes the call.
    fn context_id(&self) -> Result<&str>;

    /// The folder that the agent is in now.
    fn folder(&self) -> Option<&Path>;

    /// The project of that folder.
    fn project(&self) -> Option<&Project>;

    /// Whether a mention must wait in the record until the tool has run.
    fn defers_mentions(&self) -> bool;

    /// Records an error after which the hook continues.
    fn report(&self, error: &Error);
}

/// What the agent is about to do.
#[derive(Clone, Copy)]
pub enum Moment<'a> {
    Call(&'a ToolUse),
    /// End its turn. `is_continuation` says that a stop hook has sent it back already.
    Finish {
        is_continuation: bool,
    },
}

impl Moment<'_> {
    pub(super) fn decide(
        self,
        watching: &[Watching<'_>],
        context: &str,
        record: &mut GuardRecord,
    ) -> Vec<Match> {
        match self {
            Self::Call(_) => firing::at_call(watching, context, record),
            Self::Finish { is_continuation } => {
                firing::at_finish(watching, context, is_continuation, record)
            }
        }
    }
}

/// Returns the reason why guards are off, or `None` if they are on.
pub fn why_off(config: &Config) -> Option<String> {
    if !Feature::Guards.is_built() {
        Some(Feature::Guards.missing_message())
    } else if !config.settings.guards {
        Some("`guards` is off".into())
    } else {
        config
            .kill_switch()
            .map(|source| source.switched_off_message())
    }
}

/// Returns the guards that fire at this moment of a session, strictest first, and records them.
pub fn fire(
    matcher: Matcher<'_>,
    notebook: &Notebook,
    sessions: &SessionRecords,
    caller: &dyn Caller,
    moment: Moment<'_>,
) -> Result<Vec<FiredGuard>> {
    if why_off(matcher.config).is_some() {
        return Ok(Vec::new());
    }
    let deadline = Instant::now() + READING_TIME;
    let parser = ShellParser::new(&matcher.config.commands);
    if let Moment::Call(tool) = moment
        && let Some(line) = tool.shell_line()
    {
        parser.begin(&[line]);
    }
    let session = LiveSession {
        sessions,
        caller,
        moment,
        parser,
    };
    let with_index = |freshness| {
        Database::with(notebook, freshness, deadline, |database| {
            session.fire(matcher, database, freshness)
        })
    };
    // A guard that was changed or removed by hand must not fire as the saved index has it.
    match with_index(Freshness::Saved)? {
        Some(fired) => Ok(fired),
        None => Ok(with_index(Freshness::Current)?.unwrap_or_default()),
    }
}

/// One moment of a running session.
struct LiveSession<'a> {
    sessions: &'a SessionRecords,
    caller: &'a dyn Caller,
    moment: Moment<'a>,
    parser: ShellParser<'a>,
}

impl LiveSession<'_> {
    /// Does the work of [`fire`] with one version of the index. Returns `None`, and records nothing, if
    /// a guard would fire whose file has changed since the index was saved.
    fn fire(
        &self,
        matcher: Matcher<'_>,
        database: &Database,
        freshness: Freshness,
    ) -> Result<Option<Vec<FiredGuard>>> {
        let caller = self.caller;
        if !database.is_complete() {
            caller.report(&anyhow!(
                "not every note was read in time, so a guard may have been missed"
            ));
        }
        let guards = database.guards()?;
        if guards.is_empty() {
            return Ok(Some(Vec::new()));
        }
        let snapshot = self.sessions.snapshot(&caller.session());
        // A session keeps its project wherever the agent goes.
        let first_seen = snapshot
            .record
            .as_ref()
            .and_then(|it| it.first_seen.clone());
        let project = || match &first_seen {
            Some(seen) => Some(&seen.project),
            None => caller.project(),
        };
        let checker = Checker::new(matcher, database, &guards, &project);
        let watching = self.watch(&checker, snapshot.record.as_ref());
        if watching.is_empty() {
            return Ok(Some(Vec::new()));
        }

        let locked = caller.context_id().and_then(|context| {
            Ok((
                context,
                self.sessions.lock_after(&caller.session(), snapshot)?,
            ))
        });
        let failure = match locked {
            Ok((context, mut locked)) => {
                let matches = self
                    .moment
                    .decide(&watching, context, &mut locked.record.guards);
                let Some(fired) = checker.describe(&watching, &matches, freshness)? else {
                    return Ok(None);
                };
                record_events(&mut locked.record, &watching, &matches);
                if caller.defers_mentions() && fired.iter().any(|it| it.effect == Effect::Mention) {
                    let waiting = &mut locked.record.guards.waiting_mentions;
                    waiting.push(message::mention(&fired));
                }
                match locked.save() {
                    Ok(()) => return Ok(Some(fired)),
                    Err(error) => error,
                }
            }
            Err(error) => error,
        };
        caller.report(&failure);
        checker.describe(&watching, &self.blocks_without_record(&watching), freshness)
    }

    fn watch<'a>(
        &self,
        checker: &Checker<'a>,
        record: Option<&SessionRecord>,
    ) -> Vec<Watching<'a>> {
        let folder = self.caller.folder().unwrap_or(Path::new("/"));
        let Moment::Call(tool) = self.moment else {
            return record.map_or(Vec::new(), |it| checker.watch_finish(folder, &it.guards));
        };
        let first_seen = record.and_then(|it| it.first_seen.as_ref());
        let top = places::top_of(first_seen.map_or(folder, |seen| &seen.folder));
        let call = ParsedToolCall::new(tool, &self.parser, folder, top);
        if let Some(error @ (ShellParseError::NoMemory | ShellParseError::TooSlow)) =
            call.parse_error
        {
            self.caller
                .report(&anyhow!("no guard has checked a shell line, since {error}"));
        }
        checker.watch_call(&call)
    }

    /// Returns the matches that hold when the record cannot be written. A retry would then be denied
    /// again and no step would ever count, so these are the blocks that ask for no step.
    fn blocks_without_record(&self, watching: &[Watching<'_>]) -> Vec<Match> {
        let saved = self.sessions.get(&self.caller.session());
        let mut record = saved.map(|it| it.guards).unwrap_or_default();
        let mut matches = self.moment.decide(watching, "", &mut record);
        matches.retain(|found| {
            let guard = watching[found.position].guard;
            guard.action == GuardAction::Block && !guard.has_steps()
        });
        matches
    }
}

fn record_events(record: &mut SessionRecord, watching: &[Watching<'_>], matches: &[Match]) {
    for found in matches {
        let note = watching[found.position].note;
        if found.is_override {
            record.guard_events.add(NoteEvent::Ignored, note);
        }
        let event = match found.effect {
            Some(Effect::Mention) => NoteEvent::Mentioned,
            Some(Effect::Deny | Effect::SendBack) => NoteEvent::Reminded,
            None => continue,
        };
        record.guard_events.add(event, note);
        record.add_given(slice::from_ref(note), clock::now());
    }
}
