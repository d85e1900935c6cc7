//! The earlier versions of one note, as far back as the log of changes reaches.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::Result;
use memchr::memmem;

use super::log::{Operation, Step, StepRow};
use crate::notes::Notebook;
use crate::notes::file::note;
use crate::sys::clock::Time;
use crate::sys::{disk, json, lines};

#[derive(Clone)]
pub struct Version {
    /// The note's path, relative to the knowledge base.
    pub file: PathBuf,
    pub text: String,
}

/// What one operation did to the note.
pub struct LoggedChange {
    pub at: Time,
    pub operation: Operation,
    pub before: Version,
    pub after: Version,
    /// Whether `after` also has later changes that were not logged, as an editor's are not.
    pub has_later_edits: bool,
}

/// Returns the changes that led to the version `now` and were not undone, newest first.
pub fn changes_before(notebook: &Notebook, mut now: Version) -> Result<Vec<LoggedChange>> {
    let Some(log) = disk::open(&notebook.change_log)? else {
        return Ok(Vec::new());
    };
    let mut changes: Vec<LoggedChange> = Vec::new();
    let mut undone = HashSet::new();
    let mut name = serde_json::to_vec(&now.file)?;
    lines::backwards(&log, json::MAX_ROW_BYTES, |line| {
        // Most rows are about other notes, and are not worth parsing.
        if memmem::find(line, &name).is_none() && memmem::find(line, b"\"undid\"").is_none() {
            return ControlFlow::Continue(());
        }
        let row = json::parse_row::<StepRow>(line);
        let Some(row) = row.filter(|row| !undone.contains(&row.step)) else {
            return ControlFlow::Continue(());
        };
        let after = now.clone();
        let mut has_later_edits = false;
        match row.did {
            Step::Moved { from, to, .. } if to == now.file => {
                name = serde_json::to_vec(&from).unwrap_or_default();
                now.file = from;
            }
            Step::Wrote {
                file,
                before,
                written,
                ..
            } if file == now.file => {
                let Some(before) = before else {
                    return ControlFlow::Break(());
                };
                has_later_edits = written != note::version_of(&now.text);
                now.text = before.text;
            }
            Step::Undid { .. } => {
                undone.insert(row.step);
                return ControlFlow::Continue(());
            }
            _ => return ControlFlow::Continue(()),
        }
        match changes.last_mut() {
            Some(last) if last.operation == row.operation => {
                last.before = now.clone();
                last.has_later_edits |= has_later_edits;
            }
            _ => changes.push(LoggedChange {
                at: row.ts,
                operation: row.operation,
                before: now.clone(),
                after,
                has_later_edits,
            }),
        }
        ControlFlow::Continue(())
    })?;
    Ok(changes)
}
