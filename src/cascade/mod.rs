//! From a transcript to the few lines that are worth paying for: read, scrub, gate, slice, cap.

pub mod cues;
mod excerpt;
pub mod prompt;
#[cfg(test)]
mod properties;
mod slicer;

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::app::App;
use crate::base::{disk, named_enum};
use crate::model::attempt::Shown;
use crate::model::cursor::{Advance, Cursor, TurnId};
use crate::scrub::Redactions;
use crate::state::cursors::Unimported;
use crate::transcript::{self, LeftOut, Tally};
use cues::Cues;
use excerpt::Role;
use slicer::{Found, Slicer};

named_enum! {
    /// What the gate says about a transcript.
    pub enum Gate {
        Send = "send",
        OwnRun = "reflect-on-reflect",
        NoSignal = "no-signal",
        NoNewTurns = "no-new-turns",
        Excluded = "excluded",
        UnknownFormat = "unknown-format",
    }
}

pub struct Slice {
    pub gate: Gate,
    /// Labelled turns, one after another. Empty unless the gate says to send.
    pub dialogue: String,
    pub shown: Shown,
    pub advance: Advance,
    pub report: Report,
}

#[derive(Serialize)]
pub struct Report {
    pub start_offset: u64,
    #[serde(flatten)]
    pub tally: Tally,
    pub kept: Kept,
    pub chars_over_cap: usize,
    pub redactions: Redactions,
}

#[derive(Serialize)]
pub struct Kept {
    pub person_turns: usize,
    pub agent_context: usize,
    pub agent_windows: usize,
}

pub struct Cascade<'a> {
    app: &'a App,
    pub cues: Cues,
    seen: HashSet<TurnId>,
    pub unimported: Unimported,
}

impl<'a> Cascade<'a> {
    pub fn new(app: &'a App) -> Result<Self> {
        let (seen, unimported) = (
            app.state.seen_turns.load()?,
            app.state.cursors.unimported(&app.state.ledger)?,
        );
        Ok(Self {
            app,
            cues: Cues::new(&app.config.cues),
            seen,
            unimported,
        })
    }

    /// Keeps later slices of this run from sending these turns again.
    pub fn mark_sent(&mut self, advance: &Advance) {
        self.seen.extend(&advance.turns);
    }

    /// What lies past the transcript's cursor. Changes nothing.
    pub fn slice(&self, transcript: &Path) -> Result<Slice> {
        self.slice_from(
            transcript,
            self.app.state.cursors.get(transcript, &self.unimported),
        )
    }

    pub fn slice_from(&self, transcript: &Path, cursor: Cursor) -> Result<Slice> {
        let file = disk::open(transcript)?
            .with_context(|| format!("no such file: {}", transcript.display()))?;
        let mut cursor = transcript::checked(cursor, &file);
        let start_offset = cursor.offset;
        let room = prompt::room_for_dialogue(self.app.settings().max_input_chars.0);
        let mut slicer = Slicer::new(self, &cursor, disk::modified(&file.metadata()?), room);
        let mut tally = transcript::read(&file, &mut cursor, |turn| slicer.take(turn))
            .with_context(|| disk::cannot_read(transcript))?;
        let found = slicer.finish(&mut cursor);
        found
            .tally
            .left_out
            .iter()
            .for_each(|(reason, count)| tally.leave_out(*reason, *count));
        tally.leave_out(LeftOut::OverCap, found.excerpt.dropped_pieces);

        let gate = self.gate(&tally, &found, &cursor, start_offset);
        let texts = |roles: &[Role]| -> Vec<String> {
            let sent = found
                .excerpt
                .pieces()
                .filter(|piece| gate == Gate::Send && roles.contains(&piece.role));
            sent.map(|piece| piece.text.clone()).collect()
        };
        let (person, context, windows) = (
            texts(&[Role::Person]),
            texts(&[Role::Context]),
            texts(&[Role::Cause, Role::Agent]),
        );
        let kept = Kept {
            person_turns: person.len(),
            agent_context: context.len(),
            agent_windows: windows.len(),
        };
        Ok(Slice {
            gate,
            dialogue: if gate == Gate::Send {
                found.excerpt.render()
            } else {
                String::new()
            },
            shown: Shown {
                person,
                agent: [context, windows].concat(),
                note_ids: Vec::new(),
            },
            advance: Advance {
                cursor,
                turns: found.ids,
            },
            report: Report {
                start_offset,
                tally,
                kept,
                chars_over_cap: found.excerpt.dropped_chars,
                redactions: found.redactions,
            },
        })
    }

    /// Skips only what cannot hold a lesson or must not be sent, and never for want of a keyword.
    fn gate(&self, tally: &Tally, found: &Found, cursor: &Cursor, start_offset: u64) -> Gate {
        let read_before = start_offset > 0 || tally.count(LeftOut::AlreadyLearned) > 0;
        if cursor
            .reader
            .folders
            .iter()
            .any(|folder| self.app.settings().excludes(folder))
        {
            Gate::Excluded
        } else if tally.own_run {
            Gate::OwnRun
        } else if tally.is_foreign() && (start_offset == 0 || cursor.reader.harness.is_none()) {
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
