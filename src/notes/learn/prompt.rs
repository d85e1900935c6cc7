//! Builds the prompt that a writer reads on stdin. Text from a transcript or a note is escaped, so
//! that it cannot forge a section or a label.

use chrono::NaiveDate;
use serde::Serialize;

use super::known::KnownNote;
use crate::ids::NoteId;
use crate::session::cascade::frame::{escape_markup, frame};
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

fn json_line(value: &impl Serialize) -> String {
    escape_markup(&serde_json::to_string(value).unwrap_or_default())
}

impl Prompt {
    /// Builds the prompt for a slice. The facts, and then the notes, fill whatever room the
    /// dialogue leaves under `cap`. `notes` must be sorted best first.
    pub fn new(dialogue: &str, facts: &SessionFacts, notes: &[KnownNote], cap: usize) -> Self {
        let mut room = cap.saturating_sub(text::char_count(&frame("", dialogue)));
        let mut preface = format!("<session_facts>{}</session_facts>\n", json_line(facts));
        match room.checked_sub(text::char_count(&preface)) {
            Some(left) => room = left,
            None => preface.clear(),
        }
        let (listed, offered) = known_notes(notes, room);
        Self {
            text: frame(&(preface + &listed), dialogue),
            offered,
        }
    }

    /// Builds the prompt for a task of `notes tidy`, with as many of the notes as fit.
    pub fn about_notes(task: Task, notes: &[KnownNote], cap: usize) -> Self {
        let opening = format!("{OWN_RUN_MARKER} none; the task is \"{task}\".\n");
        let (listed, offered) = known_notes(notes, cap.saturating_sub(opening.len()));
        Self {
            text: opening + &listed,
            offered,
        }
    }
}

/// Returns the `<known_notes>` section with as many of the notes as fit in `room`, and their ids.
fn known_notes(notes: &[KnownNote], room: usize) -> (String, Vec<NoteId>) {
    let section = |lines: &str| format!("<known_notes>\n{lines}</known_notes>\n");
    let mut room = room.saturating_sub(section("").len());
    let mut lines = String::new();
    let mut offered = Vec::new();
    for note in notes {
        let line = json_line(note) + "\n";
        if let Some(left) = room.checked_sub(text::char_count(&line)) {
            room = left;
            lines.push_str(&line);
            offered.push(note.id.clone());
        }
    }
    if offered.is_empty() {
        return (String::new(), offered);
    }
    (section(&lines), offered)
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
