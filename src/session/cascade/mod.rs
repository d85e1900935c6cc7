//! The cascade, which reduces a transcript to the few lines worth sending to a writer: read, scrub,
//! filter, slice and cap.

pub mod buffer;
pub mod cues;
mod cut;
pub mod frame;
pub mod shown;
mod slicer;
pub mod withheld;

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;
use serde_with::SerializeDisplay;
use strum::Display;

use super::harness::{self, Harness, transcripts};
use super::record::cursor::{Cursor, CursorAdvance, TurnId};
use super::transcript::calls::CallReader;
use super::transcript::tally::{ReadTally, SkipReason};
use super::transcript::{self, Turn, Voice, compressed};
use crate::config::{Config, Settings};
use crate::scrub::{Redactions, Scrubber};
use crate::sys::disk;
use buffer::{PieceRole, SliceBuffer};
use cues::Cues;
use shown::ShownToWriter;
use slicer::{Slicer, SlicerOutput};
use withheld::Withheld;

/// The filter's decision on a transcript: send it, or the reason to skip it.
#[derive(Clone, Copy, Debug, PartialEq, Display, SerializeDisplay)]
#[strum(serialize_all = "kebab-case")]
pub enum FilterResult {
    Send,
    #[strum(serialize = "reflect-on-reflect")]
    OwnRun,
    NoSignal,
    NoNewTurns,
    Excluded,
    /// The session's hooks ran with `REFLECT_DISABLED` set, or it is a fork of such a session.
    Disabled,
    Erased,
    /// The session's only prompt came from a program.
    Headless,
    UnknownFormat,
}

/// Whether and how the user asked for a transcript to be learned from.
#[derive(Clone, Copy, PartialEq)]
pub enum RequestedBy {
    /// A hook or the sweep queued the transcript.
    Automatic,
    /// The user named a folder that holds the transcript.
    FolderArgument,
    /// The user named the transcript's file. This sends even a session whose hooks were disabled.
    FileArgument,
}

/// The cascade's result for one transcript: the text for the writer, and the cursor advance.
pub struct Slice {
    pub filter: FilterResult,
    /// The labelled turns, one after another. Empty unless the filter says to send.
    pub dialogue: String,
    pub shown: ShownToWriter,
    /// Whether some tool calls were made inside a private span, so that no digest may be sent.
    pub has_private_calls: bool,
    pub advance: CursorAdvance,
    pub report: SliceReport,
}

/// Statistics on what each step of the cascade kept and left out.
#[derive(Serialize)]
pub struct SliceReport {
    pub start_offset: u64,
    #[serde(flatten)]
    pub tally: ReadTally,
    pub kept: KeptCounts,
    pub chars_over_cap: usize,
    pub redactions: Redactions,
    /// Whether a private span is open at the end of what was read.
    pub private_span_open: bool,
}

/// How many pieces of each kind a slice contains.
#[derive(Default, Serialize)]
pub struct KeptCounts {
    pub person_turns: usize,
    pub agent_context: usize,
    pub agent_windows: usize,
    pub tool_calls: usize,
}

/// Makes slices from transcripts. It holds the settings and the state that one run's slices share.
pub struct Cascade<'a> {
    settings: &'a Settings,
    scrubber: &'a Scrubber,
    pub withheld: Withheld<'a>,
    pub cues: Cues,
    /// The turns that were sent before, which a fork of their session does not send again.
    pub seen: HashSet<TurnId>,
}

impl<'a> Cascade<'a> {
    pub fn new(
        config: &'a Config,
        scrubber: &'a Scrubber,
        withheld: Withheld<'a>,
        seen: HashSet<TurnId>,
    ) -> Self {
        Self {
            settings: &config.settings,
            scrubber,
            withheld,
            cues: Cues::new(&config.cues),
            seen,
        }
    }

