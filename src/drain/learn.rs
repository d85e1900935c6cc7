//! The `learn` command: past sessions, learned from at once, for a price that the user has approved.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, bail};
use serde::Serialize;

use super::gates::hold::{Cause, Hold};
use super::job_queue::JobQueue;
use super::summary::Summary;
use super::sweep::{self, forecast};
use super::{Progress, Request, start, writer};
use crate::app::App;
use crate::config::Share;
use crate::session::transcript::ended::ended_at;
use crate::store::ledger::usage::Usage;
use crate::store::queue::entry::Entry;
use crate::sys::interrupt;

/// What a call may need besides its slice: the notes that the writer is shown, which grow during the
/// run, and a long answer.
const KNOWN_NOTES_TOKENS: u64 = 4000;
const LONG_ANSWER_TOKENS: u64 = 1000;

const LOCK_POLL: Duration = Duration::from_secs(1);

/// The caps of one run.
#[derive(Clone, Copy, Serialize)]
pub struct Approval {
    #[serde(rename = "max_calls")]
    pub calls: u64,
    /// `None` if no writer has a price.
    #[serde(rename = "max_usd")]
    pub usd: Option<f64>,
    /// False with a hub, whose budget is for all machines and still holds.
    pub replaces_daily_caps: bool,
}

/// What `learn` would do, for the user to approve.
#[derive(Serialize)]
pub struct Offer {
    pub sessions: usize,
    pub estimated_usd: f64,
    #[serde(flatten)]
    pub caps: Approval,
    /// Where the excerpts go, each worded to complete the sentence "An excerpt …".
    #[serde(skip)]
    pub destinations: BTreeSet<String>,
    /// An error message for each transcript folder that could not be read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unreadable: Vec<String>,
    #[serde(skip)]
    entries: Vec<Entry>,
}

/// Finds the sessions of this period that have unread turns, queued or not, and prices them. Changes
/// nothing.
pub fn offer(app: &App, since: Duration) -> Result<Offer> {
    if let Some(hold) = Hold::switched_off(&app.config, &app.state.pause) {
        bail!("nothing was done: {}", hold.reason);
    }
    let settings = app.settings();
    let mut swept = sweep::preview_backfill(app, since, &[])?;
    let (calls, estimated_usd) = forecast::price(&swept, settings, Usage::guessed);
    let (_, highest_usd) = forecast::price(&swept, settings, |tokens| Usage {
        cache_creation: tokens + KNOWN_NOTES_TOKENS,
        output: LONG_ANSWER_TOKENS,
        ..Usage::default()
    });
    // A later session may reverse what an earlier one taught.
    swept
        .entries
        .sort_by_cached_key(|entry| ended_at(entry.subject.name()));
    let mut destinations = BTreeSet::new();
    for entry in &swept.entries {
        destinations
            .insert(writer::for_harness(settings, entry.harness_name()).destination(settings));
    }
    Ok(Offer {
        sessions: swept.entries.len(),
        estimated_usd,
        caps: Approval {
            // A cap of no calls would stop a free writer too.
            calls: calls.max(1),
            usd: (highest_usd > 0.0).then(|| (highest_usd * 100.0).ceil() / 100.0),
            replaces_daily_caps: !app.state.hub.is_joined(&app.config),
        },
        destinations,
        unreadable: swept.unreadable,
        entries: swept.entries,
    })
}

/// Learns from the sessions of an offer that the user has approved. `on_wait` is called once if
/// another drain must end first.
pub fn run(
    app: &mut App,
    queue: &'static dyn JobQueue,
    offer: &Offer,
    on_wait: impl FnOnce(),
    progress: &mut dyn FnMut(&App, Progress<'_>),
) -> Result<Summary> {
    if offer.caps.replaces_daily_caps {
        let settings = &mut app.config.settings;
        settings.daily_max = u32::MAX.into();
        (settings.daily_usd, settings.daily_tokens) = (None, None);
        settings.calls_per_hour = None;
        settings.backfill_share = Share(1.0);
    }
    interrupt::catch_signals_patiently()?;
    let mut on_wait = Some(on_wait);
    loop {
        let request = Request {
            entries: offer.entries.clone(),
            approval: Some(offer.caps),
            ..Request::new(queue)
        };
        let summary = start::run(app, request, &mut |step| progress(app, step));
        let cause = summary.stopped.as_ref().map(|hold| hold.cause);
        if cause != Some(Cause::Locked) || interrupt::requested() {
            return Ok(summary);
        }
        if let Some(on_wait) = on_wait.take() {
            on_wait();
        }
        std::thread::sleep(LOCK_POLL);
    }
}
