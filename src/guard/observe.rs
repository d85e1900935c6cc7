//! What a guard sees in one tool call: its triggers, and the steps that its conditions ask about.
//! The session's record plays no part here, so a hook that sees nothing need not lock that record.

use std::path::Path;

use super::Guard;
use super::call::ParsedToolCall;
use super::command::glob_matches;
use super::edit::{EditedFile, FileEdit, PathPattern};
use super::patterns::{FINISH_KEY, GuardAction};
use super::shell::{self, SimpleCommand};
use crate::session::record::guards::MatchKey;

/// Made-up file names which, with `PROBE_TEXT`, detect a guard that matches every edit. They
/// contain every letter and digit but no word, so no real rule can be about them.
const PROBE_FILES: [&str; 5] = [
    "zyxwvutsrqponm.lkjihgfedcba",
    "zq/zq.zq",
    "zq.zq",
    "zq.zqx",
    "zq.zqxj",
];
const PROBE_TEXT: &str = "zyxwvutsrqponmlkjihgfedcba 9876543210\nZYXWVUTSRQPONMLKJIHGFEDCBA\n\n  zq.wv(jx, qy) = {zq};\nzq";

/// The facts about folders that matching one guard needs. Each is asked for only after a pattern has
/// matched, since looking it up may be slow.
pub trait Places {
    /// Whether the guard's note applies in the session's project.
    fn applies_in_session(&self) -> bool;

    /// Whether the guard's note applies in the project of this folder.
    fn applies_in(&self, folder: &Path) -> bool;

    /// The branch that is checked out in this folder.
    fn branch(&self, folder: &Path) -> Option<String>;
}

/// The places of a guard that applies everywhere, on no branch.
pub struct Everywhere;

impl Places for Everywhere {
    fn applies_in_session(&self) -> bool {
        true
    }

    fn applies_in(&self, _: &Path) -> bool {
        true
    }

    fn branch(&self, _: &Path) -> Option<String> {
        None
    }
}

/// One thing that a guard sees. Each key is that of the pattern which matched.
pub enum Observation {
    /// The moment that the guard is for. `except` and `branch` hold.
    Trigger(Trigger),
    /// A command of `unless_ran`.
    Ran(MatchKey),
    /// An edit of a file of `edited`.
    Edited(MatchKey),
    /// An edit of a file of `unless_edited`.
    Excused(MatchKey),
}

#[derive(Clone)]
pub struct Trigger {
    /// Identifies the command, the file or the tool call, so that a retry is recognised.
    pub key: MatchKey,
    /// The pattern that matched.
    pub pattern: String,
    /// Describes what matched. The text is not scrubbed.
    pub what: String,
}

impl Trigger {
    fn new(pattern: &str, what: String) -> Self {
        Self {
            key: MatchKey::of("call", &what),
            pattern: pattern.to_owned(),
            what,
        }
    }
}

pub(super) fn ran_key(pattern: &str) -> MatchKey {
    MatchKey::of("unless_ran", pattern)
}

pub(super) fn edited_key(pattern: &str) -> MatchKey {
    MatchKey::of("edited", pattern)
}

pub(super) fn excused_key(pattern: &str) -> MatchKey {
    MatchKey::of("unless_edited", pattern)
}

impl Guard {
    /// Returns what the guard sees in a call, in the order in which it counts.
    pub fn observe(&self, call: &ParsedToolCall<'_>, places: &dyn Places) -> Vec<Observation> {
        let mut seen = Vec::new();
        self.observe_tool(call, places, &mut seen);
        for position in 0..call.commands.len() {
            self.observe_command(call, position, places, &mut seen);
        }
        // A patch that changes both the schema and its migration is fine, in either order.
        for edit in &call.edits {
            if let Some(pattern) = first_matching_step(&self.unless_edited, &edit.target, places) {
                seen.push(Observation::Excused(excused_key(pattern)));
            }
        }
        for edit in &call.edits {
            self.observe_edit(edit, places, &mut seen);
        }
        seen
    }

    /// Returns what the guard sees when the agent, which works in `folder`, is about to end its turn.
    pub fn observe_finish(&self, folder: &Path, places: &dyn Places) -> Vec<Observation> {
        if self.finish
            && self.action == GuardAction::Remind
            && self.is_on_branch(|| places.branch(folder))
        {
            let trigger = Trigger::new(FINISH_KEY, "the end of a turn".into());
            return vec![Observation::Trigger(trigger)];
        }
        Vec::new()
    }

    fn observe_tool(
        &self,
        call: &ParsedToolCall<'_>,
        places: &dyn Places,
        seen: &mut Vec<Observation>,
    ) {
        let tool = call.tool;
        let applies = || places.applies_in_session() || places.applies_in(call.folder);
        let mut exceptions = self.exceptions.iter().flat_map(|it| &it.call);
        if let Some(pattern) = self.tools.iter().find(|it| it.matches_tool(tool))
            && !exceptions.any(|it| it.matches_tool(tool))
            && applies()
            && self.is_on_branch(|| places.branch(call.folder))
        {
            seen.push(Observation::Trigger(Trigger {
                key: MatchKey::of(&tool.name, &tool.arguments.to_string()),
                pattern: pattern.written.clone(),
                what: format!("a call of {}", tool.name),
            }));
        }
        for step in &self.unless_ran {
            if step.matches_tool(tool) && applies() {
                seen.push(Observation::Ran(ran_key(&step.written)));
            }
        }
    }