    /// Returns the slice of what follows `cursor` in the transcript. Changes nothing.
    pub fn slice(&self, transcript: &Path, cursor: Cursor, asked: RequestedBy) -> Result<Slice> {
        let (file, modified) = compressed::open(&transcripts::locate(transcript))?;
        let mut cursor = transcript::validated_cursor(cursor, &file);
        transcripts::add_starting_folder(transcript, &mut cursor);
        let start_offset = cursor.offset;
        let room = frame::room_for_dialogue(self.settings.max_input_chars.0);
        let formats = harness::formats();
        let calls = CallReader::new(&file, &formats);
        let mut slicer = Slicer::new(self, &cursor, calls, modified, room);
        let facts = self
            .withheld
            .hook_facts
            .get(&transcripts::guess_session(transcript));
        let wants_copies = cursor.from_start;
        let take = |mut turn: Turn| {
            if turn.voice == Voice::Person && facts.is_aside(&turn.text) {
                turn.voice = Voice::Aside;
            }
            let has_original = |it: &&dyn Harness| it.is_imported(transcript, &turn.text);
            if turn.voice == Voice::EndOfImport
                && !wants_copies
                && harness::ALL.iter().any(has_original)
            {
                slicer.discard_as_copy();
            }
            slicer.push_turn(turn);
        };
        let mut tally = transcript::read(&file, &mut cursor, &formats, take)
            .with_context(|| disk::cannot_read(transcript))?;
        let found = slicer.finish(&mut cursor);
        for (reason, count) in &found.tally.left_out {
            tally.leave_out(*reason, *count);
        }
        tally.leave_out(SkipReason::OverCap, found.excerpt.dropped_pieces);

        cursor.is_one_turn = (start_offset == 0 || cursor.is_one_turn)
            && found.person_turns <= 1
            && !tally.has_refusal;

        let mut filter = match self.withheld.reason(&facts, &cursor, asked)? {
            Some(filter) => filter,
            None => filter(&tally, &found, &cursor, start_offset),
        };
        if filter == FilterResult::Send
            && asked != RequestedBy::FileArgument
            && self.withheld.contains_disabled_turn(&found.ids)
        {
            filter = FilterResult::Disabled;
        }
        let is_a_programs_job = tally.headless && found.person_turns <= 1;
        if filter == FilterResult::Send
            && is_a_programs_job
            && asked == RequestedBy::Automatic
            && !self.settings.learn_headless
        {
            filter = FilterResult::Headless;
        }
        let mut dialogue = String::new();
        let mut shown = ShownToWriter::default();
        let mut kept = KeptCounts::default();
        if filter == FilterResult::Send {
            dialogue = found.excerpt.render();
            (shown, kept) = by_speaker(&found.excerpt);
        }
        let report = SliceReport {
            start_offset,
            tally,
            kept,
            chars_over_cap: found.excerpt.dropped_chars,
            redactions: found.redactions,
            private_span_open: cursor.open_spans.is_open(),
        };
        let advance = CursorAdvance {
            cursor,
            turns: found.ids,
        };
        Ok(Slice {
            filter,
            dialogue,
            shown,
            has_private_calls: found.has_private_calls,
            advance,
            report,
        })
    }
}

/// Decides whether to send a slice. Skips only what cannot hold a lesson, and never just because a
/// keyword is missing.
fn filter(
    tally: &ReadTally,
    found: &SlicerOutput,
    cursor: &Cursor,
    start_offset: u64,
) -> FilterResult {
    let read_before = start_offset > 0 || tally.count(SkipReason::AlreadyLearned) > 0;
    let is_foreign =
        tally.is_unknown_format() && (start_offset == 0 || cursor.reader.harness.is_none());
    if tally.own_run {
        FilterResult::OwnRun
    } else if is_foreign || tally.has_renamed_dialogue() {
        FilterResult::UnknownFormat
    } else if found.has_signal {
        FilterResult::Send
    } else if tally.count(SkipReason::Unreadable) > 0
        || (start_offset == 0 && tally.has_lost_its_prompts())
    {
        FilterResult::UnknownFormat
    } else if found.new_turns == 0 && read_before {
        FilterResult::NoNewTurns
    } else {
        FilterResult::NoSignal
    }
}

/// Returns the texts of the pieces grouped by speaker, and the number of pieces of each kind.
fn by_speaker(excerpt: &SliceBuffer) -> (ShownToWriter, KeptCounts) {
    let mut shown = ShownToWriter::default();
    let mut kept = KeptCounts::default();
    for piece in excerpt.pieces() {
        let (texts, count) = match piece.role {
            PieceRole::Person => (&mut shown.person, &mut kept.person_turns),
            PieceRole::Context => (&mut shown.agent, &mut kept.agent_context),
            PieceRole::Cause | PieceRole::Agent => (&mut shown.agent, &mut kept.agent_windows),
            PieceRole::RefusedCall | PieceRole::LastCall => {
                (&mut shown.agent, &mut kept.tool_calls)
            }
            // This turn was sent before, so it cannot be evidence for a new note.
            PieceRole::Earlier => continue,
        };
        texts.push(piece.text.clone());
        *count += 1;
        if piece.role == PieceRole::Person {
            shown.person_times.push(piece.at);
        }
        shown.last_time = Some(piece.at);
    }
    (shown, kept)
}
