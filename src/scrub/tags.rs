//! Privacy tags: any case, attributes allowed, nesting balanced, unclosed to the end of the text.

use std::borrow::Cow;
use std::ops::Range;

use serde::{Deserialize, Serialize};

pub const PRIVATE_PLACEHOLDER: &str = "[private content removed]";

/// Wraps recalled notes, so that neither we nor reflect learn them a second time.
pub const RECALL_TAG: &str = "reflect-private";

const PRIVATE: [&str; 2] = ["private", RECALL_TAG];
const INJECTED: [&str; 5] = [
    "system-reminder",
    "system_reminder",
    "system_instruction",
    "persisted-output",
    "claude-mem-context",
];

/// Bounds the search for the `>` after a tag's attributes.
const MAX_TAG_BYTES: usize = 1024;

struct Tag {
    /// Index into the names that were searched for.
    name: usize,
    closes: bool,
    span: Range<usize>,
}

fn find_tags<'a>(text: &'a str, names: &'a [&str]) -> impl Iterator<Item = Tag> + 'a {
    let bytes = text.as_bytes();
    let mut searched = 0;
    memchr::memchr_iter(b'<', bytes).filter_map(move |start| {
        let closes = bytes.get(start + 1) == Some(&b'/');
        let rest = bytes
            .get(start + 1 + usize::from(closes)..)
            .filter(|_| start >= searched)?;
        let name = names.iter().position(|name| {
            rest.get(..name.len())
                .is_some_and(|word| word.eq_ignore_ascii_case(name.as_bytes()))
                && rest
                    .get(name.len())
                    .is_some_and(|next| *next == b'>' || next.is_ascii_whitespace())
        })?;
        let length = memchr::memchr2(b'>', b'<', &rest[..rest.len().min(MAX_TAG_BYTES)])
            .filter(|at| rest[*at] == b'>')?;
        searched = bytes.len() - rest.len() + length + 1;
        let self_closing = rest[length - 1] == b'/';
        (!self_closing).then_some(Tag {
            name,
            closes,
            span: start..searched,
        })
    })
}

/// Removes the spans of `names`, which `depths` may already be inside. Returns what is kept, and
/// where the last span began if it is still open.
fn remove_spans(
    text: &str,
    names: &[&str],
    depths: &mut [u32],
    mut on_open: impl FnMut(usize, &mut String),
) -> (String, Option<usize>) {
    let mut kept = String::new();
    let mut open_since = depths.iter().any(|depth| *depth > 0).then_some(0);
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
        open_since = depths
            .iter()
            .any(|depth| *depth > 0)
            .then(|| open_since.unwrap_or(tag.span.start));
        copied = tag.span.end;
    }
    if open_since.is_none() {
        kept.push_str(&text[copied..]);
    }
    (kept, open_since)
}

/// Removes the closed spans that a harness injected. An unclosed one stays for [`OpenSpans::strip`],
/// which must first see any private tag inside it.
pub fn without_injected(text: &str) -> Cow<'_, str> {
    if find_tags(text, &INJECTED).next().is_none() {
        return Cow::Borrowed(text);
    }
    let (kept, unclosed) = remove_spans(text, &INJECTED, &mut [0; INJECTED.len()], |_, _| {});
    Cow::Owned(kept + unclosed.map_or("", |start| &text[start..]))
}

/// The private spans that are open at some point of a dialogue. They run on from turn to turn,
/// and are saved with the cursor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OpenSpans([u32; PRIVATE.len()]);

impl OpenSpans {
    /// The public part of the next turn. `removed` counts the private spans that open in it.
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

    /// The same for words that are not the person's. An agent that mentions a tag must neither end
    /// the person's span nor hide the rest of the session.
    pub fn strip_other(self, text: &str, removed: &mut u64) -> String {
        if self == Self::default() {
            Self::default().strip(text, removed)
        } else {
            String::new()
        }
    }
}

/// Defuses every tag that the cascade acts on, for text that goes inside one.
pub fn defuse_tags(text: &str) -> String {
    let names = [PRIVATE.as_slice(), &INJECTED].concat();
    let mut defused = text.to_owned();
    for tag in find_tags(text, &names).collect::<Vec<_>>().iter().rev() {
        defused.insert(tag.span.start + 1, '\\');
    }
    defused
}
