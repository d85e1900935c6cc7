//! How a harness's hooks are set up, and the shapes that several harnesses share.

use std::fmt;
use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use serde_json::{Map, Value, json};

use super::{Harness, rules_file};
use crate::base::text;

/// Without one, Claude Code cancels an end hook after a second and a half.
pub(super) const TIMEOUT_SECONDS: u64 = 10;

/// The largest settings file that is read.
pub const MAX_SETTINGS_BYTES: u64 = 8 << 20;

/// The names that reflect goes by.
pub(super) const REFLECT_NAMES: [&str; 2] = ["reflect", "plugly-reflect-memory"];

#[derive(Clone, Copy, PartialEq)]
pub enum HookEvent {
    SessionStart,
    SubagentStart,
    Prompt,
    /// A tool is about to run.
    ToolCall,
    ToolDone,
    /// The agent has answered a prompt. Unlike `Stop`, this queues nothing.
    TurnEnd,
    SessionEnd,
    PreCompact,
    Stop,
    SubagentStop,
    /// One that we do nothing for.
    Other,
}

/// A harness's settings file, as loose JSON in its own order.
pub type SettingsFile = Map<String, Value>;

pub struct HookSettings {
    /// The file that our hooks go in.
    pub file: PathBuf,
    /// Whether the harness reads that file with comments in it.
    pub allows_comments: bool,
    pub off_switch: OffSwitch,
    /// The keys that the file must have besides `hooks`.
    pub required_keys: SettingsFile,
    /// The events to register, with the harness's names for them.
    pub events: &'static [(HookEvent, &'static str)],
    /// The files that reflect's hooks would be in.
    pub reflects_files: Vec<PathBuf>,
    /// Whether the profile in this folder has reflect's plugin on or off; `None` if it has none.
    pub reflects_plugin: fn(&Path) -> Option<bool>,
    /// What a person must still do after `install`.
    pub to_do: Option<&'static str>,
    /// The most seconds that an end hook may ask for, where the harness has a limit.
    pub end_timeout_limit: Option<u64>,
    /// For a harness that runs a hook only once a person has trusted it as it is and where it is:
    /// whether this hook of this file is trusted.
    pub is_trusted: Option<fn(&Path, &Registered) -> bool>,
    /// Whether this process's environment shows that another program runs the harness's hooks.
    pub is_run_by_another: fn() -> bool,
    /// Whether the harness itself surely runs this hook. It does if no other program reads its hooks.
    pub is_the_caller: fn() -> bool,
    /// How much of a hook's text reaches the model whole.
    pub context_limit: fn(HookEvent) -> ContextLimit,
    /// Whether the hook of a session's start may give notes. If not, they come with the first prompt.
    pub takes_notes_at_start: bool,
    /// Whether it runs that hook again after a compaction.
    pub starts_after_compaction: bool,
    /// Whether a resumed session no longer has what that hook gave it.
    pub loses_start_on_resume: bool,
}

/// The setting that switches all of a harness's hooks off.
pub struct OffSwitch {
    /// Its keys from the top of the file, and the value that switches them off.
    pub keys: &'static [&'static str],
    pub value: bool,
    /// The files that may have it: below a profile's folder, and below a working tree. A later file
    /// overrules an earlier one.
    pub profile_files: &'static [&'static str],
    pub project_files: &'static [&'static str],
}

