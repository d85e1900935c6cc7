//! Aliases for the note names that the hub must not see.
//!
//! A note's id and file name are derived from its title, and other notes, jobs and ledger rows
//! refer to the note by them. So they would leak a title that contains a secret or belongs to an
//! excluded project.

use std::collections::BTreeSet;
use std::path::Path;

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{excluded, redact};
use crate::hub::files::SyncFiles;
use crate::ids::NoteId;
use crate::notes::file::note::Note;
use crate::notes::index::Index;
use crate::notes::index::card::Card;
use crate::notes::learn::draft::file_stem;
use crate::notes::{Notebook, stem_of};
use crate::project::exclusion::Exclusion;
use crate::scrub::Scrubber;
use crate::sys::text;

const ALIAS_START: &str = "unnamed-note-";

/// A two-way mapping between private note names and their aliases. An alias is a hash of the name,
/// so every machine computes the same one.
pub struct Aliases {
    names: Vec<String>,
    aliases: Vec<String>,
    name_finder: AhoCorasick,
    alias_finder: AhoCorasick,
}

impl Aliases {
    /// Builds aliases for the names in `secret` and for the names of the `excluded` notes.
    pub fn of(secret: &BTreeSet<String>, excluded: &[&Card]) -> Result<Self> {
        let mut names = Vec::from_iter(secret.iter().cloned());
        for card in excluded {
            names.extend(names_from_title(&card.own_id, Path::new(&card.file)));
        }
        // The hash is split in two, since one long hash would look like a secret.
        let alias = |name| {
            let hash = text::digest(name, 12);
            format!("{ALIAS_START}{}-{}", &hash[..6], &hash[6..])
        };
        let aliases: Vec<_> = names.iter().map(alias).collect();
        let mut builder = AhoCorasick::builder();
        builder.match_kind(MatchKind::LeftmostLongest);
        Ok(Self {
            name_finder: builder.build(&names)?,
            alias_finder: builder.build(&aliases)?,
            names,
            aliases,
        })
    }

    /// Loads this machine's aliases, for a job or a ledger row that is about to be sent.
    pub fn load(state_folder: &Path, notebook: &Notebook, exclusion: &Exclusion) -> Result<Self> {
        let secret = SyncFiles::at(state_folder)
            .secret_names
            .load()
            .unwrap_or_default()
            .names;
        // An unreadable index is safe to skip: no session or writer was given its notes either.
        if !exclusion.is_empty()
            && let Ok(index) = Index::open_read_only(notebook)
        {
            return Self::of(&secret, &excluded::cards(&index, exclusion));
        }
        Self::of(&secret, &[])
    }

    pub fn hide(&self, text: &str) -> String {
        self.name_finder.replace_all(text, &self.aliases)
    }

    pub fn reveal(&self, text: &str) -> String {
        self.alias_finder.replace_all(text, &self.names)
    }

    /// Returns the value with every private name in its strings replaced by the alias.
    pub fn hide_in<T: Serialize + DeserializeOwned>(&self, value: T) -> Result<T> {
        if self.names.is_empty() {
            return Ok(value);
        }
        Ok(serde_json::from_str(
            &self.hide(&serde_json::to_string(&value)?),
        )?)
    }
}

/// Returns the stems of a note's id and file name, if we or reflect derived them from the title.
/// Such stems end in a hash.
fn names_from_title(id: &str, file: &Path) -> Vec<String> {
    let mut names = Vec::new();
    for name in [id, &stem_of(file)] {
        let name = name.trim_start_matches(NoteId::PREFIX);
        if id.starts_with(NoteId::PREFIX)
            && let Some((words, hash)) = name.rsplit_once('-')
            && words.chars().all(|c| c.is_alphanumeric() || c == '-')
            && hash.len() == 6
            && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
        {
            names.push(name.to_owned());
        }
    }
    names.dedup();
    names
}

/// Returns those of a note's names that may contain a secret. A secret pattern can miss it in a
/// name, which keeps only the letters and digits of the title.
///
/// The user may remove a secret from a note first, and add its pattern later. So if
/// `has_new_patterns` is set and the user has patterns of their own, a name also counts when it no
/// longer matches the title.
pub fn secret_names(note: &Note, scrubber: &Scrubber, has_new_patterns: bool) -> Vec<String> {
    let has_secret = |words: &str| scrubber.clean(words) != text::printable(words);
    let words_of = |name: &str| name.rsplit_once('-').map(|(words, _)| words.to_owned());
    let titles_words = words_of(&file_stem(note.title(), ""));
    let mut names = names_from_title(&note.front.id, &note.path);
    names.retain(|name| !name.starts_with(ALIAS_START));
    names.retain(|name| {
        if has_secret(name) {
            return true;
        }
        if words_of(name) == titles_words {
            return has_secret(note.title());
        }
        // The title has changed, so the words of the old title may be anywhere in the note.
        let is_doubtful = has_new_patterns && !scrubber.user_rules.is_empty();
        is_doubtful || redact::scrub_words(&note.text, scrubber) != text::printable(&note.text)
    });
    names
}
