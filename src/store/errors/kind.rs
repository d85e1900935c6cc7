//! The kinds of record in `errors.json`, and what to do about each.

use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::{Display, EnumString, VariantArray};

/// Every kind of record that we raise. The table in `docs/troubleshooting.md` is made of these
/// comments and of [`ErrorKind::fix`].
#[cfg_attr(test, derive(strum::EnumMessage))]
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Display,
    EnumString,
    VariantArray,
    SerializeDisplay,
    DeserializeFromStr,
)]
pub enum ErrorKind {
    /// A setting or a policy file is invalid.
    #[strum(serialize = "config_invalid")]
    ConfigInvalid,
    /// A state file cannot be read or written, or the disk is full.
    #[strum(serialize = "drain_state")]
    State,
    /// The hub cannot be used.
    #[strum(serialize = "drain_hub")]
    Hub,
    /// A note cannot be sent to the hub, or one from the hub cannot be used.
    #[strum(serialize = "drain_note_not_synced")]
    NoteNotSynced,
    /// The sweep could not read a folder or a state file. Hooks still queue sessions.
    #[strum(serialize = "drain_sweep_failed")]
    SweepFailed,
    /// The subscription's quota is nearly spent.
    #[strum(serialize = "drain_quota_deferred")]
    QuotaDeferred,
    /// Every call that today's budget paid for failed.
    #[strum(serialize = "drain_budget_all_failures")]
    BudgetAllFailures,
    /// The writer failed on several sessions in a row.
    #[strum(serialize = "drain_breaker_open")]
    BreakerOpen,
    /// The transcript is gone.
    #[strum(serialize = "drain_stale")]
    Stale,
    /// The transcript cannot be read.
    #[strum(serialize = "drain_unreadable")]
    Unreadable,
    /// A line of the queue is not an entry.
    #[strum(serialize = "drain_malformed_entry")]
    Malformed,
    /// The file is in no format that we know.
    #[strum(serialize = "drain_unknown_format")]
    UnknownFormat,
    /// Some of your messages in a session had a shape that cannot be read. The rest was learned from.
    #[strum(serialize = "drain_unreadable_message")]
    UnreadableMessage,
    /// You have `exclude` rules, and nothing says which repository the session worked in; or its record is damaged.
    #[strum(serialize = "drain_unknown_project")]
    UnknownProject,
    /// reflect asked for a skill to be refreshed, and that could not be done.
    #[strum(serialize = "drain_skill_refresh")]
    SkillRefresh,
    /// The entry failed too often, and was archived.
    #[strum(serialize = "drain_poison")]
    Poison,
    /// The provider refused the prompt as too long.
    #[strum(serialize = "drain_oversized_input")]
    OversizedInput,
    /// The writer printed nothing. `drain.log` has its stderr.
    #[strum(serialize = "drain_no_output")]
    NoOutput,
    /// The writer ran out of time too often, and the entry was archived.
    #[strum(serialize = "drain_timeout_exhausted")]
    TimeoutExhausted,
    /// One call used more tokens than `token_max`.
    #[strum(serialize = "drain_budget_exceeded")]
    BudgetExceeded,
    /// The `agentic` writer ran out of turns.
    #[strum(serialize = "drain_max_turns_partial")]
    MaxTurnsPartial,
    /// `claude` did not know the command that the `agentic` writer gave it.
    #[strum(serialize = "drain_unknown_command")]
    UnknownCommand,
    /// The writer reported an error. `explain` shows what it said.
    #[strum(serialize = "drain_writer_error")]
    WriterError,
    /// The writer's answer was not in the form that was asked for.
    #[strum(serialize = "drain_invalid_output")]
    InvalidOutput,
    /// The writer is not logged in.
    #[strum(serialize = "drain_auth")]
    Auth,
    /// The writer's account has no credit.
    #[strum(serialize = "drain_billing")]
    Billing,
    /// The writer's program is missing, or lacks a flag or a model.
    #[strum(serialize = "drain_install")]
    Install,
    /// The provider did not answer, or is overloaded.
    #[strum(serialize = "drain_provider")]
    Provider,
    /// A call was cut off. It is retried.
    #[strum(serialize = "drain_interrupted")]
    Interrupted,
    /// The notes could not be written. The answer is kept.
    #[strum(serialize = "drain_store")]
    Store,
    /// The `agentic` writer was refused a tool.
    #[strum(serialize = "drain_permission_denied")]
    PermissionDenied,
    /// One line of a transcript was too long. The rest was read.
    #[strum(serialize = "drain_line_too_long")]
    LineTooLong,
    /// A `<private>` span was never closed. A pasted log can open one too.
    #[strum(serialize = "drain_private_span_open")]
    PrivateSpanOpen,
    /// A harness will soon delete transcripts that are still queued.
    #[strum(serialize = "drain_cleanup_near")]
    CleanupNear,
    /// New notes could not be handed to reflect.
    #[strum(serialize = "handoff_fail")]
    HandoffFail,
    /// reflect's graph file cannot be parsed.
    #[strum(serialize = "graphml_corrupt")]
    GraphCorrupt,
    /// `reflect reindex` failed.
    #[strum(serialize = "reindex_fail")]
    ReindexFail,
    /// reflect was installed without its graph. This is reported only once.
    #[strum(serialize = "reflect_no_graph")]
    NoGraph,
    /// A hook failed. The sweep still finds its session.
    #[strum(serialize = "hook_failed")]
    HookFailed,
    /// A run was killed and left its lock.
    #[strum(serialize = "drain_stale_lock")]
    StaleLock,
    /// A run has settled nothing for a long time. No entry is lost if you end it.
    #[strum(serialize = "drain_running_long")]
    RunningLong,
    /// Work waits, and there is no `drain.log`.
    #[strum(serialize = "drain_no_log")]
    NoLog,
    /// Work waits, and no run has ever started.
    #[strum(serialize = "drain_never_started")]
    NeverStarted,
    /// Work waits, and no run has started for a long time.
    #[strum(serialize = "drain_not_running")]
    NotRunning,
    /// launchd has not loaded the drain's timer.
    #[strum(serialize = "drain_launchd_missing")]
    DrainLaunchdMissing,
    /// launchd has not loaded the watchdog's timer.
    #[strum(serialize = "maintenance_launchd_missing")]
    MaintenanceLaunchdMissing,
    /// systemd has not loaded the drain's timer.
    #[strum(serialize = "drain_systemd_missing")]
    DrainSystemdMissing,
    /// systemd has not loaded the watchdog's timer.
    #[strum(serialize = "maintenance_systemd_missing")]
    MaintenanceSystemdMissing,
    /// reflect is in use, and its ingest has never run.
    #[strum(serialize = "ingest_never_ran")]
    IngestNeverRan,
    /// reflect's ingest has not run for a long time.
    #[strum(serialize = "ingest_stale")]
    IngestStale,
    /// An end hook was killed before it queued its session.
    #[strum(serialize = "marker_stuck_handoff")]
    StuckHandoff,
    /// A run was started for a session, and never reported.
    #[strum(serialize = "marker_stuck_detached")]
    StuckDetached,
    /// A health condition that has no kind of its own. The record's context names its cause.
    #[strum(serialize = "drain_unhealthy")]
    Unhealthy,
}

