//! Every outcome that an entry can have. The table in [`Outcome::effects`] is the whole policy: the
//! rest of the drain reads its columns, and never lists outcomes of its own.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::{EnumIter, IntoEnumIterator};

use crate::store::errors::finding::Severity;
use crate::store::errors::kind::ErrorKind;

/// The exit code that reports a timeout, the same as that of the `timeout` command.
pub const TIMEOUT_EXIT: i32 = 124;

/// The result of one try at an entry.
#[derive(Clone, Copy, Debug, PartialEq, EnumIter, SerializeDisplay)]
pub enum Outcome {
    Ok,
    PartialMaxTurns,
    QuotaDeferred,
    Submitted,
    Stale,
    SkipOwnRun,
    SkipNoSignal,
    SkipNoNewTurns,
    SkipExcluded,
    SkipDisabled,
    SkipErased,
    SkipHeadless,
    SkipDropped,
    Discarded,
    Poison,
    PoisonWriterDrift,
    PoisonTimeout,
    PoisonBudget,
    QuarantineOversized,
    QuarantineMalformed,
    QuarantineUnknownFormat,
    QuarantineUnknownProject,
    QuarantineSkillRefresh,
    FailUnreadable,
    /// The writer printed nothing. Holds the writer's exit code.
    FailNoOutput(i32),
    FailExit(i32),
    FailIsError,
    FailInvalidOutput,
    FailUnknownCommand,
    FailInterrupted,
    FailStore,
    FailAuth,
    FailBilling,
    FailInstall,
    FailProvider,
}

/// How an outcome counts in a summary, for `--strict` and in the session's marker.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OutcomeClass {
    Success,
    /// There was nothing to learn.
    Empty,
    /// The user keeps the session from the writer.
    Withheld,
    /// The entry is left for later, untried.
    Deferred,
    Failure,
}

/// What happens to one copy of the entry's line.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum QueueEffect {
    Keep,
    Remove,
    /// The line moves to the end of the queue.
    Tail,
    Archive,
}

impl QueueEffect {
    pub fn stays_queued(self) -> bool {
        matches!(self, Self::Keep | Self::Tail)
    }
}

/// Whether the outcome counts against the call caps, if the writer is not free.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Charge {
    Free,
    Charged,
    IfTokensUsed,
}

/// Whether the outcome uses one of the entry's retries.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Retry {
    NotUsed,
    Used,
    /// A retry is used only if the provider has answered another entry since this entry's last try.
    IfOthersSucceed,
}

/// What caused a failure, which decides how it counts for the breaker and for the entry's failure
/// streak.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Blame {
    Nobody,
    /// The entry is at fault, which says nothing about the writer's health.
    Entry,
    /// The writer ran and failed. This counts toward the streak and toward opening the breaker.
    Writer,
    /// The login, the provider or the writer's installation is at fault. This counts toward opening
    /// the breaker only if the call was charged.
    Outage,
    /// The notes folder is at fault. The writer succeeded, and its answer is kept.
    Store,
}

/// What the run does next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RunEffect {
    Continue,
    /// The run ends, since the next entry would only meet the same fault.
    EndRun,
}

/// The consequences of an outcome: one row of the table in [`Outcome::effects`].
pub struct Effects {
    /// The outcome's name. If it ends in `_`, the exit code is appended.
    name: &'static str,
    pub class: OutcomeClass,
    pub queue: QueueEffect,
    pub charge: Charge,
    pub retry: Retry,
    pub blame: Blame,
    pub then: RunEffect,
    pub error: Option<(Severity, ErrorKind)>,
}

