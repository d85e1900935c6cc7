//! Chooses the steps that an undo takes back. Each function returns positions in the log, in order.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use super::log::{Actor, Operation, Step, StepRow};

/// Chooses what is left of an undo that was killed, if nothing has been done since.
pub fn unfinished_undo(rows: &[StepRow]) -> Option<Vec<usize>> {
    let Step::Undoing { steps } = &rows.last()?.did else {
        return None;
    };
    let left = Vec::from_iter((0..rows.len()).filter(|it| steps.contains(&rows[*it].step)));
    Some(left).filter(|left| !left.is_empty())
}

/// Chooses the last operation of a command or of the drain. A hub's sync only brings what was done on
/// another machine, so it is passed over.
pub fn last_operation(rows: &[StepRow]) -> Option<Vec<usize>> {
    let is_wanted = |row: &&StepRow| matches!(row.operation.by, Actor::Command | Actor::Drain);
    let last = rows.iter().rfind(is_wanted)?;
    Some(operation(rows, last.operation))
}

/// Chooses all that one operation did.
pub fn operation(rows: &[StepRow], operation: Operation) -> Vec<usize> {
    let mut steps = BTreeSet::from_iter(0..rows.len());
    steps.retain(|step| rows[*step].operation == operation);
    with_later_upkeep(rows, steps)
}

/// Chooses the last change to the note in `file`. That includes what its operation did to the notes
/// that are bound to it, such as the other half of a merge, and leaves out the operation's other notes.
pub fn last_change_to(rows: &[StepRow], file: &Path) -> Option<Vec<usize>> {
    let is_wanted =
        |row: &&StepRow| row.operation.by != Actor::Upkeep && result_of(row) == Some(file);
    let operation = rows.iter().rfind(is_wanted)?.operation;

    let mut steps_by_file = HashMap::<&Path, Vec<usize>>::new();
    for (step, row) in rows.iter().enumerate() {
        if row.operation == operation {
            for file in files_of(row) {
                steps_by_file.entry(file).or_default().push(step);
            }
        }
    }
    // A note that the operation only refers to binds nothing.
    for (step, row) in rows.iter().enumerate() {
        if row.operation == operation {
            for file in related_to(row) {
                steps_by_file
                    .entry(file)
                    .and_modify(|steps| steps.push(step));
            }
        }
    }

    let mut steps = BTreeSet::new();
    let mut files = vec![file];
    while let Some(file) = files.pop() {
        for step in steps_by_file.remove(file).unwrap_or_default() {
            steps.insert(step);
            files.extend(files_of(&rows[step]));
            files.extend(related_to(&rows[step]));
        }
    }
    Some(with_later_upkeep(rows, steps))
}

/// Adds the upkeep that has since been done to the files of `steps`.
fn with_later_upkeep(rows: &[StepRow], steps: BTreeSet<usize>) -> Vec<usize> {
    let mut files = HashSet::new();
    let mut all = Vec::new();
    for (step, row) in rows.iter().enumerate() {
        let is_in_the_way = row.operation.by == Actor::Upkeep
            && result_of(row).is_some_and(|it| files.contains(it));
        if steps.contains(&step) || is_in_the_way {
            files.extend(files_of(row));
            all.push(step);
        }
    }
    all
}

/// The file that has a step's note afterwards.
fn result_of(row: &StepRow) -> Option<&Path> {
    files_of(row).pop()
}

fn files_of(row: &StepRow) -> Vec<&Path> {
    match &row.did {
        Step::Wrote { file, .. } => vec![file],
        Step::Moved { from, to, .. } => vec![from, to],
        Step::Nothing | Step::Undoing { .. } | Step::Undid { .. } => Vec::new(),
    }
}

fn related_to(row: &StepRow) -> Vec<&Path> {
    match &row.did {
        Step::Wrote { related, .. } => related.iter().map(|file| file.as_path()).collect(),
        _ => Vec::new(),
    }
}
