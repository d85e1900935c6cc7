//! What `claude` printed, as one object, an array of events or an event a line.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::base::{lenient, lines};
use crate::model::quota::{DEFAULT_WINDOW, Reading, Readings};
use crate::model::usage::Usage;

#[derive(Default)]
pub struct Stream {
    pub result: Option<Event>,
    /// The model's text, joined: an answer that was continued comes in several events.
    pub text: String,
    /// The kind of the last error, from an `assistant` event.
    pub error_kind: String,
    /// The status and kind of the last request that the CLI was retrying.
    pub retrying: Option<(u64, String)>,
    pub auth_source: Option<String>,
    pub quota: Readings,
    /// Whether any event of the CLI's was recognised.
    pub has_events: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Event {
    #[serde(rename = "type", deserialize_with = "lenient::text")]
    kind: String,
    #[serde(deserialize_with = "lenient::text")]
    pub subtype: String,
    #[serde(deserialize_with = "lenient::or_default")]
    pub is_error: Option<bool>,
    #[serde(deserialize_with = "lenient::or_default")]
    pub result: Option<String>,
    #[serde(deserialize_with = "lenient::texts")]
    pub errors: Vec<String>,
    pub structured_output: Option<Value>,
    #[serde(deserialize_with = "lenient::count")]
    pub num_turns: u64,
    #[serde(deserialize_with = "lenient::amount")]
    pub total_cost_usd: f64,
    #[serde(deserialize_with = "lenient::text")]
    pub terminal_reason: String,
    #[serde(alias = "error_status", deserialize_with = "lenient::count")]
    pub api_error_status: u64,
    #[serde(deserialize_with = "lenient::or_default")]
    pub permission_denials: Vec<Denial>,
    #[serde(deserialize_with = "lenient::or_default")]
    usage: Tokens,
    #[serde(rename = "modelUsage", deserialize_with = "lenient::or_default")]
    model_usage: BTreeMap<String, Tokens>,
    #[serde(deserialize_with = "lenient::or_default")]
    message: Message,
    #[serde(deserialize_with = "lenient::text")]
    error: String,
    #[serde(rename = "apiKeySource", deserialize_with = "lenient::or_default")]
    api_key_source: Option<String>,
    #[serde(
        alias = "rateLimitInfo",
        alias = "rate_limit",
        deserialize_with = "lenient::or_default"
    )]
    rate_limit_info: Option<RateLimit>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Denial {
    pub tool_name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tokens {
    #[serde(alias = "inputTokens", deserialize_with = "lenient::count")]
    input_tokens: u64,
    #[serde(alias = "outputTokens", deserialize_with = "lenient::count")]
    output_tokens: u64,
    #[serde(alias = "cacheReadInputTokens", deserialize_with = "lenient::count")]
    cache_read_input_tokens: u64,
    #[serde(
        alias = "cacheCreationInputTokens",
        deserialize_with = "lenient::count"
    )]
    cache_creation_input_tokens: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    model: String,
    content: Vec<Block>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Block {
    text: String,
}

#[derive(Deserialize)]
struct RateLimit {
    #[serde(flatten)]
    reading: Reading,
    #[serde(
        default,
        rename = "unifiedWindows",
        deserialize_with = "lenient::or_default"
    )]
    windows: Readings,
}

impl Tokens {
    fn usage(&self) -> Usage {
        Usage {
            input: self.input_tokens,
            output: self.output_tokens,
            cache_read: self.cache_read_input_tokens,
            cache_creation: self.cache_creation_input_tokens,
        }
    }
}

impl Event {
    /// `usage` is zero after some failures that did spend, so the sum by model comes first.
    pub fn usage(&self) -> Usage {
        let mut sum = Usage::default();
        self.model_usage
            .values()
            .for_each(|tokens| sum += tokens.usage());
        if sum.total() >= self.usage.usage().total() {
            sum
        } else {
            self.usage.usage()
        }
    }
}

impl Stream {
    pub fn parse(stdout: &[u8]) -> Self {
        let stdout = String::from_utf8_lossy(lines::trim(stdout));
        let mut stream = Self::default();
        match serde_json::from_str(&stdout) {
            Ok(Value::Array(events)) => events.into_iter().for_each(|event| stream.take(event)),
            Ok(event) => stream.take(event),
            Err(_) => stdout
                .lines()
                .filter_map(|line| serde_json::from_str(line).ok())
                .for_each(|event| stream.take(event)),
        }
        stream
    }

    fn take(&mut self, event: Value) {
        let Some(mut event) = event
            .is_object()
            .then(|| Event::deserialize(event).ok())
            .flatten()
        else {
            return;
        };
        if let Some(limit) = event.rate_limit_info.take() {
            self.take_quota(limit);
        }
        match (event.kind.as_str(), event.subtype.as_str()) {
            ("system", "init") => self.auth_source = event.api_key_source,
            ("system", "api_retry") => self.retrying = Some((event.api_error_status, event.error)),
            ("assistant", _) => {
                self.retrying = None;
                self.error_kind = event.error;
                if event.message.model != "<synthetic>" {
                    self.text.extend(
                        event
                            .message
                            .content
                            .iter()
                            .map(|block| block.text.as_str()),
                    );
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

    fn take_quota(
        &mut self,
        RateLimit {
            mut reading,
            windows,
        }: RateLimit,
    ) {
        let window = reading
            .rate_limit_type
            .clone()
            .unwrap_or_else(|| DEFAULT_WINDOW.into());
        reading.utilization = reading
            .utilization
            .or_else(|| windows.get(&window)?.utilization);
        for (name, other) in windows {
            // Overage ends when the spent window resets, so a window with room left must not prolong it.
            let is_spent =
                other.status == "rejected" || other.utilization.is_some_and(|used| used >= 1.0);
            let is_using_overage = reading.is_using_overage && is_spent;
            self.quota.insert(
                name.clone(),
                Reading {
                    rate_limit_type: Some(name),
                    is_using_overage,
                    ..other
                },
            );
        }
        self.quota.insert(window, reading);
    }
}