impl Outcome {
    #[rustfmt::skip]
    pub fn effects(self) -> Effects {
        use {Blame::*, Charge::*, OutcomeClass::*, ErrorKind as Kind, QueueEffect::*, Retry::*, RunEffect::*};
        let error = |kind| Some((Severity::Error, kind));
        let warn = |kind| Some((Severity::Warn, kind));
        let (name, class, queue, charge, retry, blame, then, error) = match self {
            Self::Ok                      => ("ok",                        Success,  Remove,  Charged, NotUsed, Nobody, Continue,   None),
            Self::PartialMaxTurns         => ("partial_max_turns",         Success,  Remove,  Charged, NotUsed, Nobody, Continue,   warn(Kind::MaxTurnsPartial)),
            Self::QuotaDeferred           => ("quota_deferred",            Deferred, Keep,    Free,    NotUsed, Nobody, EndRun, warn(Kind::QuotaDeferred)),
            Self::Submitted               => ("submitted",                 Deferred, Remove,  Free,    NotUsed, Nobody, Continue,   None),
            Self::Stale                   => ("stale",                     Failure,  Remove,  Free,    NotUsed, Entry,  Continue,   warn(Kind::Stale)),
            Self::SkipOwnRun              => ("skip_reflect_on_reflect",   Empty,    Remove,  Free,    NotUsed, Nobody, Continue,   None),
            Self::SkipNoSignal            => ("skip_no_signal",            Empty,    Remove,  Free,    NotUsed, Nobody, Continue,   None),
            Self::SkipNoNewTurns          => ("skip_no_new_turns",         Empty,    Remove,  Free,    NotUsed, Nobody, Continue,   None),
            Self::SkipExcluded            => ("skip_excluded",             Withheld, Remove,  Free,    NotUsed, Nobody, Continue,   None),
            Self::SkipDisabled            => ("skip_disabled",             Withheld, Remove,  Free,    NotUsed, Nobody, Continue,   None),
            Self::SkipErased              => ("skip_erased",               Withheld, Remove,  Free,    NotUsed, Nobody, Continue,   None),
            Self::SkipHeadless            => ("skip_headless",             Empty,    Remove,  Free,    NotUsed, Nobody, Continue,   None),
            Self::SkipDropped             => ("skip_dropped",              Withheld, Archive, Free,    NotUsed, Nobody, Continue,   None),
            Self::Discarded               => ("discarded",                 Withheld, Archive, Charged, NotUsed, Nobody, Continue,   None),
            Self::Poison                  => ("poison",                    Failure,  Archive, Free,    NotUsed, Entry,  Continue,   error(Kind::Poison)),
            Self::PoisonWriterDrift       => ("poison_writer_drift",       Failure,  Archive, Charged, NotUsed, Writer, Continue,   error(Kind::Poison)),
            Self::PoisonTimeout           => ("poison_timeout_exit_124",   Failure,  Archive, Charged, Used,   Writer, Continue,   error(Kind::NoOutput)),
            Self::PoisonBudget            => ("poison_budget",             Failure,  Archive, Charged, NotUsed, Writer, Continue,   error(Kind::BudgetExceeded)),
            Self::QuarantineOversized     => ("quarantine_oversized",      Failure,  Archive, Free,    NotUsed, Entry,  Continue,   error(Kind::OversizedInput)),
            Self::QuarantineMalformed     => ("quarantine_malformed",      Failure,  Archive, Free,    NotUsed, Entry,  Continue,   warn(Kind::Malformed)),
            Self::QuarantineUnknownFormat => ("quarantine_unknown_format", Failure,  Archive, Free,    NotUsed, Entry,  Continue,   error(Kind::UnknownFormat)),
            Self::QuarantineUnknownProject => ("quarantine_unknown_project", Failure, Archive, Free,   NotUsed, Entry,  Continue,   warn(Kind::UnknownProject)),
            Self::QuarantineSkillRefresh  => ("quarantine_skill_refresh",  Failure,  Archive, Free,    NotUsed, Entry,  Continue,   warn(Kind::SkillRefresh)),
            Self::FailUnreadable          => ("fail_unreadable",           Failure,  Tail,    Free,    Used,   Entry,  Continue,   error(Kind::Unreadable)),
            Self::FailNoOutput(_)         => ("fail_no_output_exit_",      Failure,  Tail,    Charged, Used,   Writer, Continue,   error(Kind::NoOutput)),
            Self::FailExit(_)             => ("fail_exit_",                Failure,  Tail,    Charged, Used,   Writer, Continue,   warn(Kind::WriterError)),
            Self::FailIsError             => ("fail_is_error",             Failure,  Tail,    Charged, Used,   Writer, Continue,   warn(Kind::WriterError)),
            Self::FailInvalidOutput       => ("fail_invalid_output",       Failure,  Tail,    Charged, Used,   Writer, Continue,   warn(Kind::InvalidOutput)),
            Self::FailUnknownCommand      => ("fail_unknown_command",      Failure,  Keep,    Charged, NotUsed, Writer, EndRun, error(Kind::UnknownCommand)),
            Self::FailInterrupted         => ("fail_interrupted",          Failure,  Keep,    Charged, Used,   Nobody, Continue,   warn(Kind::Interrupted)),
            Self::FailStore               => ("fail_store",                Failure,  Keep,    Charged, NotUsed, Store,  EndRun, error(Kind::Store)),
            Self::FailAuth                => ("fail_auth",                 Failure,  Keep,    Free,    NotUsed, Outage, EndRun, error(Kind::Auth)),
            Self::FailBilling             => ("fail_billing",              Failure,  Keep,    Free,    NotUsed, Outage, EndRun, error(Kind::Billing)),
            Self::FailInstall             => ("fail_install",              Failure,  Keep,    Free,    NotUsed, Outage, EndRun, error(Kind::Install)),
            Self::FailProvider            => ("fail_provider",             Failure,  Tail,    IfTokensUsed, IfOthersSucceed, Outage, EndRun, warn(Kind::Provider)),
        };
        Effects { name, class, queue, charge, retry, blame, then, error }
    }

