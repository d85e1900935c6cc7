//! The sessions that ended before anything learned from them, and what a backfill would cost.

use serde::Serialize;

use crate::app::App;
use crate::base::clock::{self, DAY};
use crate::base::disk;
use crate::intake::forecast::{self, Forecast};
use crate::intake::sweep;

#[derive(Serialize)]
pub struct PastSessions {
    pub sessions: usize,
    pub estimated_tokens: u64,
    #[serde(flatten)]
    pub forecast: Forecast,
    /// It queues exactly these.
    pub command: String,
}

/// `None` if there are none, or if a fault hides them; other checks report that.
pub fn past_sessions(app: &App) -> Option<PastSessions> {
    let swept = sweep::preview_backfill(app).ok()?;
    let times = swept
        .entries
        .iter()
        .map(|it| disk::modified_at(&it.transcript));
    let oldest = times.flatten().min()?;
    let age = clock::age(oldest, clock::now()).unwrap_or_default();
    // A day to spare, so that the command still holds tomorrow.
    let days = age.as_secs().div_ceil(DAY.as_secs()) + 1;
    Some(PastSessions {
        sessions: swept.entries.len(),
        estimated_tokens: swept.estimated_tokens,
        forecast: forecast::forecast(&swept, app.settings()),
        command: format!("reflect-drain sweep --since {days}d"),
    })
}
