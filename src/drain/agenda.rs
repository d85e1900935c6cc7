//! The order in which a pass takes the queue's lines. A line's priority and writer are known only
//! once its transcript is read, so they are cached for the next run and for the views.

use std::collections::{HashSet, VecDeque};

use super::job::Job;
use super::summary::EntryResult;
use super::writer::{self, Writer};
use super::{Progress, Request};
use crate::config::Settings;
use crate::store::queue::entry::QueueLine;
use crate::store::queue::priority::{Priority, WaitingTranscript, WaitingTranscripts};
use crate::sys::disk;
use crate::sys::document::Document;

/// The writer and the priority expected for a queue line, from its entry and the cache alone.
#[derive(Clone, Copy, PartialEq)]
pub struct Placement {
    pub writer: &'static dyn Writer,
    pub priority: Priority,
    /// Whether the transcript has been read. If not, the priority is guessed from the entry.
    pub is_certain: bool,
}

impl Placement {
    pub fn of(line: &QueueLine, known: &WaitingTranscripts, settings: &Settings) -> Self {
        let Some(entry) = &line.entry else {
            return Self {
                writer: writer::of(settings.writer),
                priority: Priority::First,
                is_certain: false,
            };
        };
        let found = known.transcripts.get(entry.subject.name());
        let found = found.filter(|found| found.bytes == disk::length(entry.subject.name()));
        let harness = found.map_or(&entry.harness, |found| &found.harness);
        Self {
            writer: writer::for_harness(settings, harness.as_ref().map(|name| name.0.as_str())),
            priority: Priority::of(entry, found.is_some_and(|found| found.is_one_turn)),
            is_certain: found.is_some(),
        }
    }
}

/// The queue lines that a pass has yet to process, ordered by priority and then oldest first.
pub struct Agenda {
    lines: VecDeque<(QueueLine, Placement)>,
    total: usize,
    /// Whether the user chose the lines, which then keep their order.
    is_chosen: bool,
}

impl Agenda {
    pub fn new(
        request: &Request,
        lines: Vec<QueueLine>,
        known: &WaitingTranscripts,
        settings: &Settings,
    ) -> Self {
        let is_chosen = !request.entries.is_empty();
        let mut placed = Vec::new();
        for line in lines {
            let lane = Placement::of(&line, known, settings);
            placed.push((line, lane));
        }
        if !is_chosen {
            placed.sort_by_key(|(_, lane)| lane.priority);
        }
        Self {
            is_chosen,
            total: placed.len(),
            lines: placed.into(),
        }
    }

    /// Returns how far the pass has got, with `line` just taken.
    pub fn progress<'a>(&self, line: &'a QueueLine, results: &'a [EntryResult]) -> Progress<'a> {
        Progress {
            done: self.total - self.lines.len() - 1,
            total: self.total,
            transcript: line.name(),
            results,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub fn pop(&mut self) -> Option<(QueueLine, Placement)> {
        self.lines.pop_front()
    }

    /// Puts a line back on the agenda if reading it showed that its priority is lower than expected
    /// and other lines go first. Returns whether the line was put back.
    pub fn defer(&mut self, line: &QueueLine, expected: Placement, job: &Job) -> bool {
        let priority = job.priority;
        let place = self
            .lines
            .partition_point(|(_, lane)| lane.priority <= priority);
        // A free writer has no budget to save.
        if self.is_chosen || priority <= expected.priority || place == 0 || job.writer.is_free() {
            return false;
        }
        let lane = Placement {
            writer: job.writer,
            priority,
            is_certain: true,
        };
        self.lines.insert(place, (line.clone(), lane));
        true
    }
}

/// Caches in `known` what reading the job's transcript showed: its length, its harness and whether
/// it has only one turn.
pub fn cache_job_facts(known: &mut WaitingTranscripts, job: &Job) {
    let Some(report) = &job.report else { return };
    let found = WaitingTranscript {
        bytes: report.start_offset + report.tally.bytes_read,
        harness: job.entry.harness.clone(),
        is_one_turn: job.priority == Priority::OneTurn,
    };
    let transcript = job.entry.subject.name().to_owned();
    known.transcripts.insert(transcript, found);
}

/// Saves the cache `known`, keeping only the transcripts that are still queued. Errors are ignored,
/// since the cache only saves work.
pub fn save(
    file: &Document<WaitingTranscripts>,
    mut known: WaitingTranscripts,
    waiting: &[QueueLine],
) {
    if known.transcripts.is_empty() {
        return;
    }
    let waiting: HashSet<_> = waiting.iter().map(QueueLine::name).collect();
    known
        .transcripts
        .retain(|transcript, _| waiting.contains(transcript.as_path()));
    if known.transcripts.is_empty() {
        let _ = file.remove();
    } else if file.load().as_ref() != Some(&known) {
        let _ = file.save(&known);
    }
}