/// An event that shows that the cause of an error has gone, and so clears the error. `watch` also
/// clears its own records.
#[derive(Clone, Copy, PartialEq)]
pub enum ClearedBy {
    /// A run that ends with no error of its own.
    Run,
    Sweep,
    /// Any successful writer call.
    Call,
    /// A success for the transcript that the error record names.
    Entry,
    /// A hand-off to reflect that leaves nothing to pass on.
    Handoff,
}

impl ErrorKind {
    /// Returns the event that clears errors of this kind, or `None` if they stay until the user
    /// acknowledges them.
    pub fn cleared_by(self) -> Option<ClearedBy> {
        match self {
            Self::ConfigInvalid | Self::State | Self::Hub => Some(ClearedBy::Run),
            Self::SweepFailed | Self::CleanupNear => Some(ClearedBy::Sweep),
            Self::Auth
            | Self::Billing
            | Self::Install
            | Self::Provider
            | Self::UnknownCommand
            | Self::Store
            | Self::QuotaDeferred
            | Self::BreakerOpen
            | Self::BudgetAllFailures => Some(ClearedBy::Call),
            Self::Unreadable
            | Self::UnknownFormat
            | Self::UnknownProject
            | Self::Poison
            | Self::OversizedInput
            | Self::NoOutput
            | Self::TimeoutExhausted
            | Self::BudgetExceeded
            | Self::WriterError
            | Self::InvalidOutput
            | Self::Interrupted => Some(ClearedBy::Entry),
            Self::HandoffFail | Self::ReindexFail => Some(ClearedBy::Handoff),
            _ => None,
        }
    }

