//! Claude Code: where it keeps its transcripts, and how its hooks are set up.

pub(super) mod prompts;
mod reader;
mod records;
mod rules;
mod sniffer;
mod tools;

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use super::Harness;
use super::commands::{CommandSettings, PLUGIN_NAME};
use super::hooks::{
    self, CLAUDE_STYLE_EVENTS, ContextLimit, HookEvent, HookSettings, OffSwitch, SettingsFile,
};
use super::mcp::{McpFormat, McpSettings};
use super::rules_file::RulesFile;
use super::transcripts::{Cleanup, Layout};
use crate::config::{HarnessKind, Settings};
use crate::session::transcript::reader::Format;
use crate::sys::{clock, disk, platform, text};

/// The oldest version in which a stop hook's context is known to make the agent go on.
const CONTINUES_ON_CONTEXT: [u32; 3] = [2, 1, 358];

pub struct Claude;

impl Harness for Claude {
    fn kind(&self) -> HarnessKind {
        HarnessKind::Claude
    }

    fn folder(&self) -> PathBuf {
        platform::folder_from(self.folder_variable(), ".claude")
    }

    fn folder_variable(&self) -> &'static str {
        "CLAUDE_CONFIG_DIR"
    }

    fn layout(&self, folder: &Path, settings: &Settings) -> Layout {
        let moved = settings.idle_projects_root.clone();
        Layout {
            root: moved.unwrap_or_else(|| folder.join("projects")),
            depth: 1,
            parent_name: None,
            archive: None,
            endings: &[".jsonl"],
            late_writes: Duration::ZERO,
        }
    }

    fn cleanup(&self, folder: &Path) -> Option<Cleanup> {
        let days = cleanup_days(folder).unwrap_or(30);
        Some(Cleanup {
            period: clock::DAY * days,
            name: format!("Claude Code's {days}-day clean-up"),
            how_to_keep: "Raise its `cleanupPeriodDays` to keep them.",
        })
    }

    fn other_paths(&self, _transcript: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    fn session_in_name(&self, _transcript: &Path) -> Option<String> {
        None
    }

    fn starting_folder(&self, _transcript: &Path) -> Option<PathBuf> {
        None
    }

    fn is_imported(&self, _transcript: &Path, _session: &str) -> bool {
        false
    }

    fn transcript_of(&self, _session: &str) -> Option<PathBuf> {
        None
    }

    fn subagent_files(&self, transcript: &Path) -> Vec<PathBuf> {
        let files = disk::list(&transcript.with_extension("").join("subagents"));
        let mut paths: Vec<_> = files.iter().flatten().map(|file| file.path()).collect();
        paths.retain(|path| path.extension().is_some_and(|end| end == "jsonl"));
        paths
    }

    fn format(&self) -> Format {
        reader::format(self.kind().into())
    }

    fn hook_settings(&self) -> HookSettings {
        let file = self.folder().join("settings.json");
        HookSettings {
            reflect_hook_files: vec![file.clone()],
            file,
            allows_comments: false,
            off_switch: OffSwitch {
                keys: &["disableAllHooks"],
                value: true,
                profile_files: &["settings.json"],
                project_files: &[".claude/settings.json", ".claude/settings.local.json"],
            },
            required_keys: SettingsFile::new(),
            events: CLAUDE_STYLE_EVENTS,
            plugin_state,
            plugin_variable: Some("CLAUDE_PLUGIN_ROOT"),
            is_headless: || {
                env::var("CLAUDE_CODE_ENTRYPOINT").is_ok_and(|it| it.starts_with("sdk"))
            },
            manual_step: None,
            end_timeout_limit: None,
            is_trusted: None,
            // Cursor can run these hooks for its own sessions. `CURSOR_VERSION` alone does not
            // prove that, since Claude Code may be running in Cursor's terminal.
            is_run_by_another: || {
                env::var_os("CURSOR_VERSION").is_some()
                    && env::var_os("CLAUDE_CODE_ENTRYPOINT").is_none()
            },
            is_the_caller: || env::var_os("CLAUDE_CODE_ENTRYPOINT").is_some(),
            context_limit: |_| ContextLimit::Characters(10_000),
            takes_notes_at_start: true,
            starts_after_compaction: true,
            loses_start_context_on_resume: false,
            takes_context_before_tool: true,
            hides_stop_hook_prompts: false,
        }
    }

    fn hook_entry(&self, command: &str) -> Value {
        hooks::claude_style_entry(command)
    }

    fn reply(&self, event: HookEvent, context: Option<String>, notice: Option<String>) -> Value {
        hooks::claude_style_reply(CLAUDE_STYLE_EVENTS, event, context, notice)
    }

    fn denial(&self, reason: &str) -> Value {
        hooks::claude_style_denial(reason)
    }

    /// A `block` is shown to the user as an error. Context is not, but an old Claude Code ignores it.
    fn send_back(&self, words: &str) -> Value {
        if calling_version().is_some_and(|version| *version >= CONTINUES_ON_CONTEXT[..]) {
            self.reply(HookEvent::TurnEnd, Some(words.to_owned()), None)
        } else {
            hooks::claude_style_send_back(words)
        }
    }

    fn command_settings(&self) -> CommandSettings {
        CommandSettings {
            files: |name| vec![name.as_skill()],
            profile_paths: &["skills/NAME/SKILL.md", "commands/NAME.md"],
            project_paths: &[".claude/skills/NAME/SKILL.md", ".claude/commands/NAME.md"],
            calls_skills_by_dollar: false,
            plugin_folders,
            expanded: |_| None,
        }
    }

    fn answer(&self, words: &str) -> Value {
        let mut answer = hooks::claude_style_answer(words);
        answer["hookSpecificOutput"] = serde_json::json!({"hookEventName": "UserPromptSubmit", "suppressOriginalPrompt": true});
        answer
    }

    fn mcp_settings(&self) -> McpSettings {
        // `.claude.json` is beside the default folder, but inside a folder that the variable sets.
        let folder = platform::folder_from(self.folder_variable(), "");
        McpSettings {
            file: folder.join(".claude.json"),
            format: McpFormat::Json(serde_json::json!({"type": "stdio"})),
        }
    }

    fn rules_files(&self, checkout: &Path, start: &Path) -> Vec<PathBuf> {
        rules::files(&self.folder(), checkout, start)
    }

    fn rules_warning(&self, file: &RulesFile<'_>) -> Option<String> {
        rules::warning(&self.folder(), file)
    }

    fn memory_folder(&self, root: &Path) -> Option<PathBuf> {
        let folder = self.folder();
        Some(rules::memory_folder(
            &folder,
            settings_in(&folder).as_ref(),
            root,
        ))
    }
}

