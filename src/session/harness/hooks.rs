//! How a harness's hooks are set up, and the JSON formats that several harnesses share.

use std::fmt;
use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use serde_json::{Map, Value, json};

use super::{Harness, rules_file};
use crate::scrub::tags::RECALL_TAG;
use crate::sys::{platform, text};

/// The timeout that our hooks are registered with. Without a timeout, Claude Code cancels a
/// session-end hook after a second and a half.
pub(super) const TIMEOUT_SECONDS: u64 = 10;

/// The largest settings file that is read.
pub const MAX_SETTINGS_BYTES: u64 = 8 << 20;

/// The names under which reflect may be installed.
pub const REFLECT_NAMES: [&str; 2] = ["reflect", "plugly-reflect-memory"];

#[derive(Clone, Copy, PartialEq)]
pub enum HookEvent {
    SessionStart,
    SubagentStart,
    Prompt,
    /// A tool is about to run.
    ToolCall,
    ToolDone,
    /// The agent is about to end its turn.
    TurnEnd,
    SessionEnd,
    PreCompact,
    /// A stop hook that the user has registered by hand. It also queues the session.
    Stop,
    SubagentStop,
    /// An event that we ignore.
    Other,
}

/// A harness's settings file, as untyped JSON with its keys in their original order.
pub type SettingsFile = Map<String, Value>;

/// Where a harness's hooks are configured, and how the harness runs them.
pub struct HookSettings {
    /// The file that our hooks go in.
    pub file: PathBuf,
    /// Whether the harness accepts comments in `file`.
    pub allows_comments: bool,
    pub off_switch: OffSwitch,
    /// The keys that the file must have besides `hooks`.
    pub required_keys: SettingsFile,
    /// The events to register, with the harness's names for them.
    pub events: &'static [(HookEvent, &'static str)],
    /// The files that reflect's hooks would be in.
    pub reflect_hook_files: Vec<PathBuf>,
    /// Whether the profile in the given folder has a plugin with one of the names enabled. `None` if
    /// no such plugin is installed.
    pub plugin_state: fn(&Path, &[&str]) -> Option<bool>,
    /// The variable in which the harness gives a plugin's hook its folder, if it can run our plugin.
    pub plugin_variable: Option<&'static str>,
    /// Whether this hook's session is a program's job, which nobody is watching.
    pub is_headless: fn() -> bool,
    /// A manual step that the user must still take after `install`.
    pub manual_step: Option<&'static str>,
    /// The longest timeout in seconds that a session-end hook may have, if the harness has a limit.
    pub end_timeout_limit: Option<u64>,
    /// Checks whether the user has trusted a hook in the given file. Set only for a harness that
    /// runs a hook only after the user has trusted its exact content and position.
    pub is_trusted: Option<fn(&Path, &RegisteredHook) -> bool>,
    /// Whether this process's environment shows that another program runs the harness's hooks.
    pub is_run_by_another: fn() -> bool,
    /// Whether the harness itself is certain to be running this hook. Always true if no other
    /// program reads the harness's hooks.
    pub is_the_caller: fn() -> bool,
    /// How much of a hook's output reaches the model without being truncated.
    pub context_limit: fn(HookEvent) -> ContextLimit,
    /// Whether the session-start hook may give notes. If not, the notes come with the first prompt.
    pub takes_notes_at_start: bool,
    /// Whether the harness runs the session-start hook again after a compaction.
    pub starts_after_compaction: bool,
    /// Whether a resumed session loses the context that the session-start hook gave it.
    pub loses_start_context_on_resume: bool,
    /// Whether the context that a hook gives before a tool call reaches the model.
    pub takes_context_before_tool: bool,
    /// Whether the transcript has a stop hook's words as the user's, with no sign of their author.
    pub hides_stop_hook_prompts: bool,
}

