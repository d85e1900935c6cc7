//! Secrets that no vendor's format gives away: the value in `name=value` or `name: value`, where
//! the name says that it is one and the value looks random.

use std::ops::Range;

const SECRET_WORDS: [&str; 12] = [
    "token",
    "key",
    "apikey",
    "secret",
    "password",
    "passwd",
    "pwd",
    "pass",
    "passphrase",
    "auth",
    "credential",
    "credentials",
];

/// Bounds the look back from a separator, so that the scan stays linear.
const MAX_NAME_BYTES: usize = 80;

/// The byte ranges of secret values, in order.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut searched = 0;
    for separator in memchr::memchr2_iter(b'=', b':', text.as_bytes()) {
        let name = name_before(text, separator);
        if separator < searched || !is_secret_name(name) {
            continue;
        }
        let value = value_after(text, separator);
        searched = value.end;
        if looks_secret(name, &text[value.clone()]) {
            found.push(value);
        }
    }
    found
}

/// Whether a JSON field with this name and value holds a secret.
pub fn is_secret(name: &str, value: &str) -> bool {
    is_secret_name(name) && !value.contains(' ') && looks_secret(name, value)
}

/// The name that ends just before the `=` or `:` at `separator`.
fn name_before(text: &str, separator: usize) -> &str {
    let window =
        &text[text.ceil_char_boundary(separator.saturating_sub(MAX_NAME_BYTES))..separator];
    let before = window.trim_end_matches([' ', '\t', '"', '\'', '`', '\\', '*', ']']);
    let other =
        before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    &before[other.len()..]
}

/// The parts of a snake, kebab or camel case name.
fn name_parts(name: &str) -> impl Iterator<Item = &[u8]> {
    let same_part = |left: &u8, right: &u8| {
        left.is_ascii_alphabetic()
            && right.is_ascii_alphabetic()
            && !(left.is_ascii_lowercase() && right.is_ascii_uppercase())
    };
    name.as_bytes().chunk_by(same_part)
}

fn has_part(name: &str, words: &[&str]) -> bool {
    name_parts(name).any(|part| {
        words
            .iter()
            .any(|word| part.eq_ignore_ascii_case(word.as_bytes()))
    })
}

fn is_secret_name(name: &str) -> bool {
    // A field of every note, which holds a sentence.
    if name == "key_insight" {
        return false;
    }
    // PGPASSWORD and APIToken have no seam to split at.
    for word in ["password", "secret", "token", "apikey"] {
        let end = name.get(name.len().saturating_sub(word.len())..);
        if end.is_some_and(|end| end.eq_ignore_ascii_case(word)) {
            return true;
        }
    }
    has_part(name, &SECRET_WORDS)
}

/// Where the value lies that follows the `=` or `:` at `separator`, without its quotes.
fn value_after(text: &str, separator: usize) -> Range<usize> {
    let rest = text[separator + 1..].trim_start_matches(['=', '>', ' ', '\t', '*', '\\']);
    let unquoted = rest.trim_start_matches(['"', '\'', '`']);
    let quoted = unquoted.len() < rest.len();
    let ends_value =
        |c: char| !c.is_ascii_graphic() || "\"'`\\".contains(c) || (!quoted && ",;&".contains(c));
    let value = &unquoted[..unquoted.find(ends_value).unwrap_or(unquoted.len())];
    let value = if quoted {
        value
    } else {
        value.trim_end_matches(['.', ')', ']', '}'])
    };
    let start = text.len() - unquoted.len();
    start..start + value.len()
}

fn looks_secret(name: &str, value: &str) -> bool {
    let mixed = value.contains(|c: char| c.is_ascii_digit())
        && value.contains(|c: char| c.is_ascii_alphabetic());
    let random = (value.len() >= 12 && mixed) || (value.len() >= 20 && entropy(value) >= 3.9);
    random && !is_ordinary(name, value)
}

