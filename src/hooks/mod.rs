//! The agents' hooks, which give sessions their notes, guard their tool calls and queue them as
//! they end. A hook never reads a transcript or waits for the drain's lock.

mod commands;
mod give;
mod guards;
mod launch;
mod news;
mod notice;
mod payload;
pub mod plugin;
mod session_start;
pub mod status_line;
mod stop_hook_prompts;

use std::any::Any;
use std::cell::OnceCell;
use std::io::BufRead;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::app::App;
use crate::config::Config;
use crate::drain::consent;
use crate::drain::gates::hold::Cause;
use crate::ids::SESSION_CHARS;
use crate::project::{self, Project};
use crate::scrub::{REDACTED, Scrubber};
use crate::session::harness::Harness;
use crate::session::harness::hooks::HookEvent;
use crate::session::harness::transcripts::{self, Profile};
use crate::session::record::folder::LockedRecord;
use crate::session::record::marker::{SessionLocation, SessionState, SessionStatus};
use crate::session::record::{self, SessionRecord};
use crate::store::State;
use crate::store::errors::HookFailure;
use crate::store::errors::finding::Severity;
use crate::store::errors::kind::ErrorKind;
use crate::store::queue::entry::{Entry, Trigger};
use crate::sys::{clock, disk, fault, text};
use payload::{HookPayload, StartSource};
use plugin::Route;

const MAX_DETAIL_CHARS: usize = 500;

/// How much earlier than the start hook a session's first prompt may be timestamped.
const PROMPT_LEAD: Duration = Duration::from_secs(10);

/// One invocation of a hook: the event, its payload, and the harness that sent it.
pub(super) struct Hook<'a> {
    pub app: &'a App,
    pub harness: &'static dyn Harness,
    pub route: Route,
    pub event: HookEvent,
    pub payload: HookPayload,
    project: OnceCell<Option<Project>>,
}

/// Handles one hook invocation, and returns what to print for the harness. Errors and panics are
/// recorded, and never passed on.
pub fn handle(
    app: &App,
    harness: &'static dyn Harness,
    route: Route,
    event_name: Option<&str>,
    input: impl BufRead,
) -> Option<String> {
    if app.config.is_nested() {
        return None;
    }
    // The event as far as it is known yet, which selects the log that a failure is written to.
    let mut event = HookEvent::named(event_name.unwrap_or_default(), harness);
    let handled = catch_unwind(AssertUnwindSafe(|| {
        let payload = HookPayload::read(input)?;
        if payload.is_foreign(harness, app.settings()) {
            return Ok(None);
        }
        let name = event_name.unwrap_or(&payload.hook_event_name);
        ensure!(!name.is_empty(), "the payload names no event; pass --event");
        event = HookEvent::named(name, harness);
        if route.gives_way(harness, event) {
            return Ok(None);
        }
        assert!(!fault::is_disabled("hook"), "injected fault");
        Hook {
            app,
            harness,
            route,
            event,
            project: OnceCell::new(),
            payload,
        }
        .run()
    }));
    let (kind, detail) = match handled {
        Ok(Ok(output)) => return output,
        Ok(Err(error)) => ("Error", format!("{error:#}")),
        Err(panic) => ("Panic", message_of(&*panic).to_owned()),
    };
    record_failure(&app.config, &app.state, &app.scrubber, event, kind, &detail);
    None
}

fn message_of(panic: &(dyn Any + Send)) -> &str {
    match panic.downcast_ref::<String>() {
        Some(message) => message,
        None => panic.downcast_ref::<&str>().copied().unwrap_or_default(),
    }
}

