//! Finds secret values in `name=value` and `name: value`, where the name suggests a secret. The
//! label is explicit, so shorter and less random values count here than in [`super::nearby`].

use std::ops::Range;

use super::REDACTED;
use super::names::{self, NameClass};
use super::shape::{self, Shape};
use crate::sys::text::{head, is_name_char};

const MIN_VALUE_BYTES: usize = 12;
const MIN_PASSWORD_BYTES: usize = 8;
/// The shortest value that counts after a name that certainly denotes a secret.
const MIN_CERTAIN_BYTES: usize = 4;
const MAX_QUOTED_CHARS: usize = 200;

/// How far back from a separator a name is searched for, so that the scan stays linear.
const MAX_NAME_BYTES: usize = 80;

/// Returns the byte ranges of the assigned secret values in `text`, in order.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut searched = 0;
    for separator in memchr::memchr2_iter(b'=', b':', text.as_bytes()) {
        if separator < searched {
            continue;
        }
        let name = name_before(text, separator);
        if !is_secret_name(name) {
            continue;
        }
        if let Some(value) = quoted_password(name, text, separator) {
            searched = value.end;
            found.push(value);
            continue;
        }
        let value = value_after(text, separator);
        searched = value.end;
        if looks_secret(name, &text[value.clone()])
            || is_password_variable(name, text, separator, &value)
        {
            found.push(value);
        }
    }
    found
}

/// Whether a JSON field with this name and value holds a secret.
pub fn is_secret(name: &str, value: &str) -> bool {
    is_secret_name(name) && !value.contains(' ') && looks_secret(name, value)
}

/// Returns the name that ends just before the `=` or `:` at `separator`.
fn name_before(text: &str, separator: usize) -> &str {
    let window =
        &text[text.ceil_char_boundary(separator.saturating_sub(MAX_NAME_BYTES))..separator];
    let before = window.trim_end_matches([' ', '\t', '"', '\'', '`', '\\', '*', ']']);
    let other = before.trim_end_matches(is_name_char);
    &before[other.len()..]
}

fn is_secret_name(name: &str) -> bool {
    // `key_insight` is a field of every note, and holds a sentence.
    name != "key_insight"
        && matches!(
            names::classify(name),
            NameClass::Password | NameClass::Secret
        )
}

/// Returns the range of the value after the `=` or `:` at `separator`, without its quotes.
fn value_after(text: &str, separator: usize) -> Range<usize> {
    let rest = text[separator + 1..].trim_start_matches(['=', '>', ' ', '\t', '*', '\\']);
    let unquoted = rest.trim_start_matches(['"', '\'', '`']);
    let is_quoted = unquoted.len() < rest.len();
    let mut value = unquoted;
    for (at, c) in unquoted.char_indices() {
        let ends_value = !c.is_ascii_graphic()
            || "\"'`\\".contains(c)
            || (!is_quoted && ",;&".contains(c) && starts_with_a_name(&unquoted[at + 1..]));
        if ends_value {
            value = &unquoted[..at];
            break;
        }
    }
    if !is_quoted {
        value = value.trim_end_matches(['.', ',', ';', '&', ')', ']', '}']);
    }
    let start = text.len() - unquoted.len();
    start..start + value.len()
}

/// Returns the range of the quoted value after a password's name, including any spaces. A value
/// that mentions a password or a secret is skipped, since in code it may be a label or a message.
fn quoted_password(name: &str, text: &str, separator: usize) -> Option<Range<usize>> {
    let meaning = names::classify_strictly(name);
    let rest = text[separator + 1..].trim_start_matches(['>', '=', ' ', '\t']);
    let quote = rest.chars().next().filter(|c| ['"', '\''].contains(c))?;
    let inside = &rest[1..];
    let (value, _) = head(inside, MAX_QUOTED_CHARS).split_once(quote)?;
    let is_about_it = value.split(|c| !is_name_char(c)).any(|word| {
        word.bytes().all(|byte| byte.is_ascii_alphabetic())
            && names::classify(word) <= NameClass::Secret
    });
    let may_be_one = match meaning {
        NameClass::Password => value.contains(' ') || !value.contains(['|', '_']),
        NameClass::Secret => value.contains(' ') && !name.contains(char::is_lowercase),
        _ => false,
    };
    let start = text.len() - inside.len();
    let is_literal = is_literal(value) && !value.contains('\n') && !value.starts_with(' ');
    (may_be_one && is_literal && !is_about_it).then_some(start..start + value.len())
}

