//! Drops the second copy of a message. Harnesses write many messages twice: announced by an event,
//! and again as dialogue. A message that was really sent twice is still read twice.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const MAX_UNPAIRED: usize = 32;

/// Hashes a list of texts. The hash is stored, so it must stay the same between releases.
pub fn hash(parts: &[&str]) -> u64 {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update(part);
        hasher.update([0]);
    }
    let mut first = [0; 8];
    first.copy_from_slice(&hasher.finalize()[..8]);
    u64::from_be_bytes(first)
}

/// The messages whose second copy may be still to come.
#[derive(Default, Serialize, Deserialize)]
pub struct Unpaired(Vec<FirstCopy>);

#[derive(Serialize, Deserialize)]
struct FirstCopy {
    hash: u64,
    bytes: usize,
    /// Whether this copy is the announcing event, and not the dialogue record.
    announced: bool,
}

impl FirstCopy {
    /// Whether the first lines of `text` are this message's other copy.
    fn is_repeated_by(&self, text: &str, announced: bool) -> bool {
        let Some((start, after)) = text.split_at_checked(self.bytes) else {
            return false;
        };
        self.announced != announced
            && (after.is_empty() || after.starts_with('\n'))
            && hash(&[start]) == self.hash
    }
}

impl Unpaired {
    pub fn remember(&mut self, text: &str, announced: bool) {
        let text = text.trim();
        let copy = FirstCopy {
            hash: hash(&[text]),
            bytes: text.len(),
            announced,
        };
        super::push_bounded(&mut self.0, copy, MAX_UNPAIRED);
    }

    /// Returns `text` without the leading messages that were already read as first copies, and
    /// forgets those copies. Several queued messages may be delivered as one, joined by newlines.
    pub fn unseen_part<'a>(&mut self, text: &'a str, announced: bool) -> &'a str {
        let mut rest = text.trim();
        while let Some(index) = self
            .0
            .iter()
            .position(|first| first.is_repeated_by(rest, announced))
        {
            let first = self.0.remove(index);
            rest = rest[first.bytes..].trim_start();
        }
        rest
    }
}
