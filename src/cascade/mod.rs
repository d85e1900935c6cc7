//! From a transcript to the few lines that are worth paying for: read, scrub, gate, slice, cap.

pub mod cues;
mod excerpt;
pub mod prompt;
#[cfg(test)]
mod properties;
mod slicer;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use serde_with::SerializeDisplay;
use strum::Display;

use crate::base::{disk, text};
use crate::config::{Config, Settings};
use crate::harness;
use crate::model::attempt::Shown;
use crate::model::cursor::{Advance, Cursor, TurnId};
use crate::scrub::{Redactions, Scrubber};
use crate::state::State;
use crate::state::cursors::{Cursors, Unimported};
use crate::transcript::tally::{LeftOut, Tally};
use crate::transcript::{self, MAX_LINE_BYTES};
use cues::Cues;
use excerpt::{Excerpt, Role};
use slicer::{Found, Slicer};

/// What the gate says about a transcript.
#[derive(Clone, Copy, Debug, PartialEq, Display, SerializeDisplay)]
#[strum(serialize_all = "kebab-case")]
pub enum Gate {
    Send,
    #[strum(serialize = "reflect-on-reflect")]
    OwnRun,
    NoSignal,
    NoNewTurns,
    Excluded,
    UnknownFormat,
}

pub struct Slice {
    pub gate: Gate,
    /// Labelled turns, one after another. Empty unless the gate says to send.
    pub dialogue: String,
    pub shown: Shown,
    pub advance: Advance,
    pub report: Report,
}

/// What each step kept and left out.
#[derive(Serialize)]
pub struct Report {
    pub start_offset: u64,
    #[serde(flatten)]
    pub tally: Tally,
    pub kept: Kept,
    pub chars_over_cap: usize,
    pub redactions: Redactions,
}

#[derive(Default, Serialize)]
pub struct Kept {
    pub person_turns: usize,
    pub agent_context: usize,
    pub agent_windows: usize,
}

impl Report {
    /// Says that lines were too long to be read, if any were.
    pub fn lines_too_long(&self) -> Option<String> {
        let count = self.tally.count(LeftOut::TooLong);
        if count == 0 {
            return None;
        }
        let lines = text::counted(count, "line");
        Some(format!(
            "skipped {lines} over the limit of {} MiB",
            MAX_LINE_BYTES >> 20
        ))
    }
}

pub struct Cascade<'a> {
    settings: &'a Settings,
    scrubber: &'a Scrubber,
    cursors: &'a Cursors,
    pub cues: Cues,
    pub unimported: Unimported,
    seen: HashSet<TurnId>,
    /// Cursors that have moved and are not on disk, by their transcripts.
    unsaved: HashMap<PathBuf, Cursor>,
}

impl<'a> Cascade<'a> {
    pub fn new(config: &'a Config, scrubber: &'a Scrubber, state: &'a State) -> Result<Self> {
        Ok(Self {
            settings: &config.settings,
            scrubber,
            cursors: &state.cursors,
            cues: Cues::new(&config.cues),
            unimported: state.cursors.unimported(&state.ledger)?,
            seen: state.seen_turns.load()?,
            unsaved: HashMap::new(),
        })
    }

    /// Makes later slices start after these turns, whether or not the cursor is ever saved.
    pub fn note_advance(&mut self, advance: &Advance) {
        self.seen.extend(&advance.turns);
        self.unsaved
            .insert(advance.cursor.transcript.clone(), advance.cursor.clone());
    }

    pub fn forget_unsaved_cursors(&mut self) {
        self.unsaved.clear();
    }

    /// What lies past the transcript's cursor. Changes nothing.
    pub fn slice(&self, transcript: &Path) -> Result<Slice> {
        let saved = self.cursors.get(transcript, &self.unimported);
        let cursor = self
            .unsaved
            .get(&saved.transcript)
            .cloned()
            .unwrap_or(saved);
        self.slice_from(transcript, cursor)
    }

    pub fn slice_from(&self, transcript: &Path, cursor: Cursor) -> Result<Slice> {
        let file = disk::open(transcript)?
            .with_context(|| format!("no such file: {}", transcript.display()))?;
        let mut cursor = transcript::checked(cursor, &file);
        let start_offset = cursor.offset;
        let room = prompt::room_for_dialogue(self.settings.max_input_chars.0);
        let mut slicer = Slicer::new(self, &cursor, disk::modified(&file.metadata()?), room);
        let mut tally = transcript::read(&file, &mut cursor, &harness::formats(), |turn| {
            slicer.take(turn)
        })
        .with_context(|| disk::cannot_read(transcript))?;
        let found = slicer.finish(&mut cursor);
        for (reason, count) in &found.tally.left_out {
            tally.leave_out(*reason, *count);
        }
        tally.leave_out(LeftOut::OverCap, found.excerpt.dropped_pieces);

        let gate = self.gate(&tally, &found, &cursor, start_offset);
        let mut dialogue = String::new();
        let mut shown = Shown::default();
        let mut kept = Kept::default();
        if gate == Gate::Send {
            dialogue = found.excerpt.render();
            (shown, kept) = by_speaker(&found.excerpt);
        }
        let report = Report {
            start_offset,
            tally,
            kept,
            chars_over_cap: found.excerpt.dropped_chars,
            redactions: found.redactions,
        };
        let advance = Advance {
            cursor,
            turns: found.ids,
        };
        Ok(Slice {
            gate,
            dialogue,
            shown,
            advance,
            report,
        })
    }

    /// Skips only what cannot hold a lesson or must not be sent, and never for want of a keyword.
    fn gate(&self, tally: &Tally, found: &Found, cursor: &Cursor, start_offset: u64) -> Gate {
        let read_before = start_offset > 0 || tally.count(LeftOut::AlreadyLearned) > 0;
        if cursor
            .reader
            .folders
            .iter()
            .any(|folder| self.settings.excludes(folder))
        {
            Gate::Excluded
        } else if tally.own_run {
            Gate::OwnRun
        } else if tally.has_renamed_dialogue()
            || (tally.is_foreign() && (start_offset == 0 || cursor.reader.harness.is_none()))
        {
            Gate::UnknownFormat
        } else if found.has_signal {
            Gate::Send
        } else if found.new_turns == 0 && read_before {
            Gate::NoNewTurns
        } else {
            Gate::NoSignal
        }
    }
}

/// The excerpt's texts by who said them, and how many there are of each kind.
fn by_speaker(excerpt: &Excerpt) -> (Shown, Kept) {
    let mut shown = Shown::default();
    let mut kept = Kept::default();
    for piece in excerpt.pieces() {
        let (texts, count) = match piece.role {
            Role::Person => (&mut shown.person, &mut kept.person_turns),
            Role::Context => (&mut shown.agent, &mut kept.agent_context),
            Role::Cause | Role::Agent => (&mut shown.agent, &mut kept.agent_windows),
            // It was sent before, so it cannot back a new note.
            Role::Earlier => continue,
        };
        texts.push(piece.text.clone());
        *count += 1;
    }
    (shown, kept)
}
