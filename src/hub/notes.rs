//! A member's notes as the hub has them, and the rules that members offer each other.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_with::{DisplayFromStr, serde_as};

use super::Hub;
use super::argument::Argument::{self, BigInteger, Integer};
use crate::base::clock::Time;
use crate::base::text;
use crate::state::synced::{Edits, RowId};

/// A page of notes ends at whichever comes first.
pub const PAGE_NOTES: usize = 200;
pub const PAGE_BYTES: usize = super::REQUEST_BYTES;

/// One version of a note.
#[derive(Serialize, Deserialize)]
pub struct NoteRow {
    pub id: RowId,
    /// Only from the hub.
    #[serde(skip_serializing)]
    pub revision: i64,
    pub edits: Edits,
    /// Where its file lies on the machine that last moved it. Another may put it elsewhere.
    pub path: String,
    /// `None` where a release with schema 2 saw the file move or go.
    pub text: Option<String>,
    pub sidecar: Option<String>,
}

#[serde_as]
#[derive(Deserialize)]
pub struct Page {
    pub rows: Vec<NoteRow>,
    /// The sum of the revisions of all the member's notes, if no change comes after this page.
    #[serde_as(as = "Option<DisplayFromStr>")]
    pub sum: Option<i128>,
}

#[derive(Deserialize)]
pub struct Offer {
    pub id: i64,
    /// The member who offers it.
    pub role: String,
    pub repository: String,
    pub rule: String,
    pub applies_when: String,
    pub at: Time,
}

/// What the hub knows a repository by, so that asking for offers does not list anyone's remotes.
pub fn repository_key(remote: &str) -> String {
    text::digest(remote, 32)
}

impl Hub {
    /// The next notes that changed after this revision, or only those of them with these ids.
    pub fn notes_after(&mut self, revision: i64, only: Option<&[&RowId]>) -> Result<Page> {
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

    /// The notes with these ids, as far as the hub has them.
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

    /// Returns their new revisions. `None`, and nothing is written, unless `seen` is the hub's newest.
    pub fn put_notes(&mut self, seen: i64, notes: &[NoteRow]) -> Result<Option<Vec<i64>>> {
        self.call("put_notes", &[BigInteger(seen), Argument::json(&notes)?])
    }

    /// False if it had been offered before.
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

    /// At most `limit` of the offers for these repositories that the member has not been given.
    pub fn offers(&mut self, repositories: &[&String], limit: i32) -> Result<Vec<Offer>> {
        self.call("offers", &[Argument::json(&repositories)?, Integer(limit)])
    }

    pub fn take_offers(&mut self, ids: &[i64]) -> Result<()> {
        self.call("take_offers", &[Argument::json(&ids)?])
    }
}
