//! What a harness hands its hook on stdin.

use std::io::BufRead;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::base::{lenient, platform, text};
use crate::config::Harness;

const MAX_PAYLOAD_BYTES: u64 = 32 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Event {
    SessionStart,
    SessionEnd,
    PreCompact,
    Stop,
    SubagentStop,
    Other,
}

impl Event {
    /// In the spelling of any harness.
    pub fn named(name: &str) -> Self {
        match name.to_lowercase().replace(['_', '-'], "").as_str() {
            "sessionstart" => Self::SessionStart,
            "sessionend" => Self::SessionEnd,
            "precompact" => Self::PreCompact,
            "stop" | "agentstop" | "stopfailure" => Self::Stop,
            "subagentstop" => Self::SubagentStop,
            _ => Self::Other,
        }
    }

    /// reflect's name for the hook, and so for its log.
    pub fn hook_name(self) -> &'static str {
        match self {
            Self::SessionStart => "session_start",
            Self::SessionEnd => "session_end_reflect",
            Self::PreCompact => "precompact_reflect",
            Self::Stop => "stop_reflect",
            Self::SubagentStop => "subagent_stop_reflect",
            Self::Other => "hook",
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    #[serde(alias = "sessionId", deserialize_with = "lenient::text")]
    pub session_id: String,
    #[serde(alias = "transcriptPath", deserialize_with = "lenient::or_default")]
    transcript_path: String,
    #[serde(
        alias = "agentTranscriptPath",
        deserialize_with = "lenient::or_default"
    )]
    agent_transcript_path: String,
    #[serde(deserialize_with = "lenient::or_default")]
    pub cwd: String,
    #[serde(alias = "hookEventName", deserialize_with = "lenient::or_default")]
    pub hook_event_name: String,
    #[serde(deserialize_with = "lenient::or_default")]
    pub trigger: String,
}

impl Payload {
    /// Stops at the end of the object, since the pipe may stay open.
    pub fn read(mut input: impl BufRead) -> Result<Self> {
        if input.fill_buf()?.starts_with("\u{feff}".as_bytes()) {
            input.consume("\u{feff}".len());
        }
        let mut values = serde_json::Deserializer::from_reader(input.take(MAX_PAYLOAD_BYTES))
            .into_iter::<Box<RawValue>>();
        let value = values
            .next()
            .context("the payload is empty")?
            .context("the payload is not JSON")?;
        ensure!(
            value.get().starts_with('{'),
            "the payload is not a JSON object"
        );
        serde_json::from_str(value.get()).context("the payload has an unknown shape")
    }

    pub fn folder(&self) -> Option<&Path> {
        Some(Path::new(&self.cwd)).filter(|folder| folder.is_absolute())
    }

    pub fn transcript(&self, harness: Harness, event: Event) -> Option<PathBuf> {
        let named = if event == Event::SubagentStop {
            &self.agent_transcript_path
        } else {
            &self.transcript_path
        };
        if !named.trim().is_empty() {
            return Some(platform::absolute(
                &self
                    .folder()
                    .unwrap_or(Path::new(""))
                    .join(platform::expand_home(named)),
            ));
        }
        // Copilot names only the session, which must not be able to lead out of its folder.
        let id = &self.session_id;
        (harness == Harness::Copilot && text::is_plain_name(id)).then(|| {
            platform::absolute(&harness.folder())
                .join("session-state")
                .join(id)
                .join("events.jsonl")
        })
    }
}
