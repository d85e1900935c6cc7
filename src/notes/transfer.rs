//! Notes as whole files that travel between machines.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::draft::file_stem;
use super::edit::Yaml::{Plain, Text, Texts};
use super::note::{self, Note};
use super::trust::Doubt;
use super::{
    ARCHIVED, DOCUMENTS, Notebook, REVIEW, edit, files, is_put_away, sidecar_of, stem_of, yaml,
};
use crate::base::disk::{self, Durability};
use crate::base::text;
use crate::model::lesson::Kind;
use crate::model::names::NoteId;
use crate::state::hub::Version;
use crate::state::journal::QueueLock;

/// Leaves room for a sidecar's ending in a name of 255 bytes.
const MAX_NAME_BYTES: usize = 240;

/// The keys that count and date a note. Two machines that change only these have no conflict.
const BOOKKEEPING: [&str; 11] = [
    "updated",
    "proof_count",
    "source_sessions",
    "merged_from",
    "attempt_id",
    "source_path",
    "project_mark",
    "project_old_remote",
    "retired_at",
    "retired_by",
    "retired_reason",
];

pub fn synced_version(text: &str) -> Version {
    let (front, body) = match note::split(text) {
        Ok((Some(front), body_start)) => (&text[front], &text[body_start..]),
        _ => ("", text),
    };
    let mut lines: Vec<_> = front.lines().collect();
    for key in BOOKKEEPING {
        lines.drain(yaml::lines_of_key(&lines, key));
    }
    Version {
        whole: text::digest_number(text),
        words: text::digest_number(lines.join("\n") + body.trim()),
    }
}

/// Whether another machine's name for a file can be used as it is: one of our folders, and a plain
/// file name in it.
pub fn is_plain(key: &str) -> bool {
    let Some((folder, name)) = key.split_once('/') else {
        return false;
    };
    [DOCUMENTS, REVIEW, ARCHIVED].contains(&folder)
        && name.len() <= MAX_NAME_BYTES
        && name.to_lowercase().ends_with(".md")
        && !name.starts_with(['.', '-'])
        && !name.contains(|c: char| "/\\:".contains(c) || c.is_control() || text::is_unprintable(c))
}

/// A file of our own naming for any other key. What is not clearly in use waits for review.
pub fn file_for(key: &str) -> String {
    let place = Path::new(key);
    let folder = if is_put_away(place) {
        ARCHIVED
    } else if place.starts_with(DOCUMENTS) {
        DOCUMENTS
    } else {
        REVIEW
    };
    let words = stem_of(place).replace(['-', '_'], " ");
    format!("{folder}/{}.md", file_stem(&format!("note {words}"), key))
}

pub fn is_retired(file: &str) -> bool {
    is_put_away(Path::new(file))
}

/// The name by which reflect adds a file, if it lies right among the notes in use.
pub fn stem_in_use(file: &str) -> Option<String> {
    (Path::new(file).parent() == Some(Path::new(DOCUMENTS))).then(|| stem_of(Path::new(file)))
}

/// Writes the files that a hub sends. No index is told, so one must be opened afterwards.
pub struct Transfer<'a> {
    notebook: &'a Notebook,
    _lock: &'a QueueLock<'a>,
}

impl<'a> Transfer<'a> {
    pub fn new(notebook: &'a Notebook, lock: &'a QueueLock<'a>) -> Self {
        Self {
            notebook,
            _lock: lock,
        }
    }

    fn path(&self, file: &str) -> PathBuf {
        self.notebook.root.join(file)
    }

    /// Returns the file's stamp.
    pub fn put(&self, file: &str, text: &str, sidecar: Option<&str>) -> Result<Option<u64>> {
        let path = self.path(file);
        if let Some(sidecar) = sidecar {
            disk::replace(
                &sidecar_of(&path),
                sidecar.as_bytes(),
                Durability::ContentSynced,
            )?;
        }
        if path.exists() {
            disk::replace_through_links(&path, text.as_bytes())?;
        } else {
            disk::replace(&path, text.as_bytes(), Durability::ContentSynced)?;
        }
        Ok(files::stamp(&path))
    }

    pub fn remove(&self, file: &str) -> Result<()> {
        let path = self.path(file);
        disk::remove(&sidecar_of(&path))?;
        disk::remove(&path)
    }

    /// Keeps the version that lost a conflict over `file`, as a proposal to put it in the winner's
    /// place. Returns where it lies. Doing it again writes the same file.
    pub fn keep_loser(&self, file: &str, text: &str) -> Result<String> {
        let loser = Note::parse(&self.path(file), text.to_owned())?;
        let stem = file_stem(&format!("other edit {}", loser.title()), text);
        let (id, doubt) = (NoteId::of_stem(&stem).0, Doubt::Conflict.to_string());
        let targets = [loser.front.id.clone()];
        let mut keys = vec![("id", Text(&id)), ("held_because", Text(&doubt))];
        // A reversal without a `rule:` would only retire the winner.
        if !loser.front.lesson.rule.is_empty() && loser.front.kind() == Kind::Note {
            keys.push(("kind", Plain(&Kind::Reversal)));
            keys.push(("targets", Texts(&targets)));
            keys.push(("reason", Text(&doubt)));
        }
        let folder = if is_retired(file) { ARCHIVED } else { REVIEW };
        let copy = format!("{folder}/{stem}.md");
        let kept = edit::with_keys(&loser, &keys).unwrap_or(loser);
        disk::replace(&self.path(&copy), kept.text.as_bytes(), Durability::Synced)?;
        Ok(copy)
    }

    /// Makes the new names and the removals durable.
    pub fn finish(self) -> Result<()> {
        for folder in self.notebook.folders() {
            disk::sync_folder(&folder)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_key_leads_out_of_the_three_folders() {
        let long = format!("documents/{}.md", "é".repeat(200));
        for (key, folder) in [
            ("../../.bashrc", REVIEW),
            ("/etc/cron.d/x.md", REVIEW),
            ("documents/../../x.md", DOCUMENTS),
            ("documents/team/x.md", DOCUMENTS),
            ("documents/.forgotten/x.md", ARCHIVED),
            ("documents/..\\x.md", DOCUMENTS),
            ("documents/.md", DOCUMENTS),
            ("documents/-rf.md", DOCUMENTS),
            ("documents/a\nb.md", DOCUMENTS),
            ("documents/x.entities.yaml", DOCUMENTS),
            ("archived/", ARCHIVED),
            ("", REVIEW),
            (&long, DOCUMENTS),
        ] {
            let file = file_for(key);
            assert!(!is_plain(key), "{key}");
            assert!(is_plain(&file) && file.starts_with(folder), "{key}: {file}");
        }
        assert!(is_plain("documents/Mon café.MD"));
    }

    #[test]
    fn a_proof_changes_no_words_and_a_rule_does() {
        let note = |rule: &str, more: &str| {
            synced_version(&format!("---\nrule: {rule}\n{more}---\nBody\n"))
        };
        let (first, proved) = (
            note("a", ""),
            note("a", "proof_count: 2\nsource_sessions:\n  - s\n"),
        );
        assert!(first.words == proved.words && first.whole != proved.whole);
        assert_ne!(first.words, note("b", "").words);
        assert_ne!(first.words, note("a", "pinned: true\n").words);
    }
}
