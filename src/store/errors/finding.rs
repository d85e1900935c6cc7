//! An error or warning that is to be recorded in `errors.json`.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha1::{Digest, Sha1};

use super::kind::ErrorKind;
use crate::scrub::Scrubber;

/// The `source` of the findings that the drain, the sweep and the hooks report.
pub const FROM_DRAIN: &str = "drain";

#[derive(
    Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Error,
    Warn,
    Info,
}

/// One error or warning to record. `source` and `kind` are free text, since other programs report
/// through `errors append`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Finding {
    pub severity: Severity,
    pub source: String,
    pub kind: String,
    pub message: String,
    pub context: Value,
    /// Advice that replaces the default fix of this finding's kind.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

impl Finding {
    /// Creates a scrubbed finding whose source is the drain. `transcript` is empty if the finding
    /// concerns no particular entry.
    pub fn from_drain(
        severity: Severity,
        kind: ErrorKind,
        message: &str,
        transcript: &str,
        scrubber: &Scrubber,
    ) -> Self {
        let finding = Self {
            severity,
            source: FROM_DRAIN.into(),
            kind: kind.to_string(),
            message: message.into(),
            context: json!({"transcript_path": transcript}),
            fix: None,
        };
        finding.scrubbed(scrubber)
    }

    pub fn scrubbed(mut self, scrubber: &Scrubber) -> Self {
        self.message = scrubber.clean(&self.message);
        scrubber.clean_json(&mut self.context);
        self
    }

    /// Returns the id that reflect gives the same error, so that repeats from either program merge.
    pub fn id(&self) -> String {
        let digest = Sha1::digest(format!("{}|{}|{}", self.source, self.kind, self.message));
        format!("err-{}", hex::encode(&digest[..3]))
    }
}
