//! Handles the entries in which reflect asks for a skill to be refreshed.

use std::path::Path;

use super::examine::Need;
use super::job::Job;
use super::judge::Verdict;
use super::profiles::Logins;
use super::writer::Writer;
use crate::app::App;
use crate::notes::learn::prompt;
use crate::store::attempt::Work;
use crate::store::ledger::outcome::Outcome;
use crate::store::queue::entry::Entry;
use crate::store::queue::priority::Priority;
use crate::sys::{disk, text};

const MAX_SKILL_BYTES: u64 = 1 << 20;

pub fn examine(app: &App, entry: &Entry) -> Need {
    if app.exclusion().has_folder(&entry.transcript) {
        return Verdict::logged(Outcome::SkipExcluded, "its project is excluded".into()).into();
    }
    match editor(app, &entry.transcript) {
        Ok(writer) => Need::Call(Box::new(Job {
            entry: entry.clone(),
            writer,
            profile: Logins::of(writer, &app.state).and_then(|it| it.own_profile()),
            priority: Priority::First,
            prompt: prompt::skill_refresh(entry, &app.scrubber),
            work: Work::RefreshSkill,
            report: None,
        })),
        Err(objection) => {
            let message = format!("cannot refresh {}: {objection}", entry.transcript.display());
            Verdict::logged(Outcome::QuarantineSkillRefresh, message).into()
        }
    }
}

/// The writer that may edit this skill, or why none may.
fn editor(app: &App, skill: &Path) -> Result<&'static dyn Writer, &'static str> {
    if !skill.ends_with("SKILL.md") || !skill.is_absolute() {
        return Err("it is not a SKILL.md");
    }
    let editor = app.main_writer();
    if !editor.traits().has_tools {
        return Err("only the `agentic` writer can edit a skill, and it is not chosen");
    }
    let Ok(Some(content)) = disk::read_text(skill, MAX_SKILL_BYTES) else {
        return Err("it cannot be read as text");
    };
    // The writer reads the skill itself, so one that the scrub would change cannot be sent.
    if app.scrubber.clean(&content) != text::printable(&content) {
        return Err("it holds a secret or a private span");
    }
    Ok(editor)
}
