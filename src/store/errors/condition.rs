//! Every health condition of the program, and how each of the five views shows it.
//!
//! `doctor` and `status` show the cause and the level, the badge shows a word, `watch` records an
//! error, and a new session may be shown a sentence. `docs/troubleshooting.md` has the same table.

use serde::{Deserialize, Serialize};
use serde_with::SerializeDisplay;
use strum::{Display, VariantArray};

use super::kind::ErrorKind;
use crate::sys::clock::Time;

/// The subject of one line of `doctor`. A fault in an earlier topic may explain one in a later
/// topic.
#[derive(Clone, Copy, Debug, PartialEq, Display, Serialize, Deserialize, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Topic {
    Settings,
    Switch,
    State,
    Sessions,
    Lock,
    Hooks,
    Timer,
    Competition,
    Hub,
    Writer,
    Gates,
    Answers,
    Reflect,
    Notes,
    Search,
}

/// The severity of a condition, in ascending order.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Display, SerializeDisplay)]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    Ok,
    /// Worth knowing, but work continues.
    Warn,
    /// Something is wrong, and another condition may be the cause. Counts as broken if there is no
    /// such condition.
    Symptom,
    Broken,
}

/// The one-word status that `status --line` prints.
#[derive(Clone, Copy, Debug, PartialEq, Display, SerializeDisplay)]
#[strum(serialize_all = "kebab-case")]
pub enum BadgeWord {
    Ok,
    /// Nothing is broken, and a budget holds queued work back.
    Waiting,
    Misconfigured,
    Paused,
    NotInstalled,
    LoggedOut,
    Failing,
    Quota,
    Offline,
    Stalled,
}

/// Who is notified of a condition without asking.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Notify {
    /// Nobody is notified: the user caused the condition, or it is harmless.
    Nobody,
    /// `watch` records the condition, which may well clear by itself.
    Log(ErrorKind),
    /// `watch` records the condition and a new session shows it, since only the user can fix it.
    User(ErrorKind),
}

/// The result of one health check.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum Condition {
    /// The check found no problem.
    Well,
    InvalidSetting,
    DoubtfulSetting,
    Paused,
    Disabled,
    DryRun,
    Unwritable,
    DiskFull,
    StateUnreadable,
    HookKilled,
    DrainNotReporting,
    PendingGrowing,
    EndHookSilent,
    RecallFailing,
    RecallDry,
    RecallLongDry,
    StaleLock,
    WedgedDrain,
    HookMissing,
    HookBinaryGone,
    HookUntrusted,
    HookOffInProject,
    HookOutdated,
    /// `install` has not been run, but drains have, so something else fills the queue.
    NotInstalled,
    NeverUsed,
    TimerMissing,
    /// A scheduled job other than the installed drain's is not loaded.
    JobNotLoaded,
    DrainLate,
    DrainNotRunning,
    CompetingDrain,
    HubDown,
    HubRefuses,
    HubMembersExposed,
    JobsStranded,
    WriterMissing,
    LoggedOut,
    NoCredit,
    WriterUnusable,
    StoreFailing,
    WriterOld,
    BudgetBurned,
    BreakerOpen,
    QuotaClosed,
    Throttled,
    ProviderDown,
    ProviderDownForADay,
    CallsFailing,
    CallsFailingForADay,
    NoNotes,
    GraphCorrupt,
    ReflectMissing,
    HandoffFailing,
    IngestNeverRan,
    IngestStale,
    NoteDamaged,
    GuardBroken,
    NotesOrphaned,
    ExportOutdated,
    ModelUnusable,
}

/// How a condition is shown: one row of the table in [`Condition::display`].
pub struct ConditionDisplay {
    /// The condition's name in the JSON of `doctor` and `status`. Severities of one fault share it.
    pub cause: &'static str,
    pub level: Level,
    pub word: BadgeWord,
    pub notify: Notify,
    /// A fixed description. It quotes no outside text, since it may reach a model, and has no
    /// numbers, so that repeated errors merge.
    pub sentence: &'static str,
}

