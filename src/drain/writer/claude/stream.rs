//! Parses the output of `claude`, which is one object, an array of events or one event per line.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use serde_with::{As, DefaultOnError};

use crate::store::ledger::usage::Usage;
use crate::store::quota::{DEFAULT_WINDOW, QuotaReading, QuotaReadings};
use crate::sys::{lenient, lines};

/// The data collected from all the events that one run of `claude` printed.
#[derive(Default)]
pub struct Stream {
    pub result: Option<ClaudeEvent>,
    /// The model's text, joined: an answer that was continued comes in several events.
    pub text: String,
    /// The kind of the last error, from an `assistant` event.
    pub error_kind: String,
    /// The status and kind of the last request that the CLI was retrying.
    pub retrying: Option<(u64, String)>,
    pub auth_source: Option<String>,
    pub quota: QuotaReadings,
    /// Whether any event of the CLI's was recognised.
    pub has_events: bool,
}

/// One event of any type. A field with an unexpected shape is deserialized as empty.
#[serde_with::apply(
    String => #[serde(deserialize_with = "lenient::text")],
    u64 => #[serde(deserialize_with = "lenient::count")],
    Option => #[serde(deserialize_with = "As::<DefaultOnError>::deserialize")],
)]
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ClaudeEvent {
    #[serde(rename = "type")]
    kind: String,
    subtype: String,
    is_error: Option<bool>,
    result: Option<String>,
    #[serde(deserialize_with = "lenient::texts")]
    errors: Vec<String>,
    pub structured_output: Option<Value>,
    pub num_turns: u64,
    #[serde(deserialize_with = "lenient::amount")]
    pub total_cost_usd: f64,
    pub terminal_reason: String,
    #[serde(alias = "error_status")]
    pub api_error_status: u64,
    #[serde(with = "As::<DefaultOnError>")]
    pub permission_denials: Vec<Denial>,
    #[serde(with = "As::<DefaultOnError>")]
    usage: ClaudeTokens,
    #[serde(rename = "modelUsage", with = "As::<DefaultOnError>")]
    model_usage: BTreeMap<String, ClaudeTokens>,
    #[serde(with = "As::<DefaultOnError>")]
    message: AssistantMessage,
    error: String,
    #[serde(rename = "apiKeySource")]
    api_key_source: Option<String>,
    #[serde(alias = "rateLimitInfo", alias = "rate_limit")]
    rate_limit_info: Option<RateLimit>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Denial {
    pub tool_name: String,
}

#[serde_with::apply(u64 => #[serde(deserialize_with = "lenient::count")])]
#[derive(Default, Deserialize)]
#[serde(default)]
struct ClaudeTokens {
    #[serde(alias = "inputTokens")]
    input_tokens: u64,
    #[serde(alias = "outputTokens")]
    output_tokens: u64,
    #[serde(alias = "cacheReadInputTokens")]
    cache_read_input_tokens: u64,
    #[serde(alias = "cacheCreationInputTokens")]
    cache_creation_input_tokens: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AssistantMessage {
    model: String,
    content: Vec<TextBlock>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TextBlock {
    text: String,
}

#[derive(Deserialize)]
struct RateLimit {
    #[serde(flatten)]
    reading: QuotaReading,
    #[serde(default, rename = "unifiedWindows", with = "As::<DefaultOnError>")]
    windows: QuotaReadings,
}

impl ClaudeTokens {
    fn usage(&self) -> Usage {
        Usage {
            input: self.input_tokens,
            output: self.output_tokens,
            cache_read: self.cache_read_input_tokens,
            cache_creation: self.cache_creation_input_tokens,
        }
    }
}

impl ClaudeEvent {
    /// Returns a result's token usage. `usage` is zero after some failures that did spend tokens,
    /// so the sum by model is used unless it is smaller.
    pub fn usage(&self) -> Usage {
        let mut by_model = Usage::default();
        for tokens in self.model_usage.values() {
            by_model += tokens.usage();
        }
        let overall = self.usage.usage();
        if by_model.total() >= overall.total() {
            by_model
        } else {
            overall
        }
    }

    pub fn hit_turn_cap(&self) -> bool {
        self.terminal_reason == "max_turns" || self.subtype == "error_max_turns"
    }

    /// Whether a result is anything but a plain success.
    pub fn has_failed(&self) -> bool {
        self.is_error != Some(false) || self.hit_turn_cap()
    }

    /// Returns a result's text, falling back to its errors and then, for a failure, to its subtype.
    pub fn result_text(&self) -> String {
        let said = self
            .result
            .clone()
            .unwrap_or_else(|| self.errors.join("; "));
        if said.is_empty() && self.is_error != Some(false) {
            self.subtype.clone()
        } else {
            said
        }
    }
}

impl Stream {
    pub fn parse(stdout: &[u8]) -> Self {
        let stdout = String::from_utf8_lossy(lines::trim(stdout));
        let events = match serde_json::from_str(&stdout) {
            Ok(Value::Array(events)) => events,
            Ok(event) => vec![event],
            Err(_) => stdout
                .lines()
                .filter_map(|line| serde_json::from_str(line).ok())
                .collect(),
        };
        let mut stream = Self::default();
        for event in events {
            if event.is_object()
                && let Ok(event) = ClaudeEvent::deserialize(event)
            {
                stream.add_event(event);
            }
        }
        stream
    }

    fn add_event(&mut self, mut event: ClaudeEvent) {
        if let Some(limit) = event.rate_limit_info.take() {
            self.add_quota(limit);
        }
        match (event.kind.as_str(), event.subtype.as_str()) {
            ("system", "init") => self.auth_source = event.api_key_source,
            ("system", "api_retry") => self.retrying = Some((event.api_error_status, event.error)),
            ("assistant", _) => {
                self.retrying = None;
                self.error_kind = event.error;
                if event.message.model != "<synthetic>" {
                    for block in &event.message.content {
                        self.text += &block.text;
                    }
                }
            }
            ("result", _) => self.result = Some(event),
            ("", _) if event.is_error.is_some() || event.result.is_some() => {
                self.result = Some(event)
            }
            ("system" | "user" | "rate_limit_event", _) => {}
            _ => return,
        }
        self.has_events = true;
    }

    /// Stores the quota reading of the window that the event is about, and of the others it lists.
    fn add_quota(&mut self, limit: RateLimit) {
        let RateLimit {
            mut reading,
            windows,
        } = limit;
        let window = reading
            .rate_limit_type
            .clone()
            .unwrap_or_else(|| DEFAULT_WINDOW.into());
        if reading.utilization.is_none()
            && let Some(listed) = windows.get(&window)
        {
            reading.utilization = listed.utilization;
        }
        for (name, mut other) in windows {
            // Overage ends when the exhausted window resets, so a window with quota left must not
            // prolong it.
            let is_spent = other.is_rejected() || other.utilization.is_some_and(|used| used >= 1.0);
            other.is_using_overage = reading.is_using_overage && is_spent;
            other.rate_limit_type = Some(name.clone());
            self.quota.insert(name, other);
        }
        self.quota.insert(window, reading);
    }
}
