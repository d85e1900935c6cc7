//! Reads what happened in a past session, and plays it through guards as the hooks would have.

use std::collections::HashSet;
use std::fs::File;
use std::io::Seek;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use memchr::memmem;

use super::Guard;
use super::call::ParsedToolCall;
use super::firing::{self, Effect, Match, Watching};
use super::observe::Places;
use super::patterns::GuardAction;
use crate::ids::NoteId;
use crate::session::harness::{self, Harness, transcripts};
use crate::session::record::cursor::Cursor;
use crate::session::record::guards::GuardRecord;
use crate::session::tool_effect::ToolUse;
use crate::session::transcript::calls::CallFinder;
use crate::session::transcript::{self, MAX_LINE_BYTES, Voice, compressed};
use crate::sys::clock::{self, Time};
use crate::sys::{disk, lines};

/// The number of the agent that the user talks to. Its sub-agents have the next numbers.
const MAIN_AGENT: usize = 0;

/// A recorded session whose tool calls can be replayed.
pub struct PastSession {
    path: PathBuf,
    file: File,
    harness: &'static dyn Harness,
    /// The folder in which the session began; empty if the transcript does not say.
    pub folder: PathBuf,
    /// The offset of each turn in the transcript, and whether it is the user's.
    turns: Vec<(u64, bool)>,
}

/// A moment at which a hook would have run.
pub struct PastEvent {
    /// The time of the event's own record, or else of the last call before it.
    pub at: Option<Time>,
    pub branch: Option<String>,
    agent: usize,
    pub moment: Moment,
}

impl PastEvent {
    pub fn shell_line(&self) -> Option<&str> {
        match &self.moment {
            Moment::Call { tool, .. } => tool.shell_line(),
            Moment::Prompt | Moment::Finish => None,
        }
    }
}

pub enum Moment {
    Prompt,
    /// A forked session repeats the `id` of each call that it has copied.
    Call {
        id: String,
        tool: ToolUse,
    },
    Finish,
}

impl PastSession {
    /// Opens a transcript. Returns `None` if no known harness wrote it, or if it records a writer's
    /// own session.
    pub fn open(transcript: &Path) -> Result<Option<Self>> {
        let path = transcripts::locate(transcript);
        let (file, _) = compressed::open(&path)?;
        let mut cursor = Cursor::default();
        transcripts::add_starting_folder(&path, &mut cursor);
        let mut turns = Vec::new();
        let tally = transcript::read(&file, &mut cursor, &harness::formats(), |turn| {
            match turn.voice {
                Voice::Person | Voice::Plan => turns.push((turn.offset, true)),
                Voice::Agent => turns.push((turn.offset, false)),
                _ => {}
            }
        })
        .with_context(|| disk::cannot_read(&path))?;
        let harness = cursor.reader.harness.and_then(|it| harness::named(&it.0));
        Ok(harness.filter(|_| !tally.own_run).map(|harness| Self {
            path,
            file,
            harness,
            folder: cursor.reader.folders.first().cloned().unwrap_or_default(),
            turns,
        }))
    }

    /// Returns the events of the session and of its sub-agents, oldest first.
    pub fn events(&self) -> Result<Vec<PastEvent>> {
        let mut events = self
            .read_events(&self.file, MAIN_AGENT, &self.turns)
            .with_context(|| disk::cannot_read(&self.path))?;
        for (agent, path) in (MAIN_AGENT + 1..).zip(self.harness.subagent_files(&self.path)) {
            let (file, _) = compressed::open(&path)?;
            let more = self.read_events(&file, agent, &[]);
            events.extend(more.with_context(|| disk::cannot_read(&path))?);
            events.sort_by_key(|event| event.at);
        }
        Ok(events)
    }

