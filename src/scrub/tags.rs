//! Removes the spans inside privacy tags and inside tags that a harness injects. Tags match in any
//! case, may have attributes and may nest. An unclosed span runs to the end of the text.

use std::borrow::Cow;
use std::ops::Range;

use serde::{Deserialize, Serialize};

pub const PRIVATE_PLACEHOLDER: &str = "[private content removed]";

/// The tag that wraps recalled notes, so that neither we nor reflect learn them a second time.
pub const RECALL_TAG: &str = "reflect-private";

const PRIVATE: [&str; 2] = ["private", RECALL_TAG];
const INJECTED: [&str; 5] = [
    "system-reminder",
    "system_reminder",
    "system_instruction",
    "persisted-output",
    "claude-mem-context",
];

/// The longest tag that is recognised, which limits the search for the `>` after its attributes.
pub const MAX_TAG_BYTES: usize = 1024;

struct Tag {
    /// Index into the names that were searched for.
    name: usize,
    closes: bool,
    span: Range<usize>,
}

/// Returns the opening and closing tags that have one of `names`, in order.
fn find_tags(text: &str, names: &[&str]) -> Vec<Tag> {
    let mut tags = Vec::new();
    for start in memchr::memchr_iter(b'<', text.as_bytes()) {
        tags.extend(tag_at(text.as_bytes(), start, names));
    }
    if !tags.is_empty() && !text.contains("</Private>") {
        tags.retain(|tag| !is_type_argument(text, tag));
    }
    tags
}

/// Whether the tag is a part of a type's name, as in `PKey<Private>`.
fn is_type_argument(text: &str, tag: &Tag) -> bool {
    let before = &text[..tag.span.start];
    let follows_a_name =
        before.ends_with(|c: char| c.is_ascii_alphanumeric()) || before.ends_with("::");
    follows_a_name && &text[tag.span.clone()] == "<Private>"
}

/// Parses the tag whose `<` is at `start`. `None` unless it has one of `names` and is not
/// self-closing.
fn tag_at(text: &[u8], start: usize, names: &[&str]) -> Option<Tag> {
    let closes = text.get(start + 1) == Some(&b'/');
    let name_start = if closes { start + 2 } else { start + 1 };
    let rest = text.get(name_start..)?;
    let name = names.iter().position(|name| opens_with_name(rest, name))?;
    let end = memchr::memchr2(b'>', b'<', &rest[..rest.len().min(MAX_TAG_BYTES)])?;
    if rest[end] != b'>' || rest[end - 1] == b'/' {
        return None;
    }
    // A harness's tag between backticks is only a mention, so it opens no span.
    let is_quoted = text[..start].ends_with(b"`") && rest.get(end + 1) == Some(&b'`');
    if is_quoted && INJECTED.contains(&names[name]) {
        return None;
    }
    Some(Tag {
        name,
        closes,
        span: start..name_start + end + 1,
    })
}

fn opens_with_name(text: &[u8], name: &str) -> bool {
    let Some(next) = text.get(name.len()) else {
        return false;
    };
    text[..name.len()].eq_ignore_ascii_case(name.as_bytes())
        && (*next == b'>' || next.is_ascii_whitespace())
}

/// Removes the spans of the tags in `names`. `depths` holds each tag's nesting depth, and may start
/// above zero. Returns the remaining text, and the start of the last span if it is still open.
fn remove_spans(
    text: &str,
    names: &[&str],
    depths: &mut [u32],
    mut on_open: impl FnMut(usize, &mut String),
) -> (String, Option<usize>) {
    let mut kept = String::new();
    let is_inside = |depths: &[u32]| depths.iter().any(|depth| *depth > 0);
    let mut open_since = if is_inside(depths) { Some(0) } else { None };
    let mut copied = 0;
    for tag in find_tags(text, names) {
        if open_since.is_none() {
            kept.push_str(&text[copied..tag.span.start]);
            if !tag.closes {
                on_open(tag.name, &mut kept);
            }
        }
        let depth = &mut depths[tag.name];
        *depth = if tag.closes {
            depth.saturating_sub(1)
        } else {
            depth.saturating_add(1)
        };
        if !is_inside(depths) {
            open_since = None;
        } else if open_since.is_none() {
            open_since = Some(tag.span.start);
        }
        copied = tag.span.end;
    }
    if open_since.is_none() {
        kept.push_str(&text[copied..]);
    }
    (kept, open_since)
}

/// Removes the closed spans that a harness injected. An unclosed one stays for
/// [`OpenSpans::strip`], which must first see any private tag inside it.
pub fn without_injected(text: &str) -> Cow<'_, str> {
    if find_tags(text, &INJECTED).is_empty() {
        return Cow::Borrowed(text);
    }
    let (kept, unclosed) = remove_spans(text, &INJECTED, &mut [0; INJECTED.len()], |_, _| {});
    Cow::Owned(kept + unclosed.map_or("", |start| &text[start..]))
}

pub fn has_private_tag(text: &str) -> bool {
    !find_tags(text, &PRIVATE).is_empty()
}

/// The nesting depths of the private spans that are open at some point of a dialogue. Spans
/// continue from turn to turn, so this is saved with the cursor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OpenSpans([u32; PRIVATE.len()]);

impl OpenSpans {
    /// Returns the user's next turn without its private and injected spans, and updates the open
    /// spans. Adds the number of private spans that open in the turn to `removed`.
    pub fn strip(&mut self, text: &str, removed: &mut u64) -> String {
        let (public, _) = remove_spans(
            &without_injected(text),
            &PRIVATE,
            &mut self.0,
            |name, kept| {
                if PRIVATE[name] == "private" {
                    *removed += 1;
                    kept.push_str(PRIVATE_PLACEHOLDER);
                }
            },
        );
        remove_spans(&public, &INJECTED, &mut [0; INJECTED.len()], |_, _| {}).0
    }

    /// Like [`Self::strip`], for text that the user did not write: the open spans do not change. An
    /// agent that mentions a tag must neither end the user's span nor hide the rest of the session.
    pub fn strip_without_updating(mut self, text: &str, removed: &mut u64) -> String {
        self.strip_without_closing(text, removed)
    }

    /// Like [`Self::strip`], for text that may open a span but must not close one. Returns an empty
    /// string if a span is already open.
    pub fn strip_without_closing(&mut self, text: &str, removed: &mut u64) -> String {
        if self.is_open() {
            String::new()
        } else {
            self.strip(text, removed)
        }
    }

    pub fn is_open(self) -> bool {
        self != Self::default()
    }
}

/// Escapes every private or injected tag with a backslash, for text that goes inside such a tag.
pub fn escape_tags(text: &str) -> String {
    let names = [PRIVATE.as_slice(), &INJECTED].concat();
    let mut defused = text.to_owned();
    for tag in find_tags(text, &names).iter().rev() {
        defused.insert(tag.span.start + 1, '\\');
    }
    defused
}
