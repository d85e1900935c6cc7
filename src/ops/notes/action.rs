//! One of the commands, done to notes that a person has picked from a list.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use strum::Display;

use super::{Movers, REFUSED, RETIRED_BY_HAND, guards};
use crate::app::App;
use crate::base::project::Project;
use crate::base::text;
use crate::notes::card::{Card, Standing};

/// The lock is given up after this many, so that a drain does not wait for thousands.
const NOTES_AT_ONCE: usize = 200;
pub const MAX_MERGED: usize = 25;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Action {
    Accept,
    Refuse,
    Pin,
    Unpin,
    Move,
    Merge,
    Retire,
    Restore,
    /// Take its guard off.
    Unguard,
}

/// What some actions need to know.
#[derive(Default)]
pub struct Particulars {
    /// Why notes are retired.
    pub reason: String,
    /// Where they are moved; `None` makes them global.
    pub project: Option<Project>,
}

impl Action {
    /// Whether it would change this note. Other notes in a selection are left as they are.
    pub fn applies_to(self, card: &Card) -> bool {
        let is_a_rule = card.has_rule && card.standing <= Standing::Held;
        match self {
            Self::Accept | Self::Refuse => card.standing == Standing::Held,
            Self::Pin => is_a_rule && !card.pinned,
            Self::Unpin => is_a_rule && card.pinned,
            Self::Move => is_a_rule,
            Self::Merge => card.standing == Standing::Live,
            Self::Retire => matches!(card.standing, Standing::Live | Standing::Quarantined),
            Self::Restore => card.standing > Standing::Held && card.standing != Standing::Applied,
            Self::Unguard => is_a_rule && (card.guard().is_some() || card.guard_flaw().is_some()),
        }
    }

    /// A merge keeps the first. Notes are named by their files, so one that has been accepted or
    /// retired meanwhile is not found, and nothing is done to it twice.
    pub fn carry_out(self, app: &App, cards: &[&Card], particulars: &Particulars) -> Result<()> {
        ensure!(
            self != Self::Merge || cards.len() <= MAX_MERGED,
            "no more than {MAX_MERGED} notes can be merged at once"
        );
        let files: Vec<_> = cards.iter().map(|card| card.file.clone()).collect();
        let mut done = 0;
        for some in files.chunks(NOTES_AT_ONCE) {
            let result = self.on_files(app, some, particulars);
            if done == 0 {
                result?;
            } else {
                result
                    .with_context(|| format!("it stopped after {}", text::counted(done, "note")))?;
            }
            done += some.len();
        }
        Ok(())
    }

    fn on_files(self, app: &App, files: &[String], particulars: &Particulars) -> Result<()> {
        let reason = match particulars.reason.trim() {
            "" => RETIRED_BY_HAND,
            given => given,
        };
        let project = particulars.project.as_ref();
        match self {
            Self::Accept | Self::Restore => super::accept(app, files).map(drop),
            Self::Refuse => super::retire(app, files, REFUSED).map(drop),
            Self::Pin => super::pin(app, files, true).map(drop),
            Self::Unpin => super::pin(app, files, false).map(drop),
            Self::Move => super::refile(app, &Movers::Named(files), project).map(drop),
            Self::Merge => super::merge(app, files).map(drop),
            Self::Retire => super::retire(app, files, reason).map(drop),
            Self::Unguard => guards::remove(app, files).map(drop),
        }
    }
}