impl OffSwitch {
    /// The file that switches the hooks off, if these files below `folder` do.
    pub fn set_in(&self, folder: &Path, files: &[&str]) -> Option<PathBuf> {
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

/// Whether one of reflect's plugins is on, in a table of plugins by `NAME@MARKETPLACE`. Each has a
/// switch, or a table with `enabled`.
pub(super) fn reflects_switch(plugins: &Value) -> Option<bool> {
    let mut is_on = None;
    for (id, switch) in plugins.as_object()? {
        if REFLECT_NAMES.contains(&id.split('@').next().unwrap_or_default()) {
            is_on = is_on.max(Some(*switch != false && switch["enabled"] != false));
        }
    }
    is_on
}

/// A harness's settings, in TOML or in JSON with comments. Null if they cannot be read.
pub(super) fn settings_in(file: &Path) -> Value {
    let written = rules_file::text_of(file);
    let written = text::without_bom(&written);
    if file.extension().is_some_and(|end| end == "toml") {
        toml::from_str(written).unwrap_or_default()
    } else {
        jsonc_parser::parse_to_serde_value(written, &only_comments()).unwrap_or_default()
    }
}

#[derive(Clone, Copy)]
pub enum ContextLimit {
    /// As JavaScript counts them, to which an emoji is two.
    Characters(usize),
    Bytes(usize),
}

impl ContextLimit {
    /// The part of the limit that the text takes up.
    pub fn share_of(self, text: &str) -> f64 {
        match self {
            Self::Characters(limit) => text.encode_utf16().count() as f64 / limit as f64,
            Self::Bytes(limit) => text.len() as f64 / limit as f64,
        }
    }
}

/// A hook in a settings file.
#[derive(PartialEq)]
pub struct Registered {
    pub event: String,
    pub command: String,
    pub timeout: Option<u64>,
    /// Among its event's entries, and within its entry.
    pub position: (usize, usize),
}

/// The names that Claude Code gave the events. With an end event, no stop hook is needed.
pub(super) const USUAL_EVENTS: &[(HookEvent, &str)] = &[
    (HookEvent::SessionStart, "SessionStart"),
    (HookEvent::SessionEnd, "SessionEnd"),
    (HookEvent::PreCompact, "PreCompact"),
    (HookEvent::Prompt, "UserPromptSubmit"),
    (HookEvent::SubagentStart, "SubagentStart"),
    (HookEvent::ToolCall, "PreToolUse"),
];

/// What a harness that allows comments accepts: those, and nothing else that JSON forbids.
pub fn only_comments() -> ParseOptions {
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

/// A group of one hook, in Claude Code's shape.
pub(super) fn usual_entry(command: &str) -> Value {
    json!({"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}]})
}

/// A hook's reply in Claude Code's shape.
pub(super) fn usual_reply(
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

/// The denial of a tool call in Claude Code's shape.
pub(super) fn usual_denial(reason: &str) -> Value {
    json!({"hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": reason,
    }})
}

impl HookEvent {
    /// The event that a harness calls `name`. One that we do not register may be hooked by hand.
    pub fn named(name: &str, harness: &dyn Harness) -> Self {
        for (event, own_name) in harness.hook_settings().events {
            if *own_name == name {
                return *event;
            }
        }
        match name.to_lowercase().replace(['_', '-'], "").as_str() {
            "sessionstart" => Self::SessionStart,
            "subagentstart" => Self::SubagentStart,
            "userpromptsubmit" | "userpromptsubmitted" => Self::Prompt,
            "pretooluse" => Self::ToolCall,
            "sessionend" => Self::SessionEnd,
            "precompact" => Self::PreCompact,
            "stop" | "agentstop" | "stopfailure" => Self::Stop,
            "subagentstop" => Self::SubagentStop,
            _ => Self::Other,
        }
    }

    /// Whether sessions are still queued without its hook.
    pub fn is_optional(self) -> bool {
        matches!(
            self,
            Self::SubagentStart | Self::Prompt | Self::ToolCall | Self::ToolDone | Self::TurnEnd
        )
    }

    /// reflect's name for the hook, and so for its log.
    pub fn hook_name(self) -> &'static str {
        match self {
            Self::SessionStart => "session_start",
            Self::SubagentStart | Self::Prompt | Self::ToolDone | Self::TurnEnd => "recall",
            Self::ToolCall => "guards",
            Self::SessionEnd => "session_end_reflect",
            Self::PreCompact => "precompact_reflect",
            Self::Stop => "stop_reflect",
            Self::SubagentStop => "subagent_stop_reflect",
            Self::Other => "hook",
        }
    }
}
