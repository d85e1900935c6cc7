//! `watch`: assesses health and records what it finds. It repairs nothing.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{CheckResult, Depth};
use crate::app::App;
use crate::health;
use crate::store::errors::ErrorLog;
use crate::store::errors::condition::Notify;
use crate::store::errors::finding::{FROM_DRAIN, Finding, Severity};
use crate::sys::clock;

/// The `source` of the error records that `watch` writes. reflect's watchdog uses the same value.
const FROM_WATCH: &str = "maintenance";

/// The result of `watch`.
pub struct WatchReport {
    pub findings: Vec<Finding>,
    /// Whether the findings were saved. The error is kept apart from them, since a finding may be
    /// the very reason why saving failed.
    pub recorded: Result<()>,
}

pub fn watch(app: &App) -> WatchReport {
    let assessment = health::assess(app, Depth::Usual);
    let depth = app.state.queue.lines().map_or(0, |lines| lines.len());
    let mut findings: Vec<Finding> = Vec::new();
    for found in &assessment.results {
        let Some(finding) = finding_of(found, depth) else {
            continue;
        };
        let finding = finding.scrubbed(&app.scrubber);
        if !findings.iter().any(|earlier| earlier.id() == finding.id()) {
            findings.push(finding);
        }
    }

    let log = app.state.logs.watch(app.settings().idle_log_max_bytes);
    log.write(&format!("watch start queue_depth={depth}"));
    for finding in &findings {
        log.write(&format!(
            "emit {} {}: {}",
            finding.severity, finding.kind, finding.message
        ));
    }
    log.write("watch end");

    let saved = app.state.survey.save(&assessment.survey);
    app.state.errors.clear_resolved(|record, _| {
        record.source == FROM_WATCH && !findings.iter().any(|finding| finding.id() == record.id)
    });
    let recorded = record_new_findings(&app.state.errors, &findings).and(saved);
    WatchReport { findings, recorded }
}

/// Converts a check's result to an error record, or `None` if it is not to be logged. Figures go in
/// the context and never in the message, so that repeats merge into one record.
fn finding_of(found: &CheckResult, queue_depth: usize) -> Option<Finding> {
    let observation = &found.observation;
    let showing = observation.condition.display();
    let (severity, kind, message) = match (showing.notify, &observation.record) {
        (Notify::Nobody, _) => return None,
        (_, Some(record)) => (record.severity, record.kind, record.message.as_str()),
        (Notify::Log(kind), None) => (Severity::Warn, kind, showing.sentence),
        (Notify::User(kind), None) => (Severity::Error, kind, showing.sentence),
    };
    let mut context = BTreeMap::from_iter(observation.figures.clone());
    context.insert("cause", showing.cause.to_owned());
    context.insert("queue_depth", queue_depth.to_string());
    Some(Finding {
        severity,
        source: FROM_WATCH.into(),
        kind: kind.to_string(),
        message: message.into(),
        context: serde_json::json!(context),
        fix: None,
    })
}

/// Appends `findings` to the error log. Skips any kind that a drain has recorded in the last day
/// and that is not cleared, since the drain's record has more detail.
fn record_new_findings(errors: &ErrorLog, findings: &[Finding]) -> Result<()> {
    let now = clock::now();
    let mut news = findings.to_vec();
    for record in errors.all() {
        if record.source == FROM_DRAIN && record.is_from_the_last_day(now) && !record.cleared {
            news.retain(|finding| finding.kind != record.kind);
        }
    }
    errors.append(&news)
}
