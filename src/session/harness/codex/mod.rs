//! Codex: where it keeps its transcripts, and how its hooks are set up.

mod calls;
mod imports;
mod prompts;
mod records;
mod rules;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::Harness;
use super::commands::CommandSettings;
use super::hooks::{
    self, CLAUDE_STYLE_EVENTS, ContextLimit, HookEvent, HookSettings, OffSwitch, RegisteredHook,
    SettingsFile,
};
use super::mcp::{McpFormat, McpSettings};
use super::rules_file::{AGENTS_FILE, RulesFile};
use super::transcripts::{Cleanup, Layout};
use crate::config::{HarnessKind, Settings};
use crate::session::transcript::reader::Format;
use crate::sys::{disk, platform, text};

const UUID_CHARS: usize = 36;
const SESSIONS: &str = "sessions";
const ARCHIVED: &str = "archived_sessions";

/// Keeps a skill out of the list that Codex sends with every request.
const SKILL_POLICY: &str = include_str!("../../../../plugin/skills/rules/agents/openai.yaml");

pub struct Codex;

impl Harness for Codex {
    fn kind(&self) -> HarnessKind {
        HarnessKind::Codex
    }

    fn folder(&self) -> PathBuf {
        platform::folder_from(self.folder_variable(), ".codex")
    }