/// The setting that switches all of a harness's hooks off.
pub struct OffSwitch {
    /// The setting's key path from the top of the file. `value` is what disables the hooks.
    pub keys: &'static [&'static str],
    pub value: bool,
    /// The files that may hold the setting, relative to a profile's folder (`project_files`: to a
    /// working tree). A later file overrides an earlier one.
    pub profile_files: &'static [&'static str],
    pub project_files: &'static [&'static str],
}

impl OffSwitch {
    /// Returns the file that disables the hooks, if `files`, relative to `folder`, leave them
    /// disabled.
    pub fn disabling_file(&self, folder: &Path, files: &[&str]) -> Option<PathBuf> {
        let mut set_by = None;
        for file in files.iter().map(|name| folder.join(name)) {
            let settings = settings_in(&file);
            if let Value::Bool(value) = self.keys.iter().fold(&settings, |table, key| &table[key]) {
                set_by = (*value == self.value).then_some(file);
            }
        }
        set_by
    }
}

impl fmt::Display for OffSwitch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} to {}", self.keys.join("."), self.value)
    }
}

/// Whether a plugin with one of the names is enabled in a table keyed by `NAME@MARKETPLACE`; `None` if
/// none is listed. Each value is a boolean, or a table with `enabled`.
pub(super) fn plugin_enabled(plugins: &Value, names: &[&str]) -> Option<bool> {
    let mut is_on = None;
    for (id, switch) in plugins.as_object()? {
        if names.contains(&id.split('@').next().unwrap_or_default()) {
            is_on = is_on.max(Some(*switch != false && switch["enabled"] != false));
        }
    }
    is_on
}

/// Whether the agent that runs this hook, the nearest ancestor that is no shell, was started with one of
/// these arguments.
pub(super) fn was_started_with(arguments: &[&str]) -> bool {
    let is_named = |word: &String| arguments.contains(&word.split('=').next().unwrap_or_default());
    platform::callers_command_line().iter().any(is_named)
}

/// Parses a harness's settings file, in TOML or in JSON with comments. `Null` if it is unreadable.
pub(super) fn settings_in(file: &Path) -> Value {
    let written = rules_file::text_of(file);
    let written = text::without_bom(&written);
    if file.extension().is_some_and(|end| end == "toml") {
        toml::from_str(written).unwrap_or_default()
    } else {
        jsonc_parser::parse_to_serde_value(written, &json_with_comments()).unwrap_or_default()
    }
}

/// The most text that a hook can pass to the model.
#[derive(Clone, Copy)]
pub enum ContextLimit {
    /// A limit in UTF-16 code units, as JavaScript counts characters: an emoji is two.
    Characters(usize),
    Bytes(usize),
}

impl ContextLimit {
    /// Returns the fraction of the limit that the text takes up.
    pub fn share_of(self, text: &str) -> f64 {
        match self {
            Self::Characters(limit) => text.encode_utf16().count() as f64 / limit as f64,
            Self::Bytes(limit) => text.len() as f64 / limit as f64,
        }
    }
}

/// A hook in a settings file.
#[derive(PartialEq)]
pub struct RegisteredHook {
    pub event: String,
    pub command: String,
    pub timeout: Option<u64>,
    /// The index of the hook's entry among the event's entries, and of the hook within that entry.
    pub position: (usize, usize),
}

/// The events to register, under Claude Code's names.
pub(super) const CLAUDE_STYLE_EVENTS: &[(HookEvent, &str)] = &[
    (HookEvent::SessionStart, "SessionStart"),
    (HookEvent::SessionEnd, "SessionEnd"),
    (HookEvent::PreCompact, "PreCompact"),
    (HookEvent::Prompt, "UserPromptSubmit"),
    (HookEvent::SubagentStart, "SubagentStart"),
    (HookEvent::ToolCall, "PreToolUse"),
    (HookEvent::TurnEnd, "Stop"),
];

/// Parser options for a harness that allows comments in JSON, but no other extension.
pub fn json_with_comments() -> ParseOptions {
    ParseOptions {
        allow_comments: true,
        allow_loose_object_property_names: false,
        allow_trailing_commas: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    }
}

