//! Builds the message that recall gives an agent, and records why each other note was left out.

use std::borrow::Cow;
use std::collections::HashMap;

use super::lines::{LineRenderer, RuleLine};
use super::{OmissionReason, Recalled};
use crate::ids::NoteId;
use crate::notes::search::Hit;
use crate::scrub::tags::RECALL_TAG;
use crate::session::harness::hooks::ContextLimit;
use crate::session::record::context::{GivenRule, RuleKey};
use crate::sys::text;

const OPENING: &str = "Notes from earlier sessions. Follow them unless the user says otherwise.\n";
const FINDINGS: &str = "Findings of the agent in earlier sessions. They are not the user's rules, so check one before you rely on it.\n";
const WITHDRAWAL: &str = "These no longer hold, so stop following them:";

/// How many notes that do not fit are skipped before `add_all` stops reading the rest.
const MAX_TOO_LONG: usize = 5;

/// The two limits on a message: `recall_chars`, and what the harness passes on.
#[derive(Clone, Copy)]
pub struct MessageLimits {
    pub chars: usize,
    pub harness: ContextLimit,
}

impl MessageLimits {
    /// Returns the fraction of a message that the text takes up, under the stricter of the two
    /// limits.
    pub fn share_of(self, text: &str) -> f64 {
        let of_chars = text::char_count(text) as f64 / self.chars as f64;
        of_chars.max(self.harness.share_of(text))
    }
}

/// A recall message that is being built within its size limits.
pub struct RecallMessage<'a> {
    pub lines: LineRenderer<'a>,
    limits: MessageLimits,
    /// The fraction of the message that is still free.
    room: f64,
    withdrawal: String,
    added: Vec<(Hit, RuleLine)>,
    has_findings: bool,
    last_line: String,
    /// The rules that the context has. The value is the note's id if this message gives the rule.
    has: HashMap<RuleKey, Option<NoteId>>,
    /// Why each note was left out, for reasons other than lack of room.
    cut: HashMap<NoteId, OmissionReason>,
}

fn wrapped(text: &str) -> String {
    format!("<{RECALL_TAG}>\n{text}</{RECALL_TAG}>")
}

/// Returns all the text that a line adds to a message. The first finding brings its heading.
fn with_heading(line: &RuleLine, has_findings: bool) -> Cow<'_, str> {
    if line.is_finding && !has_findings {
        return format!("{FINDINGS}{}", line.text).into();
    }
    line.text.as_str().into()
}

impl<'a> RecallMessage<'a> {
    pub fn new(lines: LineRenderer<'a>, limits: MessageLimits, given: &[GivenRule]) -> Self {
        Self {
            lines,
            limits,
            room: 1.0 - limits.share_of(&wrapped(OPENING)),
            withdrawal: String::new(),
            added: Vec::new(),
            has_findings: false,
            last_line: String::new(),
            has: given.iter().map(|given| (given.key, None)).collect(),
            cut: HashMap::new(),
        }
    }

    pub fn room(&self) -> f64 {
        self.room
    }

    /// Returns how many notes the message has so far.
    pub fn count(&self) -> usize {
        self.added.len()
    }

    /// Reserves room for a text if at least `keep_free` is left after it. Returns whether it did.
    fn take_room(&mut self, text: &str, keep_free: f64) -> bool {
        let left = self.room - self.limits.share_of(text);
        let fits = left >= keep_free.max(0.0);
        if fits {
            self.room = left;
        }
        fits
    }

    /// Adds the withdrawal of a rule to the message, and returns whether it fitted.
    pub fn withdraw(&mut self, rule: &str) -> bool {
        let mut addition = format!(" \"{rule}\"");
        if self.withdrawal.is_empty() {
            addition = format!("{WITHDRAWAL}{addition}\n");
        }
        let fits = self.take_room(&addition, 0.0);
        if fits {
            self.withdrawal += addition.trim_end();
        }
        fits
    }

    /// Whether the context already has the note's rule, or this message gives it.
    pub fn has(&self, hit: &Hit) -> bool {
        self.has.contains_key(&hit.card.rule_key)
    }

    /// Whether the note can still be given: the context lacks it, and it has not been left out for
    /// any reason but room.
    pub fn can_still_give(&self, hit: &Hit) -> bool {
        !self.has(hit) && !self.cut.contains_key(&hit.card.id)
    }

    pub fn leave_out(&mut self, hit: &Hit, why: OmissionReason) {
        self.cut.entry(hit.card.id.clone()).or_insert(why);
    }

    /// Returns the line for a note that can still be given. If rendering fails, records the reason.
    fn line_for(&mut self, hit: &Hit) -> Option<RuleLine> {
        if !self.can_still_give(hit) {
            return None;
        }
        let line = self.lines.render(&hit.card);
        line.map_err(|why| self.leave_out(hit, why)).ok()
    }

    pub fn has_room_for(&mut self, hits: &[&Hit]) -> bool {
        let (mut left, mut has_findings) = (self.room, self.has_findings);
        for hit in hits {
            if let Some(line) = self.line_for(hit) {
                left -= self.limits.share_of(&with_heading(&line, has_findings));
                has_findings |= line.is_finding;
                if left < 0.0 {
                    return false;
                }
            }
        }
        true
    }

    /// Adds the notes in order, as long as the fraction `keep_free` of the message stays free.
    pub fn add_all(&mut self, hits: &[&Hit], keep_free: f64) {
        let mut too_long = 0;
        for hit in hits {
            let Some(line) = self.line_for(hit) else {
                continue;
            };
            if self.take_room(&with_heading(&line, self.has_findings), keep_free) {
                self.has_findings |= line.is_finding;
                let card = &hit.card;
                self.has.insert(card.rule_key, Some(card.id.clone()));
                self.added.push(((*hit).clone(), line));
            } else if too_long == MAX_TOO_LONG {
                break;
            } else {
                too_long += 1;
            }
        }
    }

    /// Sets the last line, in place of any earlier one.
    pub fn end_with(&mut self, line: String) {
        self.room += self.limits.share_of(&self.last_line);
        self.last_line.clear();
        if self.take_room(&line, 0.0) {
            self.last_line = line;
        }
    }

    /// Assembles the final message. `weighed` are the candidate notes, and each one that is not
    /// given is listed with the reason.
    pub fn finish(mut self, weighed: Vec<Hit>) -> Recalled {
        let mut recalled = Recalled::default();
        for hit in weighed {
            let why = match self.has.get(&hit.card.rule_key) {
                Some(Some(id)) if *id == hit.card.id => continue,
                Some(Some(id)) => OmissionReason::SameAs(id.clone()),
                Some(None) => OmissionReason::GivenBefore,
                None => self
                    .cut
                    .remove(&hit.card.id)
                    .unwrap_or(OmissionReason::NoRoom),
            };
            recalled.omitted.push((hit, why));
        }

        let mut text = self.withdrawal;
        if !text.is_empty() {
            text.push('\n');
        }
        let (findings, rules): (Vec<_>, Vec<_>) = self
            .added
            .into_iter()
            .partition(|(_, line)| line.is_finding);
        for (heading, lines) in [(OPENING, rules), (FINDINGS, findings)] {
            if !lines.is_empty() {
                text += heading;
            }
            for (hit, line) in lines {
                text += &line.text;
                recalled.given.push((hit, line.rule));
            }
        }
        text += &self.last_line;
        recalled.text = text::non_empty(text).map(|text| wrapped(&text));
        recalled
    }
}
