//! What a run leaves behind when a gate ends it, so that the reason can be found later.

use anyhow::Result;
use tracing::info;

use super::Summary;
use super::gates::Gates;
use super::hold::{Cause, Hold};
use crate::app::App;
use crate::base::clock;
use crate::model::error_kind::ErrorKind;
use crate::model::finding::Severity;
use crate::model::outcome::Outcome;
use crate::model::row::Row;
use crate::state::journal::{QueueLock, Settlement};
use crate::state::logs::OWN_WORDS;
use crate::state::quota::Deferral;

const NEAR_LIMIT: &str = "quota_near_limit";

pub fn stop(app: &App, summary: &mut Summary, hold: Hold) -> Result<()> {
    let (cause, reason) = (hold.cause, hold.reason.clone());
    summary.stopped = Some(hold);
    match cause {
        Cause::Debounce => info!(target: OWN_WORDS, "{reason}; skipping"),
        Cause::Fault | Cause::Interrupted => info!("aborting run: {reason}"),
        Cause::Quota => defer(app, reason)?,
        _ => info!(target: OWN_WORDS, "{reason}; exiting"),
    }
    match cause {
        Cause::Debounce | Cause::Locked => {
            for session in app
                .state
                .queue
                .last_entries()
                .iter()
                .filter_map(|entry| entry.session.as_deref())
            {
                app.state.markers.mark_undrained(session);
            }
        }
        Cause::DailyCap | Cause::DailyUsd | Cause::DailyTokens | Cause::RunCap => {
            warn_of_outage(app)?
        }
        _ => {}
    }
    Ok(())
}

fn defer(app: &App, detail: String) -> Result<()> {
    info!(
        "quota gate CLOSED ({detail}): deferring queue (reason={NEAR_LIMIT}); entries stay queued for replay"
    );
    let (outcome, now) = (Outcome::QuotaDeferred, clock::now());
    let message = format!("{NEAR_LIMIT}: {detail}");
    let findings = outcome
        .effects()
        .error
        .map(|(severity, kind)| app.finding(severity, kind, &message, ""));
    let window = Gates::read(app)?
        .quota()
        .map(|closed| closed.window.to_owned())
        .unwrap_or_default();
    app.state.quota.deferral.save(&Deferral {
        ts: clock::epoch(now),
        reason: NEAR_LIMIT.into(),
        detail,
        window,
    })?;
    let rows = vec![Row {
        detail: message,
        ..Row::new(now, outcome)
    }];
    QueueLock::take(&app.state)?.settle(Settlement {
        rows,
        findings: findings.into_iter().collect(),
        ..Settlement::default()
    })
}

fn warn_of_outage(app: &App) -> Result<()> {
    let Gates { spend, now, .. } = Gates::read(app)?;
    if spend.is_all_failures() && spend.over_cap(app.settings(), 1.0, now).is_some() {
        info!(
            "  WARNING: today's ENTIRE budget was burned by failures (0 successes). This is an outage, not throttling. \
             Inspect: reflect-drain cost --by outcome"
        );
        let (max, failures) = (app.settings().daily_max, spend.failures);
        let message =
            format!("daily cap of {max} consumed by {failures} failed entries and 0 successes");
        app.raise(Severity::Error, ErrorKind::BudgetAllFailures, &message);
    }
    Ok(())
}
