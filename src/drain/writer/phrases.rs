//! Classifies a fault by the text of its error, for when a writer gives no error kind.

use std::sync::LazyLock;

use regex::Regex;

use super::reply::Fault;

/// Phrases in a lower-cased error, by the fault that they mean. The first match wins.
const PHRASES: [(Fault, &[&str]); 7] = [
    (
        Fault::Billing,
        &[
            "credit balance is too low",
            "insufficient_quota",
            "insufficient credits",
            "api usage limit",
            "spend limit",
            "spending limit",
            "spending cap",
            "budget has been exceeded",
            "max budget",
            "extra usage",
            "usage credits",
            "billing",
            "payment",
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
            "token is expired",
            "sso session",
            "unsupported countr",
            "unauthorized",
            "no key found",
            "api error: 401",
            "api error: 403",
            "consumer terms",
            "updated terms",
            "terms of service",
            "accept the terms",
            "organization has been",
            "organization is ",
            "organization does not have",
            "account has been",
            "account is ",
            "account does not have",
            "verify your",
            "only authorized for",
            "token has been revoked",
            "token revoked",
            "could not load credentials",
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
            "model identifier",
            "does not support this model",
            "needs an update",
            ".claude.json",
            "enospc",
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
    (
        Fault::Limit,
        &[
            "you've hit your",
            "you've reached your",
            "you have reached your",
            "usage limit",
            "limit reached",
        ],
    ),
];
/// Lower-case prefixes of the notices that a provider or a CLI prints in place of an answer.
const NOTICE_OPENINGS: [&str; 19] = [
    "api error",
    "you've hit",
    "you've reached",
    "you have reached",
    "you're out of",
    "claude ai usage limit",
    "claude usage limit",
    "usage limit",
    "5-hour limit",
    "weekly limit",
    "not logged in",
    "please run /login",
    "invalid api key",
    "failed to authenticate",
    "oauth token",
    "credit balance",
    "your organization",
    "this organization",
    "your account",
];
const MAX_NOTICE_BYTES: usize = 400;
const THROTTLING: [&str; 5] = [
    "rate limit",
    "rate_limit",
    "overloaded",
    "quota exceeded",
    "exceeded your quota",
];

/// Matches 429 or 529 used as an HTTP status. A bare number may be a line, a port or a count.
static THROTTLED_STATUS: LazyLock<Regex> = LazyLock::new(|| {
    let after_its_name =
        r#"\b(status|status_?code|http(/[\d.]+)?|error|code)["':= (]{1,4}[45]29\b"#;
    let before_its_text = r"\b429\W{1,3}(too many requests|client error)";
    Regex::new(&format!("{after_its_name}|{before_its_text}")).expect("a valid pattern")
});

/// Lower-cases an error and removes its stack frames. Their file names and source lines say where a
/// program crashed, and nothing about why.
fn without_stack_trace(error: &str) -> String {
    let mut kept = String::new();
    let mut is_in_python_trace = false;
    for line in error.to_lowercase().replace('’', "'").lines() {
        let is_indented = line.starts_with([' ', '\t']);
        let text = line.trim_start();
        is_in_python_trace = is_indented && (is_in_python_trace || text.starts_with("file \""));
        let is_frame = is_in_python_trace || (is_indented && text.starts_with("at "));
        if !is_frame {
            kept += line;
            kept.push('\n');
        }
    }
    kept
}

/// Whether an error says that the provider is rate-limiting or overloaded.
pub fn is_throttling(error: &str) -> bool {
    let error = without_stack_trace(error);
    THROTTLING.iter().any(|phrase| error.contains(phrase)) || THROTTLED_STATUS.is_match(&error)
}

/// Returns the fault that an error's text describes, if a known phrase matches.
pub fn fault_in(error: &str) -> Option<Fault> {
    let message = without_stack_trace(error);
    // A limit with a reset time is the plan's limit, whatever other phrases match.
    if message.contains("limit") && message.contains("· resets") {
        return Some(Fault::Limit);
    }
    for (fault, phrases) in PHRASES {
        if phrases.iter().any(|phrase| message.contains(phrase)) {
            return Some(fault);
        }
    }
    if is_throttling(error) {
        Some(Fault::Provider)
    } else {
        None
    }
}

/// Returns the fault if a reply is an outage notice and not an answer. A model may well talk about
/// limits and logins, so a reply that used tokens must start with one of `NOTICE_OPENINGS`.
pub fn notice_in(reply: &str, has_used_tokens: bool) -> Option<Fault> {
    if reply.len() > MAX_NOTICE_BYTES {
        return None;
    }
    let opening = without_stack_trace(reply.trim());
    if has_used_tokens
        && !NOTICE_OPENINGS
            .iter()
            .any(|words| opening.starts_with(words))
    {
        return None;
    }
    match fault_in(reply)? {
        fault @ (Fault::Auth | Fault::Billing | Fault::Limit | Fault::Provider) => Some(fault),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_is_throttling() {
        for error in [
            "API Error: 429",
            "HTTP/1.1 429",
            "request failed with status 529.",
            "Error code: 429 - {}",
            "{\"status_code\": 429}",
            "429 Too Many Requests",
            "Traceback:\n  File \"a.py\", line 3\n    go()\nHTTPError: 429 Client Error",
            "Rate limit exceeded",
        ] {
            assert_eq!(fault_in(error), Some(Fault::Provider), "{error}");
        }
    }

    #[test]
    fn a_place_in_a_crash_is_no_outage() {
        for error in [
            "TypeError: x is undefined\n    at run (cli.js:429:17)",
            "cli.js:529\nRangeError: 429 is out of range",
            "Traceback:\n  File \"writer.py\", line 429, in main\n    check_rate_limit()\nKeyError: 0",
            "TypeError: x\n    at connect (/app/auth/login.js:4:1)",
            "read 429 bytes, pid 529, status 4290",
        ] {
            assert_eq!(fault_in(error), None, "{error}");
        }
    }
}
