//! The coding agents whose sessions are read. Each is one module behind [`Harness`], and no other
//! folder asks which one it has.

mod claude;
mod codex;
mod copilot;
mod gemini;
pub mod hooks;
pub mod mcp;
pub mod rules_file;
pub mod transcripts;

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::config::Settings;
use crate::model::names::HarnessName;
use crate::transcript::reader::Format;
use hooks::{HookEvent, HookSettings};
use mcp::McpSettings;
use rules_file::RulesFile;
use transcripts::{Cleanup, Layout};

/// Every harness that a setting or a flag can name. The first is the default.
pub const ALL: &[&dyn Harness] = &[
    &claude::Claude,
    &codex::Codex,
    &copilot::Copilot,
    &gemini::Gemini,
];

/// A coding agent's CLI. No method has a default, so the compiler asks a new harness for each.
pub trait Harness: Sync {
    /// In settings, flags and state files.
    fn name(&self) -> &'static str;

    /// Where it keeps its settings and transcripts.
    fn folder(&self) -> PathBuf;

    /// The variable that moves that folder.
    fn folder_variable(&self) -> &'static str;

    /// `folder` is that of one of its profiles.
    fn layout(&self, folder: &Path, settings: &Settings) -> Layout;

    /// When the profile in `folder` deletes old transcripts, if it does.
    fn cleanup(&self, folder: &Path) -> Option<Cleanup>;

    /// Every path that it may move this transcript to or have moved it from, if it is its own.
    fn other_places(&self, transcript: &Path) -> Vec<PathBuf>;

    /// The session that a transcript's name gives, or the start of its id, if it is a name that only
    /// this harness uses.
    fn session_in_name(&self, transcript: &Path) -> Option<String>;

    /// The folder that a transcript's session began in, if it keeps that outside the transcript.
    fn folder_of(&self, transcript: &Path) -> Option<PathBuf>;

    /// Whether this session of its own begins with a copy of another agent's, which is learned from
    /// where it stands.
    fn has_original(&self, transcript: &Path, session: &str) -> bool;

    /// A session's transcript, for a hook whose payload does not name it.
    fn transcript_of(&self, session: &str) -> Option<PathBuf>;

    /// The files apart from a transcript that hold the work of its sub-agents.
    fn subagents_files(&self, transcript: &Path) -> Vec<PathBuf>;

    fn format(&self) -> Format;

    fn hook_settings(&self) -> HookSettings;

    /// The entry under an event in its settings that runs `command`.
    fn hook_entry(&self, command: &str) -> Value;

    /// What a hook prints, to give the agent `context` and the person `notice`.
    fn reply(&self, event: HookEvent, context: Option<String>, notice: Option<String>) -> Value;

    /// What a hook prints to keep a tool from running. There is no reply that allows one, since that
    /// would answer for the person.
    fn denial(&self, reason: &str) -> Value;

    fn mcp_settings(&self) -> McpSettings;

    /// The files that it is sure to read when it is started in the folder `start` of a working tree.
    /// They need not exist.
    fn rules_files(&self, checkout: &Path, start: &Path) -> Vec<PathBuf>;

    /// What a person should know before they count on it to read this file.
    fn rules_warning(&self, file: &RulesFile<'_>) -> Option<String>;

    /// Where it keeps its own memory of the project at `root`, if it keeps one that we can read.
    fn memory_folder(&self, root: &Path) -> Option<PathBuf>;
}

impl PartialEq for dyn Harness {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl dyn Harness {
    /// The name as files hold it.
    pub fn stored_name(&self) -> HarnessName {
        HarnessName(self.name().into())
    }
}

/// The harness with this name, in any case.
pub fn named(name: &str) -> Option<&'static dyn Harness> {
    ALL.iter()
        .copied()
        .find(|harness| harness.name().eq_ignore_ascii_case(name))
}

pub fn formats() -> Vec<Format> {
    ALL.iter().map(|harness| harness.format()).collect()
}
