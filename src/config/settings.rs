//! Every setting, declared once. The schema, `config show`, `policies/default.toml` and the
//! reference page all come from this list.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use super::choice::{Billing, HarnessKind, Review, WriterKind};
use super::price::Price;
use super::table::Table;
use super::value::{
    Argv, Auto, Between, Dollars, ParseResult, RawSetting, SearchModel, SettingType, Share,
};
use crate::project::exclusion::ProjectGlob;
use crate::sys::text;

/// The description of one setting: its names, default, help text and accessors.
pub struct Declaration {
    /// The heading that the setting is listed under.
    pub topic: &'static str,
    pub key: &'static str,
    pub variable: &'static str,
    pub default: &'static str,
    pub help: &'static str,
    pub schema: fn() -> Value,
    pub get: fn(&Settings) -> Value,
    pub set: fn(&mut Settings, &RawSetting) -> ParseResult<()>,
}

impl Declaration {
    pub fn is_folder(&self) -> bool {
        [
            "state_dir",
            "global_learnings_path",
            "cwd",
            "idle_projects_root",
            "search_model",
        ]
        .contains(&self.key)
    }

    /// Returns the error message for a `value` that is invalid for this setting, with what was
    /// expected.
    pub(super) fn invalid_value_message(&self, value: &RawSetting, expected: &str) -> String {
        let written = match value {
            RawSetting::Text(text) => text.clone(),
            RawSetting::List(items) => items.join(", "),
        };
        let written = text::shorten(&text::one_line(&written), 200);
        format!("`{written}` is not valid for `{}`: {expected}", self.key)
    }

    /// Whether a policy file may give this setting as a TOML table.
    pub(super) fn is_table(&self) -> bool {
        (self.schema)().get("propertyNames").is_some()
    }

    /// Whether this setting reads `text` as a folder. `search_model` also takes a few keywords.
    pub(super) fn takes_as_folder(&self, text: &str) -> bool {
        if self.key != "search_model" {
            return self.is_folder();
        }
        let model = SearchModel::from_text(text.trim());
        !matches!(model, Ok(SearchModel::Auto | SearchModel::Off))
    }
}

