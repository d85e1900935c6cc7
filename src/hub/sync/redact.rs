//! Scrubs a note before it leaves this machine. The keys for its project, dates and links are left
//! intact: a hash beside a project named `auth` looks like a secret, but is not one.

use crate::notes::file::{note, yaml};
use crate::scrub::{self, Scrubber};
use crate::sys::text;

#[rustfmt::skip]
const KEPT: [&str; 25] = [
    "project_id", "project_mark", "project_old_remote", "project_remote", "project_root",
    "created", "retired_at", "updated",
    "id", "merged_from", "merged_into", "overrides", "replaced_by", "replaces_rule", "retired_as", "superseded_by", "targets",
    "attempt_id", "confidence_num", "confirmed_confidence", "promoted_in", "proof_count", "repeated_in", "session_id", "source_sessions",
];

pub fn scrub_words(written: &str, scrubber: &Scrubber) -> String {
    let written = text::printable(written);
    let Ok((Some(front), _)) = note::split(&written) else {
        return scrubber.clean(&written);
    };
    // Replace each kept key by a placeholder. The rest is scrubbed as one text, since a private
    // span may cover several keys.
    let mut lines: Vec<_> = written[front.clone()].lines().map(str::to_owned).collect();
    let mut kept = Vec::new();
    for (letter, key) in ('a'..).zip(KEPT) {
        let place = yaml::lines_of_key(&lines, key);
        let whole = lines[place.clone()].join("\n");
        // Scrub the key after all if it may hold a comment, a private span or a URL with a
        // password.
        if !whole.is_empty() && !whole.contains(['#', '<']) && !whole.contains("://") {
            let marker = format!("\u{e000}{letter}\u{e000}");
            lines.splice(place, [marker.clone()]);
            kept.push((marker, whole));
        }
    }
    let keys: String = lines.into_iter().map(|line| line + "\n").collect();
    let mut scrubbed =
        scrubber.clean(&[&written[..front.start], &keys, &written[front.end..]].concat());
    for (marker, whole) in kept {
        scrubbed = scrubbed.replacen(&marker, &whole, 1);
    }
    scrubbed
}

/// Returns a hash of the built-in and user patterns, to detect changes to them.
pub fn patterns_digest(scrubber: &Scrubber) -> String {
    let mut patterns = vec![scrub::BUILT_IN];
    patterns.extend(scrubber.user_rules.iter().map(|rule| rule.pattern.as_str()));
    text::digest(patterns.join("\n"), 16)
}
