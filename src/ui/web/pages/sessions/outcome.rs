//! What became of a session, in plain words.

use maud::{Markup, html};

use crate::drain::report::sessions::SessionSummary;
use crate::store::hub::job;
use crate::store::ledger::outcome::{Outcome, RecordedOutcome};
use crate::sys::text;

/// Renders where the session stands now.
pub fn badge(session: &SessionSummary) -> Markup {
    let has_failed = |outcome: &RecordedOutcome| !matches!(outcome, RecordedOutcome::Known(it) if !it.is_failure());
    let (class, label) = match (&session.line, &session.outcome) {
        (Some(line), _) => match (&line.archived, &line.hub) {
            (Some(reason), _) => (
                if has_failed(&reason.outcome) {
                    "bad"
                } else {
                    "ended"
                },
                words(&reason.outcome).into(),
            ),
            (None, Some(job)) => ("held", job::job_state(job.state).into()),
            (None, None) if line.retries > 0 => (
                "bad",
                format!("Waiting, failed {}", text::counted(line.retries, "time")),
            ),
            (None, None) => ("held", "Waiting".into()),
        },
        (None, Some(outcome)) if outcome.is_success() => match session.notes.len() {
            0 => ("", "Taught nothing".into()),
            count => ("good", format!("Taught {}", text::counted(count, "note"))),
        },
        (None, Some(outcome)) => (
            if has_failed(outcome) { "bad" } else { "" },
            words(outcome).into(),
        ),
        (None, None) => ("", String::from("Not read yet")),
    };
    html! { span class={ "badge sentence " (class) } { (label) } }
}

pub fn words(outcome: &RecordedOutcome) -> &'static str {
    let RecordedOutcome::Known(outcome) = outcome else {
        return match outcome {
            _ if outcome.is_archiving() => "Set aside by reflect",
            _ if outcome.is_retryable_failure() => "Failed in reflect",
            _ => "Handled by another program",
        };
    };
    match outcome {
        Outcome::Ok => "Read by the writer",
        Outcome::PartialMaxTurns => "Partly read by the writer",
        Outcome::QuotaDeferred => "Put off: your plan is nearly used up",
        Outcome::Submitted => "Sent to the hub",
        Outcome::Stale => "Its transcript had gone",
        Outcome::SkipOwnRun => "A writer's own session",
        Outcome::SkipNoSignal => "Nothing to learn",
        Outcome::SkipNoNewTurns => "Nothing new",
        Outcome::SkipExcluded => "Excluded",
        Outcome::SkipDisabled => "Learning was switched off",
        Outcome::SkipErased => "Erased",
        Outcome::SkipHeadless => "Run by a program",
        Outcome::SkipDropped => "Dropped by you",
        Outcome::Discarded => "Withdrawn while it was read",
        Outcome::Poison => "Failed too often",
        Outcome::PoisonWriterDrift => "No answer could be used",
        Outcome::PoisonTimeout => "Took too long each time",
        Outcome::PoisonBudget => "Used too many tokens",
        Outcome::QuarantineOversized => "Too large for the writer",
        Outcome::QuarantineMalformed => "Not a session",
        Outcome::QuarantineUnknownFormat => "Its format is not known",
        Outcome::QuarantineUnknownProject => "Its project is not known",
        Outcome::QuarantineSkillRefresh => "The skill cannot be refreshed",
        Outcome::FailUnreadable => "Could not be opened",
        Outcome::FailNoOutput(_) => "The writer gave no answer",
        Outcome::FailExit(_) | Outcome::FailIsError | Outcome::FailUnknownCommand => {
            "The writer failed"
        }
        Outcome::FailInvalidOutput => "The answer could not be used",
        Outcome::FailInterrupted => "Interrupted",
        Outcome::FailStore => "Its notes could not be saved",
        Outcome::FailAuth => "The writer was logged out",
        Outcome::FailBilling => "The account had no credit",
        Outcome::FailInstall => "The writer could not start",
        Outcome::FailProvider => "The provider did not answer",
    }
}
