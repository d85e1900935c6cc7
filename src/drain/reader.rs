//! Slices transcripts from their cursors, including the cursors that this run has not saved yet.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::config::Config;
use crate::project::exclusion::Exclusion;
use crate::scrub::Scrubber;
use crate::session::cascade::withheld::Withheld;
use crate::session::cascade::{Cascade, RequestedBy, Slice, SliceReport};
use crate::session::erasures::Erased;
use crate::session::harness::transcripts;
use crate::session::record::cursor::{Cursor, CursorAdvance};
use crate::session::transcript::MAX_LINE_BYTES;
use crate::session::transcript::tally::SkipReason;
use crate::store::State;
use crate::store::cursors::{Cursors, Unimported};
use crate::store::errors::kind::ErrorKind;
use crate::sys::text;

pub struct SessionReader<'a> {
    pub cascade: Cascade<'a>,
    cursors: &'a Cursors,
    pub unimported: Unimported,
    /// Cursors that have advanced but may not be saved yet, by transcript path.
    unsaved: HashMap<PathBuf, Cursor>,
}

impl<'a> SessionReader<'a> {
    pub fn new(
        config: &'a Config,
        scrubber: &'a Scrubber,
        state: &'a State,
        exclusion: &'a Exclusion,
    ) -> Result<Self> {
        let unimported = state.cursors.unimported(&state.ledger)?;
        let erased = Erased::of(&state.erasures.load()?.erasures);
        let withheld = Withheld::new(&state.hook_facts, &state.sessions, exclusion, erased);
        Ok(Self {
            cascade: Cascade::new(config, scrubber, withheld, state.seen_turns.load()?),
            cursors: &state.cursors,
            unimported,
            unsaved: HashMap::new(),
        })
    }

    /// Records an advance in memory, so that later slices start after its turns whether or not the
    /// cursor is ever saved.
    pub fn record_advance(&mut self, advance: &CursorAdvance) {
        self.cascade.seen.extend(&advance.turns);
        self.unsaved
            .insert(advance.cursor.transcript.clone(), advance.cursor.clone());
    }

    pub fn forget_unsaved_cursors(&mut self) {
        self.unsaved.clear();
    }

    /// Returns the slice of what follows the transcript's cursor. Changes nothing.
    pub fn slice(&self, transcript: &Path, asked: RequestedBy) -> Result<Slice> {
        let mut cursor = self.cursor_of(transcript);
        // The transcript may have been read further under another of its paths.
        for place in &transcripts::possible_paths(transcript)[1..] {
            let other = self.cursor_of(place);
            if other.offset > cursor.offset && !cursor.from_start {
                cursor = Cursor {
                    transcript: cursor.transcript,
                    ..other
                };
            }
        }
        self.cascade.slice(transcript, cursor, asked)
    }

    fn cursor_of(&self, transcript: &Path) -> Cursor {
        let saved = self.cursors.get(transcript, &self.unimported);
        self.unsaved
            .get(&saved.transcript)
            .cloned()
            .unwrap_or(saved)
    }
}

/// Returns warnings about content that was left out although the user may expect it to be sent.
pub fn warnings(report: &SliceReport) -> Vec<(ErrorKind, String)> {
    let mut warnings = Vec::new();
    let too_long = report.tally.count(SkipReason::TooLong);
    if too_long > 0 {
        let lines = text::counted(too_long, "line");
        let message = format!(
            "skipped {lines} over the limit of {} MiB",
            MAX_LINE_BYTES >> 20
        );
        warnings.push((ErrorKind::LineTooLong, message));
    }
    let unreadable = report.tally.count(SkipReason::Unreadable);
    if unreadable > 0 {
        let messages = text::counted(unreadable, "message");
        let message = format!("{messages} of the user's had a shape that cannot be read");
        warnings.push((ErrorKind::UnreadableMessage, message));
    }
    if report.private_span_open && report.tally.bytes_read > 0 {
        let message = "a private span was never closed, so the rest of the session is left out";
        warnings.push((ErrorKind::PrivateSpanOpen, message.into()));
    }
    warnings
}