    fn read_events(
        &self,
        mut file: &File,
        agent: usize,
        turns: &[(u64, bool)],
    ) -> Result<Vec<PastEvent>> {
        let format = self.harness.format();
        let finder = CallFinder::new(&format);
        let mut turns = turns.iter().peekable();
        let mut timeline = Timeline::default();
        // Codex and Gemini record some calls twice.
        let mut ids = HashSet::new();
        let mut offset = 0;
        file.rewind()?;
        lines::forwards(file, MAX_LINE_BYTES, |line| {
            let record = line.bytes.unwrap_or_default();
            while let Some((_, is_users)) = turns.next_if(|(start, _)| *start <= offset) {
                timeline.add_turn(*is_users);
            }
            let calls = finder.calls_in(record);
            if !calls.is_empty() {
                timeline.at = text_under("\"timestamp\"", record).and_then(clock::parse);
            }
            if (offset == 0 || !calls.is_empty())
                && let Some(branch) = format.branch_key.and_then(|key| text_under(key, record))
            {
                timeline.branch = Some(branch.to_owned());
            }
            for call in calls {
                if call.id.is_empty() || ids.insert(call.id.clone()) {
                    let tool = format.tool_use(call.tool, call.arguments);
                    let agent = agent.max(usize::from(call.is_delegated));
                    timeline.add(agent, Moment::Call { id: call.id, tool });
                }
            }
            offset += line.length;
            ControlFlow::Continue(())
        })?;
        timeline.end_turn();
        Ok(timeline.events)
    }
}

/// Returns the last string that a JSON record has under this quoted key, without parsing the record.
fn text_under<'a>(key: &str, record: &'a [u8]) -> Option<&'a str> {
    // Only the forward search uses SIMD.
    let after_key = &record[memmem::find_iter(record, key).last()? + key.len()..];
    let value = after_key.strip_prefix(b":")?.trim_ascii_start();
    let value = value.strip_prefix(b"\"")?;
    str::from_utf8(&value[..memchr::memchr(b'"', value)?]).ok()
}

/// Collects one file's events.
#[derive(Default)]
struct Timeline {
    events: Vec<PastEvent>,
    at: Option<Time>,
    branch: Option<String>,
    /// Whether the agent's last act was to speak, as it is at the end of a turn.
    has_spoken: bool,
}

impl Timeline {
    fn add(&mut self, agent: usize, moment: Moment) {
        self.has_spoken &= agent != MAIN_AGENT;
        self.events.push(PastEvent {
            at: self.at,
            branch: self.branch.clone(),
            agent,
            moment,
        });
    }

    fn add_turn(&mut self, is_users: bool) {
        if is_users {
            self.end_turn();
            self.add(MAIN_AGENT, Moment::Prompt);
        } else {
            self.has_spoken = true;
        }
    }

    fn end_turn(&mut self) {
        if self.has_spoken {
            self.add(MAIN_AGENT, Moment::Finish);
        }
    }
}

/// One guard on its way through one past session, with the record that the hooks would have kept.
pub struct GuardReplay<'a> {
    guard: &'a Guard,
    note: NoteId,
    record: GuardRecord,
}

impl<'a> GuardReplay<'a> {
    pub fn new(guard: &'a Guard) -> Self {
        Self {
            guard,
            note: NoteId(String::new()),
            record: GuardRecord::default(),
        }
    }

    /// Plays the session's next event, and returns the guard's match if there is one. `call` is the
    /// event's tool call, and `folder` is where the session began.
    pub fn play(
        &mut self,
        event: &PastEvent,
        call: Option<&ParsedToolCall<'_>>,
        folder: &Path,
        places: &dyn Places,
    ) -> Option<Match> {
        let seen = match (call, &event.moment) {
            (Some(call), _) => self.guard.observe(call, places),
            (None, Moment::Finish) => self.guard.observe_finish(folder, places),
            (None, _) => {
                self.record.begin_prompt();
                return None;
            }
        };
        if seen.is_empty() {
            return None;
        }
        let watching = [Watching {
            note: &self.note,
            guard: self.guard,
            seen,
        }];
        let context = event.agent.to_string();
        if call.is_none() {
            return firing::at_finish(&watching, &context, false, &mut self.record).pop();
        }
        let found = firing::at_call(&watching, &context, &mut self.record).pop()?;
        // The recorded call did run, as it would after a retry.
        if found.effect == Some(Effect::Deny) && self.guard.action == GuardAction::Remind {
            firing::at_call(&watching, &context, &mut self.record);
        }
        Some(found)
    }
}
