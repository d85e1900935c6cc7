//! Harnesses write many messages twice: announced by an event, and again as dialogue. The first
//! copy is read and the second dropped, while a message that was really sent twice is read twice.

use sha2::{Digest, Sha256};

use crate::model::cursor::Unpaired;

const MAX_UNPAIRED: usize = 32;

/// Stable between releases, since it is stored.
pub fn hash(parts: &[&str]) -> u64 {
    let digest = parts
        .iter()
        .fold(Sha256::new(), |hasher, part| {
            hasher.chain_update(part).chain_update([0])
        })
        .finalize();
    digest
        .iter()
        .take(8)
        .fold(0, |hash, byte| hash << 8 | u64::from(*byte))
}

pub fn remember(unpaired: &mut Vec<Unpaired>, text: &str, announced: bool) {
    if unpaired.len() >= MAX_UNPAIRED {
        unpaired.remove(0);
    }
    let text = text.trim();
    unpaired.push(Unpaired {
        hash: hash(&[text]),
        bytes: text.len(),
        announced,
    });
}

/// What is left of `text` without the first copies that it repeats. Queued messages may be
/// delivered as one, a line after another.
pub fn unseen_part<'a>(unpaired: &mut Vec<Unpaired>, text: &'a str, announced: bool) -> &'a str {
    let mut rest = text.trim();
    loop {
        let repeats = |first: &Unpaired| {
            first.announced != announced
                && rest
                    .split_at_checked(first.bytes)
                    .is_some_and(|(start, after)| {
                        (after.is_empty() || after.starts_with('\n'))
                            && hash(&[start]) == first.hash
                    })
        };
        let Some(index) = unpaired.iter().position(repeats) else {
            return rest;
        };
        rest = rest[unpaired.remove(index).bytes..].trim_start();
    }
}
