//! Copilot CLI: where it keeps its sessions, and its hooks and other settings.

mod records;
mod tools;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use super::Harness;
use super::commands::{CommandSettings, MARKER, TypedCommand};
use super::hooks::{
    self, ContextLimit, HookEvent, HookSettings, OffSwitch, REFLECT_NAMES, SettingsFile,
    TIMEOUT_SECONDS,
};
use super::mcp::{McpFormat, McpSettings};
use super::rules_file::{self, AGENTS_FILE, RulesFile};
use super::transcripts::{Cleanup, Layout};
use crate::config::{HarnessKind, Settings};
use crate::scrub::tags::RECALL_TAG;
use crate::session::transcript::reader::Format;
use crate::sys::{platform, text};

const SESSIONS: &str = "session-state";

/// The rules files that Copilot reads besides Claude Code's.
const OTHER_RULES_FILES: [&str; 3] = [AGENTS_FILE, "GEMINI.md", ".github/copilot-instructions.md"];

pub struct Copilot;

impl Harness for Copilot {
    fn kind(&self) -> HarnessKind {
        HarnessKind::Copilot
    }

    fn folder(&self) -> PathBuf {
        platform::folder_from(self.folder_variable(), ".copilot")
    }

    fn folder_variable(&self) -> &'static str {
        "COPILOT_HOME"
    }

    fn layout(&self, folder: &Path, _settings: &Settings) -> Layout {
        Layout {
            root: folder.join(SESSIONS),
            depth: 1,
            parent_name: None,
            archive: None,
            endings: &["/events.jsonl"],
            // Copilot writes the end of a session, or all of a short one, just after its end hook.
            late_writes: Duration::from_secs(3),
        }
    }

    fn cleanup(&self, _folder: &Path) -> Option<Cleanup> {
        None
    }

    fn other_paths(&self, _transcript: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    fn session_in_name(&self, transcript: &Path) -> Option<String> {
        if transcript.file_stem()? != "events" {
            return None;
        }
        Some(transcript.parent()?.file_name()?.display().to_string())
    }

    fn starting_folder(&self, _transcript: &Path) -> Option<PathBuf> {
        None
    }

    fn is_imported(&self, _transcript: &Path, _session: &str) -> bool {
        false
    }

    fn transcript_of(&self, session: &str) -> Option<PathBuf> {
        // Reject an id that could form a path outside the folder.
        if !text::is_plain_name(session) {
            return None;
        }
        Some(
            self.folder()
                .join(SESSIONS)
                .join(session)
                .join("events.jsonl"),
        )
    }

    fn subagent_files(&self, _transcript: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    fn format(&self) -> Format {
        records::format(self.kind().into())
    }

    fn hook_settings(&self) -> HookSettings {
        let file = |name: &str| self.folder().join(format!("hooks/{name}.json"));
        HookSettings {
            file: file("reflect-drain"),
            allows_comments: false,
            off_switch: OffSwitch {
                keys: &["disableAllHooks"],
                value: true,
                profile_files: &["config.json", "settings.json", "hooks/reflect-drain.json"],
                project_files: &[
                    ".github/copilot/settings.json",
                    ".github/copilot/settings.local.json",
                ],
            },
            required_keys: SettingsFile::from_iter([("version".into(), json!(1))]),
            events: &[
                (HookEvent::SessionStart, "sessionStart"),
                (HookEvent::SessionEnd, "sessionEnd"),
                (HookEvent::PreCompact, "preCompact"),
                (HookEvent::Prompt, "userPromptSubmitted"),
                (HookEvent::SubagentStart, "subagentStart"),
                (HookEvent::ToolCall, "preToolUse"),
                // This is the first hook to run after a compaction in the middle of a turn.
                (HookEvent::ToolDone, "postToolUse"),
                (HookEvent::TurnEnd, "agentStop"),
            ],
            reflect_hook_files: REFLECT_NAMES.map(file).into(),
            plugin_state,
            plugin_variable: Some("COPILOT_PLUGIN_ROOT"),
            is_headless: || hooks::was_started_with(&["-p", "--prompt"]),
            manual_step: None,
            end_timeout_limit: None,
            is_trusted: None,
            is_run_by_another: || false,
            is_the_caller: || true,
            context_limit: |event| match event {
                // Copilot accepts 50,000 characters, and a notice must fit too.
                HookEvent::SessionStart => ContextLimit::Characters(49_000),
                _ => ContextLimit::Bytes(10_000),
            },
            takes_notes_at_start: true,
            starts_after_compaction: false,
            loses_start_context_on_resume: true,
            takes_context_before_tool: true,
            hides_stop_hook_prompts: false,
        }
    }

    fn hook_entry(&self, command: &str) -> Value {
        json!({"type": "command", "bash": command, "timeoutSec": TIMEOUT_SECONDS})
    }

    /// A Copilot hook cannot show the user a message, so the agent is asked to relay the notice.
    fn reply(&self, _event: HookEvent, context: Option<String>, notice: Option<String>) -> Value {
        let mut parts = Vec::from_iter(context);
        if let Some(notice) = notice {
            parts.push(format!(
                "<{RECALL_TAG}>Tell the user this briefly: {notice}</{RECALL_TAG}>"
            ));
        }
        json!({"additionalContext": parts.join("\n")})
    }

    fn denial(&self, reason: &str) -> Value {
        json!({"permissionDecision": "deny", "permissionDecisionReason": reason})
    }

    fn send_back(&self, words: &str) -> Value {
        hooks::claude_style_send_back(words)
    }

    fn command_settings(&self) -> CommandSettings {
        CommandSettings {
            files: |name| vec![name.as_skill()],
            profile_paths: &["skills/NAME/SKILL.md"],
            project_paths: &[
                ".github/skills/NAME/SKILL.md",
                ".agents/skills/NAME/SKILL.md",
                ".claude/skills/NAME/SKILL.md",
            ],
            calls_skills_by_dollar: false,
            plugin_folders: |_| Vec::new(),
            expanded: command_in_skill,
        }
    }

    fn answer(&self, words: &str) -> Value {
        hooks::claude_style_answer(words)
    }

    fn mcp_settings(&self) -> McpSettings {
        McpSettings {
            file: self.folder().join("mcp-config.json"),
            format: McpFormat::Json(json!({"type": "local", "tools": ["*"]})),
        }
    }

    fn rules_files(&self, checkout: &Path, _start: &Path) -> Vec<PathBuf> {
        let mut files = rules_file::claude_startup_files(checkout);
        files.extend(OTHER_RULES_FILES.map(|name| checkout.join(name)));
        files
    }

    fn rules_warning(&self, file: &RulesFile<'_>) -> Option<String> {
        if file.is_claude_file() || file.is_one_of(&OTHER_RULES_FILES) {
            return None;
        }
        Some(format!(
            "Copilot will not read {}; it reads {AGENTS_FILE}",
            file.name()
        ))
    }

    fn memory_folder(&self, _root: &Path) -> Option<PathBuf> {
        None
    }
}

/// Returns our command, if the prompt is the one that Copilot makes of a skill that the user calls.
fn command_in_skill(prompt: &str) -> Option<TypedCommand> {
    let rest = prompt.strip_prefix("The user explicitly invoked the \"")?;
    let (called, skill) = rest.split_once('"')?;
    let skill = skill.trim_end().strip_suffix("</skill-context>")?;
    let (body, words) = skill.split_once("\nARGUMENTS:").unwrap_or((skill, ""));
    TypedCommand::parse(&format!("{called} {words}")).filter(|_| body.contains(MARKER))
}

/// Whether a plugin is enabled; `None` if it is not installed. `settings.json` lists a
/// plugin from a marketplace, and `config.json` one that was installed directly.
fn plugin_state(folder: &Path, names: &[&str]) -> Option<bool> {
    let settings = hooks::settings_in(&folder.join("settings.json"));
    if let Some(is_on) = hooks::plugin_enabled(&settings["enabledPlugins"], names) {
        return Some(is_on);
    }
    let config = hooks::settings_in(&folder.join("config.json"));
    let mut is_on = None;
    for plugin in config["installedPlugins"].as_array()? {
        if names.iter().any(|name| plugin["name"] == *name) {
            is_on = is_on.max(Some(plugin["enabled"] != false));
        }
    }
    is_on
}
