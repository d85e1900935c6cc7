//! Tells the kind of a fault from the words of an error, where a writer gives nothing better.

use super::reply::Fault;

/// Phrases in a lower-cased error, and what they mean. The first match wins.
const PHRASES: [(Fault, &[&str]); 6] = [
    (
        Fault::Billing,
        &[
            "credit balance is too low",
            "insufficient_quota",
            "insufficient credits",
        ],
    ),
    (
        Fault::Auth,
        &[
            "not logged in",
            "invalid api key",
            "failed to authenticate",
            "/login",
            "token has expired",
            "unauthorized",
            "no key found",
            "api error: 401",
            "api error: 403",
        ],
    ),
    (
        Fault::Install,
        &[
            "unknown option",
            "unknown flag",
            "no such option",
            "unexpected argument",
            "issue with the selected model",
            "unknown model",
            "model not found",
            "try pulling it",
            "cannot be used with root",
            "command not found",
            "cannot find module",
        ],
    ),
    (
        Fault::Oversized,
        &[
            "prompt is too long",
            "context window",
            "maximum context length",
            "context length exceeded",
            "conversation is too long",
            "request too large",
            "stdin input exceeds",
        ],
    ),
    (
        Fault::Provider,
        &[
            "api error: 5",
            "connection refused",
            "connection error",
            "could not connect",
            "unable to connect",
            "connection to the api",
            "request timed out",
            "temporarily limiting",
            "you've hit your",
            "econnreset",
            "enotfound",
        ],
    ),
    (
        Fault::Poisoned,
        &[
            "session exhausted",
            "session limit reached",
            "no longer able to continue",
        ],
    ),
];
const THROTTLING: [&str; 5] = [
    "rate limit",
    "rate_limit",
    "overloaded",
    "quota exceeded",
    "exceeded your quota",
];

/// Whether an error says that the provider is turning requests away.
pub fn is_throttling(error: &str) -> bool {
    let error = error.to_lowercase();
    let mut words = error.split(|c: char| !c.is_alphanumeric() && c != '.');
    THROTTLING.iter().any(|phrase| error.contains(phrase))
        || words.any(|word| matches!(word.trim_end_matches('.'), "429" | "529"))
}

/// The fault that an error describes, if it is one that we know.
pub fn fault_in(error: &str) -> Option<Fault> {
    let lower = error.to_lowercase();
    for (fault, phrases) in PHRASES {
        if phrases.iter().any(|phrase| lower.contains(phrase)) {
            return Some(fault);
        }
    }
    if is_throttling(error) {
        Some(Fault::Provider)
    } else {
        None
    }
}
