//! Handles the entries in which reflect asks for a skill to be refreshed.

use super::examine::Need;
use super::job::Job;
use super::judge::Verdict;
use super::profiles::Logins;
use crate::app::App;
use crate::reflect::skill::{self, editor};
use crate::store::attempt::Work;
use crate::store::ledger::outcome::Outcome;
use crate::store::queue::entry::Entry;
use crate::store::queue::priority::Priority;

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
            prompt: skill::skill_refresh(entry, &app.scrubber),
            work: Work::RefreshSkill,
            report: None,
        })),
        Err(objection) => {
            let message = format!("cannot refresh {}: {objection}", entry.transcript.display());
            Verdict::logged(Outcome::QuarantineSkillRefresh, message).into()
        }
    }
}