/// Whether a value that looks random is something that programs are full of.
fn is_ordinary(name: &str, value: &str) -> bool {
    is_reference(value)
        || is_call(value)
        || is_path(value)
        || is_address(value)
        || is_commit_id(name, value)
        || is_identifier(name, value)
}

fn words_of(value: &str) -> impl Iterator<Item = &str> {
    value
        .split(['_', '-', '.', '/', ':', '@', '~'])
        .filter(|word| !word.is_empty())
}

/// A placeholder, a variable or a URL.
fn is_reference(value: &str) -> bool {
    let is_variable = value
        .strip_prefix('$')
        .is_some_and(|rest| rest.split('_').all(is_word));
    is_variable
        || value.starts_with(['<', '{', '['])
        || value.starts_with("${")
        || value.contains("://")
}

fn is_call(value: &str) -> bool {
    match value.split_once(['(', '[', '<']) {
        Some((callee, _)) => callee.split(['.', '_', ':', '$']).all(is_word),
        None => false,
    }
}

/// Starts as a path does, and most of its parts are words.
fn is_path(value: &str) -> bool {
    if !["/", "./", "../", "~/"]
        .iter()
        .any(|start| value.starts_with(start))
    {
        return false;
    }
    let real_words = words_of(value).filter(|word| is_word(word)).count();
    real_words * 2 > words_of(value).count()
}

fn is_address(value: &str) -> bool {
    match value.split_once('@') {
        Some((_, host)) => host.contains('.') && host.split(['.', '-']).all(is_word),
        None => false,
    }
}

/// Forty hex digits are also a common token format, so only a bare "key" may be a commit id.
fn is_commit_id(name: &str, value: &str) -> bool {
    const SECRET_KEYS: [&str; 9] = [
        "api",
        "secret",
        "access",
        "private",
        "auth",
        "app",
        "license",
        "signing",
        "encryption",
    ];
    value.len() == 40
        && value.bytes().all(|byte| byte.is_ascii_hexdigit())
        && has_part(name, &["key"])
        && !has_part(name, &SECRET_KEYS)
}

/// A constant or a slug. Words with a digit, given as a password, are taken for one.
fn is_identifier(name: &str, value: &str) -> bool {
    if !words_of(value).all(is_word) {
        return false;
    }
    if !value.contains(|c: char| c.is_ascii_digit()) {
        return true;
    }
    let is_constant = !value.contains(|c: char| c.is_ascii_lowercase());
    let is_password = name.to_ascii_lowercase().contains("pass");
    words_of(value).count() > 1 && (is_constant || !is_password)
}

/// A number, or letters in one case or in camel case with a short number after them.
fn is_word(word: &str) -> bool {
    // One digit may also end a word inside a camel case name, as in oauth2Provider.
    if let [first, second] = word.split(|c: char| c.is_ascii_digit()).collect::<Vec<_>>()[..]
        && first.len().min(second.len()) >= 4
        && second.starts_with(|c: char| c.is_ascii_uppercase())
    {
        return is_word(first) && is_word(second);
    }
    let letters = word.trim_end_matches(|c: char| c.is_ascii_digit());
    let parts = name_parts(letters).count();
    letters.is_empty()
        || (letters.bytes().all(|byte| byte.is_ascii_alphabetic())
            && word.len() - letters.len() <= 4
            && name_parts(letters).all(|part| part.len() <= 16)
            && (parts == 1 || letters.len() >= parts * 4))
}

/// Shannon entropy in bits per character, of ASCII text.
fn entropy(value: &str) -> f64 {
    let mut counts = [0_u32; 256];
    for byte in value.bytes() {
        counts[usize::from(byte)] += 1;
    }
    let mut bits = 0.0;
    for count in counts {
        if count > 0 {
            let share = f64::from(count) / value.len() as f64;
            bits -= share * share.log2();
        }
    }
    bits
}
