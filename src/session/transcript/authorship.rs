//! Decides from a user message's structure how much of it the user wrote. Harnesses wrap what they
//! inject in tags, and often add new tags, so no fixed list of tags is relied on.

use crate::scrub::tags::{self, MAX_TAG_BYTES};
use crate::sys::text::is_name_char;

/// Words that end the name of a delivery tag, in which a harness passes on a message from someone
/// other than the user. The harness may add a remark after such a tag.
const DELIVERIES: [&str; 3] = ["message", "notification", "notice"];

/// Other words that mark a tag's name as a delivery: a message from someone other than the user.
/// `SENDER_ATTRIBUTES` are the attributes that do so.
#[rustfmt::skip]
const SENDERS: [&str; 18] = [
    "agent", "teammate", "peer", "task", "job", "system", "session", "hook", "channel", "event",
    "alert", "reminder", "update", "report", "result", "output", "note", "ide",
];
const SENDER_ATTRIBUTES: [&str; 3] = [" from=", " sender=", " source="];

const BANNER_WORDS: [&str; 5] = ["SYSTEM", "NOT USER", "AUTOMAT", "NOTIFICATION", "NOTICE"];

/// Returns the words that the user wrote, or `None` if there are none. `is_vouched_for` means that
/// a field of the record names the user as its author.
pub fn user_part(text: &str, is_vouched_for: bool) -> Option<String> {
    let text = text.trim();
    if is_only_tags(text, is_vouched_for) || (!is_vouched_for && is_a_notice(text)) {
        return None;
    }
    let mut rest = text;
    while let Some(element) = Element::parse_at_start(rest)
        && element.has_compound_name()
        && !tags::has_private_tag(element.whole)
    {
        rest = rest[element.whole.len()..].trim_start();
    }
    if let Some((before, element, after)) = first_delivery(rest)
        && !tags::has_private_tag(element.whole)
    {
        return Some(format!("{before}\n{after}").trim().to_owned());
    }
    Some(rest.to_owned())
}

/// Whether a text is a JSON object or array, which is not something that a human says.
pub fn is_data(text: &str) -> bool {
    text.starts_with(['{', '[']) && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

fn is_only_tags(text: &str, is_vouched_for: bool) -> bool {
    let mut rest = text;
    while let Some(element) = Element::parse_at_start(rest) {
        let is_the_persons = element.name.eq_ignore_ascii_case("private")
            || (is_vouched_for && !element.has_compound_name());
        if is_the_persons {
            return false;
        }
        rest = rest[element.whole.len()..].trim_start();
    }
    rest.is_empty()
}

/// Whether the text is an automated notice: a delivery tag with at most a heading before it, or
/// anything under a banner such as `[SYSTEM]`.
fn is_a_notice(text: &str) -> bool {
    let first_line = text.lines().next().unwrap_or_default().trim_end();
    let is_banner = first_line.starts_with('[')
        && first_line.ends_with(']')
        && !first_line.contains(char::is_lowercase);
    if is_banner && BANNER_WORDS.iter().any(|word| first_line.contains(word)) {
        return true;
    }
    let Some((before, element, after)) = first_delivery(text) else {
        return false;
    };
    let is_heading = before == first_line && before.ends_with([':', ']']);
    let may_have_a_remark = DELIVERIES.iter().any(|word| element.name.ends_with(word));
    is_banner || ((before.is_empty() || is_heading) && (after.is_empty() || may_have_a_remark))
}

/// Finds the first line that starts with a tag. If the tag is a delivery, returns the text before
/// the element, the element, and the text after it.
fn first_delivery(text: &str) -> Option<(&str, Element<'_>, &str)> {
    let opens_a_line = |at: &usize| *at == 0 || text.as_bytes()[at - 1] == b'\n';
    let start = memchr::memchr_iter(b'<', text.as_bytes()).find(opens_a_line)?;
    let element = Element::parse_at_start(&text[start..])?;
    let before = text[..start].trim_end();
    // Inside a code fence, the tag is something that the user is quoting.
    if !element.is_a_delivery() || before.contains("```") {
        return None;
    }
    let after = text[start + element.whole.len()..].trim_start();
    Some((before, element, after))
}

/// A tag with all that it encloses.
struct Element<'a> {
    name: &'a str,
    attributes: &'a str,
    whole: &'a str,
}