/// Records a hook's failure in its log, in `errors.json` and in `last-event.json`.
pub fn record_failure(
    config: &Config,
    state: &State,
    scrubber: &Scrubber,
    event: HookEvent,
    kind: &str,
    detail: &str,
) {
    if config.is_nested() {
        return;
    }
    let hook = event.hook_name();
    let masked = with_reflects_mask(&scrubber.clean(detail));
    let detail = text::head(&text::one_line(&masked), MAX_DETAIL_CHARS).to_owned();
    let log = state.logs.hook(hook, config.settings.idle_log_max_bytes);
    log.write(&format!("error: {kind}: {detail}"));
    state.errors.raise(
        Severity::Warn,
        ErrorKind::HookFailed,
        &format!("{hook} failed: {detail}"),
        scrubber,
    );
    let _ = state.last_hook_failure.save(&HookFailure {
        event: "error".into(),
        hook: hook.into(),
        kind: kind.into(),
        detail,
        ts: clock::epoch(clock::now()),
    });
}

/// Replaces our redaction placeholders by the one that reflect expects in its error files.
fn with_reflects_mask(scrubbed: &str) -> String {
    let mut masked = String::new();
    let mut rest = scrubbed;
    while let Some((before, placeholder)) = rest.split_once(REDACTED) {
        masked += before;
        masked += "***REDACTED***";
        rest = placeholder
            .split_once('>')
            .map_or(placeholder, |(_, after)| after);
    }
    masked + rest
}