macro_rules! settings {
    ($($topic:literal {
        $(#[doc = $help:literal] $key:ident: $kind:ty = $default:literal, $variable:literal;)+
    })+) => {
        #[derive(Clone)]
        pub struct Settings { $($(#[doc = $help] pub $key: $kind,)+)+ }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($($key: <$kind>::from_text($default).expect("a built-in default is valid"),)+)+ }
            }
        }

        pub const DECLARATIONS: &[Declaration] = &[$($(Declaration {
            topic: $topic,
            key: stringify!($key),
            variable: $variable,
            default: $default,
            help: $help.trim_ascii(),
            schema: <$kind>::schema,
            get: |settings| settings.$key.to_json(),
            set: |settings, raw| <$kind>::from_raw(raw).map(|value| settings.$key = value),
        },)+)+];
    };
}

settings! {
    "Most often changed" {
        /// Dollars per UTC day, as the writer reports them or as they are estimated.
        daily_usd: Option<Dollars> = "5", "REFLECT_DRAIN_DAILY_USD";
        /// Charged calls per UTC day.
        daily_max: u64 = "20", "REFLECT_DRAIN_DAILY_MAX";
        /// Dollars per UTC month.
        monthly_usd: Option<Dollars> = "off", "REFLECT_DRAIN_MONTHLY_USD";
        /// The model that `claude` is asked for.
        model: String = "sonnet", "REFLECT_DRAIN_MODEL";
        /// What writes the notes: `extract` (Claude), `codex`, `rules`, `command` or `agentic`.
        writer: WriterKind = "extract", "REFLECT_DRAIN_WRITER";
        /// Projects that are never sent. Each is a folder, a glob, a name or a repository's address.
        exclude: Vec<ProjectGlob> = "", "REFLECT_DRAIN_EXCLUDE";
        /// Which new notes are held for your review: `none`, `unverified` or `all`.
        review: Review = "unverified", "REFLECT_DRAIN_REVIEW";
    }

    "Budget and pacing" {
        /// Charged calls per run.
        max: u64 = "3", "REFLECT_DRAIN_MAX";
        /// Tokens per UTC day.
        daily_tokens: Option<u64> = "off", "REFLECT_DRAIN_DAILY_TOKENS";
        /// Pacing: a burst of this many charged calls, refilled over an hour. 0 means off.
        calls_per_hour: Option<u64> = "30", "REFLECT_DRAIN_CALLS_PER_HOUR";
        /// Backfill and sessions of one turn wait once this share of any budget is spent.
        backfill_share: Share = "0.5", "REFLECT_DRAIN_BACKFILL_SHARE";
        /// Least time between two runs, apart from the timer's and those that a session's end starts.
        debounce_sec: Duration = "600", "REFLECT_DRAIN_DEBOUNCE_SEC";
        /// An entry whose call uses more tokens than this is archived.
        token_max: u64 = "2000000", "REFLECT_DRAIN_TOKEN_MAX";
        /// A writer's dollars for a million tokens in and out, such as `codex=1.25/10`.
        prices: Table<WriterKind, Price> = "", "REFLECT_DRAIN_PRICES";
    }

    "A subscription's quota" {
        /// Wait while the subscription's quota is nearly spent.
        quota_gate: bool = "on", "REFLECT_QUOTA_GATE";
        /// Stop when the plan is this full, such as 0.8. Off uses a built-in ceiling for each of the plan's limits.
        quota_util_threshold: Option<Share> = "off", "REFLECT_QUOTA_UTIL_THRESHOLD";
        /// Keep going on paid overage once the subscription's quota is spent.
        allow_overage: bool = "off", "REFLECT_DRAIN_ALLOW_OVERAGE";
        /// `auto`, or `subscription` to withhold API keys, and the address of a gateway, from the writer.
        billing: Billing = "auto", "REFLECT_DRAIN_BILLING";
        /// How long a report of the quota counts, if it names no reset time. 0 means the default.
        quota_ttl_sec: Duration = "3600", "REFLECT_QUOTA_TTL_SEC";
    }

    "Writers" {
        /// A writer for one harness's sessions, in place of `writer`, such as `codex=codex`.
        writer_for: Table<HarnessKind, WriterKind> = "", "REFLECT_DRAIN_WRITER_FOR";
        /// The program and arguments of the `command` writer. In a policy file it chooses that writer, unless `writer` is set.
        command: Argv = "", "REFLECT_DRAIN_COMMAND";
        /// The model that `codex` is asked for. Off means its newest Sol, or your own provider's `model`.
        codex_model: Option<String> = "off", "REFLECT_DRAIN_CODEX_MODEL";
        /// The `claude` executable.
        claude_bin: String = "claude", "REFLECT_DRAIN_CLAUDE_BIN";
        /// The `codex` executable.
        codex_bin: String = "codex", "REFLECT_DRAIN_CODEX_BIN";
        /// Deadline of one writer call.
        timeout: Duration = "300", "REFLECT_DRAIN_TIMEOUT";
        /// Output tokens that `claude` may use per request.
        max_output_tokens: Between<256, 128_000> = "8000", "REFLECT_DRAIN_MAX_OUTPUT_TOKENS";
        /// The writer's working directory. Off means an empty temporary one.
        cwd: Option<PathBuf> = "off", "REFLECT_DRAIN_CWD";
        /// Turns of one agentic run.
        max_turns: Between<1, 1000> = "16", "REFLECT_DRAIN_MAX_TURNS";
        /// Permission rules that replace the agentic writer's own.
        allowed_tools: Vec<String> = "", "REFLECT_DRAIN_ALLOWED_TOOLS";
    }

    "Which sessions are read" {
        /// Whose transcripts the sweep reads and `install` hooks: `claude`, `codex`, `copilot`, `gemini`.
        harnesses: Vec<HarnessKind> = "claude", "REFLECT_DRAIN_HARNESSES";
        /// Also learn from a session of one prompt that a program started, as with `claude -p`.
        learn_headless: bool = "off", "REFLECT_DRAIN_LEARN_HEADLESS";
        /// Queue a session before it is compacted.
        auto_reflect: bool = "on", "REFLECT_AUTO_REFLECT";
        /// Switches off the sweep, and nothing else.
        idle_disabled: bool = "off", "REFLECT_IDLE_DISABLED";
        /// How long a transcript must be quiet before the sweep queues it.
        idle_threshold_sec: Duration = "600", "REFLECT_IDLE_THRESHOLD_SEC";
        /// Age beyond which the sweep leaves a transcript to a backfill.
        idle_max_age_sec: Duration = "86400", "REFLECT_IDLE_MAX_AGE_SEC";
        /// Transcripts that one sweep may queue.
        idle_max_per_sweep: u64 = "5", "REFLECT_IDLE_MAX_PER_SWEEP";
        /// Claude Code's transcripts. Off means `projects` in `$CLAUDE_CONFIG_DIR` or `~/.claude`.
        idle_projects_root: Option<PathBuf> = "off", "REFLECT_IDLE_PROJECTS_ROOT";
        /// The `harness` field of entries that are queued by hand.
        harness: String = "unknown", "REFLECT_HARNESS";
    }

    "How much of a session is sent" {
        /// Filter and slice each transcript. Off sends the whole scrubbed dialogue, up to `max_input_chars`.
        cascade: bool = "on", "REFLECT_DRAIN_CASCADE";
        /// Characters that one prompt may hold.
        max_input_chars: Between<400, 2_000_000> = "60000", "REFLECT_DRAIN_MAX_INPUT_CHARS";
    }

    "Recall and guards" {
        /// Give the agent its notes. `auto` is on unless reflect's own recall hook is installed.
        recall: Auto = "auto", "REFLECT_DRAIN_RECALL";
        /// Characters of notes that are given at once, or fewer if the harness has a lower limit.
        recall_chars: Between<400, 100_000> = "8000", "REFLECT_DRAIN_RECALL_CHARS";
        /// Say at a session's start which rules have changed, and that notes wait for review.
        recall_notice: bool = "on", "REFLECT_DRAIN_RECALL_NOTICE";
        /// Time that a hook may spend on finding notes.
        recall_timeout: Duration = "1s", "REFLECT_DRAIN_RECALL_TIMEOUT";
        /// The model that matches notes by meaning: a folder, `off`, or `auto` for the one that `model fetch` downloads.
        search_model: SearchModel = "auto", "REFLECT_DRAIN_SEARCH_MODEL";
        /// Check tool calls and the ends of turns against the notes' guards, whatever `recall` says.
        guards: bool = "on", "REFLECT_DRAIN_GUARDS";
    }

    "Retries and the breaker" {
        /// Failures after which an entry is archived.
        max_retries: Between<1, 1_000_000> = "3", "REFLECT_DRAIN_MAX_RETRIES";
        /// Retries that an entry gets after a silent timeout. 0 leaves it to `max_retries`.
        timeout_retries: u64 = "1", "REFLECT_DRAIN_TIMEOUT_RETRIES";
        /// Unusable answers in a row after which an entry is archived.
        invalid_threshold: Between<1, 1_000_000> = "3", "REFLECT_DRAIN_INVALID_THRESHOLD";
        /// Charged failures in a row, on different entries, that open the breaker. 0 means never.
        breaker_failures: u64 = "5", "REFLECT_DRAIN_BREAKER_FAILURES";
        /// How long an open breaker stops calls, before one is tried.
        breaker_cooldown_sec: Duration = "3600", "REFLECT_DRAIN_BREAKER_COOLDOWN_SEC";
    }

    "The hub" {
        /// With a hub, make calls for its jobs. Off only submits and syncs, and needs no writer.
        hub_work: bool = "on", "REFLECT_DRAIN_HUB_WORK";
        /// How long the hub may take to answer one request.
        hub_timeout: Duration = "10", "REFLECT_DRAIN_HUB_TIMEOUT";
    }

    "Switching off" {
        /// Kill switch: the drain, the sweep and the watchdog exit at once.
        disabled: bool = "off", "REFLECT_DISABLED";
        /// Say what a run would do, and change nothing but `drain.log`.
        dry_run: bool = "off", "REFLECT_DRAIN_DRY_RUN";
        /// The drain sets this for its writer. Any value makes the drain and every hook exit at once.
        nested: String = "", "REFLECT_NESTED";
    }

    "Folders and logs" {
        /// The state folder: queue, ledger, logs and `drain.toml`.
        state_dir: PathBuf = "~/.reflect", "REFLECT_STATE_DIR";
        /// The notes folder.
        global_learnings_path: PathBuf = "~/.learnings", "GLOBAL_LEARNINGS_PATH";
        /// Size at which `drain.log` is rotated.
        log_max_bytes: u64 = "10485760", "REFLECT_DRAIN_LOG_MAX_BYTES";
        /// Size at which `idle.log`, the watchdog's log and the hook logs are rotated.
        idle_log_max_bytes: u64 = "1048576", "REFLECT_IDLE_LOG_MAX_BYTES";
    }

    "The watchdog" {
        /// How long work may wait with no run starting, before that is reported.
        watch_drain_stale_sec: Duration = "3600", "REFLECT_WATCH_DRAIN_STALE_SEC";
        /// How long a run may go without settling an entry, before it is reported as stuck.
        watch_drain_running_sec: Duration = "900", "REFLECT_WATCH_DRAIN_RUNNING_SEC";
        /// The drain's launchd label.
        watch_drain_label: String = "com.reflect.drain", "REFLECT_WATCH_DRAIN_LABEL";
        /// The watchdog's launchd label.
        watch_maintenance_label: String = "com.reflect.maintenance", "REFLECT_WATCH_MAINTENANCE_LABEL";
        /// Only `doctor` asks launchd, systemd or cron about the timers.
        watch_skip_launchd: bool = "off", "REFLECT_WATCH_SKIP_LAUNCHD";
    }

    "Working with reflect" {
        /// reflect's CLI. Off means `plugly-reflect-memory` or `reflect`, on PATH or in `~/.local/bin`.
        reflect_bin: Option<String> = "off", "REFLECT_DRAIN_REFLECT_BIN";
        /// Skip graph repair, graph maintenance and `reflect reindex`.
        skip_reindex: bool = "off", "REFLECT_DRAIN_SKIP_REINDEX";
        /// Deadline of `reflect reindex`.
        reindex_timeout: Duration = "300", "REFLECT_DRAIN_REINDEX_TIMEOUT";
        /// How many reindexes pass before reflect's graph is maintained again. 0 means never.
        maintain_every: Option<u64> = "10", "REFLECT_DRAIN_MAINTAIN_EVERY";
        /// Age in days at which reflect's ingest log is reported.
        watch_ingest_stale_days: u64 = "7", "REFLECT_WATCH_INGEST_STALE_DAYS";
        /// No health check looks at reflect's ingest log.
        watch_disable_ingest: bool = "off", "REFLECT_WATCH_DISABLE_INGEST";
        /// Has no effect, and is accepted because reflect has it.
        watch_force_json_errors: bool = "off", "REFLECT_WATCH_FORCE_JSON_ERRORS";
        /// Has no effect, and is accepted because reflect has it.
        no_delegate: bool = "off", "REFLECT_DRAIN_NO_DELEGATE";
        /// Has no effect, and is accepted because reflect has it.
        quiet_install_warning: bool = "off", "REFLECT_QUIET_INSTALL_WARNING";
    }
}
