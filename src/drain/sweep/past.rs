//! The sessions that ended before anything learned from them, and what a backfill would cost.

use serde::Serialize;

use super::forecast::{self, Forecast};
use crate::app::App;
use crate::drain::sweep;
use crate::sys::clock::{self, DAY};
use crate::sys::disk;

#[derive(Serialize)]
pub struct PastSessions {
    pub sessions: usize,
    pub estimated_tokens: u64,
    #[serde(flatten)]
    pub forecast: Forecast,
    /// The `sweep --since` command that queues exactly these sessions.
    pub command: String,
}

/// Counts the sessions that a backfill would queue, and estimates the cost. Returns `None` if there
/// are none, or on an error, which other checks report.
pub fn past_sessions(app: &App) -> Option<PastSessions> {
    let swept = sweep::preview_backfill(app).ok()?;
    let settings = app.settings();
    let mut ages = Vec::new();
    for entry in &swept.entries {
        let modified = disk::modified_at(entry.subject.name());
        ages.extend(modified.and_then(|time| clock::age(time, clock::now())));
    }

    // Add a day, so that the command still covers the same sessions tomorrow.
    let days = ages.iter().max()?.as_secs().div_ceil(DAY.as_secs()) + 1;
    let since = format!("{days}d");
    let flags = app.config.flags.global_arguments();
    let mut words = vec!["reflect-drain", "sweep", "--since", &since];
    words.extend(flags.iter().map(String::as_str));
    Some(PastSessions {
        sessions: swept.entries.len(),
        estimated_tokens: swept.estimated_tokens,
        forecast: forecast::forecast(&swept, settings),
        command: shlex::try_join(words).ok()?,
    })
}