    pub fn is_success(self) -> bool {
        self.effects().class == OutcomeClass::Success
    }

    pub fn is_skip(self) -> bool {
        matches!(
            self.effects().class,
            OutcomeClass::Empty | OutcomeClass::Withheld
        )
    }

    /// Whether the outcome is a failure, for which `--strict` exits 1.
    pub fn is_failure(self) -> bool {
        self.effects().class == OutcomeClass::Failure
    }

    pub fn ends_run(self) -> bool {
        self.effects().then == RunEffect::EndRun
    }

    /// Parses an outcome's name. Returns `None` if the name is not one of ours.
    fn named(name: &str) -> Option<Self> {
        for with_code in [Self::FailNoOutput, Self::FailExit] {
            if let Some(code) = name.strip_prefix(with_code(0).effects().name) {
                return code.parse().ok().map(with_code);
            }
        }
        Self::iter().find(|outcome| outcome.effects().name == name)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FailNoOutput(code) | Self::FailExit(code) => {
                write!(f, "{}{code}", self.effects().name)
            }
            _ => f.write_str(self.effects().name),
        }
    }
}

/// An outcome as read from the ledger. reflect writes there too, and has outcomes that we do not.
#[derive(Clone, Debug, PartialEq, SerializeDisplay, DeserializeFromStr)]
pub enum RecordedOutcome {
    Known(Outcome),
    /// An outcome that we do not have, whose meaning is inferred from its name.
    Foreign(String),
}

impl RecordedOutcome {
    pub fn is_success(&self) -> bool {
        match self {
            Self::Known(outcome) => outcome.is_success(),
            Self::Foreign(name) => name == "dry_run",
        }
    }

    /// Whether the session was learned from, or was read and held no lesson.
    pub fn leaves_nothing_to_learn(&self) -> bool {
        match self {
            Self::Known(outcome) => matches!(
                outcome.effects().class,
                OutcomeClass::Success | OutcomeClass::Empty
            ),
            Self::Foreign(_) => false,
        }
    }

    pub fn is_archiving(&self) -> bool {
        match self {
            Self::Known(outcome) => outcome.effects().queue == QueueEffect::Archive,
            Self::Foreign(name) => name.starts_with("poison") || name.starts_with("quarantine"),
        }
    }

    /// Whether the entry failed and is to be tried again.
    pub fn is_retryable_failure(&self) -> bool {
        match self {
            Self::Known(outcome) => outcome.is_failure() && outcome.effects().queue.stays_queued(),
            Self::Foreign(name) => name.starts_with("fail_"),
        }
    }
}