impl Condition {
    #[rustfmt::skip]
    pub fn display(self) -> ConditionDisplay {
        use {ErrorKind as Kind, Level::{Broken, Symptom, Warn}, Notify::*, BadgeWord::*};
        let (cause, level, word, tell, sentence) = match self {
            Self::Well                => ("",                    Level::Ok, Ok,          Nobody,                          "all is well"),
            Self::InvalidSetting      => ("invalid_setting",     Broken,  Misconfigured, User(Kind::ConfigInvalid),     "a setting is invalid, so no session is being learned from"),
            Self::DoubtfulSetting     => ("doubtful_setting",    Warn,    Ok,            Log(Kind::Unhealthy),            "a setting may not do what was meant"),
            Self::Paused              => ("paused",              Broken,  Paused,        Nobody,                          "it is paused"),
            Self::Disabled            => ("disabled",            Broken,  Paused,        Nobody,                          "it is switched off"),
            Self::DryRun              => ("dry_run",             Broken,  Paused,        Nobody,                          "every run is a dry run"),
            Self::Unwritable          => ("unwritable",          Broken,  Stalled,       User(Kind::State),             "a folder cannot be written, so sessions are waiting"),
            Self::DiskFull            => ("disk_full",           Broken,  Stalled,       User(Kind::State),             "the disk is full, so sessions are waiting"),
            Self::StateUnreadable     => ("state_unreadable",    Broken,  Stalled,       User(Kind::State),             "a state file cannot be read, so sessions are waiting"),
            Self::HookKilled          => ("hook_killed",         Broken,  Stalled,       Log(Kind::StuckHandoff),         "an end hook was killed before it queued its session"),
            Self::DrainNotReporting   => ("drain_not_reporting", Symptom, Stalled,       Log(Kind::StuckDetached),        "a drain was started for a session and never reported"),
            Self::PendingGrowing      => ("pending_growing",     Symptom, Stalled,       Log(Kind::Unhealthy),            "a session is captured again and again with no result"),
            Self::EndHookSilent       => ("end_hook_silent",     Warn,    Ok,            Nobody,                          "several sessions started and never ended"),
            Self::RecallFailing       => ("recall_dry",          Broken,  Failing,       User(Kind::Unhealthy),         "the notes cannot be read in time, so sessions get none"),
            Self::RecallDry           => ("recall_dry",          Warn,    Ok,            Nobody,                          "sessions are given no notes"),
            Self::RecallLongDry       => ("recall_dry",          Symptom, Stalled,       Nobody,                          "sessions have long been given no notes"),
            Self::StaleLock           => ("stale_lock",          Broken,  Stalled,       Log(Kind::StaleLock),            "drain lock exists but pid is not running"),
            Self::WedgedDrain         => ("wedged_drain",        Broken,  Stalled,       Log(Kind::RunningLong),          "a drain is stuck, so sessions are waiting"),
            Self::HookMissing         => ("hook_missing",        Broken,  Misconfigured, User(Kind::Unhealthy),         "a hook is missing, so sessions may not be captured"),
            Self::HookBinaryGone      => ("hook_binary_gone",    Broken,  Misconfigured, User(Kind::Unhealthy),         "a hook calls a program that is gone, so sessions may not be captured"),
            Self::HookUntrusted       => ("hook_untrusted",      Warn,    Ok,            Log(Kind::Unhealthy),            "an agent skips our hooks until they are trusted"),
            Self::HookOffInProject    => ("hook_off_in_project", Warn,    Ok,            Log(Kind::Unhealthy),            "a project's own settings switch our hooks off"),
            Self::HookOutdated        => ("hook_outdated",       Warn,    Ok,            Nobody,                          "`install` would add hooks for recall or guards"),
            Self::NotInstalled        => ("not_installed",       Warn,    Ok,            Nobody,                          "not installed"),
            Self::NeverUsed           => ("not_installed",       Broken,  NotInstalled,  Nobody,                          "not installed yet"),
            Self::TimerMissing        => ("timer_missing",       Broken,  Misconfigured, User(Kind::Unhealthy),         "the timer is missing, so sessions may wait"),
            Self::JobNotLoaded        => ("job_not_loaded",      Warn,    Ok,            Log(Kind::Unhealthy),            "a scheduled job is not loaded"),
            Self::DrainLate           => ("drain_not_running",   Warn,    Ok,            Log(Kind::NotRunning),           "work is waiting, and no drain has started lately"),
            Self::DrainNotRunning     => ("drain_not_running",   Symptom, Stalled,       Log(Kind::NotRunning),           "work has long been waiting, and no drain has started"),
            Self::CompetingDrain      => ("competing_drain",     Broken,  Misconfigured, User(Kind::Unhealthy),         "reflect's own drain takes entries from the same queue"),
            Self::HubDown             => ("hub_down",            Broken,  Offline,       Log(Kind::Hub),                  "the hub does not answer, so sessions are waiting"),
            Self::HubRefuses          => ("hub_refuses",         Broken,  Misconfigured, User(Kind::Hub),               "the hub cannot be used, so sessions are waiting"),
            Self::HubMembersExposed   => ("hub_members_exposed", Warn,    Ok,            Log(Kind::Unhealthy),            "a member of the hub could read the others' data"),
            Self::JobsStranded        => ("jobs_stranded",       Warn,    Ok,            Log(Kind::Unhealthy),            "jobs wait on the hub for another writer"),
            Self::WriterMissing       => ("writer_missing",      Broken,  Failing,       User(Kind::Install),           "the writer cannot be run, so sessions are waiting"),
            Self::LoggedOut           => ("login",               Broken,  LoggedOut,     User(Kind::Auth),              "the writer's login has expired, so sessions are waiting"),
            Self::NoCredit            => ("no_credit",           Broken,  Failing,       User(Kind::Billing),           "the writer's account has no credit, so sessions are waiting"),
            Self::WriterUnusable      => ("writer_unusable",     Broken,  Failing,       User(Kind::Install),           "the writer cannot be run, so sessions are waiting"),
            Self::StoreFailing        => ("store_failing",       Broken,  Failing,       User(Kind::Store),             "notes cannot be stored, so sessions are waiting"),
            Self::WriterOld           => ("writer_old",          Warn,    Ok,            Nobody,                          "the writer is older than any version that was tested"),
            Self::BudgetBurned        => ("budget_burned",       Broken,  Failing,       User(Kind::BudgetAllFailures), "the writer has had a day of failures"),
            Self::BreakerOpen         => ("breaker_open",        Broken,  Failing,       User(Kind::BreakerOpen),       "the writer keeps failing and its breaker is open"),
            Self::QuotaClosed         => ("quota_closed",        Broken,  Quota,         Log(Kind::QuotaDeferred),        "the quota gate is closed"),
            Self::Throttled           => ("throttled",           Warn,    Ok,            Nobody,                          "a budget is spent"),
            Self::ProviderDown        => ("provider_down",       Warn,    Offline,       Nobody,                          "the provider does not answer"),
            Self::ProviderDownForADay => ("provider_down",       Broken,  Offline,       User(Kind::Provider),          "the writer has had a day of failures"),
            Self::CallsFailing        => ("calls_failing",       Warn,    Ok,            Nobody,                          "the last calls failed"),
            Self::CallsFailingForADay => ("calls_failing",       Broken,  Failing,       User(Kind::Unhealthy),         "the writer has had a day of failures"),
            Self::NoNotes             => ("no_notes",            Warn,    Ok,            Nobody,                          "many answers in a row gave no note"),
            Self::GraphCorrupt        => ("graph_corrupt",       Broken,  Failing,       User(Kind::GraphCorrupt),      "reflect's graph file is corrupt"),
            Self::ReflectMissing      => ("reflect_missing",     Warn,    Ok,            Nobody,                          "reflect is not found"),
            Self::HandoffFailing      => ("handoff_failing",     Warn,    Ok,            Nobody,                          "notes do not reach reflect's index"),
            Self::IngestNeverRan      => ("ingest_never_ran",    Warn,    Ok,            Log(Kind::IngestNeverRan),       "ingest log is missing; run /reflect:ingest after consolidate"),
            Self::IngestStale         => ("ingest_stale",        Warn,    Ok,            Log(Kind::IngestStale),          "the ingest log is old"),
            Self::NoteDamaged         => ("note_damaged",        Broken,  Misconfigured, User(Kind::Unhealthy),         "a note is damaged, so no session is given it"),
            Self::GuardBroken         => ("guard_broken",        Warn,    Ok,            Log(Kind::Unhealthy),            "a guard cannot be read, so it stops nothing"),
            Self::NotesOrphaned       => ("notes_orphaned",      Warn,    Ok,            Nobody,                          "some notes belong to a folder that is gone"),
            Self::ExportOutdated      => ("export_outdated",     Warn,    Ok,            Nobody,                          "an exported file has a rule that no longer holds"),
            Self::ModelUnusable       => ("model_unusable",      Warn,    Ok,            Log(Kind::Unhealthy),            "the search model cannot be used, so notes are matched by words alone"),
        };
        ConditionDisplay { cause, level, word, notify: tell, sentence }
    }
}

