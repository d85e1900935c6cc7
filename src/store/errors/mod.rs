//! The error log, `errors.json`. It is shared with reflect, so it uses reflect's ids, its merging
//! of repeats and its lock.

pub mod condition;
pub mod finding;
pub mod kind;
pub mod observation;

use std::ops::Not;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_with::{As, DefaultOnError, Same, VecSkipError};

use super::damage;
use crate::scrub::Scrubber;
use crate::store::journal::SettlementIds;
use crate::sys::clock::{self, Time};
use crate::sys::disk::{self, Durability};
use crate::sys::{json, lenient, text};
use finding::{Finding, Severity};
use kind::{ClearedBy, ErrorKind};

const MAX_RECORDS: usize = 200;
const MAX_MESSAGE_CHARS: usize = 500;

/// How long to wait for `errors.lock`. Hooks report errors too, and must not hang.
const LOCK_WAIT: Duration = Duration::from_secs(3);

/// One record of `errors.json`, written by either reflect or this program.
#[serde_with::apply(String => #[serde(deserialize_with = "lenient::text")])]
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ErrorRecord {
    pub id: String,
    ts: String,
    pub severity: String,
    pub source: String,
    pub kind: String,
    pub message: String,
    pub context: Value,
    #[serde(deserialize_with = "lenient::count")]
    pub count: u64,
    #[serde(with = "As::<DefaultOnError>")]
    pub acked: bool,
    /// Whether the record was acknowledged automatically, because its cause has gone.
    #[serde(with = "As::<DefaultOnError>", skip_serializing_if = "Not::not")]
    pub cleared: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub fix: String,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

impl ErrorRecord {
    fn new(finding: &Finding, now: Time) -> Self {
        let usual_fix = finding.kind.parse().map(ErrorKind::fix).unwrap_or_default();
        Self {
            id: finding.id(),
            ts: clock::stamp(now),
            severity: finding.severity.to_string(),
            source: finding.source.clone(),
            kind: finding.kind.clone(),
            message: text::head(&finding.message, MAX_MESSAGE_CHARS).to_owned(),
            context: finding.context.clone(),
            count: 1,
            acked: false,
            cleared: false,
            fix: finding.fix.clone().unwrap_or_else(|| usual_fix.into()),
            unknown: Map::new(),
        }
    }

    /// Returns when the error last occurred.
    pub fn time(&self) -> Option<Time> {
        clock::parse(&self.ts)
    }

    pub fn is_from_the_last_day(&self, now: Time) -> bool {
        self.time()
            .is_some_and(|time| !clock::older_than(time, clock::DAY, now))
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct ErrorFile {
    #[serde(skip_deserializing)]
    version: u32,
    #[serde(skip_deserializing)]
    updated_at: String,
    /// The id of the last settlement whose findings were added, so that replaying it after a crash
    /// does not count them twice.
    #[serde(
        deserialize_with = "lenient::text",
        skip_serializing_if = "String::is_empty"
    )]
    settlement: String,
    /// The records, newest first. An item that is not a JSON object is dropped.
    #[serde(with = "As::<VecSkipError<Same>>")]
    errors: Vec<ErrorRecord>,
}

impl ErrorFile {
    fn add_all(&mut self, findings: &[Finding]) {
        let now = clock::now();
        for finding in findings {
            self.add(finding, now);
        }
    }
    /// Counts the finding as a repeat if a record with its id is less than a day old, and otherwise
    /// adds a new record.
    fn add(&mut self, finding: &Finding, now: Time) {
        let id = finding.id();
        for record in &mut self.errors {
            if record.id == id && record.is_from_the_last_day(now) {
                record.count += 1;
                record.ts = clock::stamp(now);
                record.acked = false;
                record.cleared = false;
                if let Some(fix) = &finding.fix {
                    record.fix.clone_from(fix);
                }
                return;
            }
        }
        self.errors.insert(0, ErrorRecord::new(finding, now));
        self.errors.truncate(MAX_RECORDS);
    }
}

pub struct ErrorLog {
    pub path: PathBuf,
    flock: PathBuf,
}

impl ErrorLog {
    pub(super) fn new(root: &Path) -> Self {
        Self {
            path: root.join("errors.json"),
            flock: root.join("errors.lock"),
        }
    }

    /// Returns every record, newest first. A damaged file reads as empty, as it does in reflect.
    pub fn all(&self) -> Vec<ErrorRecord> {
        match json::load_unversioned::<ErrorFile>(&self.path) {
            Ok(Some(file)) => file.errors,
            Ok(None) | Err(_) => Vec::new(),
        }
    }

    pub fn unacked(&self) -> Vec<ErrorRecord> {
        let mut records = self.all();
        records.retain(|record| !record.acked);
        records
    }

    /// Records findings and only logs a failure to do so, for callers that cannot return an error.
    pub fn report(&self, findings: &[Finding]) {
        log_failure(self.append(findings));
    }

    /// Records the findings of a settlement, unless they are already recorded. A failure is only
    /// logged.
    pub(super) fn report_once(&self, findings: &[Finding], ids: SettlementIds<'_>) {
        if findings.is_empty() {
            return;
        }
        log_failure(self.update(|file| {
            if !ids.is_covered_by(&file.settlement) {
                file.settlement = ids.current();
                file.add_all(findings);
            }
        }));
    }

    pub fn append(&self, findings: &[Finding]) -> Result<()> {
        if findings.is_empty() {
            return Ok(());
        }
        self.update(|file| file.add_all(findings))
    }

    /// Acknowledges the records with these ids, or all if `ids` is empty. Returns how many were not
    /// acknowledged before.
    pub fn ack(&self, ids: &[String]) -> Result<usize> {
        let mut acked = 0;
        self.update(|file| {
            for record in &mut file.errors {
                if !record.acked && (ids.is_empty() || ids.contains(&record.id)) {
                    record.acked = true;
                    acked += 1;
                }
            }
        })?;
        Ok(acked)
    }

    /// Takes back the acknowledgement of the records with these ids.
    #[cfg(feature = "serve")]
    pub fn unack(&self, ids: &[String]) -> Result<()> {
        self.update(|file| {
            for record in &mut file.errors {
                if ids.contains(&record.id) && !record.cleared {
                    record.acked = false;
                }
            }
        })
    }

    /// Acknowledges the records of a known `ErrorKind` whose cause has gone, according to
    /// `has_gone`. Usually there are none, and nothing is written.
    pub fn clear_resolved(&self, has_gone: impl Fn(&ErrorRecord, ErrorKind) -> bool) {
        let is_cured = |record: &ErrorRecord| {
            !record.acked && record.kind.parse().is_ok_and(|kind| has_gone(record, kind))
        };
        if !self.all().iter().any(is_cured) {
            return;
        }
        log_failure(self.update(|file| {
            for record in &mut file.errors {
                if is_cured(record) {
                    record.acked = true;
                    record.cleared = true;
                }
            }
        }));
    }

    fn update(&self, change: impl FnOnce(&mut ErrorFile)) -> Result<()> {
        let lock = disk::open_append(&self.flock)?;
        let is_locked = disk::lock_within(&lock, LOCK_WAIT);
        ensure!(is_locked, "another process holds errors.lock");
        let mut file: ErrorFile = match json::load_unversioned(&self.path) {
            Ok(file) => file.unwrap_or_default(),
            Err(_) => {
                damage::set_aside(&self.path)?;
                ErrorFile::default()
            }
        };
        change(&mut file);
        file.version = 1;
        file.updated_at = clock::stamp(clock::now());
        disk::replace(
            &self.path,
            &serde_json::to_vec_pretty(&file)?,
            Durability::ContentSynced,
        )
    }

    /// Records an error that concerns no particular transcript.
    pub fn raise(&self, severity: Severity, kind: ErrorKind, message: &str, scrubber: &Scrubber) {
        let finding = Finding::from_drain(severity, kind, message, "", scrubber);
        self.report(&[finding]);
    }

    /// Clears the recorded errors of the kinds that `cure` resolves.
    pub fn clear_cured(&self, cure: ClearedBy) {
        self.clear_resolved(|_, kind| kind.cleared_by() == Some(cure));
    }
}

fn log_failure(recorded: Result<()>) {
    if let Err(error) = recorded {
        tracing::info!("cannot record errors: {error:#}");
    }
}

/// `last-event.json`: the latest failure of a hook, in reflect's format.
#[derive(Serialize, Deserialize)]
pub struct HookFailure {
    pub event: String,
    pub hook: String,
    pub kind: String,
    pub detail: String,
    pub ts: f64,
}
