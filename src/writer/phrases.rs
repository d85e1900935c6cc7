//! Tells the kind of a fault from the words of an error, where a writer gives nothing better.

use std::sync::LazyLock;

use regex::Regex;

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

/// 429 or 529 as an HTTP status. A bare number may be a line, a port or a count.
static THROTTLED_STATUS: LazyLock<Regex> = LazyLock::new(|| {
    let after_its_name =
        r#"\b(status|status_?code|http(/[\d.]+)?|error|code)["':= (]{1,4}[45]29\b"#;
    let before_its_text = r"\b429\W{1,3}(too many requests|client error)";
    Regex::new(&format!("{after_its_name}|{before_its_text}")).expect("a valid pattern")
});

/// An error in lower case, without the frames of a stack trace. Their file names and source lines
/// say where a program crashed, and nothing about why.
fn without_stack_trace(error: &str) -> String {
    let mut kept = String::new();
    let mut is_in_python_trace = false;
    for line in error.to_lowercase().lines() {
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

/// Whether an error says that the provider is turning requests away.
pub fn is_throttling(error: &str) -> bool {
    let error = without_stack_trace(error);
    THROTTLING.iter().any(|phrase| error.contains(phrase)) || THROTTLED_STATUS.is_match(&error)
}

/// The fault that an error describes, if it is one that we know.
pub fn fault_in(error: &str) -> Option<Fault> {
    let message = without_stack_trace(error);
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
