//! Finds the first `type` of a JSON record without parsing it, for the sniffers.

use std::sync::LazyLock;

use memchr::memmem::Finder;

static TYPE_KEY: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new("\"type\":"));

/// A `type` field that was found in a record's raw bytes.
#[derive(Clone, Copy)]
pub struct TypeField<'a> {
    /// The key of the object that holds this `type`: empty at the top level, and `None` if the
    /// object is nested more than one level deep.
    pub parent_key: Option<&'a str>,
    pub kind: &'a str,
    /// The bytes after the field's value.
    pub rest: &'a [u8],
}

impl<'a> TypeField<'a> {
    /// Finds the next `type` field in `text`, which starts inside an object.
    pub fn next_in(text: &'a [u8]) -> Option<Self> {
        let at = TYPE_KEY.find(text)?;
        let value = text[at + TYPE_KEY.needle().len()..]
            .trim_ascii_start()
            .strip_prefix(b"\"")?;
        let (kind, rest) = value.split_at(memchr::memchr(b'"', value)?);
        Some(Self {
            parent_key: enclosing_key(&text[..at]),
            kind: str::from_utf8(kind).ok()?,
            rest,
        })
    }
}

fn enclosing_key(before: &[u8]) -> Option<&str> {
    let mut brackets = memchr::memchr3_iter(b'{', b'[', b'}', before);
    let Some(open) = brackets.next() else {
        return Some("");
    };
    if brackets.next().is_some() {
        return None;
    }
    let quoted = before[..open].trim_ascii_end().strip_suffix(b"\":")?;
    let key = &quoted[memchr::memrchr(b'"', quoted)? + 1..];
    if key.is_empty() {
        None
    } else {
        str::from_utf8(key).ok()
    }
}
