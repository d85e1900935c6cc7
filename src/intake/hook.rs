//! The entry point of every agent hook. It never reads a transcript or waits for the drain's lock.

use std::io::BufRead;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use anyhow::{Context, Result};

use super::payload::{Event, Payload};
use super::{launch, session_start};
use crate::app::App;
use crate::base::disk::{self, Durability};
use crate::base::project::Project;
use crate::base::{clock, fault, text};
use crate::config::Harness;
use crate::model::entry::{Entry, Trigger};
use crate::model::error_kind::ErrorKind;
use crate::model::finding::Severity;
use crate::model::marker::{Marker, SessionState, SessionStatus};
use crate::model::names::HarnessName;
use crate::state::errors::HookFailure;

pub(super) struct Hook<'a> {
    pub app: &'a App,
    pub harness: Harness,
    pub event: Event,
    pub payload: Payload,
}

/// Returns what to print for the harness. Every failure is recorded and none is passed on.
pub fn handle(
    app: &App,
    harness: Harness,
    event: Option<&str>,
    input: impl BufRead,
) -> Option<String> {
    if app.config.is_nested() {
        return None;
    }
    let mut known = event.map_or(Event::Other, Event::named);
    let handled = catch_unwind(AssertUnwindSafe(|| {
        let payload = Payload::read(input)?;
        let name = event.unwrap_or(&payload.hook_event_name);
        anyhow::ensure!(!name.is_empty(), "the payload names no event; pass --event");
        known = Event::named(name);
        assert!(!fault::broken("hook"), "injected fault");
        Hook {
            app,
            harness,
            event: known,
            payload,
        }
        .run()
    }));
    let (kind, detail) = match handled {
        Ok(Ok(output)) => return output,
        Ok(Err(error)) => ("Error", format!("{error:#}")),
        Err(panic) => {
            let message = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or_else(|| panic.downcast_ref::<&str>().copied());
            ("Panic", message.unwrap_or_default().to_owned())
        }
    };
    record_failure(app, known.hook_name(), kind, &detail);
    None
}

pub fn record_failure(app: &App, hook: &'static str, kind: &str, detail: &str) {
    if app.config.is_nested() {
        return;
    }
    // reflect's readers of these files expect its own mask.
    let scrubbed = app.scrubber.clean(detail);
    let mut parts = scrubbed.split("<REDACTED:");
    let first = parts.next().unwrap_or_default().to_owned();
    let masked = parts.fold(first, |masked, part| {
        masked + "***REDACTED***" + part.split_once('>').map_or(part, |(_, rest)| rest)
    });
    let detail = text::head(&text::one_line(&masked), 500).to_owned();
    app.state
        .logs
        .hook(hook, app.settings().idle_log_max_bytes)
        .write(&format!("error: {kind}: {detail}"));
    app.raise(
        Severity::Warn,
        ErrorKind::HookFailed,
        &format!("{hook} failed: {detail}"),
    );
    let ts = clock::epoch(clock::now());
    let _ = app.state.last_hook_failure.save(&HookFailure {
        event: "error".into(),
        hook: hook.into(),
        kind: kind.into(),
        detail,
        ts,
    });
}

