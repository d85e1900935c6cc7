//! Scrubs the hub's jobs, ledger and offers again when there are new secret patterns.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::argument::Argument::{self, Integer};
use super::{Hub, REQUEST_BYTES};
use crate::hub::sync::aliases::Aliases;
use crate::scrub::{Redactions, Scrubber};

const KINDS: [&str; 5] = ["origin", "excerpt", "answer", "row", "offer"];
const PAGE_TEXTS: i32 = 200;

/// The JSON fields that hold free text and so are scrubbed. The others are ids, times and numbers.
const FREE_TEXT_FIELDS: [&str; 10] = [
    "dialogue",
    "call_digest",
    "person",
    "agent",
    "project",
    "transcript",
    "answer",
    "detail",
    "rule",
    "applies_when",
];

#[derive(Serialize, Deserialize)]
struct StoredText {
    id: String,
    /// The stored text: JSON, unless it is damaged.
    text: String,
    /// The digest of the text as it was read from the hub, before scrubbing.
    digest: String,
}

impl Hub {
    pub fn scrub_texts(&mut self, scrubber: &Scrubber, aliases: &Aliases) -> Result<()> {
        self.rewrite_texts(|json| scrubbed(json, scrubber, aliases))
    }

    /// Replaces each JSON text for which `rewrite` returns another. An offer is deleted instead.
    pub fn rewrite_texts(&mut self, rewrite: impl Fn(&str) -> Option<String>) -> Result<()> {
        for kind in KINDS {
            let mut after = String::new();
            loop {
                let arguments = [
                    Argument::text(kind),
                    Argument::text(&after),
                    Integer(PAGE_TEXTS),
                    Integer(REQUEST_BYTES as i32),
                ];
                let page: Vec<StoredText> = self.call("texts", &arguments)?;
                match page.last() {
                    Some(last) if last.id != after => after = last.id.clone(),
                    _ => break,
                }
                let mut changed = Vec::new();
                for stored in page {
                    if let Some(text) = rewrite(&stored.text) {
                        changed.push(StoredText { text, ..stored });
                    }
                }
                if !changed.is_empty() {
                    let arguments = [Argument::text(kind), Argument::json(&changed)?];
                    self.call::<()>("replace_texts", &arguments)?;
                }
            }
        }
        Ok(())
    }

    /// Records that all the member's texts have been scrubbed. `patterns` is the digest of the
    /// patterns that were used.
    pub fn record_scrubbing(&mut self, patterns: &str) -> Result<()> {
        self.call("record_scrubbing", &[Argument::text(patterns)])
    }
}

/// Returns the JSON with secrets and private names removed, or `None` if it is unchanged or cannot
/// be parsed.
fn scrubbed(json: &str, scrubber: &Scrubber, aliases: &Aliases) -> Option<String> {
    let stored: Value = serde_json::from_str(json).ok()?;
    let mut value: Value = serde_json::from_str(&aliases.hide(json)).ok()?;
    redact(&mut value, false, scrubber);
    (value != stored).then(|| value.to_string())
}

fn redact(value: &mut Value, has_words: bool, scrubber: &Scrubber) {
    match value {
        Value::String(text) if has_words => {
            *text = scrubber.redact(std::mem::take(text), &mut Redactions::new());
        }
        Value::Array(items) => {
            for item in items {
                redact(item, has_words, scrubber);
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                // A project's `mark` is a hash that links it to its notes, so it must not change.
                let has_words =
                    (has_words || FREE_TEXT_FIELDS.contains(&name.as_str())) && name != "mark";
                redact(field, has_words, scrubber);
            }
        }
        _ => {}
    }
}
