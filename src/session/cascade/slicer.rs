//! Chooses the text of a slice: the user's turns, the end of the agent turn and the tool call that
//! each one answers, and windows of text where the agent names a cause. Every turn is scrubbed
//! whole before it is truncated.

use std::collections::HashSet;
use std::ops::Range;

use super::buffer::{PieceRole, SliceBuffer};
use super::cues::Cues;
use super::cut;
use super::frame::escape_markup;
use crate::scrub::erased::{self, TextPrint};
use crate::scrub::tags::{OpenSpans, PRIVATE_PLACEHOLDER};
use crate::scrub::{Redactions, Scrubber};
use crate::session::record::cursor::{Cursor, TurnId};
use crate::session::transcript::calls::{CallReader, PrecedingCall, RecentCalls};
use crate::session::transcript::tally::{ReadTally, SkipReason};
use crate::session::transcript::{Turn, Voice};
use crate::sys::clock::Time;
use crate::sys::text;

const PERSON_CHARS: usize = 2400;
const PASTE_GAP: &str = "[…] [long paste, middle left out]";
const CALL_CHARS: usize = 140;
const PLAN_CHARS: usize = 300;
const CONTEXT_CHARS: usize = 300;
/// A question mark within this many characters of the end of an agent's turn is an open question.
const QUESTION_CHARS: usize = 125;
const BEFORE_CUE_CHARS: usize = 200;
const AFTER_CUE_CHARS: usize = 500;
const WINDOWS_PER_TURN: usize = 3;

/// The value of `last_agent_sent_to` for a turn that was sent up to its end.
const SENT_TO_END: usize = usize::MAX;

/// The most turn ids that one slice adds to the record of seen turns.
const MAX_TURN_IDS: usize = 50_000;

/// Takes a transcript's turns one at a time, and collects the pieces of its slice.
pub struct Slicer<'a> {
    cues: &'a Cues,
    scrubber: &'a Scrubber,
    erased: &'a [TextPrint],
    /// The turns already sent from any transcript. `None` if the user asked to send everything
    /// again.
    seen: Option<&'a HashSet<TurnId>>,
    /// Whether every turn is sent whole, which is the case when the cascade is off.
    whole: bool,
    learned_until: Option<Time>,
    /// The transcript's modification time: the fallback for a turn without a timestamp.
    modified: Time,
    /// The time of the latest new turn that has a timestamp.
    time: Time,
    open_spans: OpenSpans,
    /// The agent's last turn without its private spans. Secrets are redacted only when it is used.
    last_agent: String,
    /// The offset in the scrubbed `last_agent` at which its last sent window ends.
    last_agent_sent_to: usize,
    last_person: String,
    calls: CallReader<'a>,
    /// Whether the user undid their last prompt. If so, the tool calls made since are left out of
    /// the slice. The agent's text is still read.
    last_prompt_was_undone: bool,
    pub found: SlicerOutput,
}

/// What the slicer collected from the new part of a transcript.
pub struct SlicerOutput {
    pub excerpt: SliceBuffer,
    pub ids: Vec<TurnId>,
    pub redactions: Redactions,
    pub tally: ReadTally,
    pub new_turns: u64,
    /// The number of user turns in the whole session. All those before the cursor count as one.
    pub person_turns: u64,
    pub has_signal: bool,
    /// Whether a private span was open between two turns, and so around some tool calls.
    pub has_private_calls: bool,
}

impl<'a> Slicer<'a> {
    pub fn new(
        cascade: &'a super::Cascade<'a>,
        cursor: &Cursor,
        calls: CallReader<'a>,
        modified: Time,
        cap: usize,
    ) -> Self {
        Self {
            cues: &cascade.cues,
            scrubber: cascade.scrubber,
            erased: &cascade.withheld.erased.texts,
            seen: if cursor.from_start {
                None
            } else {
                Some(&cascade.seen)
            },
            whole: !cascade.settings.cascade,
            learned_until: cursor.learned_until,
            modified,
            time: modified,
            open_spans: cursor.open_spans,
            last_agent: cursor.last_agent.clone(),
            last_agent_sent_to: 0,
            last_person: cursor.last_person.clone(),
            calls,
            last_prompt_was_undone: false,
            found: SlicerOutput {
                excerpt: SliceBuffer::new(cap),
                ids: Vec::new(),
                redactions: Redactions::new(),
                tally: ReadTally::default(),
                new_turns: 0,
                person_turns: u64::from(!cursor.last_person.is_empty()),
                has_signal: false,
                has_private_calls: cursor.open_spans.is_open(),
            },
        }
    }

