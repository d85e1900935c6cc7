//! The `sweep` command, as the user or a timer starts it.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::pause::SwitchedOff;
use crate::app::App;
use crate::harness::transcripts::Cleanup;
use crate::intake::forecast::{self, Forecast};
use crate::intake::sweep;
use crate::model::entry::Entry;

#[derive(Serialize)]
pub struct SweepReport {
    pub dry_run: bool,
    pub scanned: usize,
    pub sessions: usize,
    pub estimated_tokens: u64,
    #[serde(flatten)]
    pub forecast: Forecast,
    near_cleanup: usize,
    pub entries: Vec<Entry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unreadable: Vec<String>,
    /// The transcripts of `near_cleanup`, counted for each harness that is about to delete some.
    #[serde(skip)]
    pub cleanups: Vec<(Cleanup, usize)>,
}

/// Runs a sweep, unless sweeping is switched off. A dry run changes nothing, so it ignores the
/// switch.
pub fn sweep(app: &App, since: Option<Duration>) -> Result<Result<SweepReport, SwitchedOff>> {
    let settings = app.settings();
    if !settings.dry_run
        && let Some(reason) = sweep::switched_off(app, since.is_some())
    {
        return Ok(Err(SwitchedOff { reason }));
    }
    let swept = sweep::sweep(app, since)?;
    Ok(Ok(SweepReport {
        dry_run: settings.dry_run,
        scanned: swept.scanned,
        sessions: swept.entries.len(),
        estimated_tokens: swept.estimated_tokens,
        forecast: forecast::forecast(&swept, settings),
        near_cleanup: swept.near_cleanup.iter().map(|(_, count)| count).sum(),
        entries: swept.entries,
        unreadable: swept.unreadable,
        cleanups: swept.near_cleanup,
    }))
}