    fn folder_variable(&self) -> &'static str {
        "CODEX_HOME"
    }

    fn layout(&self, folder: &Path, _settings: &Settings) -> Layout {
        Layout {
            root: folder.join(SESSIONS),
            depth: 3,
            parent_name: None,
            archive: Some(folder.join(ARCHIVED)),
            endings: &[".jsonl", ".jsonl.zst"],
            late_writes: Duration::ZERO,
        }
    }

    fn cleanup(&self, _folder: &Path) -> Option<Cleanup> {
        None
    }

    /// `codex archive` moves a rollout (a Codex transcript) out of its dated folder, and Codex
    /// compresses old rollouts.
    fn other_paths(&self, transcript: &Path) -> Vec<PathBuf> {
        let (Some(stem), Some(parent)) = (rollout_stem(transcript), transcript.parent()) else {
            return Vec::new();
        };
        let mut folders = vec![parent.to_owned()];
        if parent.ends_with(ARCHIVED) {
            let day = text::head(stem.trim_start_matches("rollout-"), 10).replace('-', "/");
            folders.push(parent.with_file_name(format!("{SESSIONS}/{day}")));
        } else if let Some(sessions) = parent.ancestors().find(|folder| folder.ends_with(SESSIONS))
        {
            folders.push(sessions.with_file_name(ARCHIVED));
        }
        let mut places = Vec::new();
        for folder in folders {
            places.push(folder.join(format!("{stem}.jsonl")));
            places.push(folder.join(format!("{stem}.jsonl.zst")));
        }
        places
    }

    fn session_in_name(&self, transcript: &Path) -> Option<String> {
        Some(text::tail(rollout_stem(transcript)?, UUID_CHARS).to_owned())
    }

    fn starting_folder(&self, _transcript: &Path) -> Option<PathBuf> {
        None
    }

    fn is_imported(&self, transcript: &Path, session: &str) -> bool {
        let around = transcript
            .ancestors()
            .filter(|it| it.ends_with(SESSIONS) || it.ends_with(ARCHIVED));
        let profiles = around.filter_map(Path::parent).map(Path::to_owned);
        imports::is_recorded(session, profiles.chain([self.folder()]))
    }

    fn transcript_of(&self, _session: &str) -> Option<PathBuf> {
        None
    }

    fn subagent_files(&self, _transcript: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    fn format(&self) -> Format {
        records::format(self.kind().into())
    }

    fn hook_settings(&self) -> HookSettings {
        let file = self.folder().join("hooks.json");
        HookSettings {
            reflect_hook_files: vec![file.clone()],
            file,
            allows_comments: false,
            off_switch: OffSwitch {
                keys: &["features", "hooks"],
                value: false,
                profile_files: &["config.toml"],
                project_files: &[".codex/config.toml"],
            },
            required_keys: SettingsFile::new(),
            events: CLAUDE_STYLE_EVENTS,
            plugin_state: |folder, names| {
                let config = hooks::settings_in(&folder.join("config.toml"));
                hooks::plugin_enabled(&config["plugins"], names)
            },
            plugin_variable: Some("PLUGIN_ROOT"),
            is_headless: || hooks::was_started_with(&["exec", "e", "review"]),
            manual_step: Some(
                "start `codex` once and trust the new hooks. It skips them silently until you do.",
            ),
            end_timeout_limit: Some(3),
            is_trusted: Some(is_trusted),
            is_run_by_another: || false,
            is_the_caller: || true,
            context_limit: |_| ContextLimit::Bytes(10_000),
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

    fn send_back(&self, words: &str) -> Value {
        hooks::claude_style_send_back(words)
    }

    fn command_settings(&self) -> CommandSettings {
        CommandSettings {
            files: |name| {
                let policy = format!("skills/{name}/agents/openai.yaml");
                vec![name.as_skill(), (policy, SKILL_POLICY.into())]
            },
            profile_paths: &["skills/NAME/SKILL.md"],
            project_paths: &[
                ".agents/skills/NAME/SKILL.md",
                ".codex/skills/NAME/SKILL.md",
            ],
            calls_skills_by_dollar: true,
            plugin_folders: |_| Vec::new(),
            expanded: |_| None,
        }
    }

    fn answer(&self, words: &str) -> Value {
        hooks::claude_style_answer(words)
    }

    fn mcp_settings(&self) -> McpSettings {
        McpSettings {
            file: self.folder().join("config.toml"),
            format: McpFormat::Toml,
        }
    }

    fn rules_files(&self, checkout: &Path, start: &Path) -> Vec<PathBuf> {
        Vec::from_iter(rules::file(&self.folder(), checkout, start))
    }

    fn rules_warning(&self, file: &RulesFile<'_>) -> Option<String> {
        if file.is_one_of(&[AGENTS_FILE]) {
            return None;
        }
        Some(format!(
            "Codex will not read {}; it reads {AGENTS_FILE}",
            file.name()
        ))
    }

    fn memory_folder(&self, _root: &Path) -> Option<PathBuf> {
        None
    }
}

/// Returns the file name of a rollout (a Codex transcript) without its extensions.
fn rollout_stem(transcript: &Path) -> Option<&str> {
    let name = transcript.file_name()?.to_str()?;
    let stem = name.trim_end_matches(".zst").trim_end_matches(".jsonl");
    stem.starts_with("rollout-").then_some(stem)
}

/// The part of `config.toml` in which Codex keeps the hooks that the user has trusted.
#[derive(Default, Deserialize)]
#[serde(default)]
struct HookTrustConfig {
    hooks: TrustedHooks,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TrustedHooks {
    state: BTreeMap<String, TrustedHook>,
}

#[derive(Deserialize)]
struct TrustedHook {
    trusted_hash: Option<String>,
    enabled: Option<bool>,
}

fn is_trusted(file: &Path, hook: &RegisteredHook) -> bool {
    let config_file = file.with_file_name("config.toml");
    let config = disk::read_text(&config_file, hooks::MAX_SETTINGS_BYTES);
    let config = config.unwrap_or_default().unwrap_or_default();
    let trust: HookTrustConfig = toml::from_str(text::without_bom(&config)).unwrap_or_default();

    let mut event = String::new();
    for letter in hook.event.chars() {
        if letter.is_uppercase() && !event.is_empty() {
            event.push('_');
        }
        event.push(letter.to_ascii_lowercase());
    }
    // Codex hashes this form of a hook, with its keys in this order.
    let handler = json!({"async": false, "command": hook.command, "timeout": hook.timeout, "type": "command"});
    let identity = json!({"event_name": event, "hooks": [handler]});
    let hash = format!("sha256:{}", text::digest(identity.to_string(), 64));

    let place = format!(":{event}:{}:{}", hook.position.0, hook.position.1);
    trust.hooks.state.iter().any(|(key, trusted)| {
        key.strip_suffix(&place)
            .is_some_and(|its| disk::is_same_file(Path::new(its), file))
            && trusted.trusted_hash.as_ref() == Some(&hash)
            && trusted.enabled != Some(false)
    })
}