    /// Discards everything collected so far, because it is a copy of a session that has its own
    /// transcript.
    pub fn discard_as_copy(&mut self) {
        self.found
            .tally
            .leave_out(SkipReason::AlreadyLearned, self.found.new_turns);
        self.found.excerpt.clear();
        self.found.ids.clear();
        self.found.new_turns = 0;
        self.found.has_signal = false;
        self.last_agent.clear();
        self.last_person.clear();
    }

    pub fn push_turn(&mut self, mut turn: Turn) {
        if turn.voice == Voice::Echo {
            // Record only the echo's id, so that a fork's copy of it counts as sent.
            self.record_or_find_copy(&turn);
            return self.leave_out(SkipReason::Duplicate);
        }
        turn.calls = self.calls.take_unattributed(turn.calls);
        if self.open_spans.is_open() || self.last_prompt_was_undone {
            turn.calls = RecentCalls::default();
        }
        if matches!(turn.voice, Voice::Person | Voice::Plan | Voice::Undone) {
            self.last_prompt_was_undone = turn.voice == Voice::Undone;
        }
        let mut private_spans = 0;
        let said = text::printable(&turn.text);
        let public = match turn.voice {
            Voice::Person | Voice::Aside => self.open_spans.strip(&said, &mut private_spans),
            Voice::Plan | Voice::Undone => self
                .open_spans
                .strip_without_closing(&said, &mut private_spans),
            _ => self
                .open_spans
                .strip_without_updating(&said, &mut private_spans),
        };
        self.found
            .tally
            .leave_out(SkipReason::Private, private_spans);
        self.found.has_private_calls |= self.open_spans.is_open();
        if public.trim().is_empty() {
            return;
        }
        let learned = self
            .learned_until
            .is_some_and(|until| turn.time().unwrap_or(self.modified) <= until);
        match turn.voice {
            Voice::Person => self.push_person_turn(&turn, public, learned),
            Voice::Plan => self.push_plan(&turn, public, learned),
            Voice::Agent | Voice::Subagent => self.push_agent_turn(&turn, public, learned),
            Voice::Undone => self.leave_out(SkipReason::Undone),
            Voice::Aside | Voice::Echo | Voice::EndOfImport => {}
        }
    }

    fn push_person_turn(&mut self, turn: &Turn, public: String, learned: bool) {
        self.found.person_turns += 1;
        let answered = std::mem::take(&mut self.last_agent);
        let said = self.redact_and_escape(public);
        if self.record_or_find_copy(turn) || learned {
            self.last_person = cut::shorten(&said, CONTEXT_CHARS);
            return self.leave_out(SkipReason::AlreadyLearned);
        }
        self.count_new_turn(turn);
        let answers_question = text::tail(&answered, QUESTION_CHARS).contains(['?', '？']);
        let is_filler =
            said == PRIVATE_PLACEHOLDER || (self.cues.is_filler(&said) && !answers_question);
        if is_filler && !self.whole {
            return self.leave_out(SkipReason::Filler);
        }
        if !self.found.excerpt.is_full() {
            self.add_context(answered);
            self.add_tool_call(&turn.calls);
        }
        self.last_person = cut::shorten(&said, CONTEXT_CHARS);
        let said = if self.whole {
            said
        } else {
            self.clip(said, PERSON_CHARS, PASTE_GAP)
        };
        self.add_signal(PieceRole::Person, said);
    }

