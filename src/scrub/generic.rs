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

pub fn is_secret(name: &str, value: &str) -> bool {
    is_secret_name(name) && !value.contains(' ') && looks_secret(name, value)
}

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
    // PGPASSWORD and APIToken have no seam to split at.
    let ends_with = |word: &str| {
        name.get(name.len().saturating_sub(word.len())..)
            .is_some_and(|end| end.eq_ignore_ascii_case(word))
    };
    (has_part(name, &SECRET_WORDS)
        || ["password", "secret", "token", "apikey"]
            .into_iter()
            .any(ends_with))
        && name != "key_insight"
}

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

/// References, paths, addresses, calls, commit ids, constants and slugs.
fn is_ordinary(name: &str, value: &str) -> bool {
    let is_password = name.to_ascii_lowercase().contains("pass");
    let words = || {
        value
            .split(['_', '-', '.', '/', ':', '@', '~'])
            .filter(|word| !word.is_empty())
    };
    let reference =
        value.starts_with(['<', '{', '[']) || value.starts_with("${") || value.contains("://");
    let call = value
        .split_once(['(', '[', '<'])
        .is_some_and(|(callee, _)| callee.split(['.', '_', ':', '$']).all(is_word));
    let variable = value
        .strip_prefix('$')
        .is_some_and(|rest| rest.split('_').all(is_word));
    let path = ["/", "./", "../", "~/"]
        .iter()
        .any(|start| value.starts_with(start))
        && words().filter(|word| is_word(word)).count() * 2 > words().count();
    let address = value
        .split_once('@')
        .is_some_and(|(_, host)| host.contains('.') && host.split(['.', '-']).all(is_word));
    // Forty hex digits are also a common token format, so only a bare "key" may be a commit id.
    let commit = value.len() == 40
        && value.bytes().all(|byte| byte.is_ascii_hexdigit())
        && has_part(name, &["key"])
        && !has_part(
            name,
            &[
                "api",
                "secret",
                "access",
                "private",
                "auth",
                "app",
                "license",
                "signing",
                "encryption",
            ],
        );
    let slug = words().all(is_word)
        && (words().count() > 1 || !value.contains(|c: char| c.is_ascii_digit()));
    let constant = slug && !value.contains(|c: char| c.is_ascii_lowercase());
    reference
        || call
        || variable
        || path
        || address
        || commit
        || constant
        || (slug && !(is_password && value.contains(|c: char| c.is_ascii_digit())))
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
    let shares = counts
        .iter()
        .filter(|count| **count > 0)
        .map(|count| f64::from(*count) / value.len() as f64);
    shares.map(|share| -share * share.log2()).sum()
}
