//! The checks of reflect, where it is in use: its graph, our hand-off to it, and its ingest.

use super::graph::GraphFile;
use crate::config::{Config, Settings};
use crate::store::errors::condition::Condition;
use crate::store::errors::finding::Severity;
use crate::store::errors::kind::ErrorKind;
use crate::store::errors::observation::Observation;
use crate::store::handoff::{HandoffFiles, reflect_cli};
use crate::sys::clock::Time;
use crate::sys::{disk, text};

const INGEST_LOG: &str = ".memory-ingest-log.yaml";

pub fn reflect(config: &Config, handoff_files: &HandoffFiles, now: Time) -> Vec<Observation> {
    let cli = reflect_cli(config);
    let mut seen = Vec::new();
    if let Some(cli) = &cli {
        seen.push(Observation::healthy(cli.display().to_string()));
        seen.extend(failing_handoff(handoff_files));
    } else if let Some(chosen) = &config.settings.reflect_bin
        && config.flags.sandbox.is_none()
    {
        seen.push(
            Observation::new(
                Condition::ReflectMissing,
                format!("`{chosen}` is not found"),
            )
            .likely("Notes are written, but not handed over.")
            .fix("correct `reflect_bin`"),
        );
    } else {
        seen.push(Observation::healthy("not in use"));
    }
    seen.extend(corrupt_graph(&config.settings));
    seen.extend(ingest(&config.settings, now, cli.is_some()));
    seen
}

fn failing_handoff(handoff_files: &HandoffFiles) -> Option<Observation> {
    let failures = handoff_files.pending()?.failures;
    if failures == 0 {
        return None;
    }
    let runs = text::counted(failures, "run");
    Some(
        Observation::new(
            Condition::HandoffFailing,
            format!("the hand-off has failed in {runs}"),
        )
        .likely("The notes are safe, but reflect's index lacks them.")
        .fix(ErrorKind::HandoffFail.fix()),
    )
}

fn corrupt_graph(settings: &Settings) -> Option<Observation> {
    let graph = GraphFile::of(settings);
    if !graph.path.exists() || graph.check().is_ok() {
        return None;
    }
    let state = format!("the graph file is corrupt: {}", graph.path.display());
    Some(
        Observation::new(Condition::GraphCorrupt, state)
            .likely("Two programs wrote it at once. A drain repairs what cutting off the end can.")
            .fix(ErrorKind::GraphCorrupt.fix()),
    )
}

/// Reports that reflect's own `/reflect:ingest` has never been run, or not recently.
fn ingest(settings: &Settings, now: Time, is_in_use: bool) -> Option<Observation> {
    if settings.watch_disable_ingest {
        return None;
    }
    let log = settings.global_learnings_path.join(INGEST_LOG);
    let observation = match disk::modified_at(&log) {
        None if is_in_use => {
            Observation::new(Condition::IngestNeverRan, "reflect's ingest has never run")
        }
        None => return None,
        Some(modified) => {
            let days = u64::try_from((now - modified).num_days()).ok()?;
            let limit = settings.watch_ingest_stale_days;
            if days <= limit {
                return None;
            }
            let state = format!("reflect's ingest last ran {days} days ago");
            let message = format!("ingest log is over {limit} days old");
            Observation::new(Condition::IngestStale, state)
                .record(Severity::Warn, ErrorKind::IngestStale, message)
                .figure("age_days", days)
        }
    };
    Some(
        observation
            .likely(
                "It is a step of reflect's that is run by hand. The drain does not depend on it.",
            )
            .fix(ErrorKind::IngestStale.fix())
            .figure("ingest_log", log.display()),
    )
}
