//! Parses the JSON payload that a harness passes to a hook on stdin.

use std::io::BufRead;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_with::{As, DefaultOnError};

use crate::config::Settings;
use crate::session::harness::Harness;
use crate::session::harness::hooks::HookEvent;
use crate::session::harness::transcripts::Profile;
use crate::session::tool_effect::ToolUse;
use crate::session::transcript::content;
use crate::store::queue::entry::Trigger;
use crate::sys::{lenient, platform};

const MAX_PAYLOAD_BYTES: u64 = 32 << 20;
const BOM: &[u8] = "\u{feff}".as_bytes();

/// A hook's input, with the fields of every harness.
#[serde_with::apply(String => #[serde(with = "As::<DefaultOnError>")])]
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct HookPayload {
    #[serde_with(skip_apply)]
    #[serde(alias = "sessionId", deserialize_with = "lenient::text")]
    session_id: String,
    #[serde(alias = "transcriptPath")]
    transcript_path: String,
    #[serde(alias = "agentTranscriptPath")]
    agent_transcript_path: String,
    cwd: String,
    #[serde(alias = "hookEventName")]
    pub hook_event_name: String,
    trigger: String,
    #[serde(with = "As::<DefaultOnError>")]
    pub source: StartSource,
    pub prompt: String,
    /// A stop hook has sent the agent back to work in this turn.
    #[serde(with = "As::<DefaultOnError>")]
    pub stop_hook_active: bool,
    #[serde(alias = "toolName")]
    tool_name: String,
    #[serde(alias = "toolArgs")]
    tool_input: Option<Box<RawValue>>,
    /// The sub-agent's id. Empty unless the event is a sub-agent's.
    #[serde(alias = "agentId")]
    agent_id: String,
    /// The parent session's id in a Copilot sub-agent's event, where `session_id` is the
    /// sub-agent's.
    #[serde(rename = "parentAgentId")]
    parent_id: String,
    /// Set only by Cursor, and so used to recognise its payloads.
    conversation_id: String,
}

/// Why a session starts.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StartSource {
    Resume,
    Fork,
    Compact,
    /// A new Copilot session. Copilot runs the first prompt's hook concurrently with the start
    /// hook.
    New,
    /// Any other new session, or `/clear`.
    #[default]
    Other,
}

impl HookPayload {
    /// Reads one JSON object without waiting for the end of the input, since the pipe may stay
    /// open.
    pub fn read(mut input: impl BufRead) -> Result<Self> {
        if input.fill_buf()?.starts_with(BOM) {
            input.consume(BOM.len());
        }
        let mut values = serde_json::Deserializer::from_reader(input.take(MAX_PAYLOAD_BYTES))
            .into_iter::<Box<RawValue>>();
        let first = values.next().context("the payload is empty")?;
        let value = first.context("the payload is not JSON")?;
        ensure!(
            value.get().starts_with('{'),
            "the payload is not a JSON object"
        );
        serde_json::from_str(value.get()).context("the payload has an unknown shape")
    }

    /// Whether a program other than the harness ran the hook, as several programs run Claude Code's
    /// hooks. We must not read or send such a program's sessions.
    pub fn is_foreign(&self, harness: &'static dyn Harness, settings: &Settings) -> bool {
        let hook_settings = harness.hook_settings();
        if !self.conversation_id.is_empty() || (hook_settings.is_run_by_another)() {
            return true;
        }
        if (hook_settings.is_the_caller)() {
            return false;
        }
        let Some(transcript) = self.transcript(harness, HookEvent::Other) else {
            // Without a session, only a tool call can be answered.
            return self.session_id.is_empty() && self.tool_name.is_empty();
        };
        let own = Profile::from_environment(harness);
        let is_own = transcript.starts_with(&own.folder) || own.holds(&transcript, settings);
        !is_own && is_another_programs(&transcript, harness)
    }

    /// Returns the id of the sub-agent that the event is about, or else the session's id.
    pub fn context_id(&self) -> Result<&str> {
        let ids = [&self.agent_id, &self.session_id];
        let id = ids.into_iter().find(|id| !id.is_empty());
        Ok(id.context("the payload names no session")?)
    }

    /// Returns the session's id. For a sub-agent's event, that is the parent session's id.
    pub fn session(&self) -> &str {
        if self.parent_id.is_empty() {
            &self.session_id
        } else {
            &self.parent_id
        }
    }

    /// The folder that the session works in, if the payload gives an absolute one.
    pub fn folder(&self) -> Option<&Path> {
        let folder = Path::new(&self.cwd);
        if folder.is_absolute() {
            Some(folder)
        } else {
            None
        }
    }

    /// Returns the event's tool call.
    pub fn tool_use(&self, harness: &dyn Harness) -> ToolUse {
        let arguments = content::optional(self.tool_input.as_deref()).unwrap_or_default();
        harness.format().tool_use(self.tool_name.clone(), arguments)
    }

    pub fn is_from_subagent(&self) -> bool {
        !self.agent_id.is_empty() || !self.parent_id.is_empty()
    }

    /// Returns what triggered a compaction. The value is stored, so only known words are accepted.
    pub fn compaction_trigger(&self) -> Trigger {
        match self.trigger.as_str() {
            known @ ("auto" | "manual") => Trigger::Other(known.into()),
            _ => Trigger::Other("unknown".into()),
        }
    }

    /// The transcript that the event is about.
    pub fn transcript(&self, harness: &dyn Harness, event: HookEvent) -> Option<PathBuf> {
        let named = if event == HookEvent::SubagentStop {
            &self.agent_transcript_path
        } else {
            &self.transcript_path
        };
        if named.trim().is_empty() {
            return harness.transcript_of(&self.session_id);
        }
        let folder = self.folder().unwrap_or(Path::new(""));
        Some(platform::absolute(
            &folder.join(platform::expand_home(named)),
        ))
    }
}

/// Whether a transcript outside the harness's folder belongs to another program: it is not a
/// `.jsonl` file, or it is in another program's data folder.
fn is_another_programs(transcript: &Path, harness: &dyn Harness) -> bool {
    let below_home = transcript.strip_prefix(platform::home()).ok();
    let top = below_home.and_then(|path| path.iter().next()?.to_str());
    let is_a_data_folder =
        |name: &str| (name.starts_with('.') || name == "Library") && !name.contains(harness.name());
    transcript.extension().is_none_or(|end| end != "jsonl") || top.is_some_and(is_a_data_folder)
}