/// Returns the version of the Claude Code that runs this hook. It is in a variable such as
/// `AI_AGENT=claude-code_2-1-358_harness`, which old versions do not set.
fn calling_version() -> Option<Box<[u32]>> {
    let agent = env::var("AI_AGENT").ok()?;
    let version = agent.strip_prefix("claude-code_")?.split('_').next()?;
    version.split('-').map(|part| part.parse().ok()).collect()
}

fn settings_in(folder: &Path) -> Option<SettingsFile> {
    let file = folder.join("settings.json");
    let written = disk::read_text(&file, hooks::MAX_SETTINGS_BYTES).ok()??;
    serde_json::from_str(text::without_bom(&written)).ok()
}

fn cleanup_days(folder: &Path) -> Option<u32> {
    let settings = settings_in(folder)?;
    settings.get("cleanupPeriodDays")?.as_u64()?.try_into().ok()
}

fn plugin_state(folder: &Path, names: &[&str]) -> Option<bool> {
    let settings = hooks::settings_in(&folder.join("settings.json"));
    hooks::plugin_enabled(&settings["enabledPlugins"], names)
}

/// Returns the folders of the profile's enabled plugins, apart from ours.
fn plugin_folders(folder: &Path) -> Vec<PathBuf> {
    let settings = hooks::settings_in(&folder.join("settings.json"));
    let installed = hooks::settings_in(&folder.join("plugins/installed_plugins.json"));
    let mut folders = Vec::new();
    for (id, copies) in installed["plugins"].as_object().into_iter().flatten() {
        if settings["enabledPlugins"][id] == true && id.split('@').next() != Some(PLUGIN_NAME) {
            for copy in copies.as_array().into_iter().flatten() {
                folders.extend(copy["installPath"].as_str().map(PathBuf::from));
            }
        }
    }
    folders
}