    /// Adds the end of the agent's last turn as context, except for what a window already includes.
    fn add_context(&mut self, answered: String) {
        if answered.is_empty() || self.last_agent_sent_to == SENT_TO_END {
            return;
        }
        let said = self.redact_and_escape(answered);
        let unsent = said.get(self.last_agent_sent_to..).unwrap_or_default();
        let mut context = cut::shorten_start(unsent.trim_start(), CONTEXT_CHARS);
        if unsent.len() < said.len() && !context.starts_with('…') {
            context.insert(0, '…');
        }
        self.add(PieceRole::Context, context);
    }

    /// Adds one line for the tool call that the user refused, or else the last call before their
    /// turn.
    fn add_tool_call(&mut self, calls: &RecentCalls) {
        let (role, call) = match self.calls.read(calls) {
            Some(PrecedingCall::Refused(call)) => (PieceRole::RefusedCall, call),
            Some(PrecedingCall::Last(call)) => (PieceRole::LastCall, call),
            None => return,
        };
        let whole = format!("{} {}", call.tool, call.target());
        let public = OpenSpans::default().strip(&text::printable(&whole), &mut 0);
        let scrubbed = self.redact_and_escape(public);
        // Drop any here-document: it is the data that the command writes, not the command.
        let line = text::one_line(scrubbed.split("<<").next().unwrap_or_default());
        let line = cut::shorten(&escape_markup(&line), CALL_CHARS);
        self.add(role, line);
    }

    /// Handles a plan, which acts as a prompt but was written by the agent. Its start and end are
    /// added as context on what the session is about, and do not by themselves justify a writer
    /// call.
    fn push_plan(&mut self, turn: &Turn, public: String, learned: bool) {
        self.found.person_turns += 1;
        self.last_agent.clear();
        if self.record_or_find_copy(turn) || learned {
            return self.leave_out(SkipReason::AlreadyLearned);
        }
        self.count_new_turn(turn);
        let said = self.redact_and_escape(public);
        if self.whole {
            self.add_signal(PieceRole::Agent, said);
        } else {
            let ends = self.clip(said, PLAN_CHARS, "[…]");
            self.add(PieceRole::Context, ends);
        }
    }

    fn push_agent_turn(&mut self, turn: &Turn, public: String, learned: bool) {
        // If the cap is already full, any window would be dropped, so skip the search for cues.
        let has_no_room = !self.whole && self.found.excerpt.is_full();
        let wanted = self.whole || has_no_room || self.cues.causes(&public).next().is_some();
        let mut sent_to = 0;
        if learned || (wanted && self.record_or_find_copy(turn)) {
            self.leave_out(SkipReason::AlreadyLearned);
        } else if has_no_room {
            self.leave_out(SkipReason::OverCap);
        } else if wanted {
            self.count_new_turn(turn);
            sent_to = self.add_agent_windows(public.clone());
        } else {
            // Count this turn only to distinguish "nothing to learn" from "no new turns".
            if self.found.new_turns == 0 && !self.follows_a_copy() {
                self.found.new_turns = 1;
            }
            self.leave_out(SkipReason::AgentText);
        }
        if turn.voice == Voice::Agent {
            self.last_agent = public;
            self.last_agent_sent_to = sent_to;
        }
    }

    /// Adds the windows around the causes in an agent's turn, or all of it if the cascade is off.
    /// Returns the offset up to which the scrubbed turn was sent, or `SENT_TO_END`.
    fn add_agent_windows(&mut self, public: String) -> usize {
        let said = self.redact_and_escape(public);
        if self.found.excerpt.is_empty() && !self.last_person.is_empty() {
            self.add(PieceRole::Earlier, self.last_person.clone());
        }
        if self.whole {
            self.add_signal(PieceRole::Agent, said);
            return SENT_TO_END;
        }
        let windows = windows(&said, self.cues.causes(&said));
        for window in &windows {
            let before = if window.start > 0 { "…" } else { "" };
            let after = if window.end < said.len() { "…" } else { "" };
            let text = said[window.clone()].trim();
            self.add_signal(PieceRole::Cause, format!("{before}{text}{after}"));
        }
        match windows.last() {
            Some(last) if last.end == said.len() => SENT_TO_END,
            Some(last) => last.end,
            None => 0,
        }
    }