impl FromStr for RecordedOutcome {
    type Err = Infallible;

    fn from_str(name: &str) -> Result<Self, Infallible> {
        Ok(match Outcome::named(name) {
            Some(outcome) => Self::Known(outcome),
            None => Self::Foreign(name.to_owned()),
        })
    }
}

impl fmt::Display for RecordedOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Known(outcome) => outcome.fmt(f),
            Self::Foreign(name) => f.write_str(name),
        }
    }
}

#[cfg(test)]
mod tests {
    use strum::{EnumMessage, VariantArray};

    use super::*;
    use crate::sys::generated::assert_generated;

    fn page(name: &str) -> String {
        std::fs::read_to_string(format!("{}/docs/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
    }

    fn in_the_manual(outcome: Outcome) -> String {
        let name = outcome.effects().name;
        if name.ends_with('_') {
            format!("`{name}N`")
        } else {
            format!("`{name}`")
        }
    }

    #[test]
    fn the_manual_gives_each_outcome_the_effects_that_the_table_does() {
        let outcomes = page("outcomes.md");
        for outcome in Outcome::iter() {
            let name = in_the_manual(outcome);
            assert!(page("troubleshooting.md").contains(&name), "{name}");
            let rows = outcomes
                .lines()
                .map(|line| line.split('|').map(str::trim).collect::<Vec<_>>());
            let row = rows
                .into_iter()
                .find(|cells| cells.len() == 7 && cells[1].contains(&name));
            let row = row.unwrap_or_else(|| panic!("{name} has no row"));

            let effects = outcome.effects();
            let mut queue = format!("{:?}", effects.queue).to_lowercase();
            if outcome.ends_run() {
                queue += ", end run";
            }
            let charged = match effects.charge {
                Charge::Free => "no",
                Charge::Charged => "yes",
                Charge::IfTokensUsed => "if tokens were used",
            };
            let retry = match effects.retry {
                Retry::NotUsed => "no",
                Retry::Used => "yes",
                Retry::IfOthersSucceed => "if another entry succeeded since its last try",
            };
            assert_eq!(row[3..6], [queue.as_str(), charged, retry], "{name}");
        }
    }

    #[test]
    fn an_outage_is_never_charged_for_nothing_and_loses_no_entry() {
        for effects in Outcome::iter().map(Outcome::effects) {
            if effects.blame == Blame::Outage {
                assert_ne!(effects.charge, Charge::Charged, "{}", effects.name);
                assert_ne!(effects.retry, Retry::Used, "{}", effects.name);
                assert!(effects.queue.stays_queued(), "{}", effects.name);
            }
            if effects.class == OutcomeClass::Failure {
                assert!(effects.error.is_some(), "{} would be silent", effects.name);
            }
        }
    }

    #[test]
    fn every_name_reads_back_and_reflects_own_stay_foreign() {
        for outcome in Outcome::iter().chain([Outcome::FailNoOutput(124), Outcome::FailExit(-1)]) {
            assert_eq!(
                outcome.to_string().parse(),
                Ok(RecordedOutcome::Known(outcome))
            );
        }
        for name in ["skip_dup_signal_hash", "fail_exit_", "fail_exit_x", ""] {
            assert_eq!(name.parse(), Ok(RecordedOutcome::Foreign(name.into())));
        }
    }

    #[test]
    fn the_manual_gives_each_error_the_fix_that_the_program_prints() {
        let mut rows = String::new();
        for kind in ErrorKind::VARIANTS {
            let mut names = format!("`{kind}`");
            for outcome in Outcome::iter() {
                if outcome.effects().error.is_some_and(|(_, its)| its == *kind) {
                    names += &format!(", {}", in_the_manual(outcome));
                }
            }
            let means = kind.get_documentation().unwrap().trim_end_matches('.');
            rows += &format!("| {names} | {means} | {} |\n", kind.fix());
        }
        let heading = "| Error, and its outcomes | Means | Fix |\n|---|---|---|\n";
        assert_generated("docs/troubleshooting.md", heading, Some("\n## "), &rows);
    }
}
