//! The user's changes to guards. Nothing else can set a guard to block.

use anyhow::{Result, bail, ensure};

use super::key::{self, GuardKey};
use crate::guard::Guard;
use crate::guard::patterns::{GuardAction, Patterns};
use crate::notes::edit::locked::{ChangedNote, Editor, LockedNotes, NoteRef, with_locked_notes};
use crate::notes::edit::own_words;
use crate::project::Project;

/// Adds a rule with a guard, and puts it into use. The note is global if `project` is `None`.
pub fn add_with_rule(
    editor: Editor<'_>,
    rule: &str,
    project: Option<Project>,
    patterns: &Patterns,
    action: Option<GuardAction>,
) -> Result<ChangedNote> {
    // Validate the patterns first, so that a bad pattern leaves no note behind.
    Guard::new_without_secrets(patterns, action.unwrap_or_default(), editor.scrubber)?;
    let added = own_words::add(editor, rule, project, own_words::RuleExtra::Guard)?;
    add(editor, &added.changed.note.id.0, patterns, action)
}

/// Adds patterns to a note's guard, and sets its action if one is given.
pub fn add(
    editor: Editor<'_>,
    name: &str,
    patterns: &Patterns,
    action: Option<GuardAction>,
) -> Result<ChangedNote> {
    with_locked_notes(editor, |locked| {
        let mut found = locked.find(name)?;
        ensure!(
            found.standing.is_live_or_held(),
            "{} is not in use; accept it first",
            found.id
        );
        let (mut all, old_action) = match GuardKey::of(&found.note) {
            GuardKey::Valid(old) => (old.patterns(), old.action),
            GuardKey::Broken(flaw) => bail!("{}: {flaw}", found.note.path.display()),
            GuardKey::Absent | GuardKey::Off => {
                ensure!(
                    found.note.front.has_rule(),
                    "{} has no rule to guard",
                    found.id
                );
                Default::default()
            }
        };
        all.add(patterns);
        let new = Guard::new_without_secrets(&all, action.unwrap_or(old_action), editor.scrubber)?;
        key::set(&mut locked.notes, &mut found.note, Some(&new))?;
        locked.report(&found.note.path)
    })
}

/// Gives a note this guard in place of the one that it has. Fails with `StaleEdit` unless that one
/// still has the [`Guard::stamp`] `old_stamp`, which is empty for no guard.
#[cfg(feature = "serve")]
pub fn replace(editor: Editor<'_>, name: &str, old_stamp: &str, new: &Guard) -> Result<()> {
    with_locked_notes(editor, |locked| {
        let mut note = locked.find(name)?.note;
        let old = GuardKey::of(&note).into_valid();
        if old.map(|old| old.stamp()).unwrap_or_default() != old_stamp {
            bail!(crate::notes::edit::amend::StaleEdit(note.path));
        }
        key::set(&mut locked.notes, &mut note, Some(new))
    })
}

/// Removes the guards from the named notes, and keeps their rules.
pub fn remove(editor: Editor<'_>, names: &[String]) -> Result<Vec<ChangedNote>> {
    with_locked_notes(editor, |locked| {
        remove_all(locked, &locked.resolve_names(names)?)
    })
}

pub fn remove_all(locked: &mut LockedNotes<'_>, guarded: &[NoteRef]) -> Result<Vec<ChangedNote>> {
    let mut notes = Vec::new();
    for named in guarded {
        let found = locked.read(named)?;
        let has_none = matches!(GuardKey::of(&found.note), GuardKey::Absent);
        ensure!(!has_none, "{} has no guard", found.id);
        ensure!(
            found.note.front.has_rule(),
            "{} only proposes a guard; `notes retire` refuses that",
            found.id
        );
        notes.push(found.note);
    }
    let mut changed = Vec::new();
    for mut note in notes {
        key::set(&mut locked.notes, &mut note, None)?;
        changed.push(locked.report(&note.path)?);
    }
    Ok(changed)
}