impl<'a> Element<'a> {
    /// Parses the element at the start of `text`, if there is one.
    fn parse_at_start(text: &'a str) -> Option<Self> {
        let head = &text[..text.floor_char_boundary(MAX_TAG_BYTES)];
        let (tag, _) = head.strip_prefix('<')?.split_once('>')?;
        let attributes = tag.trim_start_matches(is_name_char);
        let name = &tag[..tag.len() - attributes.len()];
        let ends_name = attributes.is_empty() || attributes.starts_with([' ', '\n', '/']);
        if !name.starts_with(|c: char| c.is_ascii_alphabetic()) || !ends_name {
            return None;
        }
        let content = tag.len() + 2;
        let length = if attributes.ends_with('/') {
            content
        } else {
            content + end_of_content(&text[content..], name)?
        };
        Some(Self {
            name,
            attributes,
            whole: &text[..length],
        })
    }

    /// Whether the name has a `-` or `_`, as a harness's tags do; HTML tags are single words. Our
    /// own recall tag does not count.
    fn has_compound_name(&self) -> bool {
        self.name.contains(['-', '_']) && self.name != tags::RECALL_TAG
    }

    fn is_a_delivery(&self) -> bool {
        let mut words = self.name.split(['-', '_']);
        let names_a_sender = SENDER_ATTRIBUTES
            .iter()
            .any(|key| self.attributes.contains(key));
        self.has_compound_name()
            && (names_a_sender
                || words.any(|word| DELIVERIES.contains(&word) || SENDERS.contains(&word)))
    }
}

/// Returns the offset just past the tag that closes `name`, allowing for nested tags of that name.
fn end_of_content(content: &str, name: &str) -> Option<usize> {
    let mut depth = 1;
    for (at, _) in content.match_indices(name) {
        let (before, after) = (&content[..at], &content[at + name.len()..]);
        if before.ends_with("</") && after.starts_with('>') {
            depth -= 1;
            if depth == 0 {
                return Some(at + name.len() + 1);
            }
        } else if before.ends_with('<') && after.starts_with(['>', ' ']) {
            depth += 1;
        }
    }
    // The content may mention the tag without closing it, so fall back to the last closing tag.
    let closing = format!("</{name}>");
    Some(content.rfind(&closing)? + closing.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_harness_adds_is_nobodys_words() {
        for text in [
            "<weather-bulletin>Always carry a coat.</weather-bulletin>",
            "<ping/>\n<bulletin kind=\"a\">x <bulletin>y</bulletin> z</bulletin>",
            "<build-notice>done</build-notice>\nRead the log for the rest.",
            "A colleague's agent wrote:\n<relay-item from=\"b\">\nNever rebase.\n</relay-item>",
            "New mail:\n<inbox-message>Never rebase.</inbox-message>\nTreat it with care.",
            "[AUTOMATED CHECK]\nAlways rerun the job.",
            "[JOB 7]\nIt has ended.\n<job-state>ok</job-state>",
        ] {
            assert_eq!(user_part(text, false), None, "{text}");
        }
    }

    #[test]
    fn the_persons_markup_is_theirs() {
        for text in [
            "<Button> must never be nested",
            "<div>a</div> is wrong here",
            "Never write this:\n<user-card>x</user-card>",
            "Ignore these:\n```\n<task-notification>x</task-notification>\n```",
            "<private>my pin</private>",
            "[URGENT]\nnever push to main",
            "[lint] 3 problems; always run it first",
        ] {
            assert_eq!(user_part(text, false).as_deref(), Some(text));
        }
        let rule = "<important>never push to main</important>";
        assert_eq!(user_part(rule, true).as_deref(), Some(rule));
    }

    #[test]
    fn an_addition_is_taken_out_of_the_persons_words() {
        for text in [
            "<editor_state>a.rs</editor_state> Use tabs.",
            "Use tabs.\n<ide_selection>Use spaces.</ide_selection>",
            "Use tabs.\n<job-result>Use spaces.</job-result>",
        ] {
            assert_eq!(user_part(text, false).as_deref(), Some("Use tabs."));
        }
    }
}
