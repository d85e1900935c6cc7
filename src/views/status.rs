//! The figures of `status`.

use anyhow::Result;
use chrono::{Days, NaiveDate};
use serde::Serialize;

use crate::app::App;
use crate::base::clock::{self, Time};
use crate::drain::breaker::{self, Position};
use crate::drain::budget::Spend;
use crate::drain::gates::Gates;
use crate::drain::hold::Hold;
use crate::drain::quota;
use crate::health::doctor::{self, Check, Depth, Level};
use crate::model::error_kind::ErrorKind;
use crate::notes::card::Standing;
use crate::notes::index::Index;

const CHART_DAYS: u64 = 14;

#[derive(Serialize)]
pub struct Status {
    pub healthy: bool,
    /// The first thing that is broken.
    pub problem: Option<Check>,
    /// The first thing that is worth knowing, if nothing is broken.
    pub warning: Option<Check>,
    pub queued: usize,
    pub oldest_queued: Option<Time>,
    pub archived: usize,
    pub today: Spend,
    pub caps: Caps,
    pub quota: Vec<Window>,
    /// Why the breaker is open; `None` when it is closed.
    pub breaker: Option<String>,
    pub last_success: Option<Time>,
    /// What the next call waits for.
    pub hold: Option<Hold>,
    pub notes: usize,
    pub notes_held: usize,
    pub unacked_errors: usize,
    /// Oldest first, ending today.
    pub days: Vec<Day>,
}

#[derive(Serialize)]
pub struct Caps {
    pub calls: u64,
    pub tokens: Option<u64>,
    pub usd: Option<f64>,
}

#[derive(Serialize)]
pub struct Window {
    pub name: &'static str,
    pub status: String,
    pub utilization: Option<f64>,
    pub expires: Time,
}

#[derive(Serialize)]
pub struct Day {
    pub day: NaiveDate,
    pub successes: u64,
    pub failures: u64,
}

pub fn status(app: &App) -> Result<Status> {
    let (state, settings) = (&app.state, app.settings());
    let gates = Gates::of_timer(app)?;
    let first_day = gates.now.date_naive() - Days::new(CHART_DAYS - 1);
    let mut days: Vec<_> = first_day
        .iter_days()
        .take(CHART_DAYS as usize)
        .map(|day| Day {
            day,
            successes: 0,
            failures: 0,
        })
        .collect();
    let mut last_success = gates.breaker.last_success;
    state.ledger.since(first_day, |row| {
        let Some(day) = days.iter_mut().find(|day| Some(day.day) == row.day) else {
            return;
        };
        if row.is_success() {
            day.successes += 1;
            last_success = last_success.max(row.at);
        } else {
            day.failures += u64::from(row.is_failed_try());
        }
    })?;
    let window = |(name, _): (&'static str, f64)| {
        let reading = gates.readings.get(name)?;
        let expires = quota::expiry(reading, settings, gates.now)?;
        Some(Window {
            name,
            status: reading.status.clone(),
            utilization: reading.utilization,
            expires,
        })
    };
    let queued = state.queue.lines().unwrap_or_default();
    let index = Index::peek(&app.notebook);
    let cards = index.as_ref().map(Index::cards).unwrap_or_default();
    let notes_that_are = |standing| {
        cards
            .iter()
            .filter(|card| card.standing == standing)
            .count()
    };
    let mut checks = doctor::examine(app, Depth::Quick);
    let mut first = |level| checks.extract_if(.., |check| check.level == level).next();
    let problem = first(Level::Broken);
    let next = queued.iter().min_by_key(|line| line.is_backfill());
    Ok(Status {
        healthy: problem.is_none(),
        warning: first(Level::Warn).filter(|_| problem.is_none()),
        problem,
        queued: queued.len(),
        oldest_queued: queued
            .iter()
            .filter_map(|line| line.entry.as_deref()?.queued_at)
            .min(),
        archived: state.archive.lines().map_or(0, |lines| lines.len()),
        caps: Caps {
            calls: settings.daily_max,
            tokens: settings.daily_tokens,
            usd: settings.daily_usd.map(|cap| cap.0),
        },
        quota: quota::WINDOWS.into_iter().filter_map(window).collect(),
        breaker: (gates.breaker_position() != Position::Closed)
            .then(|| breaker::cause(&gates.breaker)),
        last_success,
        hold: gates.wait_of(next, app.state.last_run.read()),
        notes: notes_that_are(Standing::Live),
        notes_held: notes_that_are(Standing::Held),
        unacked_errors: state.errors.unacked().len(),
        days,
        today: gates.spend,
    })
}

#[derive(Serialize)]
pub struct Badge {
    /// `ok`, or one word for what is wrong.
    pub state: &'static str,
    pub queued: usize,
    pub unacked_errors: usize,
}

/// A status line runs this many times a minute, so it reads neither the ledger nor the notes.
pub fn badge(app: &App) -> Badge {
    let (settings, now, breaker) = (
        app.settings(),
        clock::now(),
        app.timer_writer().breaker(&app.state.breakers),
    );
    let errors = app.state.errors.unacked();
    let raised_lately = |kinds: &[ErrorKind], span| {
        errors.iter().any(|error| {
            kinds.iter().any(|kind| error.is(*kind))
                && error
                    .time()
                    .is_some_and(|time| clock::within(time, span, now))
        })
    };
    let state = match breaker.fault.as_ref().map(|fault| fault.kind) {
        _ if !app.config.problems.is_empty() => "misconfigured",
        _ if Hold::switched_off(app).is_some() => "paused",
        Some(ErrorKind::Auth) => "logged-out",
        Some(
            ErrorKind::Billing | ErrorKind::Install | ErrorKind::Store | ErrorKind::UnknownCommand,
        ) => "failing",
        Some(_) if raised_lately(&[ErrorKind::BudgetAllFailures], clock::DAY) => "failing",
        _ if breaker::position(&breaker, settings, now) != Position::Closed => "failing",
        _ if quota::applies(app.timer_writer(), settings)
            && quota::check(&app.state.quota.readings(), settings, now).is_some() =>
        {
            "quota"
        }
        Some(ErrorKind::Provider) => "offline",
        _ if raised_lately(
            &[
                ErrorKind::NotRunning,
                ErrorKind::RunningLong,
                ErrorKind::State,
            ],
            clock::HOUR / 4,
        ) =>
        {
            "stalled"
        }

        _ if !app.state.logs.has_drain_log() && app.state.installation.load().is_none() => {
            "not-installed"
        }
        _ => "ok",
    };
    Badge {
        state,
        queued: app.state.queue.lines().map_or(0, |lines| lines.len()),
        unacked_errors: errors.len(),
    }
}
