//! Renders a note as the line that an agent reads. A note's file is read if it has changed since its
//! card was made.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::OmissionReason;
use super::message::MessageLimits;
use super::repository_rules::RepositoryRules;
use crate::ids::NoteId;
use crate::notes::for_agents::{LONGEST_RULE_CHARS, pointer_to, remark_on_files};
use crate::notes::index::card::Card;
use crate::notes::index::database::Database;
use crate::notes::search::Hit;
use crate::project::checkout::Checkout;
use crate::scrub::{Scrubber, tags};
use crate::session::harness::Harness;
use crate::session::record::context::RuleKey;
use crate::sys::text;

/// The characters reserved for the text that surrounds a single rule in a message.
const FRAME_CHARS: usize = 240;

/// A note, rendered for a recall message.
#[derive(Clone)]
pub struct RuleLine {
    /// The rule, scrubbed and escaped for use inside the recall tag.
    pub rule: String,
    /// The whole line, with its list marker and newline.
    pub text: String,
    pub is_finding: bool,
}

/// Renders notes as lines, and caches the results.
pub struct LineRenderer<'a> {
    scrubber: &'a Scrubber,
    database: &'a Database,
    harness: &'static dyn Harness,
    folder: Option<&'a Path>,
    checkout: Checkout,
    limits: MessageLimits,
    in_repository: OnceCell<RepositoryRules>,
    /// The rules that appeared after the agent had read the repository's files. They are given even
    /// if those files now have them.
    new: HashSet<RuleKey>,
    cache: HashMap<NoteId, RuleLine>,
}

impl<'a> LineRenderer<'a> {
    /// Creates a renderer for a session of `harness` that works in `checkout`, and reads the rules
    /// files of `folder`.
    pub fn new(
        scrubber: &'a Scrubber,
        database: &'a Database,
        harness: &'static dyn Harness,
        folder: Option<&'a Path>,
        checkout: Checkout,
        limits: MessageLimits,
    ) -> Self {
        Self {
            scrubber,
            database,
            harness,
            folder,
            checkout,
            limits,
            in_repository: OnceCell::new(),
            new: HashSet::new(),
            cache: HashMap::new(),
        }
    }

    fn in_repository(&self) -> Option<&RepositoryRules> {
        let folder = self.folder?;
        Some(
            self.in_repository
                .get_or_init(|| RepositoryRules::read(self.harness, folder)),
        )
    }

    /// Returns the exported rules that the agent reads from the repository's files.
    pub fn exported(&self) -> Vec<String> {
        let rules = self.in_repository().map(|files| files.exported.clone());
        rules.unwrap_or_default()
    }

    /// Scrubs text from a file, and escapes it for use inside the recall tag.
    pub fn sanitize(&self, words: &str) -> String {
        tags::escape_tags(&self.scrubber.clean(words))
    }

    pub fn mark_as_new(&mut self, hits: &[&Hit]) {
        self.new.extend(hits.iter().map(|hit| hit.card.rule_key));
    }

    pub fn render(&mut self, card: &Card) -> Result<RuleLine, OmissionReason> {
        if let Some(line) = self.cache.get(&card.id) {
            return Ok(line.clone());
        }
        let line = self.read_line(card)?;
        self.cache.insert(card.id.clone(), line.clone());
        Ok(line)
    }

    /// Returns a note's rule, scrubbed, unless the note has been reworded or taken out of use.
    fn current_rule(&self, card: &Card) -> Option<String> {
        if card.stated_rule().is_some() && self.database.is_unchanged(card) {
            return card.instruction(self.scrubber);
        }
        let note = self.database.read_if_live(card)?;
        (note.rule_key() == card.rule_key).then(|| note.instruction(self.scrubber))
    }

    fn read_line(&self, card: &Card) -> Result<RuleLine, OmissionReason> {
        let rule = self.current_rule(card).ok_or(OmissionReason::Changed)?;
        if !self.new.contains(&card.rule_key)
            && let Some(file) = self
                .in_repository()
                .and_then(|it| it.file_with(&rule, card, self.scrubber))
        {
            return Err(OmissionReason::InRepository(file.to_owned()));
        }
        let mut remark =
            remark_on_files(card, &self.checkout).map_err(OmissionReason::FilesGone)?;
        if !remark.is_empty() {
            remark = self.sanitize(&remark);
        }
        let fits_alone =
            self.limits.share_of(&rule) + self.limits.share_of(&" ".repeat(FRAME_CHARS)) <= 1.0;
        let rule = if fits_alone && text::char_count(&rule) <= LONGEST_RULE_CHARS {
            tags::escape_tags(&rule)
        } else {
            tags::escape_tags(&pointer_to(&card.id))
        };
        let doubt = if card.speculative {
            " (unconfirmed)"
        } else {
            ""
        };
        Ok(RuleLine {
            text: format!("- {rule}{remark}{doubt}\n"),
            rule,
            is_finding: card.is_finding,
        })
    }
}
