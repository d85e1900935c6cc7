//! Hashes the parts of a note separately, to classify the change between two versions.

use super::synced::Fingerprint;
use crate::notes::file::front_matter::SPECULATIVE;
use crate::notes::file::note::Note;
use crate::notes::file::yaml;
use crate::notes::index::card::Standing;
use crate::notes::stem_of;
use crate::sys::text;

/// The keys left out of a note's wording hash. Most hold counts, dates, the project or the status.
/// The values that matter are hashed in parsed form.
#[rustfmt::skip]
const NOT_WORDING: [&str; 35] = [
    "earlier_wordings", "later_quotes", "promoted_in", "quoted_from", "repeated_in", "replaced_by", "tracked_files",
    "attempt_id", "merged_from", "proof_count", "source_path", "source_sessions", "updated",
    "project_id", "project_mark", "project_old_remote", "project_remote", "project_root", "scope",
    "merged_into", "quarantine", "source", "status", "superseded_by",
    "retired_as", "retired_at", "retired_by", "retired_from", "retired_reason",
    "confidence", "confidence_num", "edited_by", "pinned", "tags", "title",
];

impl Fingerprint {
    /// Computes a note's fingerprint. Its path must be relative to the knowledge base.
    pub fn of(note: &Note) -> Self {
        Self::leaving_out(&[], note)
    }

    /// Computes a fingerprint whose wording does not include the note's id. Two machines may know one
    /// note by different ids, as when an erasure has renamed it on one and the other has its alias.
    pub fn without_id(note: &Note) -> Self {
        Self::leaving_out(&["id"], note)
    }

    fn leaving_out(keys: &[&str], note: &Note) -> Self {
        let front = &note.front;
        let front_matter = &note.text[note.yaml.clone().unwrap_or_default()];
        let mut lines: Vec<_> = front_matter.lines().collect();
        let has_a_name = !front.created.is_empty() && !yaml::lines_of_key(&lines, "id").is_empty();
        for key in NOT_WORDING.iter().chain(keys) {
            lines.drain(yaml::lines_of_key(&lines, key));
        }
        let project = front.project().map(|it| it.id).unwrap_or_default();
        lines.push(&project);
        let tags = front.lesson.tags.iter().map(String::as_str);
        lines.extend(tags.filter(|tag| !tag.eq_ignore_ascii_case(SPECULATIVE)));
        lines.push(note.body());

        // Hash the confidence that the note will have once confirmed, so that confirming does not
        // count as an edit.
        let confirmed = front
            .confirmed_confidence
            .filter(|_| front.is_speculative());
        let confidence = confirmed.unwrap_or(front.confidence());
        let standing = Standing::of(&note.path, front);
        let has_a_title = note.title() != stem_of(&note.path);
        Self {
            whole: text::digest_number(&note.text),
            wording: text::digest_number(text::printable(&lines.join("\n")).as_bytes()),
            title: has_a_title.then(|| text::digest_number(note.title())),
            state: text::digest_number(format!("{standing} {} {confidence}", front.is_pinned())),
            name: has_a_name.then(|| text::digest_number(&front.id)),
        }
    }

    /// Returns the fingerprint for a version of a note of which only the id is known.
    pub fn of_id(id: &str) -> Self {
        Self {
            name: Some(text::digest_number(id)),
            ..Self::default()
        }
    }

    pub fn has_same_wording_as(&self, other: &Self) -> bool {
        self.wording == other.wording && self.title.zip(other.title).is_none_or(|(a, b)| a == b)
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn of(file: &str, keys: &str) -> Fingerprint {
        let (file, text) = (Path::new(file), format!("---\n{keys}---\nBody\n"));
        Fingerprint::of(&Note::parse(file, text).unwrap())
    }

    #[test]
    fn each_change_shows_as_its_own_kind() {
        let keys =
            "rule: a\ntags: [x, speculative]\nconfidence_num: 0.7\nconfirmed_confidence: 0.9\n";
        let file = "documents/n.md";
        let first = of(file, keys);
        #[rustfmt::skip]
        let table = [
            (file, format!("{keys}proof_count: 2\nsource_sessions:\n  - s\n"), true, true),
            (file, keys.replace(", speculative", "").replace("0.7", "0.9"), true, true),
            (file, keys.replace('\n', "\r\n"), true, true),
            (file, format!("{keys}pinned: true\n"), true, false),
            ("archived/other-name.md", keys.into(), true, false),
            (file, keys.replace("rule: a", "rule: b"), false, true),
            (file, format!("{keys}project: shop\n"), false, true),
            (file, format!("{keys}guard:\n  command: [rm]\n"), false, true),
        ];
        for (file, keys, says_the_same, has_the_same_state) in table {
            let second = of(file, &keys);
            let found = (
                first.has_same_wording_as(&second),
                first.state == second.state,
            );
            assert_eq!(found, (says_the_same, has_the_same_state), "{file}: {keys}");
        }
    }
}
