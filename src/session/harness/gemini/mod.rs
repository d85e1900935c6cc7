//! Gemini CLI: where it keeps its sessions, and its hooks and other settings.

mod commands;
mod prompts;
mod records;
mod tools;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use super::Harness;
use super::commands::CommandSettings;
use super::hooks::{
    self, ContextLimit, HookEvent, HookSettings, OffSwitch, SettingsFile, TIMEOUT_SECONDS,
};
use super::mcp::{McpFormat, McpSettings};
use super::rules_file::{self, RulesFile};
use super::transcripts::{Cleanup, Layout};
use crate::config::{HarnessKind, Settings};
use crate::session::transcript::reader::Format;
use crate::sys::{clock, disk, platform, text};

const CHATS: &str = "chats";
const SETTINGS_FILE: &str = "settings.json";
const RULES_FILE: &str = "GEMINI.md";

/// The hook events to register. `PreCompress` is left out, since it fires before every request.
const EVENTS: &[(HookEvent, &str)] = &[
    (HookEvent::SessionStart, "SessionStart"),
    (HookEvent::SessionEnd, "SessionEnd"),
    (HookEvent::Prompt, "BeforeAgent"),
    (HookEvent::ToolCall, "BeforeTool"),
    (HookEvent::ToolDone, "AfterTool"),
    (HookEvent::TurnEnd, "AfterAgent"),
];

pub struct Gemini;

impl Harness for Gemini {
    fn kind(&self) -> HarnessKind {
        HarnessKind::Gemini
    }

    /// `GEMINI_CLI_HOME` replaces the home folder, not the `.gemini` folder inside it.
    fn folder(&self) -> PathBuf {
        platform::folder_from(self.folder_variable(), "").join(".gemini")
    }