    fn add_signal(&mut self, role: PieceRole, text: String) {
        self.found.has_signal = true;
        self.add(role, text);
    }

    /// Adds a piece that does not by itself justify a writer call.
    fn add(&mut self, role: PieceRole, text: String) {
        self.found.excerpt.push(role, text, self.time);
    }

    /// Counts a turn that was not sent before, and takes its timestamp as the current time.
    fn count_new_turn(&mut self, turn: &Turn) {
        self.found.new_turns += 1;
        self.time = turn.time().unwrap_or(self.time);
    }

    fn leave_out(&mut self, reason: SkipReason) {
        self.found.tally.leave_out(reason, 1);
    }

    fn follows_a_copy(&self) -> bool {
        self.found.tally.count(SkipReason::AlreadyLearned) > 0
    }

    /// Returns whether this turn was already sent, from any transcript. If not, records its id.
    fn record_or_find_copy(&mut self, turn: &Turn) -> bool {
        let has_room = self.found.ids.len() < MAX_TURN_IDS;
        // An id is a hash of the turn, so compute it only if it can be stored or looked up.
        if !has_room && self.seen.is_none_or(HashSet::is_empty) {
            return false;
        }
        let Some(id) = turn.id() else {
            return false;
        };
        let record_or_find_copy = self.seen.is_some_and(|seen| seen.contains(&id));
        if has_room && !record_or_find_copy {
            self.found.ids.push(id);
        }
        record_or_find_copy
    }

    /// Redacts the secrets in `public`, and escapes anything that looks like a part of the prompt.
    fn redact_and_escape(&mut self, public: String) -> String {
        let public = erased::remove(self.erased, &public).unwrap_or(public);
        escape_markup(
            self.scrubber
                .redact(public, &mut self.found.redactions)
                .trim(),
        )
    }

    /// Replaces the middle of a turn longer than `limit` with `gap`. The ends are kept because
    /// users put their own words before or after a paste.
    fn clip(&mut self, said: String, limit: usize, gap: &str) -> String {
        if text::head(&said, limit).len() == said.len() {
            return said;
        }
        self.leave_out(SkipReason::Clipped);
        format!(
            "{} {gap} {}",
            cut::head(&said, limit * 3 / 5),
            cut::tail(&said, limit * 2 / 5)
        )
    }

    /// Stores in `cursor` what the next slice needs, and returns what was collected.
    pub fn finish(mut self, cursor: &mut Cursor) -> SlicerOutput {
        cursor.open_spans = self.open_spans;
        let last_agent = erased::remove(self.erased, &self.last_agent).unwrap_or(self.last_agent);
        let last_agent = self.scrubber.redact(last_agent, &mut Redactions::new());
        cursor.last_agent = cut::shorten_start(last_agent.trim(), CONTEXT_CHARS);
        cursor.last_person = self.last_person;
        cursor.from_start = false;
        self.found.excerpt.fit();
        self.found
    }
}

/// Returns the ranges of text around the first few cues. A range starts at the start of its
/// paragraph if that is near.
fn windows(said: &str, cues: impl Iterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let mut windows: Vec<Range<usize>> = Vec::new();
    let mut used = 0;
    for cue in cues {
        let before = cut::tail(&said[..cue.start], BEFORE_CUE_CHARS);
        let in_paragraph = match before.rsplit_once("\n\n") {
            Some((_, paragraph)) => paragraph,
            None => before,
        };
        let start = cue.start - in_paragraph.len();
        let end = cue.end + cut::head(&said[cue.end..], AFTER_CUE_CHARS).len();
        if let Some(last) = windows.last_mut()
            && start <= last.end
        {
            let shown_after_cue = &said[cue.end..last.end.max(cue.end)];
            if text::char_count(shown_after_cue) > AFTER_CUE_CHARS / 2 {
                continue;
            }
            last.end = end.max(last.end);
        } else {
            windows.push(start..end);
        }
        used += 1;
        if used == WINDOWS_PER_TURN {
            break;
        }
    }
    windows
}
