//! Builds the URLs of pages. Each is one word and a query, and is relative, so that it works under
//! a token prefix and through a forwarded port.

use serde::{Deserialize, Serialize};

use crate::ids::NoteId;

/// The field that names the receipt which a page shows.
pub const RECEIPT: &str = "done";

/// The query of a page that shows one item, chosen by `id`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct IdQuery {
    pub id: String,
}

/// Returns `address` with `fields` appended to its query.
pub fn with(address: &str, fields: impl Serialize) -> String {
    let (start, fragment) = address.split_at(address.find('#').unwrap_or(address.len()));
    // Our fields are all strings and numbers, so serializing them cannot fail.
    let query = serde_html_form::to_string(fields).unwrap_or_default();
    match (query.is_empty(), start.contains('?')) {
        (true, _) => address.to_owned(),
        (false, true) => format!("{start}&{query}{fragment}"),
        (false, false) => format!("{start}?{query}{fragment}"),
    }
}

/// Returns the fields of `address`'s query that are not empty.
pub fn fields(address: &str) -> Vec<(String, String)> {
    let (_, query) = address.split_once('?').unwrap_or_default();
    let mut fields: Vec<(String, String)> = serde_html_form::from_str(query).unwrap_or_default();
    fields.retain(|(_, value)| !value.is_empty());
    fields
}

/// Returns `address` without its query.
pub fn page(address: &str) -> &str {
    address.split(['?', '#']).next().unwrap_or_default()
}

/// Returns `address` without the query fields in `keys`, and without empty fields.
pub fn without(address: &str, keys: &[&str]) -> String {
    let mut fields = fields(address);
    fields.retain(|(key, _)| !keys.contains(&key.as_str()));
    with(page(address), fields)
}

pub fn note(id: &NoteId) -> String {
    with("note", [("id", &id.0)])
}

/// `name` is a session's id, or the path of its transcript.
pub fn session(name: &str) -> String {
    with("session", [("id", name)])
}

/// Returns the redirect target `asked` if it is a relative URL of the form that our pages have, and
/// `otherwise` if not. This prevents an open redirect.
pub fn own_page_or<'a>(asked: &'a str, otherwise: &'a str) -> &'a str {
    let page = page(asked);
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
        for own in ["inbox", "inbox#note-1", "notes?q=a%20b&page=2"] {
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
