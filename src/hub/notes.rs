//! A member's notes as the hub has them, and the rules that members offer each other.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Hub;
use super::argument::Argument::{self, BigInteger, Integer};
use crate::base::clock::Time;
use crate::base::text;

/// A page of notes ends at whichever comes first.
pub const PAGE_NOTES: usize = 200;
pub const PAGE_BYTES: usize = super::REQUEST_BYTES;

/// One version of a note's file.
#[derive(Serialize, Deserialize)]
pub struct NoteRow {
    /// Where the file lay on the machine that first sent it.
    pub key: String,
    /// From the hub, that of this version. To the hub, that of the version which it replaces.
    pub revision: i64,
    /// `None` for a file that is gone.
    pub text: Option<String>,
    pub sidecar: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Put {
    /// With its new revision.
    Written(i64),
    /// Another machine has changed the note meanwhile, to this.
    Refused(NoteRow),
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
    /// The next notes that changed after this revision; none if there are no more.
    pub fn notes_after(&mut self, revision: i64) -> Result<Vec<NoteRow>> {
        let limits = [PAGE_NOTES, PAGE_BYTES].map(|limit| limit as i32);
        self.call(
            "notes",
            &[BigInteger(revision), Integer(limits[0]), Integer(limits[1])],
        )
    }

    /// The results are in the order of the notes.
    pub fn put_notes(&mut self, notes: &[&NoteRow]) -> Result<Vec<Put>> {
        self.call("put_notes", &[Argument::json(&notes)?])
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
