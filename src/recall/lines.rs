//! A note as the line that an agent reads. The note's file has the last word, since the catalog may
//! be older than an edit.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::message::Limits;
use super::repository_rules::RepositoryRules;
use super::search::Hit;
use super::{Cut, LONGEST_RULE_CHARS, pointer_to};
use crate::app::App;
use crate::base::text;
use crate::harness::Harness;
use crate::model::agent_context::RuleKey;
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
    /// The notes that came after the agent had read its files.
    new: HashSet<RuleKey>,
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
            new: HashSet::new(),
            read: HashMap::new(),
        }
    }

    fn in_repository(&self) -> Option<&RepositoryRules> {
        let folder = self.folder?;
        Some(
            self.in_repository
                .get_or_init(|| RepositoryRules::read(self.harness, folder)),
        )
    }

    /// The exported rules that the agent reads by itself.
    pub fn exported(&self) -> Vec<String> {
        let rules = self.in_repository().map(|files| files.exported.clone());
        rules.unwrap_or_default()
    }

    /// A file's words, scrubbed and safe inside our tag.
    pub fn safe(&self, words: &str) -> String {
        tags::defuse_tags(&self.app.scrubber.clean(words))
    }

    pub fn take_as_new(&mut self, hits: &[&Hit]) {
        self.new.extend(hits.iter().map(|hit| hit.entry.rule_key));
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
        if !self.new.contains(&entry.rule_key)
            && let Some(file) = self
                .in_repository()
                .and_then(|it| it.file_with(&rule, &note, &self.app.scrubber))
        {
            return Err(Cut::InRepository(file.to_owned()));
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
