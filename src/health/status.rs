//! The figures of `status`.

use anyhow::Result;
use chrono::{Days, NaiveDate};
use serde::Serialize;

use super::Depth;
use super::doctor::{self, CheckView};
use crate::app::App;
use crate::config::Config;
use crate::drain::gates::accounts::AllGates;
use crate::drain::gates::budget::Spend;
use crate::drain::gates::hold::Hold;
use crate::drain::gates::{Gates, quota};
use crate::drain::report::queue;
use crate::drain::report::waiting::{self, DelayedEntries};
use crate::drain::writer;
use crate::health;
use crate::notes::index::Index;
use crate::notes::index::card::Standing;
use crate::notes::report::stats::{self, NoteStats};
use crate::scrub::Scrubber;
use crate::store::errors::condition::{BadgeWord, Condition, Level, Topic};
use crate::store::hub::job::JobState;
use crate::store::hub::view::{self, HubView};
use crate::store::ledger::Ledger;
use crate::store::{State, installation};
use crate::sys::clock::Time;
use crate::sys::text;

pub(super) const CHART_DAYS: u64 = 14;

#[derive(Serialize)]
pub struct Status {
    pub healthy: bool,
    /// The first check that is broken.
    pub problem: Option<CheckView>,
    /// The first check that has a warning, if none is broken.
    pub warning: Option<CheckView>,
    /// Whether something is broken that keeps a run from learning.
    #[serde(skip)]
    pub is_stopped: bool,
    /// Whether no hook is registered, so that a session's end starts nothing.
    #[serde(skip)]
    pub has_no_hooks: bool,
    pub queued: usize,
    pub oldest_queued: Option<Time>,
    pub archived: usize,
    /// The hub, if there is one. Its jobs are also counted in `queued` and `archived`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hub: Option<HubView>,
    pub today: Spend,
    pub caps: Caps,
    pub quota: Vec<QuotaWindowView>,
    /// Why the breaker is open; `None` when it is closed.
    pub breaker: Option<String>,
    pub last_success: Option<Time>,
    /// What the next call waits for.
    pub hold: Option<Hold>,
    /// The queued work that a gate holds back.
    pub held: Vec<DelayedEntries>,
    pub notes: usize,
    pub notes_held: usize,
    /// Statistics on whether the notes work. Only the notes whose lesson had to be repeated are
    /// listed.
    pub note_events: NoteStats,
    pub unacked_errors: usize,
    /// The successes and failures of each recent day, oldest first and ending today.
    pub days: Vec<DayCounts>,
}

/// The limits of the budget. Each is for a day, unless its name says otherwise.
#[derive(Serialize)]
pub struct Caps {
    pub calls: u64,
    pub tokens: Option<u64>,
    pub usd: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub monthly_usd: Option<f64>,
}

/// The current reading of one quota window.
#[derive(Serialize)]
pub struct QuotaWindowView {
    /// The account whose subscription the window belongs to.
    pub account: &'static str,
    pub name: &'static str,
    pub status: String,
    pub utilization: Option<f64>,
    pub expires: Time,
}

/// The number of successes and of failed tries on one day.
#[derive(Serialize)]
pub struct DayCounts {
    pub day: NaiveDate,
    pub successes: u64,
    pub failures: u64,
}

pub fn status(app: &App) -> Status {
    let checks = doctor::checks(&app.scrubber, &health::assess(app, Depth::Usual));
    status_of(
        &app.config,
        &app.state,
        &app.scrubber,
        &checks,
        Index::open_read_only(&app.notebook).ok().as_ref(),
    )
}