impl Hook<'_> {
    fn run(&self) -> Result<Option<String>> {
        // These steps may fail, but the session must still be queued and given its notes.
        if let Err(error) = self.record_facts() {
            self.record_error(&error);
        }
        if self.route == Route::Plugin
            && self.event != HookEvent::ToolCall
            && let Err(error) = plugin::record_use(&self.app.state, self.harness)
        {
            self.record_error(&error);
        }
        if self.event == HookEvent::PreCompact
            && let Err(error) = give::before_compaction(self)
        {
            self.record_error(&error);
        }
        let trigger = match self.event {
            HookEvent::ToolCall => return guards::before_tool(self),
            HookEvent::SessionStart => return Ok(session_start::handle(self)),
            HookEvent::SubagentStart => return give::answer(self, None),
            HookEvent::ToolDone => {
                return match guards::after_tool(self)? {
                    Some(mentions) => Ok(Some(mentions)),
                    None => give::answer(self, None),
                };
            }
            HookEvent::Prompt => {
                let is_sent_back = stop_hook_prompts::record_prompt(self).unwrap_or_else(|error| {
                    self.record_error(&error);
                    false
                });
                let typed = if is_sent_back {
                    ""
                } else {
                    &self.payload.prompt
                };
                if let Some(answer) = commands::answer(self, typed) {
                    return Ok(Some(answer));
                }
                if let Err(error) = guards::at_prompt(self, typed) {
                    self.record_error(&error);
                }
                return give::answer(self, Some(typed));
            }
            HookEvent::TurnEnd => {
                stop_hook_prompts::record_turn_end(self)?;
                return guards::at_turn_end(self);
            }
            HookEvent::Other => return Ok(None),
            HookEvent::PreCompact if !self.app.settings().auto_reflect => return Ok(None),
            HookEvent::PreCompact => self.payload.compaction_trigger(),
            HookEvent::SessionEnd => Trigger::SessionEnd,
            HookEvent::Stop => {
                self.capture(Trigger::Stop)?;
                return guards::at_turn_end(self);
            }
            HookEvent::SubagentStop => Trigger::SubagentStop,
        };
        self.capture(trigger)?;
        Ok(None)
    }

    /// Records the facts that only a hook can know (the repository, the profile, and whether the
    /// session is disabled), for the sweep or drain that reads the transcript later.
    fn record_facts(&self) -> Result<()> {
        let Some(transcript) = self.payload.transcript(self.harness, self.event) else {
            return Ok(());
        };
        let folder = self.payload.folder();
        let mut repository = folder.map(project::root_of);
        repository.take_if(|root| folder.is_some_and(|folder| folder.starts_with(root)));
        let profile = Some(Profile::from_environment(self.harness)).filter(|own| !own.is_default());
        let is_disabled = self.app.config.is_disabled_by_variable();
        if repository.is_none() && profile.is_none() && !is_disabled {
            return Ok(());
        }
        let session = transcripts::guess_session(&transcript);
        self.app.state.hook_facts.update(&session, |facts| {
            if is_disabled && !facts.disabled {
                facts.disabled = true;
                let goes_on =
                    matches!(self.payload.source, StartSource::Resume | StartSource::Fork);
                facts.disabled_since = goes_on.then(|| clock::before(clock::now(), PROMPT_LEAD));
            }
            if facts.disabled {
                facts.transcript = Some(transcript.to_string_lossy().as_ref().into());
            }
            facts.profile = profile.map(|own| own.folder);
            if let Some(repository) = repository
                && !facts.repositories.contains(&repository)
            {
                facts.repositories.push(repository);
            }
        })
    }

    /// Updates the session's marker. Errors are ignored: markers are only informational, and must
    /// not keep a session from being queued.
    pub(super) fn update_marker(&self, change: impl FnOnce(&mut SessionRecord)) {
        if self.event == HookEvent::SubagentStop {
            return;
        }
        if let Ok(mut locked) = self.lock_record() {
            change(&mut locked.record);
            let _ = locked.save();
        }
    }

    /// Locks the session's record, and notes in it where the session was first seen.
    pub(super) fn lock_record(&self) -> Result<LockedRecord> {
        ensure!(
            !self.payload.session().is_empty(),
            "the payload names no session"
        );
        let mut locked = self.app.state.sessions.lock(&self.session())?;
        if locked.record.first_seen.is_none() {
            locked.record.first_seen = self.sighting();
        }
        Ok(locked)
    }

    fn sighting(&self) -> Option<SessionLocation> {
        let folder = self.payload.folder().filter(|folder| folder.exists())?;
        Some(SessionLocation {
            folder: folder.to_str()?.into(),
            project: self.project()?.clone(),
        })
    }

    pub(super) fn log_recalled(&self, notes: usize) {
        self.log(&format!("recalled {}", text::counted(notes, "note")));
    }

    pub(super) fn log(&self, what: &str) {
        let log = self.app.state.logs.hook(
            self.event.hook_name(),
            self.app.settings().idle_log_max_bytes,
        );
        log.write(&format!("{what}: session={}", self.session()));
    }

    /// Whether the session may go to a writer. A hook in the settings was put there for that.
    pub(super) fn may_send(&self) -> bool {
        self.route == Route::Settings
            || consent::may_send(&self.app.config, &self.app.state, self.harness)
    }

    /// Queues the transcript, and starts a drain if the session has ended.
    fn capture(&self, trigger: Trigger) -> Result<()> {
        if !self.may_send() {
            if self.event == HookEvent::SessionEnd {
                self.update_marker(|marker| {
                    marker.state = SessionState::Ended;
                    marker.set_status(SessionStatus::Disabled, clock::now());
                });
            }
            self.log("not queued, since no writer was chosen for this agent");
            return Ok(());
        }
        let transcript = self.payload.transcript(self.harness, self.event);
        let has_news = self.mark_begun(transcript.as_deref());
        fault::kill_point("hook-handoff");

        let Some(transcript) = transcript else {
            self.mark_done(SessionStatus::NotIngested, false);
            // Other programs run Claude Code's hooks too, and have no transcript to name.
            ensure!(
                !(self.harness.hook_settings().is_the_caller)(),
                "the payload names no transcript"
            );
            return Ok(());
        };
        let is_excluded = self
            .payload
            .folder()
            .is_some_and(|folder| self.app.exclusion.excludes_folder(folder));
        // Compaction reports a subagent that has no file.
        if is_excluded || (self.event == HookEvent::SubagentStop && !transcript.exists()) {
            self.mark_done(SessionStatus::Disabled, false);
            self.log(if is_excluded {
                "excluded"
            } else {
                "no transcript on disk"
            });
            return Ok(());
        }

        let is_new = !self.is_already_queued(&transcript);
        if is_new {
            self.enqueue(&transcript, trigger)?;
        }
        let obstacle = launch::reason_not_to_start(&self.app.config, &self.app.state, self.event);
        let status = match &obstacle {
            None => SessionStatus::Detached,
            Some(hold) if hold.cause == Cause::SwitchedOff => SessionStatus::Disabled,
            Some(_) => SessionStatus::Undrained,
        };
        self.mark_done(status, has_news);
        self.log(if is_new { "enqueued" } else { "already queued" });
        if self.event == HookEvent::SessionEnd
            && obstacle.is_none()
            && let Err(error) = launch::drain(&self.app.config, &self.app.state.installation, &[])
        {
            self.app.state.sessions.mark_undrained(&self.session());
            return Err(error);
        }
        Ok(())
    }

    /// Records in the marker that the hook has begun. Returns whether the transcript has changed
    /// since its last result; if not, the marker keeps that result.
    fn mark_begun(&self, transcript: Option<&Path>) -> bool {
        let size = transcript.map_or(0, disk::length);
        let mut has_news = true;
        self.update_marker(|marker| {
            let has_result = matches!(
                marker.status(),
                SessionStatus::Ok | SessionStatus::NotIngested
            );
            has_news = !has_result || marker.learning.bytes_read != size;
            marker.transcript_path = transcript.unwrap_or(Path::new("")).display().to_string();
            if self.event == HookEvent::SessionEnd {
                marker.state = SessionState::Ended;
                if has_news {
                    marker.set_status(SessionStatus::Handoff, clock::now());
                }
            }
        });
        has_news
    }

    fn mark_done(&self, status: SessionStatus, has_queued_news: bool) {
        self.update_marker(|marker| {
            marker.captured.pending += u64::from(has_queued_news);
            // A drain that was already running may have set a newer status, which must be kept.
            if self.event == HookEvent::SessionEnd && marker.status() == SessionStatus::Handoff {
                marker.set_status(status, clock::now());
            }
        });
    }

    /// Whether the queue already has an entry that will cover the transcript's new turns. False if
    /// a drain may already have read the transcript.
    fn is_already_queued(&self, transcript: &Path) -> bool {
        let state = &self.app.state;
        if state.drain_lock.may_be_held() || state.needs_recovery() {
            return false;
        }
        state
            .queue
            .last_entries()
            .iter()
            .any(|entry| entry.subject.name() == transcript && !entry.is_from_sweep())
    }

    fn enqueue(&self, transcript: &Path, trigger: Trigger) -> Result<()> {
        let mut entry = Entry::new(transcript, &self.session(), trigger, clock::now());
        entry.harness = Some(self.harness.stored_name());
        entry.transcript_was_missing = !transcript.exists();
        entry.cwd = self.payload.folder().map(Path::to_owned);
        entry.project_root = self.project().map(|project| project.root.clone());
        // No fsync, so that the agent never waits for the disk. The sweep finds an entry that a
        // power cut loses.
        self.app.state.queue.append(&entry)
    }

    /// Returns the session's id, scrubbed and shortened for storing.
    pub(super) fn session(&self) -> String {
        let id = self.payload.session();
        // A UUID cannot contain a secret, so most hooks avoid loading the secret patterns.
        if id
            .bytes()
            .all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
        {
            return text::shorten(id, SESSION_CHARS);
        }
        record::session_name(id, &self.app.scrubber)
    }

    /// The project of the folder that the payload names.
    pub(super) fn project(&self) -> Option<&Project> {
        let find = || {
            self.payload
                .folder()
                .map(|it| self.app.state.repositories.enter_project(it))
        };
        self.project.get_or_init(find).as_ref()
    }

    /// Records a non-fatal error, after which the hook continues.
    pub(super) fn record_error(&self, error: &anyhow::Error) {
        record_failure(
            &self.app.config,
            &self.app.state,
            &self.app.scrubber,
            self.event,
            "Error",
            &format!("{error:#}"),
        );
    }
}
