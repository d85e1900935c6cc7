//! The coding agents whose sessions are read. Each is one module that implements [`Harness`], and
//! no code outside this module branches on a specific harness.

mod claude;
mod codex;
pub mod commands;
mod copilot;
mod gemini;
pub mod hooks;
pub mod installed_hooks;
pub mod json_file;
pub mod mcp;
pub mod rules_file;
pub mod transcripts;

use std::env;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::transcript::reader::Format;
use crate::config::{HarnessKind, Settings};
use crate::ids::HarnessName;
use commands::CommandSettings;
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

/// A coding agent's CLI. No method has a default, so a new harness must implement every one.
pub trait Harness: Sync {
    /// Identifies the harness in the settings.
    fn kind(&self) -> HarnessKind;

    /// The folder in which the harness keeps its settings and transcripts.
    fn folder(&self) -> PathBuf;

    /// The environment variable that relocates the harness's folder.
    fn folder_variable(&self) -> &'static str;

    /// Where and how the profile in `folder` keeps its transcripts.
    fn layout(&self, folder: &Path, settings: &Settings) -> Layout;

    /// When the profile in `folder` deletes old transcripts, if it does.
    fn cleanup(&self, folder: &Path) -> Option<Cleanup>;

    /// Every path that the harness may move this transcript to, or may have moved it from. Empty
    /// for another harness's transcript.
    fn other_paths(&self, transcript: &Path) -> Vec<PathBuf>;

    /// The session id in a transcript's path, or a prefix of the id. `None` unless the path follows
    /// a pattern that only this harness uses.
    fn session_in_name(&self, transcript: &Path) -> Option<String>;

    /// The folder in which a transcript's session began, if the harness stores that outside the
    /// transcript.
    fn starting_folder(&self, transcript: &Path) -> Option<PathBuf>;

    /// Whether this session begins with an imported copy of another agent's session. Notes are
    /// learned from that original, not from the copy.
    fn is_imported(&self, transcript: &Path, session: &str) -> bool;

    /// The path of a session's transcript, for a hook whose payload does not include it.
    fn transcript_of(&self, session: &str) -> Option<PathBuf>;

    /// The separate files that hold the work of a transcript's sub-agents.
    fn subagent_files(&self, transcript: &Path) -> Vec<PathBuf>;

    fn format(&self) -> Format;

    fn hook_settings(&self) -> HookSettings;

    /// Builds the entry that runs `command`, to be listed under an event in the hook settings.
    fn hook_entry(&self, command: &str) -> Value;

    /// Builds the hook output that gives `context` to the agent and shows `notice` to the user.
    fn reply(&self, event: HookEvent, context: Option<String>, notice: Option<String>) -> Value;

    /// Builds the hook output that denies a tool call. There is no counterpart that allows a call,
    /// since that would decide for the user.
    fn denial(&self, reason: &str) -> Value;

    /// Builds the hook output that makes the agent go on with `words` when it was about to end its
    /// turn. The user sees at least their first line.
    fn send_back(&self, words: &str) -> Value;

    fn command_settings(&self) -> CommandSettings;

    /// Builds the prompt hook's output that shows `words` to the user and ends the turn, with no request
    /// to the model.
    fn answer(&self, words: &str) -> Value;

    fn mcp_settings(&self) -> McpSettings;

    /// The rules files that the harness is sure to read when it is started in the folder `start` of
    /// the working tree `checkout`. The files need not exist.
    fn rules_files(&self, checkout: &Path, start: &Path) -> Vec<PathBuf>;

    /// A warning for a user who expects the harness to read this rules file, if one is needed.
    fn rules_warning(&self, file: &RulesFile<'_>) -> Option<String>;

    /// The folder with the harness's own memory of the project at `root`, if we can read that
    /// memory.
    fn memory_folder(&self, root: &Path) -> Option<PathBuf>;
}

impl PartialEq for dyn Harness {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl dyn Harness + '_ {
    /// The harness's name in settings, flags and state files.
    pub fn name(&self) -> &'static str {
        self.kind().into()
    }

    /// Returns the harness's name as the type that state files store.
    pub fn stored_name(&self) -> HarnessName {
        HarnessName(self.name().into())
    }
}

/// Returns the harness with this name, ignoring case.
pub fn named(name: &str) -> Option<&'static dyn Harness> {
    ALL.iter()
        .copied()
        .find(|harness| harness.name().eq_ignore_ascii_case(name))
}

/// Returns the harness that runs this hook of our plugin.
///
/// All set Claude Code's variable to the plugin's folder, and the others set their own too. Copilot also
/// sets Codex's, so the later harness in [`ALL`] wins.
pub fn calling_plugin() -> &'static dyn Harness {
    let folder_in = |harness: &dyn Harness| env::var_os(harness.hook_settings().plugin_variable?);
    let folder = folder_in(ALL[0]);
    let caller = ALL
        .iter()
        .rfind(|harness| folder.is_some() && folder_in(**harness) == folder);
    caller.copied().unwrap_or(ALL[0])
}

pub fn formats() -> Vec<Format> {
    ALL.iter().map(|harness| harness.format()).collect()
}

/// Returns the implementation of a harness that a setting names.
pub fn of(kind: HarnessKind) -> &'static dyn Harness {
    match kind {
        HarnessKind::Claude => &claude::Claude,
        HarnessKind::Codex => &codex::Codex,
        HarnessKind::Copilot => &copilot::Copilot,
        HarnessKind::Gemini => &gemini::Gemini,
    }
}

/// Returns the harnesses that the `harnesses` setting names.
pub fn configured(settings: &Settings) -> Vec<&'static dyn Harness> {
    settings.harnesses.iter().copied().map(of).collect()
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;

    #[test]
    fn every_harness_that_a_setting_can_name_is_listed() {
        let listed = Vec::from_iter(ALL.iter().map(|harness| harness.kind()));
        assert_eq!(listed, HarnessKind::VARIANTS);
        assert!(listed.into_iter().all(|kind| of(kind).kind() == kind));
    }
}