    fn folder_variable(&self) -> &'static str {
        "GEMINI_CLI_HOME"
    }

    fn layout(&self, folder: &Path, _settings: &Settings) -> Layout {
        Layout {
            root: folder.join("tmp"),
            depth: 2,
            parent_name: Some(CHATS),
            archive: None,
            endings: &[".jsonl"],
            late_writes: Duration::ZERO,
        }
    }

    fn cleanup(&self, folder: &Path) -> Option<Cleanup> {
        let retention = &settings_in(folder)["general"]["sessionRetention"];
        if retention["enabled"] == false {
            return None;
        }
        let max_age = retention["maxAge"].as_str().unwrap_or("30d");
        // In Gemini's durations, the unit `m` is 30 days.
        let period = match max_age.strip_suffix('m') {
            Some(months) => clock::DAY.checked_mul(months.parse::<u32>().ok()?.checked_mul(30)?)?,
            None => clock::parse_span(max_age).ok()?,
        };
        Some(Cleanup {
            period,
            name: format!(
                "Gemini CLI's clean-up after {}",
                clock::format_duration(period)
            ),
            how_to_keep: "Raise its `general.sessionRetention.maxAge` to keep them.",
        })
    }

    fn other_paths(&self, _transcript: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// A transcript is named `session-<time>-<the first 8 characters of the id>`.
    fn session_in_name(&self, transcript: &Path) -> Option<String> {
        let name = transcript.file_stem()?.to_str()?.strip_prefix("session-")?;
        let (_, id) = name.rsplit_once('-')?;
        transcript.parent()?.ends_with(CHATS).then(|| id.to_owned())
    }

    fn starting_folder(&self, transcript: &Path) -> Option<PathBuf> {
        self.session_in_name(transcript)?;
        let written = rules_file::text_of(&transcript.parent()?.with_file_name(".project_root"));
        let folder = Path::new(text::without_bom(&written).trim());
        folder.is_absolute().then(|| folder.to_owned())
    }

    fn is_imported(&self, _transcript: &Path, _session: &str) -> bool {
        false
    }

    fn transcript_of(&self, _session: &str) -> Option<PathBuf> {
        None
    }

    fn subagent_files(&self, transcript: &Path) -> Vec<PathBuf> {
        let (Some(start_of_id), Some(chats)) =
            (self.session_in_name(transcript), transcript.parent())
        else {
            return Vec::new();
        };
        let mut paths = Vec::new();
        for folder in disk::list(chats).unwrap_or_default() {
            if folder
                .file_name()
                .to_string_lossy()
                .starts_with(&start_of_id)
            {
                let files = disk::list(&folder.path()).unwrap_or_default();
                paths.extend(files.iter().map(|file| file.path()));
            }
        }
        paths.retain(|path| path.extension().is_some_and(|end| end == "jsonl"));
        paths
    }

    fn format(&self) -> Format {
        records::format(self.kind().into())
    }

    fn hook_settings(&self) -> HookSettings {
        HookSettings {
            file: self.folder().join(SETTINGS_FILE),
            allows_comments: true,
            off_switch: OffSwitch {
                keys: &["hooksConfig", "enabled"],
                value: false,
                profile_files: &[SETTINGS_FILE],
                project_files: &[".gemini/settings.json"],
            },
            required_keys: SettingsFile::new(),
            events: EVENTS,
            reflect_hook_files: Vec::new(),
            plugin_state: |_, _| None,
            plugin_variable: None,
            is_headless: || hooks::was_started_with(&["-p", "--prompt"]),
            manual_step: Some(
                "trust your projects' folders in `gemini`. It runs no hook in any other.",
            ),
            end_timeout_limit: None,
            is_trusted: None,
            is_run_by_another: || false,
            is_the_caller: || true,
            // Gemini accepts 50,000 characters, and escapes each angle bracket as four.
            context_limit: |_| ContextLimit::Characters(40_000),
            // Under `-p`, Gemini prepends the notes to the prompt, and a resume then drops that
            // prompt.
            takes_notes_at_start: false,
            starts_after_compaction: false,
            loses_start_context_on_resume: false,
            takes_context_before_tool: false,
            hides_stop_hook_prompts: true,
        }
    }

    fn hook_entry(&self, command: &str) -> Value {
        let milliseconds = TIMEOUT_SECONDS * 1000;
        json!({"hooks": [{"type": "command", "command": command, "timeout": milliseconds}]})
    }

    fn reply(&self, event: HookEvent, context: Option<String>, notice: Option<String>) -> Value {
        hooks::claude_style_reply(EVENTS, event, context, notice)
    }

    fn denial(&self, reason: &str) -> Value {
        json!({"decision": "deny", "reason": reason})
    }

    fn send_back(&self, words: &str) -> Value {
        let first_line = words.lines().next();
        json!({"decision": "deny", "reason": hooks::tagged_as_ours(words), "systemMessage": first_line})
    }

    fn command_settings(&self) -> CommandSettings {
        CommandSettings {
            files: |name| vec![commands::file(name)],
            profile_paths: &["commands/NAME.toml"],
            project_paths: &[".gemini/commands/NAME.toml"],
            calls_skills_by_dollar: false,
            plugin_folders: |folder| {
                let extensions = disk::list(&folder.join("extensions")).unwrap_or_default();
                extensions.iter().map(|entry| entry.path()).collect()
            },
            expanded: commands::in_prompt,
        }
    }

    fn answer(&self, words: &str) -> Value {
        json!({"decision": "deny", "reason": words})
    }

    fn mcp_settings(&self) -> McpSettings {
        McpSettings {
            file: self.folder().join(SETTINGS_FILE),
            format: McpFormat::Json(json!({})),
        }
    }

    fn rules_files(&self, checkout: &Path, start: &Path) -> Vec<PathBuf> {
        let trust = hooks::settings_in(&self.folder().join("trustedFolders.json"));
        let is_distrusted = |folder: &Path| trust[&*folder.to_string_lossy()] == "DO_NOT_TRUST";
        if start.ancestors().any(is_distrusted) {
            return Vec::new();
        }
        let names = self.names_of_rules_files(checkout);
        names.iter().map(|name| checkout.join(name)).collect()
    }

    /// Gemini reads none of the usual rules files, so the warning is given only if Gemini's folder
    /// exists.
    fn rules_warning(&self, file: &RulesFile<'_>) -> Option<String> {
        let names = self.names_of_rules_files(file.checkout);
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        if file.is_one_of(&names) || !self.folder().exists() {
            return None;
        }
        Some(format!(
            "Gemini CLI will not read {} unless its `context.fileName` names it",
            file.name()
        ))
    }

    fn memory_folder(&self, _root: &Path) -> Option<PathBuf> {
        None
    }
}

impl Gemini {
    /// Returns the names of the rules files that Gemini reads. The project's `context.fileName`
    /// overrides the user's.
    fn names_of_rules_files(&self, checkout: &Path) -> Vec<String> {
        for folder in [checkout.join(".gemini"), self.folder()] {
            match settings_in(&folder)["context"]["fileName"].clone() {
                Value::String(name) => return vec![name],
                names @ Value::Array(_) => {
                    return serde_json::from_value(names).unwrap_or_default();
                }
                _ => {}
            }
        }
        vec![RULES_FILE.into()]
    }
}

/// Returns the Gemini settings in `folder`, or `Null` if they are missing or unreadable.
fn settings_in(folder: &Path) -> Value {
    hooks::settings_in(&folder.join(SETTINGS_FILE))
}