/// Returns a settings entry in Claude Code's format, holding one hook that runs `command`.
pub(super) fn claude_style_entry(command: &str) -> Value {
    json!({"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}]})
}

/// Returns a hook's reply in Claude Code's format.
pub(super) fn claude_style_reply(
    events: &[(HookEvent, &str)],
    event: HookEvent,
    context: Option<String>,
    notice: Option<String>,
) -> Value {
    let mut reply = json!({});
    let named = events.iter().find(|(usual, _)| *usual == event);
    if let (Some(context), Some((_, name))) = (context, named) {
        reply["hookSpecificOutput"] = json!({"hookEventName": name, "additionalContext": context});
    }
    if let Some(notice) = notice {
        reply["systemMessage"] = json!(notice);
    }
    reply
}

/// Returns a hook's denial of a tool call in Claude Code's format.
pub(super) fn claude_style_denial(reason: &str) -> Value {
    json!({"hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": reason,
    }})
}

/// Returns a stop hook's reply that makes the agent go on, in Claude Code's format.
pub(super) fn claude_style_send_back(words: &str) -> Value {
    json!({"decision": "block", "reason": tagged_as_ours(words)})
}

/// Returns a prompt hook's reply that ends the turn, in Claude Code's format.
pub(super) fn claude_style_answer(words: &str) -> Value {
    json!({"decision": "block", "reason": words})
}

/// Tags words that a harness records as a prompt, so that they are never taken for the user's.
pub(super) fn tagged_as_ours(words: &str) -> String {
    format!("<{RECALL_TAG}>{words}\n</{RECALL_TAG}>")
}

impl HookEvent {
    /// Returns the event that `harness` calls `name`. Events that we do not register are recognised
    /// too, since the user may hook them by hand.
    pub fn named(name: &str, harness: &dyn Harness) -> Self {
        match name.to_lowercase().replace(['_', '-'], "").as_str() {
            "sessionstart" => Self::SessionStart,
            "subagentstart" => Self::SubagentStart,
            "userpromptsubmit" | "userpromptsubmitted" => Self::Prompt,
            "pretooluse" => Self::ToolCall,
            "sessionend" => Self::SessionEnd,
            "precompact" => Self::PreCompact,
            "stop" | "agentstop" | "stopfailure" => Self::Stop,
            "subagentstop" => Self::SubagentStop,
            "turnend" => Self::TurnEnd,
            _ => {
                let mut own_events = harness.hook_settings().events.iter();
                let own = own_events.find(|(_, own_name)| *own_name == name);
                own.map_or(Self::Other, |(event, _)| *event)
            }
        }
    }

    /// Returns the `--event` of an installed hook. That is the harness's name for the event, unless a
    /// hook of that name would queue the session at every turn.
    pub fn argument<'a>(own_name: &'a str, harness: &dyn Harness) -> &'a str {
        if Self::named(own_name, harness) == Self::Stop {
            "TurnEnd"
        } else {
            own_name
        }
    }

    /// Whether sessions are still queued if this event has no hook.
    pub fn is_optional(self) -> bool {
        matches!(
            self,
            Self::SubagentStart | Self::Prompt | Self::ToolCall | Self::ToolDone | Self::TurnEnd
        )
    }

    /// Returns reflect's name for the hook, which also names the hook's log.
    pub fn hook_name(self) -> &'static str {
        match self {
            Self::SessionStart => "session_start",
            Self::SubagentStart | Self::Prompt | Self::ToolDone => "recall",
            Self::ToolCall | Self::TurnEnd => "guards",
            Self::SessionEnd => "session_end_reflect",
            Self::PreCompact => "precompact_reflect",
            Self::Stop => "stop_reflect",
            Self::SubagentStop => "subagent_stop_reflect",
            Self::Other => "hook",
        }
    }
}
