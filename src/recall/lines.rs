//! A note as the line that an agent reads. The note's file has the last word, since the catalog may
//! be older than an edit.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::Path;

use super::message::Limits;
use super::repository_rules::RepositoryRules;
use super::{Cut, LONGEST_RULE_CHARS, pointer_to};
use crate::app::App;
use crate::base::text;
use crate::harness::Harness;
use crate::model::names::NoteId;
use crate::notes::catalog::{Catalog, Entry};
use crate::scrub::tags;

/// Set aside for all that stands around one rule in a message.
const FRAME_CHARS: usize = 240;

#[derive(Clone)]
pub struct Line {
    /// Scrubbed, and safe inside our tag.
    pub rule: String,
    /// The whole line.
    pub text: String,
}

pub struct Lines<'a> {
    app: &'a App,
    catalog: &'a Catalog,
    harness: &'static dyn Harness,
    folder: Option<&'a Path>,
    limits: Limits,
    in_repository: OnceCell<RepositoryRules>,
    read: HashMap<NoteId, Line>,
}

impl<'a> Lines<'a> {
    /// For a session of `harness` that began in `folder`.
    pub fn new(
        app: &'a App,
        catalog: &'a Catalog,
        harness: &'static dyn Harness,
        folder: Option<&'a Path>,
        limits: Limits,
    ) -> Self {
        Self {
            app,
            catalog,
            harness,
            folder,
            limits,
            in_repository: OnceCell::new(),
            read: HashMap::new(),
        }
    }

    pub fn of(&mut self, entry: &Entry) -> Result<Line, Cut> {
        if let Some(line) = self.read.get(&entry.id) {
            return Ok(line.clone());
        }
        let line = self.read_line(entry)?;
        self.read.insert(entry.id.clone(), line.clone());
        Ok(line)
    }

    fn read_line(&self, entry: &Entry) -> Result<Line, Cut> {
        let note = self.catalog.read_if_live(entry).ok_or(Cut::Changed)?;
        if note.rule_key() != entry.rule_key {
            return Err(Cut::Changed);
        }
        let rule = note.instruction(&self.app.scrubber);
        if let Some(folder) = self.folder {
            let read = || RepositoryRules::read(self.harness, folder);
            if let Some(file) = self.in_repository.get_or_init(read).file_with(&rule, &note) {
                return Err(Cut::InRepository(file.to_owned()));
            }
        }

        let fits_alone =
            self.limits.share_of(&rule) + self.limits.share_of(&" ".repeat(FRAME_CHARS)) <= 1.0;
        let rule = if fits_alone && text::char_count(&rule) <= LONGEST_RULE_CHARS {
            tags::defuse_tags(&rule)
        } else {
            tags::defuse_tags(&pointer_to(&entry.id))
        };
        let doubt = if entry.speculative {
            " (unconfirmed)"
        } else {
            ""
        };
        Ok(Line {
            text: format!("- {rule}{doubt}\n"),
            rule,
        })
    }
}
