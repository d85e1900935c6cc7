//! Finds what is broken, from the cheapest check to the dearest.

mod basics;
mod setup;
mod spending;

use serde::Serialize;

use crate::app::App;
use crate::base::clock::{self, Time};
use crate::base::named_enum;
use crate::model::installation::Installation;

named_enum! {
    pub enum Level {
        Ok = "ok",
        /// Worth knowing; the loop goes on.
        Warn = "warn",
        /// Something is wrong, but a later check may know why. Broken if none does.
        Symptom = "symptom",
        Broken = "broken",
    }
}

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub level: Level,
    /// A fixed name for what was found; empty when all is well.
    pub cause: &'static str,
    pub state: String,
    pub likely: String,
    pub fix: String,
}

impl Check {
    fn ok(state: impl Into<String>) -> Self {
        Self {
            name: "",
            level: Level::Ok,
            cause: "",
            state: state.into(),
            likely: String::new(),
            fix: String::new(),
        }
    }

    fn found(
        level: Level,
        cause: &'static str,
        state: impl Into<String>,
        likely: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self {
            name: "",
            level,
            cause,
            state: state.into(),
            likely: likely.into(),
            fix: fix.into(),
        }
    }

    fn broken(
        cause: &'static str,
        state: impl Into<String>,
        likely: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self::found(Level::Broken, cause, state, likely, fix)
    }

    fn warn(
        cause: &'static str,
        state: impl Into<String>,
        likely: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self::found(Level::Warn, cause, state, likely, fix)
    }
}

struct Patient<'a> {
    app: &'a App,
    now: Time,
    installation: Option<Installation>,
    /// Whether other programs may be run and large files read.
    thorough: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// What `status` can afford.
    Quick,
    FirstFault,
    All,
}

type Examine = fn(&Patient<'_>) -> Check;

const CHECKS: [(&str, Examine); 12] = [
    ("settings", basics::settings),
    ("switch", basics::switch),
    ("state", basics::state_folder),
    ("sessions", basics::sessions),
    ("lock", basics::lock),
    ("hooks", setup::hooks),
    ("timer", setup::timer),
    ("competition", setup::competition),
    ("writer", setup::writer),
    ("gates", spending::gates),
    ("answers", spending::answers),
    ("reflect", setup::reflect),
];

/// Every text is scrubbed and has `~` for the home folder, so it can go in a bug report.
pub fn examine(app: &App, depth: Depth) -> Vec<Check> {
    let patient = Patient {
        app,
        now: clock::now(),
        installation: app.state.installation.load(),
        thorough: depth != Depth::Quick,
    };
    let mut checks: Vec<Check> = Vec::new();
    for (name, examine) in CHECKS {
        let check = examine(&patient);
        let [state, likely, fix] = [check.state, check.likely, check.fix]
            .map(|text| crate::base::platform::without_home(&app.scrubber.clean(&text)));
        checks.push(Check {
            name,
            state,
            likely,
            fix,
            ..check
        });
        if check.level == Level::Broken && depth != Depth::All {
            break;
        }
    }
    let is_explained = checks.iter().any(|check| check.level == Level::Broken);
    for symptom in checks
        .iter_mut()
        .filter(|check| check.level == Level::Symptom)
    {
        if is_explained {
            *symptom = Check {
                name: symptom.name,
                ..Check::warn("", &symptom.state, "", "")
            };
        } else {
            symptom.level = Level::Broken;
        }
    }
    checks
}
