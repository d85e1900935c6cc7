//! Builds the prompt that a writer reads on stdin. Text from a transcript or a note is escaped, so
//! that it cannot forge a section or a label.

use chrono::NaiveDate;
use serde::Serialize;

use super::known::KnownLines;
use crate::ids::NoteId;
use crate::session::cascade::frame::{frame, json_line};
use crate::session::cascade::shown::CallDigest;
use crate::session::transcript::OWN_RUN_MARKER;
use crate::store::attempt::Task;
use crate::sys::text;

pub struct Prompt {
    pub text: String,
    /// The ids of the known notes that fitted into the prompt.
    pub offered: Vec<NoteId>,
}

/// Where and when a session took place, and what it ran.
#[derive(Default, Serialize)]
pub struct SessionFacts {
    /// The project's name, already scrubbed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date: Option<NaiveDate>,
    #[serde(flatten)]
    pub calls: CallDigest,
}

impl Prompt {
    /// Builds the prompt for a slice. The facts, and then the notes, fill whatever room the
    /// dialogue leaves under `cap`. `known` is told how many characters its lines may take.
    pub fn new(
        dialogue: &str,
        facts: &SessionFacts,
        known: impl FnOnce(usize) -> KnownLines,
        cap: usize,
    ) -> Self {
        let mut room = cap.saturating_sub(text::char_count(&frame("", dialogue)));
        let mut preface = format!("<session_facts>{}</session_facts>\n", json_line(facts));
        match room.checked_sub(text::char_count(&preface)) {
            Some(left) => room = left,
            None => preface.clear(),
        }
        let (listed, offered) = known_notes(known, room);
        Self {
            text: frame(&(preface + &listed), dialogue),
            offered,
        }
    }

    /// Builds the prompt for a task of `notes tidy`, with as many notes as fit.
    pub fn about_notes(task: Task, known: impl FnOnce(usize) -> KnownLines, cap: usize) -> Self {
        let task = match task {
            Task::Contradictions => "duplicates and contradictions",
            Task::Summary => "summary",
        };
        let opening = format!("{OWN_RUN_MARKER} none; the task is \"{task}\".\n");
        let (listed, offered) = known_notes(known, cap.saturating_sub(opening.len()));
        Self {
            text: opening + &listed,
            offered,
        }
    }
}

/// Returns a `<known_notes>` section that fits in `room`, and the ids of its notes.
fn known_notes(known: impl FnOnce(usize) -> KnownLines, room: usize) -> (String, Vec<NoteId>) {
    let section = |lines: &str| format!("<known_notes>\n{lines}</known_notes>\n");
    let lines = known(room.saturating_sub(section("").len()));
    if lines.ids.is_empty() {
        return Default::default();
    }
    (section(&lines.text), lines.ids)
}

/// Returns a writer's output `said` without any echo of the prompt, even a truncated echo.
pub fn without_echo(said: &str) -> String {
    let starts = [
        OWN_RUN_MARKER,
        "<session_facts>",
        "<known_notes>",
        "<transcript>",
    ]
    .into_iter()
    .filter_map(|opening| said.find(opening));
    let Some(start) = starts.min() else {
        return said.to_owned();
    };
    let echo = &said[start..];
    let after = echo
        .rsplit_once("</transcript>")
        .or_else(|| {
            echo.rsplit_once("</known_notes>")
                .filter(|_| !echo.contains("<transcript>"))
        })
        .map_or("", |(_, after)| after);
    [&said[..start], after].concat()
}
