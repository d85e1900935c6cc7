//! `errors.json`, shared with reflect: same ids, same merging, same lock.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sha1::{Digest, Sha1};

use super::State;
use super::json;
use crate::base::clock::{self, Time};
use crate::base::disk::{self, Durability};
use crate::base::lenient;
use crate::base::{Named, named_enum, text};
pub use crate::model::error_kind::ErrorKind;
use crate::scrub::Scrubber;

const MAX_RECORDS: usize = 200;
const MAX_MESSAGE_CHARS: usize = 500;

named_enum! {
    pub enum Severity { Error = "error", Warn = "warn", Info = "info" }
}

/// Something to report. Its text is scrubbed when it is made.
#[derive(Clone, Serialize, Deserialize)]
pub struct Finding {
    pub severity: Severity,
    pub source: String,
    pub kind: String,
    pub message: String,
    pub context: Value,
}

impl Finding {
    pub fn from_drain(
        severity: Severity,
        kind: ErrorKind,
        message: &str,
        transcript: &str,
        scrubber: &Scrubber,
    ) -> Self {
        let context = json!({"transcript_path": transcript});
        Self {
            severity,
            source: "drain".into(),
            kind: kind.name().into(),
            message: message.into(),
            context,
        }
        .scrubbed(scrubber)
    }

    pub fn scrubbed(mut self, scrubber: &Scrubber) -> Self {
        self.message = scrubber.clean(&self.message);
        scrubber.clean_json(&mut self.context);
        self
    }

    pub fn id(&self) -> String {
        format!(
            "err-{}",
            hex::encode(
                &Sha1::digest(format!("{}|{}|{}", self.source, self.kind, self.message))[..3]
            )
        )
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub id: String,
    #[serde(deserialize_with = "lenient::or_default")]
    pub ts: String,
    pub severity: String,
    pub source: String,
    pub kind: String,
    #[serde(deserialize_with = "lenient::or_default")]
    pub message: String,
    pub context: Value,
    #[serde(deserialize_with = "lenient::count")]
    pub count: u64,
    #[serde(deserialize_with = "lenient::or_default")]
    pub acked: bool,
    #[serde(
        deserialize_with = "lenient::or_default",
        skip_serializing_if = "String::is_empty"
    )]
    pub fix: String,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

impl Record {
    pub fn is(&self, kind: ErrorKind) -> bool {
        self.kind == kind.name()
    }

    pub fn time(&self) -> Option<Time> {
        clock::parse(&self.ts)
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Sink {
    version: u32,
    updated_at: Option<String>,
    errors: Vec<Record>,
}

impl State {
    pub fn errors_path(&self) -> PathBuf {
        self.path("errors.json")
    }

    /// Newest first. A missing or damaged file reads as empty, as it does in reflect.
    pub fn errors(&self) -> Vec<Record> {
        json::load_plain::<Sink>(&self.errors_path())
            .ok()
            .flatten()
            .unwrap_or_default()
            .errors
    }

    pub fn unacked_errors(&self) -> Vec<Record> {
        self.errors()
            .into_iter()
            .filter(|record| !record.acked)
            .collect()
    }

    /// Records findings where there is nobody to return an error to.
    pub fn report(&self, findings: &[Finding]) {
        if let Err(error) = self.append_errors(findings) {
            tracing::info!("cannot record errors: {error:#}");
        }
    }

    pub fn append_errors(&self, findings: &[Finding]) -> Result<()> {
        if findings.is_empty() {
            return Ok(());
        }
        let now = clock::now();
        self.update_errors(|records| {
            findings
                .iter()
                .for_each(|finding| merge(records, finding, now))
        })
    }

    /// Acknowledges these ids, or all if none is given. Returns how many were new.
    pub fn ack_errors(&self, ids: &[String]) -> Result<usize> {
        self.update_errors(|records| {
            let wanted = records
                .iter_mut()
                .filter(|record| !record.acked && (ids.is_empty() || ids.contains(&record.id)));
            wanted.map(|record| record.acked = true).count()
        })
    }

    fn update_errors<T>(&self, change: impl FnOnce(&mut Vec<Record>) -> T) -> Result<T> {
        let lock = disk::open_append(&self.path("errors.lock"))?;
        lock.lock().context("cannot lock errors.lock")?;
        let mut errors = self.errors();
        let result = change(&mut errors);
        let sink = Sink {
            version: 1,
            updated_at: Some(clock::stamp(clock::now())),
            errors,
        };
        disk::replace(
            &self.errors_path(),
            &serde_json::to_vec_pretty(&sink)?,
            Durability::Synced,
        )?;
        Ok(result)
    }
}

fn merge(records: &mut Vec<Record>, finding: &Finding, now: Time) {
    let id = finding.id();
    let is_repeat = |record: &&mut Record| {
        record.id == id
            && record
                .time()
                .is_some_and(|time| !clock::older_than(time, clock::DAY, now))
    };
    if let Some(record) = records.iter_mut().find(is_repeat) {
        record.count += 1;
        record.ts = clock::stamp(now);
        record.acked = false;
        return;
    }
    let record = Record {
        id,
        ts: clock::stamp(now),
        severity: finding.severity.to_string(),
        source: finding.source.clone(),
        kind: finding.kind.clone(),
        message: text::head(&finding.message, MAX_MESSAGE_CHARS).to_owned(),
        context: finding.context.clone(),
        count: 1,
        fix: ErrorKind::from_name(&finding.kind)
            .map(ErrorKind::fix)
            .unwrap_or_default()
            .into(),
        ..Record::default()
    };
    records.insert(0, record);
    records.truncate(MAX_RECORDS);
}