    /// Returns the advice that tells the user how to fix an error of this kind.
    pub fn fix(self) -> &'static str {
        match self {
            Self::ConfigInvalid => "correct the setting, then reflect-drain config check",
            Self::State
            | Self::BreakerOpen
            | Self::HookFailed
            | Self::RunningLong
            | Self::Unhealthy => "reflect-drain doctor",
            Self::Hub => "put that right, then reflect-drain hub status; work waits meanwhile",
            Self::NoteNotSynced => "edit the note that it names, on the machine that has it",
            Self::SweepFailed => "put that right, then reflect-drain sweep",
            Self::QuotaDeferred => "wait, or set `allow_overage`; see reflect-drain cost --quota",
            Self::BudgetAllFailures => "reflect-drain cost --since 1d --by outcome",
            Self::Provider => "each run tries again; if the model is local, start its server",
            Self::Stale | Self::Interrupted | Self::LineTooLong | Self::PermissionDenied => {
                "none is needed"
            }
            Self::InvalidOutput => "it is retried; if it is common, choose a stronger model",
            Self::NoOutput | Self::WriterError => {
                "it is retried; if it keeps failing, reflect-drain doctor"
            }
            Self::Unreadable => "make the transcript readable, or reflect-drain queue drop PATH",
            Self::PrivateSpanOpen => {
                "none if that was meant; else type the closing tag in that session"
            }
            Self::Malformed => {
                "read the line in poison-reflections.jsonl, then reflect-drain queue add PATH"
            }
            Self::UnknownFormat => {
                "if it is a transcript, upgrade, then reflect-drain queue retry --all"
            }
            Self::UnreadableMessage => "upgrade, then reflect-drain queue add --from-start FILE",
            Self::UnknownProject => "if it may be sent, reflect-drain run FILE",
            Self::SkillRefresh => "edit the skill by hand, or choose the `agentic` writer",
            Self::Poison => {
                "reflect-drain queue list --poison, then reflect-drain queue retry PATH"
            }
            Self::OversizedInput => "lower `max_input_chars`, then reflect-drain queue retry --all",
            Self::BudgetExceeded => {
                "lower `max_input_chars` or raise `token_max`, then reflect-drain queue retry --all"
            }
            Self::TimeoutExhausted => "raise `timeout`, then reflect-drain queue retry --all",
            Self::MaxTurnsPartial => "raise `max_turns`",
            Self::UnknownCommand => "install reflect's plugin, or choose the `extract` writer",
            Self::Auth => "claude /login, then reflect-drain run --force",
            Self::Billing => {
                "add credit to the account or raise its limit, then reflect-drain run --force"
            }
            Self::Install => {
                "install or update the writer, or correct `model`, `codex_model` or `command`, then reflect-drain run --force"
            }
            Self::Store => "make the notes folder writable, then reflect-drain run --force",
            Self::CleanupNear => "raise `cleanupPeriodDays` in Claude Code's settings",
            Self::HandoffFail | Self::ReindexFail => {
                "put right what drain.log names, then reflect-drain run --force"
            }
            Self::GraphCorrupt => "reflect reindex --force",
            Self::NoGraph => "install reflect with its [graph] extra, or set `skip_reindex`",
            Self::StaleLock | Self::StuckDetached => "reflect-drain run --force",
            Self::StuckHandoff => "reflect-drain run --scheduled",
            Self::NoLog
            | Self::NeverStarted
            | Self::NotRunning
            | Self::DrainLaunchdMissing
            | Self::MaintenanceLaunchdMissing
            | Self::DrainSystemdMissing
            | Self::MaintenanceSystemdMissing => "reflect-drain install",
            Self::IngestNeverRan | Self::IngestStale => {
                "run /reflect:ingest in a session, or set `watch_disable_ingest`"
            }
        }
    }
}
