//! Builds the URLs of pages. Each is one word and a query, and is relative, so that it works under
//! a token prefix and through a forwarded port.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::ids::NoteId;

/// The query of a page that shows one item, chosen by `id`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct IdQuery {
    pub id: String,
}

/// Returns `address` with `fields` appended to its query.
pub fn with(address: &str, fields: impl Serialize) -> String {
    // Our fields are all strings and numbers, so serializing them cannot fail.
    let query = serde_html_form::to_string(fields).unwrap_or_default();
    match (query.is_empty(), address.contains('?')) {
        (true, _) => address.to_owned(),
        (false, true) => format!("{address}&{query}"),
        (false, false) => format!("{address}?{query}"),
    }
}

/// Returns `address` without the query fields in `keys`, and without empty fields.
pub fn without(address: &str, keys: &[&str]) -> String {
    let (page, query) = address.split_once('?').unwrap_or((address, ""));
    let mut fields: Vec<(String, String)> = serde_html_form::from_str(query).unwrap_or_default();
    fields.retain(|(key, value)| !value.is_empty() && !keys.contains(&key.as_str()));
    with(page, fields)
}

pub fn note(id: &NoteId) -> String {
    with("note", [("id", &id.0)])
}

pub fn session(transcript: &Path) -> String {
    with("session", [("id", transcript.to_string_lossy())])
}

/// Returns the redirect target `asked` if it is a relative URL of the form that our pages have, and
/// `otherwise` if not. This prevents an open redirect.
pub fn own_page_or<'a>(asked: &'a str, otherwise: &'a str) -> &'a str {
    let page = asked.split('?').next().unwrap_or_default();
    let is_a_word = !page.is_empty() && page.bytes().all(|byte| byte.is_ascii_lowercase());
    if is_a_word && asked.bytes().all(|byte| byte.is_ascii_graphic()) {
        asked
    } else {
        otherwise
    }
}

#[cfg(test)]
mod tests {
    use super::own_page_or;

    #[test]
    fn a_form_leads_back_only_to_our_own_pages() {
        for own in ["inbox", "notes?q=a%20b&page=2"] {
            assert_eq!(own_page_or(own, "else"), own);
        }
        for other in [
            "",
            "?a",
            "//example.com",
            "https://example.com",
            "javascript:x",
            "../a",
            "a?\r\nb",
        ] {
            assert_eq!(own_page_or(other, "else"), "else", "{other}");
        }
    }
}