impl Hook<'_> {
    fn run(&self) -> Result<Option<String>> {
        let trigger = match self.event {
            Event::SessionStart => return Ok(session_start::greet(self)),
            Event::PreCompact if !self.app.settings().auto_reflect => return Ok(None),
            Event::Other => return Ok(None),
            Event::PreCompact => Trigger::Other(
                ["auto", "manual"]
                    .into_iter()
                    .find(|known| *known == self.payload.trigger)
                    .unwrap_or("unknown")
                    .into(),
            ),
            Event::SessionEnd => Trigger::SessionEnd,
            Event::Stop => Trigger::Stop,
            Event::SubagentStop => Trigger::SubagentStop,
        };
        self.capture(trigger).map(|()| None)
    }

    /// Markers only inform, so trouble with one must not keep a session from the queue.
    pub(super) fn mark(&self, change: impl FnOnce(&mut Marker)) {
        if !self.payload.session_id.is_empty() && self.event != Event::SubagentStop {
            let _ = self.app.state.markers.update(&self.session(), change);
        }
    }

    /// A UUID can hold no secret, and most hooks then never load the secret rules.
    pub(super) fn session(&self) -> String {
        let id = &self.payload.session_id;
        let is_uuid = id
            .bytes()
            .all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
        text::shorten(
            &if is_uuid {
                id.clone()
            } else {
                text::one_line(&self.app.scrubber.clean(id))
            },
            200,
        )
    }

    pub(super) fn log(&self, what: &str) {
        let log = self.app.state.logs.hook(
            self.event.hook_name(),
            self.app.settings().idle_log_max_bytes,
        );
        log.write(&format!("{what}: session={}", self.session()));
    }

    fn capture(&self, trigger: Trigger) -> Result<()> {
        let transcript = self.payload.transcript(self.harness, self.event);
        let is_end = self.event == Event::SessionEnd;
        let size = transcript.as_deref().map_or(0, disk::length);
        let mut has_news = true;
        self.mark(|marker| {
            has_news = !(matches!(
                marker.status(),
                SessionStatus::Ok | SessionStatus::NotIngested
            ) && marker.learning.bytes_read == size);
            marker.transcript_path = transcript
                .as_deref()
                .unwrap_or(Path::new(""))
                .to_string_lossy()
                .into_owned();
            marker.state = if is_end {
                SessionState::Ended
            } else {
                marker.state
            };
            if is_end && has_news {
                marker.set_status(SessionStatus::Handoff, clock::now());
            }
        });
        fault::kill_point("hook-handoff");
        let settle = |status, queued: bool| {
            self.mark(|marker| {
                marker.captured.pending += u64::from(queued && has_news);
                // A drain that was already running may have reported since.
                if is_end && marker.status() == SessionStatus::Handoff {
                    marker.set_status(status, clock::now());
                }
            });
        };

        let transcript = transcript
            .context("the payload names no transcript")
            .inspect_err(|_| settle(SessionStatus::NotIngested, false))?;
        let is_excluded = self
            .payload
            .folder()
            .is_some_and(|folder| self.app.settings().excludes(folder));
        // Compaction reports a subagent that has no file.
        if is_excluded || (self.event == Event::SubagentStop && !transcript.exists()) {
            settle(SessionStatus::Disabled, false);
            self.log(if is_excluded {
                "excluded"
            } else {
                "no transcript on disk"
            });
            return Ok(());
        }
        let queued = self.enqueue(&transcript, trigger)?;
        let obstacle = launch::obstacle(self.app);
        settle(
            obstacle
                .as_ref()
                .map_or(SessionStatus::Detached, launch::status_behind),
            true,
        );
        self.log(if queued { "enqueued" } else { "already queued" });
        if is_end && obstacle.is_none() {
            launch::drain(self.app)
                .inspect_err(|_| self.app.state.markers.mark_undrained(&self.session()))?;
        }
        Ok(())
    }

    /// A waiting entry covers the new turns too, unless a drain has already read its transcript.
    fn enqueue(&self, transcript: &Path, trigger: Trigger) -> Result<bool> {
        let state = &self.app.state;
        let is_at_rest = !state.drain_lock.may_be_held()
            && !state.attempts.may_have_open()
            && !state.journal.is_unfinished();
        if is_at_rest
            && state
                .queue
                .last_entries()
                .iter()
                .any(|entry| entry.transcript.as_path() == transcript && !entry.is_from_sweep())
        {
            return Ok(false);
        }
        let entry = Entry {
            cwd: self.payload.folder().map(Path::to_owned),
            harness: Some(HarnessName(self.harness.to_string())),
            unwritten: !transcript.exists(),
            project_root: self
                .payload
                .folder()
                .map(|folder| Project::of(folder).root)
                .filter(|root| root.to_str().is_some()),
            ..Entry::new(transcript, &self.session(), trigger, clock::now())
        };
        // Not synced, so that the agent never waits for a disk; the sweep makes up for a power cut.
        state
            .queue
            .append(&[entry], Durability::Cached)
            .map(|()| true)
    }
}
