//! Reads the tool calls of a past session, so that guards can be tested against them.

use std::io::Seek;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{Guard, ParsedToolCall};
use crate::session::harness::{self, Harness, transcripts};
use crate::session::record::cursor::Cursor;
use crate::session::tool_effect::ToolEffect;
use crate::session::transcript::{self, MAX_LINE_BYTES, compressed};
use crate::sys::clock::{self, Time};
use crate::sys::{disk, lines};

/// A recorded session whose tool calls can be replayed.
pub struct PastSession {
    path: PathBuf,
    harness: &'static dyn Harness,
    /// The folder in which the session began; empty if the transcript does not say.
    pub folder: PathBuf,
}

/// A recorded tool call that runs a command or writes a file.
pub struct PastCall {
    /// The call's id, which can repeat: a forked session copies it, and Codex records some calls
    /// twice.
    pub id: String,
    pub at: Option<Time>,
    pub acts: Vec<ToolEffect>,
}

/// The timestamp of a transcript record. Every harness uses this key.
#[derive(Deserialize)]
struct RecordTimestamp {
    timestamp: String,
}

impl PastSession {
    /// Opens a transcript. Returns `None` if no known harness wrote it, or if it records a writer's
    /// own session.
    pub fn open(transcript: &Path) -> Result<Option<Self>> {
        let path = transcripts::locate(transcript);
        let (file, _) = compressed::open(&path)?;
        let mut cursor = Cursor::default();
        transcripts::add_starting_folder(&path, &mut cursor);
        let tally = transcript::read(&file, &mut cursor, &harness::formats(), drop)
            .with_context(|| disk::cannot_read(&path))?;
        let harness = cursor.reader.harness.and_then(|it| harness::named(&it.0));
        Ok(harness.filter(|_| !tally.own_run).map(|harness| Self {
            path,
            harness,
            folder: cursor.reader.folders.first().cloned().unwrap_or_default(),
        }))
    }

    /// Visits the session's tool calls and then its sub-agents' calls, until `visit` breaks.
    pub fn each_call(&self, mut visit: impl FnMut(PastCall) -> ControlFlow<()>) -> Result<()> {
        let format = self.harness.format();
        let mut paths = vec![self.path.clone()];
        paths.extend(self.harness.subagent_files(&self.path));
        for path in paths {
            let (mut file, _) = compressed::open(&path)?;
            file.rewind()?;
            let mut flow = ControlFlow::Continue(());
            lines::forwards(file, MAX_LINE_BYTES, |line| {
                let record = String::from_utf8_lossy(lines::trim(line.bytes.unwrap_or_default()));
                for call in (format.calls)(&record).unwrap_or_default() {
                    let acts = (format.acts)(&call.tool, &call.arguments);
                    if !acts.is_empty() && flow.is_continue() {
                        let dated = serde_json::from_str::<RecordTimestamp>(&record).ok();
                        let at = dated.and_then(|it| clock::parse(&it.timestamp));
                        flow = visit(PastCall {
                            id: call.id,
                            at,
                            acts,
                        });
                    }
                }
                flow
            })
            .with_context(|| disk::cannot_read(&path))?;
            if flow.is_break() {
                break;
            }
        }
        Ok(())
    }

    pub fn prepare<'a>(&self, acts: &'a [ToolEffect]) -> ParsedToolCall<'a> {
        ParsedToolCall::new(acts, &self.folder, &self.folder)
    }
}

/// Returns, for each guard, whether it matches any tool call of a session. An unreadable transcript
/// gives no matches.
pub fn match_session(transcript: &Path, guards: &[Guard]) -> Vec<bool> {
    let mut found = vec![false; guards.len()];
    let Ok(Some(session)) = PastSession::open(transcript) else {
        return found;
    };
    let _ = session.each_call(|past| {
        let call = session.prepare(&past.acts);
        for (guard, is_found) in guards.iter().zip(&mut found) {
            *is_found = *is_found || guard.matches(&call);
        }
        if found.contains(&false) {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    });
    found
}
