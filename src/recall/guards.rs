//! The notes whose guards stop a tool call, and what the agent is told of that.

use std::cmp::Reverse;

use anyhow::Result;
use serde::Serialize;

use super::{rule_of, sendable};
use crate::app::App;
use crate::base::project::Project;
use crate::base::text;
use crate::guard::{Call, Guard};
use crate::model::guard::GuardAction;
use crate::model::names::NoteId;
use crate::notes::card::Standing;
use crate::notes::catalog::{Catalog, Entry, Number};
use crate::notes::guard::GuardKey;
use crate::scrub::tags::{self, RECALL_TAG};

/// Within what every harness passes on.
const REASON_BYTES: usize = 8000;

const OPENING: &str = "This call was not run, because of the user's notes from earlier sessions:";
const AFTER_REMINDER: &str = "Follow them. Only if the user has asked for this very call, or the \
                              notes do not fit it, make it again and it will run.";
const AFTER_BLOCK: &str = "The user has blocked such calls, so trying again will not help. Follow \
                           the notes and look for no way around them; if you cannot, ask the user.";

/// A note whose guard matches a call.
#[derive(Serialize)]
pub struct Stop {
    pub id: NoteId,
    /// Scrubbed.
    pub rule: String,
    pub action: GuardAction,
}

/// Those that block come first. `guards` are the catalog's.
pub fn stops(
    app: &App,
    catalog: &Catalog,
    guards: &[(Number, Guard)],
    project: Option<&Project>,
    call: &Call<'_>,
) -> Result<Vec<Stop>> {
    let applying = sendable(catalog, project, Standing::Live, app.exclusion()).notes;
    let mut matching = Vec::new();
    for (note, guard) in guards {
        if applying.binary_search(note).is_ok() && guard.matches(call) {
            matching.push(*note);
        }
    }
    let mut stops = Vec::new();
    for entry in catalog.entries(&matching)? {
        stops.extend(confirmed(app, catalog, entry, call));
    }
    stops.sort_by_key(|stop| Reverse(stop.action));
    Ok(stops)
}

/// The note's file has the last word, so a guard that was taken out by hand stops nothing more.
fn confirmed(app: &App, catalog: &Catalog, entry: Entry, call: &Call<'_>) -> Option<Stop> {
    let note = catalog.read_if_live(&entry)?;
    let guard = GuardKey::of(&note).sound()?;
    if !guard.matches(call) {
        return None;
    }
    Some(Stop {
        id: entry.id,
        rule: rule_of(&note, &app.scrubber),
        action: guard.action,
    })
}

/// The reason for denying a call. It is wrapped in a tag that the cascade strips, so that it is
/// never learned again.
pub fn reason(stops: &[Stop]) -> String {
    let mut lines = String::new();
    for (position, stop) in stops.iter().enumerate() {
        let line = format!("- {} (note {})", stop.rule, text::one_line(&stop.id.0));
        if lines.len() + line.len() > REASON_BYTES {
            lines += &format!("- and {} more\n", stops.len() - position);
            break;
        }
        lines += &(tags::defuse_tags(&line) + "\n");
    }
    let is_blocked = stops.iter().any(|it| it.action == GuardAction::Block);
    let advice = if is_blocked {
        AFTER_BLOCK
    } else {
        AFTER_REMINDER
    };
    format!("<{RECALL_TAG}>\n{OPENING}\n{lines}{advice}\n</{RECALL_TAG}>")
}
