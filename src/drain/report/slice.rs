//! Exactly what the writer would be sent for one transcript.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use crate::app::App;
use crate::drain::examine::Examiner;
use crate::drain::writer;
use crate::ids::{HarnessName, NoteId};
use crate::session::cascade::{FilterResult, SliceReport};
use crate::store::attempt::Work;
use crate::store::queue::entry::{Entry, Trigger};
use crate::sys::{platform, text};

#[derive(Serialize)]
pub struct SliceView {
    pub transcript: PathBuf,
    pub harness: Option<HarnessName>,
    #[serde(rename = "gate")]
    pub filter: FilterResult,
    pub prompt_chars: usize,
    pub estimated_tokens: u64,
    #[serde(flatten)]
    pub report: Option<SliceReport>,
    pub offered_notes: Vec<NoteId>,
    /// The prompt for the writer. Empty unless the filter says to send.
    pub prompt: String,
}

/// Builds the slice and the prompt for one transcript, and changes nothing. With `from_start`, the
/// turns that were sent before are included.
pub fn slice(app: &App, path: &Path, from_start: bool) -> Result<SliceView> {
    app.config.require_valid()?;
    let transcript = platform::absolute(path);
    let examiner = Examiner::new(app)?;
    let slice = examiner.slice(&transcript, from_start)?;
    let mut view = SliceView {
        transcript,
        harness: slice.advance.cursor.reader.harness.clone(),
        filter: slice.filter,
        prompt_chars: 0,
        estimated_tokens: 0,
        report: None,
        offered_notes: Vec::new(),
        prompt: String::new(),
    };
    if slice.filter != FilterResult::Send {
        view.report = Some(slice.report);
        return Ok(view);
    }
    let entry = Entry::for_file(&view.transcript, Trigger::ByHand);
    let job = examiner.job(&entry, slice, false);
    if let Work::Learn(sent) = job.work {
        view.offered_notes = sent.shown.note_ids;
    }
    view.prompt_chars = text::char_count(&job.prompt);
    view.estimated_tokens = writer::estimate_tokens(&job.prompt);
    view.report = job.report;
    view.prompt = job.prompt;
    Ok(view)
}
