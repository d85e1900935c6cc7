//! Reads and writes a member's notes on the hub, and the rules that members offer each other.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_with::{DisplayFromStr, serde_as};

use super::Hub;
use super::argument::Argument::{self, BigInteger, Integer};
use crate::hub::sync::synced::{Edits, RowId};
use crate::sys::clock::Time;
use crate::sys::text;

/// The most notes in one page. A page also ends once it reaches `PAGE_BYTES`.
pub const PAGE_NOTES: usize = 200;
pub const PAGE_BYTES: usize = super::REQUEST_BYTES;

/// One version of a note, as a row on the hub.
#[derive(Serialize, Deserialize)]
pub struct NoteRow {
    pub id: RowId,
    /// Assigned by the hub, and never sent to it.
    #[serde(skip_serializing)]
    pub revision: i64,
    pub edits: Edits,
    /// The note's path on the machine that last moved it. Another machine may use a different path.
    pub path: String,
    /// The note's text. `None` if a release with schema 2 recorded the file as moved or deleted.
    pub text: Option<String>,
    pub sidecar: Option<String>,
}

/// One page of note rows from the hub.
#[serde_as]
#[derive(Deserialize)]
pub struct NoteRowPage {
    pub rows: Vec<NoteRow>,
    /// The sum of the revisions of all the member's notes, as a checksum. Set only on the last
    /// page.
    #[serde_as(as = "Option<DisplayFromStr>")]
    pub sum: Option<i128>,
}

/// A rule that another member has offered for a repository.
#[derive(Deserialize)]
pub struct OfferedRule {
    pub id: i64,
    /// The member who offers it.
    pub role: String,
    pub repository: String,
    pub rule: String,
    pub applies_when: String,
    pub at: Time,
}

/// Returns the hash by which the hub identifies a repository, so that asking for offers does not
/// reveal anyone's remotes.
pub fn repository_key(remote: &str) -> String {
    text::digest(remote, 32)
}

impl Hub {
    /// Returns the next page of notes that changed after this revision. `only` limits it to these
    /// ids.
    pub fn notes_after(&mut self, revision: i64, only: Option<&[&RowId]>) -> Result<NoteRowPage> {
        let mut arguments = vec![
            BigInteger(revision),
            Integer(PAGE_NOTES as i32),
            Integer(PAGE_BYTES as i32),
        ];
        if let Some(ids) = only {
            arguments.push(Argument::json(&ids)?);
        }
        self.call("notes", &arguments)
    }

    /// Returns the notes with these ids, omitting any that the hub does not have.
    pub fn notes_with(&mut self, ids: &[&RowId]) -> Result<Vec<NoteRow>> {
        let mut rows: Vec<NoteRow> = Vec::new();
        for some in ids.chunks(PAGE_NOTES) {
            let (mut revision, expected) = (0, rows.len() + some.len());
            while rows.len() < expected {
                let mut page = self.notes_after(revision, Some(some))?.rows;
                match page.last() {
                    Some(last) if last.revision > revision => revision = last.revision,
                    _ => break,
                }
                rows.append(&mut page);
            }
        }
        Ok(rows)
    }

    /// Writes notes to the hub, and returns their new revisions. Writes nothing and returns `None`
    /// unless `seen` is the hub's newest revision.
    pub fn put_notes(&mut self, seen: i64, notes: &[NoteRow]) -> Result<Option<Vec<i64>>> {
        self.call("put_notes", &[BigInteger(seen), Argument::json(&notes)?])
    }

    /// Offers a rule to the other members. Returns false if it had been offered before.
    pub fn offer(&mut self, remote: &str, rule: &str, applies_when: &str) -> Result<bool> {
        let repository = repository_key(remote);
        self.call(
            "offer",
            &[&repository, rule, applies_when].map(Argument::text),
        )
    }

    /// Whether any other member offers anything.
    pub fn has_offers(&mut self) -> Result<bool> {
        self.call("has_offers", &[])
    }

    /// Returns up to `limit` offers for these repositories that the member has not yet taken.
    pub fn offers(&mut self, repositories: &[&String], limit: i32) -> Result<Vec<OfferedRule>> {
        self.call("offers", &[Argument::json(&repositories)?, Integer(limit)])
    }

    pub fn mark_offers_taken(&mut self, ids: &[i64]) -> Result<()> {
        self.call("take_offers", &[Argument::json(&ids)?])
    }
}
