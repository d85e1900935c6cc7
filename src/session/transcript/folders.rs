//! Finds the working folder in a tool's record without parsing the record. Such records may be the
//! only sign that a session entered an excluded project.

use memchr::memmem::Finder;

/// How much of a record's start and end is searched first. The folder nearly always comes before or
/// after a tool's output.
const HEAD_BYTES: usize = 384;
const TAIL_BYTES: usize = 1024;

pub struct FolderFinder {
    /// Each key to search for, with the number of times that its value is JSON-encoded.
    keys: Vec<(Finder<'static>, usize)>,
    /// The last value that was found, still encoded. Nearly every record repeats it.
    last: Vec<u8>,
}

impl FolderFinder {
    /// Creates a finder for these JSON keys. A key with escaped quotes is one inside a string, such
    /// as a tool's arguments.
    pub fn new(keys: &[&'static str]) -> Self {
        let mut finders = Vec::new();
        for key in keys {
            finders.push((Finder::new(*key), if key.contains('\\') { 2 } else { 1 }));
        }
        Self {
            keys: finders,
            last: Vec::new(),
        }
    }

    /// Returns the absolute folder that the record names, unless it repeats the last folder found.
    pub fn find(&mut self, record: &[u8]) -> Option<String> {
        let head = 0..record.len().min(HEAD_BYTES);
        let tail = record.len().saturating_sub(TAIL_BYTES)..record.len();
        for part in [head, tail, 0..record.len()] {
            for (key, times) in &self.keys {
                let Some(at) = key.find(&record[part.clone()]) else {
                    continue;
                };
                let written = string_at(&record[part.start + at + key.needle().len()..])?;
                if written == self.last {
                    return None;
                }
                self.last = written.to_vec();
                return absolute_folder(written, *times);
            }
        }
        None
    }
}

/// Returns the contents of the quoted string at the start of `text`. The quotes may be escaped.
fn string_at(text: &[u8]) -> Option<&[u8]> {
    let text = text.trim_ascii_start();
    if let Some(inner) = text.strip_prefix(b"\\\"") {
        return inner[..memchr::memchr(b'"', inner)?].strip_suffix(b"\\");
    }
    let inner = text.strip_prefix(b"\"")?;
    Some(&inner[..memchr::memchr(b'"', inner)?])
}

fn absolute_folder(written: &[u8], times: usize) -> Option<String> {
    let mut folder = str::from_utf8(written).ok()?.to_owned();
    for _ in 0..times {
        folder = serde_json::from_str(&format!("\"{folder}\"")).ok()?;
    }
    let folder = folder.trim_start_matches("file://");
    let is_absolute = folder.starts_with('/') || folder.get(1..3) == Some(":\\");
    is_absolute.then(|| folder.to_owned())
}