/// Whether the assignment has the form `DB_PASSWORD=value`, where even a short word is a password.
fn is_password_variable(name: &str, text: &str, separator: usize, value: &Range<usize>) -> bool {
    let written = &text[value.clone()];
    names::classify_strictly(name) == NameClass::Password
        && !name.contains(char::is_lowercase)
        && text[separator..value.start] == *"="
        && is_literal(written)
        && !shape::is_path(written)
        && !written.contains(['(', '_'])
        && names::classify(written) > NameClass::Secret
}

/// Whether a value is a real literal, and not a placeholder, a variable or a word such as `true`.
fn is_literal(value: &str) -> bool {
    value.len() >= MIN_CERTAIN_BYTES
        && !value.starts_with(['<', '{', '[', '$', '%'])
        && value.contains(|c: char| c.is_alphanumeric() && !"xX".contains(c))
        && !["true", "false", "null", "none", "string"].contains(&value.to_lowercase().as_str())
}

/// Whether `text`, which follows a `,`, `;` or `&`, starts a new item instead of continuing a
/// password.
fn starts_with_a_name(text: &str) -> bool {
    let after = text.trim_start_matches(is_name_char);
    let name = &text[..text.len() - after.len()];
    let is_short_key = !name.is_empty() && shape::is_lower_case(name) && after.starts_with('=');
    is_short_key || Shape::of(name).is_mostly_words()
}

fn looks_secret(name: &str, value: &str) -> bool {
    if value.bytes().all(|byte| byte.is_ascii_digit()) {
        return names::classify_strictly(name) != NameClass::Neutral
            && value.len() >= MIN_CERTAIN_BYTES;
    }
    let is_password = names::classify(name) == NameClass::Password;
    let shortest = if is_password && has_digit(value) {
        MIN_PASSWORD_BYTES
    } else {
        MIN_VALUE_BYTES
    };
    if value.len() < shortest
        || !value.contains(|c: char| c.is_ascii_alphabetic())
        || value.contains("://")
        || shape::is_path(value)
        || is_commit_id(name, value)
    {
        return false;
    }
    if shape::is_random(value) || shape::kinds_of_symbol(value) >= 4 {
        return true;
    }
    let shape = Shape::of(value);
    if is_code(value, &shape) {
        return false;
    }
    if shape.is_odd() {
        return true;
    }
    if is_password {
        !shape.is_readable() || is_human_password(value, &shape)
    } else {
        is_word_with_digits(value)
    }
}

/// Whether a value looks like code: a placeholder, a variable, a call, a generic type or a list of
/// choices.
fn is_code(value: &str, shape: &Shape) -> bool {
    if value.starts_with(['<', '{', '[', '$', '%']) {
        return shape.is_readable() || value.starts_with(REDACTED);
    }
    match value.split_once(['(', '[', '<', '|']) {
        Some((callee, _)) => shape.is_readable() || Shape::of(callee).is_mostly_words(),
        None => false,
    }
}

/// Whether a value is taken for a commit id. Forty hex digits are also a common token format, so
/// this applies only when the name is just "key".
fn is_commit_id(name: &str, value: &str) -> bool {
    name.eq_ignore_ascii_case("key")
        && value.len() == 40
        && value.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether a value looks like a password that a human chose: short pieces between symbols, or text
/// with a digit that is neither a constant's name nor a field path.
fn is_human_password(value: &str, shape: &Shape) -> bool {
    let is_constant = value.contains('_') && !value.contains(|c: char| c.is_ascii_lowercase());
    let is_field = value.matches('.').count() >= 2;
    let has_symbols = value.contains(|c: char| "!#$%&*+,;@^".contains(c));
    if has_symbols && !shape.is_mostly_words() {
        return true;
    }
    has_digit(value) && !is_constant && !is_field
}

/// Whether a value is one word with digits, such as `opensesame2026`. Slugs do not match because
/// they have separators, nor do type names because they have inner capitals.
fn is_word_with_digits(value: &str) -> bool {
    let mut after_first = value.bytes().skip(1);
    has_digit(value) && after_first.all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
}

fn has_digit(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_digit())
}