/// Builds the status from health checks that have already run. `index` is `None` if the notes
/// cannot be listed.
pub(super) fn status_of(
    config: &Config,
    state: &State,
    scrubber: &Scrubber,
    checks: &[CheckView],
    index: Option<&Index>,
) -> Status {
    let settings = &config.settings;
    // An unreadable file gets a default value here. The health checks report it, with its fix.
    let timer = installation::timer_settings(config, &state.installation);
    let all = AllGates::of_timer(config, state, &timer)
        .unwrap_or_else(|_| AllGates::of_timer_without_spend(config, state, &timer));
    let first = |level| checks.iter().find(|check| check.level == level).cloned();
    let problem = first(Level::Broken);
    let warning = first(Level::Warn).filter(|_| problem.is_none());
    let breakers: Vec<_> = all.iter().filter_map(Gates::breaker_cause).collect();
    let mut queued = state.queue.lines().unwrap_or_default();
    let lanes = waiting::lanes(config, state, &queued, &timer);
    let hub = view::view(config, &state.hub, &writer::signatures(&config.settings));
    let queued_count = queued
        .len()
        .saturating_add(hub.as_ref().map_or(0, HubView::open_jobs));
    for (line, job) in view::jobs(config, state) {
        if job.state != JobState::Archived {
            queued.push(line);
        }
    }
    let (days, last_success) =
        history(&state.ledger, all.first.now.date_naive()).unwrap_or_default();
    let mut archived = queue::archived(config, state).unwrap_or_default();
    archived.retain(|line| line.hub.is_none());
    let cards = index.map(Index::cards).unwrap_or_default();
    let count = |standing| cards.iter().filter(|it| it.standing == standing).count();
    let failures = index.and_then(|index| stats::of_failures(state, scrubber, index).ok());
    let not_installed = Condition::NotInstalled.display().cause;

    Status {
        healthy: problem.is_none(),
        problem,
        warning,
        is_stopped: checks.iter().any(stops_runs),
        has_no_hooks: checks.iter().any(|check| check.cause == not_installed),
        queued: queued_count,
        oldest_queued: queued
            .iter()
            .filter_map(|line| line.entry.as_deref()?.queued_at)
            .min(),
        archived: archived
            .len()
            .saturating_add(hub.as_ref().map_or(0, |hub| hub.jobs.archived)),
        hub,
        caps: Caps {
            calls: settings.daily_max,
            tokens: settings.daily_tokens,
            usd: settings.daily_usd.map(|cap| cap.0),
            // The month is summed only if the timer's settings have this cap.
            monthly_usd: timer.monthly_usd.map(|cap| cap.0),
        },
        quota: all.iter().flat_map(windows).collect(),
        breaker: text::non_empty(breakers.join("; ")),
        last_success: all.iter().fold(last_success, |last, gates| {
            last.max(gates.breaker.last_success)
        }),
        hold: waiting::next_hold(&state.last_run, &lanes, &all),
        held: waiting::held(&lanes, &all),
        notes: count(Standing::Live),
        notes_held: count(Standing::Held),
        note_events: failures.unwrap_or_default(),
        unacked_errors: state.errors.unacked().len(),
        days,
        today: all.first.spend,
    }
}

fn stops_runs(check: &CheckView) -> bool {
    // Without a timer a session's end still starts a run, and a damaged note stops nothing else.
    check.level == Level::Broken && !matches!(check.name, Topic::Timer | Topic::Notes)
}

/// Returns the counts for each day of the chart, and the time of the last success in those days.
fn history(ledger: &Ledger, today: NaiveDate) -> Result<(Vec<DayCounts>, Option<Time>)> {
    let first_day = today - Days::new(CHART_DAYS - 1);
    let mut days = Vec::new();
    for day in first_day.iter_days().take(CHART_DAYS as usize) {
        days.push(DayCounts {
            day,
            successes: 0,
            failures: 0,
        });
    }
    let mut last_success = None;
    ledger.since(first_day, |row| {
        let Some(day) = days.iter_mut().find(|day| Some(day.day) == row.day) else {
            return;
        };
        if row.is_success() {
            day.successes += 1;
            last_success = last_success.max(row.at);
        } else if row.is_failed_try() {
            day.failures += 1;
        }
    })?;
    Ok((days, last_success))
}

/// Returns the quota windows whose readings have not expired.
fn windows(gates: &Gates<'_>) -> Vec<QuotaWindowView> {
    let mut windows = Vec::new();
    for (name, _) in quota::WINDOWS {
        if let Some(reading) = gates.readings.get(name)
            && let Some(expires) = quota::expiry(reading, gates.settings, gates.now)
        {
            windows.push(QuotaWindowView {
                account: gates.writer.account(),
                name,
                status: reading.status.clone(),
                utilization: reading.utilization,
                expires,
            });
        }
    }
    windows
}

/// The figures of the badge, a short form of the status.
#[derive(Serialize)]
pub struct Badge {
    pub state: BadgeWord,
    pub queued: usize,
    /// How many queued entries a gate holds back. `resumes` is when the first of them can go on.
    pub held: usize,
    pub resumes: Option<Time>,
    pub unacked_errors: usize,
}

pub fn badge(app: &App) -> Badge {
    let lines = app.state.queue.lines().unwrap_or_default();
    let queued = lines
        .len()
        .saturating_add(view::open_jobs(&app.config, &app.state.hub));
    let mut held = Vec::new();
    if queued > 0 {
        let timer = installation::timer_settings(&app.config, &app.state.installation);
        if let Ok(gates) = AllGates::of_timer(&app.config, &app.state, &timer) {
            held = waiting::held(
                &waiting::lanes(&app.config, &app.state, &lines, &timer),
                &gates,
            );
        }
    }
    Badge {
        state: match health::assess(app, Depth::Quick).badge_word() {
            BadgeWord::Ok if !held.is_empty() => BadgeWord::Waiting,
            word => word,
        },
        queued,
        held: held.iter().map(|held| held.entries).sum(),
        resumes: held.first().and_then(|held| held.hold.until),
        unacked_errors: app.state.errors.unacked().len(),
    }
}
