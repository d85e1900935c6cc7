//! The sessions that ended before anything learned from them, and what a backfill would cost.

use std::time::Duration;

use serde::Serialize;

use super::forecast::{self, Forecast};
use crate::app::App;
use crate::drain::sweep;
use crate::session::transcript::ended::ended_at;
use crate::sys::clock::{self, DAY};

#[derive(Serialize)]
pub struct PastSessions {
    pub sessions: usize,
    pub estimated_tokens: u64,
    #[serde(flatten)]
    pub forecast: Forecast,
    /// The period that holds all these sessions.
    #[serde(skip)]
    pub since: Duration,
    /// The `learn` command for that period.
    pub command: String,
}

/// Counts the sessions that a backfill would queue, and estimates the cost. Returns `None` if there
/// are none, or on an error, which other checks report.
pub fn past_sessions(app: &App) -> Option<PastSessions> {
    let swept = sweep::preview_backfill(app, Duration::MAX, &app.state.queue.lines().ok()?).ok()?;
    let settings = app.settings();
    let mut ages = Vec::new();
    for entry in &swept.entries {
        let ended = ended_at(entry.subject.name());
        ages.extend(ended.and_then(|time| clock::age(time, clock::now())));
    }

    // Add a day, so that the command still covers the same sessions tomorrow.
    let days = ages.iter().max()?.as_secs().div_ceil(DAY.as_secs()) + 1;
    let since = format!("{days}d");
    let flags = app.config.flags.global_arguments();
    let mut words = vec!["reflect-drain", "learn", "--since", &since];
    words.extend(flags.iter().map(String::as_str));
    Some(PastSessions {
        sessions: swept.entries.len(),
        estimated_tokens: swept.estimated_tokens,
        forecast: forecast::forecast(&swept, settings),
        since: Duration::from_secs(days * DAY.as_secs()),
        command: shlex::try_join(words).ok()?,
    })
}
