//! Everything that can become of an entry, and what each outcome means for the queue, the budget,
//! the entry's retries and `errors.json`.

use std::fmt;

use super::error_kind::ErrorKind;
use super::finding::Severity;
use crate::state::journal::QueueEffect;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Ok,
    PartialMaxTurns,
    QuotaDeferred,
    Stale,
    SkipOwnRun,
    SkipNoSignal,
    SkipNoNewTurns,
    SkipExcluded,
    SkipDropped,
    Poison,
    PoisonWriterDrift,
    PoisonTimeout,
    PoisonBudget,
    QuarantineOversized,
    QuarantineMalformed,
    QuarantineUnknownFormat,
    QuarantineSkillRefresh,
    FailUnreadable,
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

#[derive(Clone, Copy, PartialEq)]
pub enum Charge {
    Free,
    Charged,
    IfTokensUsed,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Retry {
    Spared,
    Used,
    /// Only when the provider has answered another entry since this one's last try.
    IfOthersSucceed,
}

pub struct Effects {
    name: &'static str,
    pub queue: QueueEffect,
    pub charge: Charge,
    pub retry: Retry,
    pub error: Option<(Severity, ErrorKind)>,
}

impl Outcome {
    #[rustfmt::skip]
    pub fn effects(self) -> Effects {
        use {Charge::*, ErrorKind as Kind, QueueEffect::*, Retry::*};
        let (error, warn) = (|kind| Some((Severity::Error, kind)), |kind| Some((Severity::Warn, kind)));
        let (name, queue, charge, retry, error) = match self {
            Self::Ok                      => ("ok",                        Remove,  Charged, Spared, None),
            Self::PartialMaxTurns         => ("partial_max_turns",         Remove,  Charged, Spared, warn(Kind::MaxTurnsPartial)),
            Self::QuotaDeferred           => ("quota_deferred",            Keep,    Free,    Spared, warn(Kind::QuotaDeferred)),
            Self::Stale                   => ("stale",                     Remove,  Free,    Spared, warn(Kind::Stale)),
            Self::SkipOwnRun              => ("skip_reflect_on_reflect",   Remove,  Free,    Spared, None),
            Self::SkipNoSignal            => ("skip_no_signal",            Remove,  Free,    Spared, None),
            Self::SkipNoNewTurns          => ("skip_no_new_turns",         Remove,  Free,    Spared, None),
            Self::SkipExcluded            => ("skip_excluded",             Remove,  Free,    Spared, None),
            Self::SkipDropped             => ("skip_dropped",              Archive, Free,    Spared, None),
            Self::Poison                  => ("poison",                    Archive, Free,    Spared, error(Kind::Poison)),
            Self::PoisonWriterDrift       => ("poison_writer_drift",       Archive, Charged, Spared, error(Kind::Poison)),
            Self::PoisonTimeout           => ("poison_timeout_exit_124",   Archive, Charged, Used,   error(Kind::NoOutput)),
            Self::PoisonBudget            => ("poison_budget",             Archive, Charged, Spared, error(Kind::BudgetExceeded)),
            Self::QuarantineOversized     => ("quarantine_oversized",      Archive, Free,    Spared, error(Kind::OversizedInput)),
            Self::QuarantineMalformed     => ("quarantine_malformed",      Archive, Free,    Spared, warn(Kind::Malformed)),
            Self::QuarantineUnknownFormat => ("quarantine_unknown_format", Archive, Free,    Spared, error(Kind::UnknownFormat)),
            Self::QuarantineSkillRefresh  => ("quarantine_skill_refresh",  Archive, Free,    Spared, warn(Kind::SkillRefresh)),
            Self::FailUnreadable          => ("fail_unreadable",           Tail,    Free,    Used,   error(Kind::Unreadable)),
            Self::FailNoOutput(_)         => ("fail_no_output_exit_",      Tail,    Charged, Used,   error(Kind::NoOutput)),
            Self::FailExit(_)             => ("fail_exit_",                Tail,    Charged, Used,   warn(Kind::WriterError)),
            Self::FailIsError             => ("fail_is_error",             Tail,    Charged, Used,   warn(Kind::WriterError)),
            Self::FailInvalidOutput       => ("fail_invalid_output",       Tail,    Charged, Used,   warn(Kind::InvalidOutput)),
            Self::FailUnknownCommand      => ("fail_unknown_command",      Keep,    Charged, Spared, error(Kind::UnknownCommand)),
            Self::FailInterrupted         => ("fail_interrupted",          Keep,    Charged, Used,   warn(Kind::Interrupted)),
            Self::FailStore               => ("fail_store",                Keep,    Charged, Spared, error(Kind::Store)),
            Self::FailAuth                => ("fail_auth",                 Keep,    Free,    Spared, error(Kind::Auth)),
            Self::FailBilling             => ("fail_billing",              Keep,    Free,    Spared, error(Kind::Billing)),
            Self::FailInstall             => ("fail_install",              Keep,    Free,    Spared, error(Kind::Install)),
            Self::FailProvider            => ("fail_provider",             Tail,    IfTokensUsed, IfOthersSucceed, warn(Kind::Provider)),
        };
        Effects { name, queue, charge, retry, error }
    }

    /// A fault of the login, the provider, the network or the install, and not of the entry.
    pub fn is_outage(self) -> bool {
        matches!(
            self,
            Self::FailAuth | Self::FailBilling | Self::FailInstall | Self::FailProvider
        )
    }

    /// Whether the next entry would only meet the same fault.
    pub fn ends_run(self) -> bool {
        self.is_outage() || matches!(self, Self::FailUnknownCommand | Self::FailStore)
    }

    pub fn is_success(self) -> bool {
        matches!(self, Self::Ok | Self::PartialMaxTurns)
    }

    pub fn is_skip(self) -> bool {
        matches!(
            self,
            Self::SkipOwnRun
                | Self::SkipNoSignal
                | Self::SkipNoNewTurns
                | Self::SkipExcluded
                | Self::SkipDropped
        )
    }

    /// What `--strict` exits 1 for.
    pub fn is_failure(self) -> bool {
        !self.is_success() && !self.is_skip() && self != Self::QuotaDeferred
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

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;

    fn page(name: &str) -> String {
        std::fs::read_to_string(format!("{}/docs/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
    }

    #[test]
    fn every_outcome_is_documented() {
        let rows = include_str!("outcome.rs")
            .lines()
            .filter_map(|line| line.split_once("=> (\"")?.1.split_once('"'));
        let names: Vec<_> = rows
            .map(|(name, _)| name)
            .filter(|name| !name.contains(' '))
            .collect();
        assert!(names.contains(&"ok") && names.contains(&"fail_provider"));
        for name in names {
            let name = if name.ends_with('_') {
                format!("`{name}N`")
            } else {
                format!("`{name}`")
            };
            assert!(
                page("outcomes.md").contains(&name) && page("troubleshooting.md").contains(&name),
                "{name}"
            );
        }
    }

    #[test]
    fn every_error_kind_is_documented() {
        for kind in ErrorKind::VARIANTS {
            assert!(
                page("troubleshooting.md").contains(&format!("`{kind}`")),
                "{kind}"
            );
        }
    }
}
