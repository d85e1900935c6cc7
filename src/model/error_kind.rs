//! The kinds of record in `errors.json`, and what to do about each.

use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::{Display, EnumString, VariantArray};

/// Every kind of record that we raise. `docs/troubleshooting.md` has a row for each.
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
    #[strum(serialize = "config_invalid")]
    ConfigInvalid,
    #[strum(serialize = "drain_state")]
    State,
    #[strum(serialize = "drain_hub")]
    Hub,
    #[strum(serialize = "drain_note_not_synced")]
    NoteNotSynced,
    #[strum(serialize = "drain_sweep_failed")]
    SweepFailed,
    #[strum(serialize = "drain_quota_deferred")]
    QuotaDeferred,
    #[strum(serialize = "drain_budget_all_failures")]
    BudgetAllFailures,
    #[strum(serialize = "drain_breaker_open")]
    BreakerOpen,
    #[strum(serialize = "drain_stale")]
    Stale,
    #[strum(serialize = "drain_unreadable")]
    Unreadable,
    #[strum(serialize = "drain_malformed_entry")]
    Malformed,
    #[strum(serialize = "drain_unknown_format")]
    UnknownFormat,
    #[strum(serialize = "drain_skill_refresh")]
    SkillRefresh,
    #[strum(serialize = "drain_poison")]
    Poison,
    #[strum(serialize = "drain_oversized_input")]
    OversizedInput,
    #[strum(serialize = "drain_no_output")]
    NoOutput,
    #[strum(serialize = "drain_timeout_exhausted")]
    TimeoutExhausted,
    #[strum(serialize = "drain_budget_exceeded")]
    BudgetExceeded,
    #[strum(serialize = "drain_max_turns_partial")]
    MaxTurnsPartial,
    #[strum(serialize = "drain_unknown_command")]
    UnknownCommand,
    #[strum(serialize = "drain_writer_error")]
    WriterError,
    #[strum(serialize = "drain_invalid_output")]
    InvalidOutput,
    #[strum(serialize = "drain_auth")]
    Auth,
    #[strum(serialize = "drain_billing")]
    Billing,
    #[strum(serialize = "drain_install")]
    Install,
    #[strum(serialize = "drain_provider")]
    Provider,
    #[strum(serialize = "drain_interrupted")]
    Interrupted,
    #[strum(serialize = "drain_store")]
    Store,
    #[strum(serialize = "drain_permission_denied")]
    PermissionDenied,
    #[strum(serialize = "drain_line_too_long")]
    LineTooLong,
    #[strum(serialize = "drain_private_span_open")]
    PrivateSpanOpen,
    #[strum(serialize = "drain_cleanup_near")]
    CleanupNear,
    #[strum(serialize = "handoff_fail")]
    HandoffFail,
    #[strum(serialize = "graphml_corrupt")]
    GraphCorrupt,
    #[strum(serialize = "reindex_fail")]
    ReindexFail,
    #[strum(serialize = "reflect_no_graph")]
    NoGraph,
    #[strum(serialize = "hook_failed")]
    HookFailed,
    #[strum(serialize = "drain_stale_lock")]
    StaleLock,
    #[strum(serialize = "drain_running_long")]
    RunningLong,
    #[strum(serialize = "drain_no_log")]
    NoLog,
    #[strum(serialize = "drain_never_started")]
    NeverStarted,
    #[strum(serialize = "drain_not_running")]
    NotRunning,
    #[strum(serialize = "drain_launchd_missing")]
    DrainLaunchdMissing,
    #[strum(serialize = "maintenance_launchd_missing")]
    MaintenanceLaunchdMissing,
    #[strum(serialize = "drain_systemd_missing")]
    DrainSystemdMissing,
    #[strum(serialize = "maintenance_systemd_missing")]
    MaintenanceSystemdMissing,
    #[strum(serialize = "ingest_never_ran")]
    IngestNeverRan,
    #[strum(serialize = "ingest_stale")]
    IngestStale,
    #[strum(serialize = "marker_stuck_handoff")]
    StuckHandoff,
    #[strum(serialize = "marker_stuck_detached")]
    StuckDetached,
    /// A condition that has no kind of its own. The record's context names its cause.
    #[strum(serialize = "drain_unhealthy")]
    Unhealthy,
}

/// What shows that the cause of an error has gone. `watch` also clears its own records.
#[derive(Clone, Copy, PartialEq)]
pub enum Cure {
    /// A drain that ends with no fault of its own.
    Run,
    Sweep,
    /// Any call of a writer that succeeds.
    Call,
    /// A success of the transcript that the record names.
    Entry,
    /// A hand-off to reflect that leaves nothing owed.
    Handoff,
}

impl ErrorKind {
    /// `None` for what stays true once it has happened, until a person acknowledges it.
    pub fn cure(self) -> Option<Cure> {
        match self {
            Self::ConfigInvalid | Self::State | Self::Hub => Some(Cure::Run),
            Self::SweepFailed | Self::CleanupNear => Some(Cure::Sweep),
            Self::Auth
            | Self::Billing
            | Self::Install
            | Self::Provider
            | Self::UnknownCommand
            | Self::Store
            | Self::QuotaDeferred
            | Self::BreakerOpen
            | Self::BudgetAllFailures => Some(Cure::Call),
            Self::Unreadable
            | Self::UnknownFormat
            | Self::Poison
            | Self::OversizedInput
            | Self::NoOutput
            | Self::TimeoutExhausted
            | Self::BudgetExceeded
            | Self::WriterError
            | Self::InvalidOutput
            | Self::Interrupted => Some(Cure::Entry),
            Self::HandoffFail | Self::ReindexFail => Some(Cure::Handoff),
            _ => None,
        }
    }

    /// What a person should do about it.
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
            Self::QuotaDeferred => "wait; see reflect-drain cost --quota",
            Self::BudgetAllFailures => "reflect-drain cost --since 1d --by outcome",
            Self::Provider => "each run tries again; if the model is local, start its server",
            Self::Stale | Self::Interrupted | Self::LineTooLong | Self::PermissionDenied => {
                "none is needed"
            }
            Self::NoOutput | Self::WriterError | Self::InvalidOutput => {
                "it is retried; if it keeps failing, reflect-drain doctor"
            }
            Self::Unreadable => "make the transcript readable, or reflect-drain queue drop PATH",
            Self::PrivateSpanOpen => {
                "none if that was meant; else type the closing tag in that session"
            }
            Self::Malformed => "read the line in poison-reflections.jsonl",
            Self::UnknownFormat => {
                "if it is a transcript, upgrade, then reflect-drain queue retry --all"
            }
            Self::SkillRefresh => "edit the skill by hand",
            Self::Poison => "reflect-drain queue list --poison, then queue retry",
            Self::OversizedInput | Self::BudgetExceeded => {
                "lower `max_input_chars`, then reflect-drain queue retry --all"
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
            Self::IngestNeverRan | Self::IngestStale => "run /reflect:ingest in a session",
        }
    }
}
