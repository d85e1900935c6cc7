//! The kinds of record in `errors.json`, and what to do about each.

use crate::base::named_enum;

named_enum! {
    /// Every kind of record that we raise. `docs/troubleshooting.md` has a row for each.
    pub enum ErrorKind {
        ConfigInvalid = "config_invalid",
        State = "drain_state",
        QuotaDeferred = "drain_quota_deferred",
        BudgetAllFailures = "drain_budget_all_failures",
        BreakerOpen = "drain_breaker_open",
        Stale = "drain_stale",
        Unreadable = "drain_unreadable",
        Malformed = "drain_malformed_entry",
        UnknownFormat = "drain_unknown_format",
        SkillRefresh = "drain_skill_refresh",
        Poison = "drain_poison",
        OversizedInput = "drain_oversized_input",
        NoOutput = "drain_no_output",
        TimeoutExhausted = "drain_timeout_exhausted",
        BudgetExceeded = "drain_budget_exceeded",
        MaxTurnsPartial = "drain_max_turns_partial",
        UnknownCommand = "drain_unknown_command",
        WriterError = "drain_writer_error",
        InvalidOutput = "drain_invalid_output",
        Auth = "drain_auth",
        Billing = "drain_billing",
        Install = "drain_install",
        Provider = "drain_provider",
        Interrupted = "drain_interrupted",
        Store = "drain_store",
        PermissionDenied = "drain_permission_denied",
        LineTooLong = "drain_line_too_long",
        CleanupNear = "drain_cleanup_near",
        HandoffFail = "handoff_fail",
        GraphCorrupt = "graphml_corrupt",
        ReindexFail = "reindex_fail",
        HookFailed = "hook_failed",
        StaleLock = "drain_stale_lock",
        RunningLong = "drain_running_long",
        NoLog = "drain_no_log",
        NeverStarted = "drain_never_started",
        NotRunning = "drain_not_running",
        DrainLaunchdMissing = "drain_launchd_missing",
        MaintenanceLaunchdMissing = "maintenance_launchd_missing",
        DrainSystemdMissing = "drain_systemd_missing",
        MaintenanceSystemdMissing = "maintenance_systemd_missing",
        IngestNeverRan = "ingest_never_ran",
        IngestStale = "ingest_stale",
        StuckHandoff = "marker_stuck_handoff",
        StuckDetached = "marker_stuck_detached",
    }
}

impl ErrorKind {
    pub fn fix(self) -> &'static str {
        match self {
            Self::ConfigInvalid => "correct the setting, then reflect-drain config check",
            Self::State | Self::BreakerOpen | Self::HookFailed | Self::RunningLong => {
                "reflect-drain doctor"
            }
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
            Self::Billing => "add credit to the account, then reflect-drain run --force",
            Self::Install => {
                "install or update the writer, or correct `model` or `command`, then reflect-drain run --force"
            }
            Self::Store => "make the notes folder writable, then reflect-drain run --force",
            Self::CleanupNear => "raise `cleanupPeriodDays` in Claude Code's settings",
            Self::HandoffFail | Self::GraphCorrupt | Self::ReindexFail => "reflect reindex --force",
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