    fn observe_command(
        &self,
        call: &ParsedToolCall<'_>,
        position: usize,
        places: &dyn Places,
        seen: &mut Vec<Observation>,
    ) {
        let command = &call.commands[position];
        // A `cd` may fail, so the agent's own folder counts too.
        let applies = || {
            places.applies_in_session()
                || places.applies_in(&call.folder_of(command))
                || places.applies_in(call.folder)
        };
        let branch = || match call.branch_switched_to(position) {
            Some(branch) => Some(branch.to_owned()),
            None => places.branch(&call.folder_of(command)),
        };
        if let Some(pattern) = self.commands.iter().find(|it| it.matches_command(command))
            && !call.with_wrappers(command).any(|it| self.excepts(it))
            && applies()
            && self.is_on_branch(branch)
        {
            let what = shell::display_command(&command.words);
            seen.push(Observation::Trigger(Trigger::new(&pattern.written, what)));
        }
        for step in &self.unless_ran {
            if step.matches_command(command) && applies() {
                seen.push(Observation::Ran(ran_key(&step.written)));
            }
        }
    }

    fn excepts(&self, command: &SimpleCommand) -> bool {
        let mut exceptions = self.exceptions.iter().flat_map(|it| &it.call);
        exceptions.any(|it| it.matches_command(command))
    }

    fn observe_edit(&self, edit: &FileEdit<'_>, places: &dyn Places, seen: &mut Vec<Observation>) {
        let file = &edit.target;
        let mut exceptions = self.exceptions.iter().flat_map(|it| &it.file);
        if exceptions.any(|it| it.matches(file, &Everywhere)) {
            return;
        }
        // A retry is known by its file and its offending line, since an agent may reword the rest.
        let trigger = |(pattern, line): (&str, &str)| {
            self.is_on_branch(|| places.branch(file.folder())).then(|| {
                Observation::Trigger(Trigger {
                    key: MatchKey::of(&file.path.to_string_lossy(), line.trim()),
                    pattern: pattern.to_owned(),
                    what: format!("an edit of {}", file.name()),
                })
            })
        };
        seen.extend(self.match_edit(edit, places).and_then(trigger));
        if let Some(pattern) = first_matching_step(&self.edited, file, places) {
            seen.push(Observation::Edited(edited_key(pattern)));
            // Nothing can be mentioned at the end of a turn, so the edit that leads there gets it.
            if self.finish && self.action == GuardAction::Mention {
                seen.extend(trigger((pattern, "")));
            }
        }
    }

    pub(super) fn is_for_edits(&self) -> bool {
        !self.paths.is_empty() || !self.texts.is_empty()
    }

    /// Returns the `text` pattern by which an edit matches, with the line that it matches. A guard that
    /// has no `text` gives its `path` pattern and an empty line.
    fn match_edit<'a>(
        &'a self,
        edit: &'a FileEdit<'_>,
        places: &dyn Places,
    ) -> Option<(&'a str, &'a str)> {
        let path = first_matching(&self.paths, &edit.target, places);
        if self.texts.is_empty() || (path.is_none() && !self.paths.is_empty()) {
            return path.map(|pattern| (pattern, ""));
        }
        let mut texts = self.texts.iter();
        let found = texts.find_map(|it| Some((&*it.written, it.matching_line(edit.added())?)))?;
        let applies = path.is_some()
            || places.applies_in_session()
            || places.applies_in(edit.target.folder());
        applies.then_some(found)
    }

    fn is_on_branch(&self, current: impl FnOnce() -> Option<String>) -> bool {
        let matches = |branch: String| self.branches.iter().any(|it| glob_matches(it, &branch));
        self.branches.is_empty() || current().is_some_and(matches)
    }

    /// Whether the guard would fire at arbitrary edits in the project at `root`, whatever the branch
    /// and whatever has been done. A command pattern cannot be that wide, since it names a program.
    pub fn matches_everything(&self, root: &Path) -> bool {
        if !self.branches.is_empty() || self.has_steps() {
            return false;
        }
        PROBE_FILES.iter().any(|name| {
            let edit = FileEdit::new(EditedFile::new(name.as_ref(), root, root), "", PROBE_TEXT);
            self.match_edit(&edit, &Everywhere).is_some()
                || (self.finish
                    && first_matching(&self.edited, &edit.target, &Everywhere).is_some())
        })
    }
}

fn first_matching<'a>(
    patterns: &'a [PathPattern],
    file: &EditedFile,
    places: &dyn Places,
) -> Option<&'a str> {
    let pattern = patterns.iter().find(|it| it.matches(file, places))?;
    Some(&pattern.written)
}

/// Like [`first_matching`], but a scratch file outside every project counts only for an absolute glob.
fn first_matching_step<'a>(
    patterns: &'a [PathPattern],
    file: &EditedFile,
    places: &dyn Places,
) -> Option<&'a str> {
    let counts = |it: &PathPattern| it.is_absolute() || file.is_in_a_project();
    let pattern = patterns
        .iter()
        .find(|it| it.matches(file, places) && counts(it))?;
    Some(&pattern.written)
}
