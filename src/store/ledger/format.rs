//! The format of a ledger row: reflect's fields, then ours.

use std::ops::Not;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_with::{As, DefaultOnError};

use super::row::{Bill, CallFacts, NoteChanges, Row};
use super::usage::Usage;
use crate::config::Price;
use crate::ids::{HarnessName, LineId, WriterName};
use crate::store::queue::entry::Trigger;
use crate::sys::{clock, lenient, text};

/// The longest trigger that is written. Producers may use any text as a trigger, and it must not
/// make a row too long to be read back.
const MAX_TRIGGER_CHARS: usize = 200;

fn one() -> u64 {
    1
}

/// The serialized form of a ledger `Row`. A field of the wrong type reads as empty, so that the
/// row's cost still counts.
#[serde_with::apply(
    String => #[serde(default, with = "As::<DefaultOnError>")],
    u64 => #[serde(default, deserialize_with = "lenient::count")],
    Option => #[serde(default, with = "As::<DefaultOnError>", skip_serializing_if = "Option::is_none")],
)]
#[derive(Serialize, Deserialize)]
struct SerializedRow {
    ts: String,
    day: String,
    #[serde_with(skip_apply)]
    #[serde(default = "one", deserialize_with = "lenient::count")]
    entries: u64,
    transcript: String,
    outcome: String,
    model: String,
    turns: u64,
    tokens: u64,
    #[serde(default, deserialize_with = "lenient::amount")]
    cost_usd: f64,
    input: u64,
    output: u64,
    cache_read: u64,
    cache_creation: u64,
    writer_class: String,

    attempt_id: Option<String>,
    line_id: Option<LineId>,
    session_id: Option<String>,
    queued_at: Option<String>,
    trigger: Option<String>,
    writer: Option<WriterName>,
    auth_source: Option<String>,
    prompt_chars: Option<usize>,
    slice_hash: Option<u32>,
    harness: Option<HarnessName>,
    project: Option<String>,
    #[serde(
        default,
        with = "As::<DefaultOnError>",
        skip_serializing_if = "Not::not"
    )]
    estimated: bool,
    #[serde(
        default,
        with = "As::<DefaultOnError>",
        skip_serializing_if = "Not::not"
    )]
    approved: bool,
    #[serde(
        default,
        with = "As::<DefaultOnError>",
        skip_serializing_if = "NoteChanges::is_empty"
    )]
    notes: NoteChanges,
    #[serde(skip_serializing_if = "String::is_empty")]
    detail: String,
}

impl Serialize for Row {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let row = self.clone();
        let written = SerializedRow {
            ts: row.at.map(clock::stamp).unwrap_or_default(),
            day: row.day.map(|day| day.to_string()).unwrap_or_default(),
            entries: row.bill.calls,
            transcript: row.transcript.to_string_lossy().into_owned(),
            outcome: row.outcome.to_string(),
            model: row.bill.model,
            turns: row.bill.turns,
            tokens: row.bill.tokens,
            cost_usd: row.bill.usd,
            input: row.bill.usage.input,
            output: row.bill.usage.output,
            cache_read: row.bill.usage.cache_read,
            cache_creation: row.bill.usage.cache_creation,
            writer_class: row.call.output_class,
            attempt_id: row.id,
            line_id: row.line,
            session_id: row.session,
            queued_at: row.queued_at.map(clock::stamp),
            trigger: row
                .trigger
                .map(|trigger| text::shorten(&trigger.to_string(), MAX_TRIGGER_CHARS)),
            writer: row.call.writer,
            auth_source: row.call.auth_source,
            prompt_chars: row.call.prompt_chars,
            slice_hash: row.call.slice_hash,
            harness: row.call.harness,
            project: row.call.project,
            estimated: row.bill.estimated,
            approved: row.bill.approved,
            notes: row.notes,
            detail: row.detail,
        };
        written.serialize(to)
    }
}

impl<'de> Deserialize<'de> for Row {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let written = SerializedRow::deserialize(from)?;
        let at = clock::parse(&written.ts).or_else(|| clock::parse(&written.day));
        let Ok(outcome) = written.outcome.parse();
        Ok(Self {
            at,
            day: written.day.parse().ok().or(at.map(|at| at.date_naive())),
            outcome,
            bill: written.bill(),
            id: written.attempt_id,
            transcript: written.transcript.into(),
            line: written.line_id,
            session: written.session_id,
            queued_at: written.queued_at.as_deref().and_then(clock::parse),
            trigger: written.trigger.as_deref().and_then(Trigger::parse_stored),
            call: CallFacts {
                writer: written.writer,
                output_class: written.writer_class,
                auth_source: written.auth_source,
                prompt_chars: written.prompt_chars,
                slice_hash: written.slice_hash,
                harness: written.harness,
                project: written.project,
            },
            notes: written.notes,
            detail: written.detail,
        })
    }
}

impl SerializedRow {
    /// Returns the row's bill. The token total and the cost are computed if missing, since reflect
    /// leaves them out of some rows.
    fn bill(&self) -> Bill {
        let usage = Usage {
            input: self.input,
            output: self.output,
            cache_read: self.cache_read,
            cache_creation: self.cache_creation,
        };
        let has_price = self.cost_usd > 0.0 || self.attempt_id.is_some();
        Bill {
            calls: self.entries,
            model: self.model.clone(),
            turns: self.turns,
            tokens: if self.tokens > 0 {
                self.tokens
            } else {
                usage.total()
            },
            usage,
            usd: if has_price {
                self.cost_usd
            } else {
                usage.cost(Price::of_claude(&self.model))
            },
            estimated: self.estimated,
            approved: self.approved,
        }
    }
}
