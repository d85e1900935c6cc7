//! A person's changes to the guards. Nothing else can make one block.

use anyhow::{Result, bail, ensure};

use super::desk::{Changed, at_desk};
use crate::app::App;
use crate::guard::Guard;
use crate::model::guard::{GuardAction, Patterns};
use crate::notes::card::Standing;
use crate::notes::guard::{self, GuardKey};

/// Fails unless the patterns are sound and fit to be stored.
pub fn check(app: &App, patterns: &Patterns) -> Result<()> {
    ensure!(
        patterns.all().all(|it| !app.scrubber.changes(it)),
        "a pattern holds a secret or private text, which is never stored in a note"
    );
    Guard::new(patterns, GuardAction::default())?;
    Ok(())
}

/// Adds patterns to a note's guard, and sets its action if one is given.
pub fn add(
    app: &App,
    name: &str,
    patterns: &Patterns,
    action: Option<GuardAction>,
) -> Result<Changed> {
    at_desk(app, |desk| {
        let mut found = desk.find(name)?;
        ensure!(
            found.standing <= Standing::Held,
            "{} is not in use; accept it first",
            found.id
        );
        let (mut all, old_action) = match GuardKey::of(&found.note) {
            GuardKey::Sound(old) => (old.patterns(), old.action),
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
        check(app, &all)?;
        let new = Guard::new(&all, action.unwrap_or(old_action))?;
        guard::set(&mut desk.notes, &mut found.note, Some(&new))?;
        desk.report(&found.note.path)
    })
}

/// Takes the guards off notes, whose rules stay.
pub fn remove(app: &App, names: &[String]) -> Result<Vec<Changed>> {
    at_desk(app, |desk| {
        let mut notes = Vec::new();
        for named in desk.named(names)? {
            let found = desk.read(&named)?;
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
            guard::set(&mut desk.notes, &mut note, None)?;
            changed.push(desk.report(&note.path)?);
        }
        Ok(changed)
    })
}