/// The conditions that `watch` last found with the slow health checks.
#[derive(Clone, Serialize, Deserialize)]
pub struct HealthSurvey {
    pub at: Time,
    pub found: Vec<(Topic, Condition)>,
    /// When the writer's program was last checked, if that check found nothing wrong.
    pub writer_well_at: Option<Time>,
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks `docs/troubleshooting.md`, from which the test of the five views takes its
    /// conditions.
    #[test]
    fn the_manual_has_the_same_table() {
        let page = include_str!("../../../docs/troubleshooting.md");
        let section = page.split("## Conditions").nth(1).unwrap();
        let mut documented = Vec::new();
        for line in section.lines().filter(|line| line.starts_with("| `")) {
            let cells: Vec<_> = line.split('|').map(str::trim).collect();
            documented.push(cells[1..5].join(" ").replace('`', ""));
        }

        let mut expected = Vec::new();
        for condition in &Condition::VARIANTS[1..] {
            let showing = condition.display();
            let told = match showing.notify {
                Notify::Nobody => "nobody",
                Notify::Log(_) => "watch",
                Notify::User(_) => "watch, session",
            };
            expected.push(format!(
                "{} {} {} {told}",
                showing.cause, showing.level, showing.word
            ));
        }
        assert_eq!(documented, expected);
    }

    #[test]
    fn the_badge_never_says_ok_of_what_may_be_broken() {
        for condition in Condition::VARIANTS {
            let showing = condition.display();
            if showing.level >= Level::Symptom {
                assert_ne!(showing.word, BadgeWord::Ok, "{condition:?}");
            }
            if matches!(showing.notify, Notify::User(_)) {
                assert_eq!(showing.level, Level::Broken, "{condition:?}");
            }
        }
    }
}
