//! The gates of every writer. The writers share the budgets, and each account has its own quota and
//! breaker.

use std::path::Path;

use anyhow::{Context, Result};

use super::budget::Spend;
use super::hold::Hold;
use super::{Gates, quota};
use crate::config::{Config, Settings};
use crate::drain::job::Job;
use crate::drain::profiles;
use crate::drain::writer::{self, Writer};
use crate::store::State;
use crate::store::attempt::Attempt;
use crate::store::journal::Settlement;
use crate::store::quota::QuotaReadings;
use crate::sys::clock::{self, Time};

const UNKNOWN_SPEND: &str = "cannot tell what has been spent";

/// One `Gates` for each account (a writer's login) that a run may call.
pub struct AllGates<'a> {
    /// The first writer's gates. All writers share one spend, so it can be read here.
    pub first: Gates<'a>,
    others: Vec<Gates<'a>>,
}

impl<'a> AllGates<'a> {
    /// Reads the gates that apply to a run of this process. After an error, no call may be made.
    pub fn read(config: &'a Config, state: &'a State) -> Result<Self> {
        let open = state.attempts.list_open().context(UNKNOWN_SPEND)?;
        Self::with_open_attempts(config, state, &open)
    }

    pub fn with_open_attempts(
        config: &'a Config,
        state: &'a State,
        open: &[Attempt],
    ) -> Result<Self> {
        let now = clock::now();
        let spend = spend(&config.settings, state, open, now)?;
        let mut all = Self::new(
            config,
            state,
            &writer::configured(&config.settings),
            &spend,
            now,
        );
        for (writer, profile) in profiles::all_logins(&writer::configured(&config.settings), state)
        {
            all.include(config, state, writer, profile.as_deref());
        }
        Ok(all)
    }

    /// Reads the gates that apply to the timer's run, which are what a report must show. The timer
    /// may have other writers than this shell.
    pub fn of_timer(config: &'a Config, state: &'a State, timer: &Settings) -> Result<Self> {
        let open = state.attempts.list_open().context(UNKNOWN_SPEND)?;
        let now = clock::now();
        Ok(Self::for_timer(
            config,
            state,
            timer,
            &spend(&config.settings, state, &open, now)?,
            now,
        ))
    }

    /// Returns the timer's gates as if nothing had been spent, for a report that explains why the
    /// spend cannot be read.
    pub fn of_timer_without_spend(config: &'a Config, state: &'a State, timer: &Settings) -> Self {
        Self::for_timer(config, state, timer, &Spend::default(), clock::now())
    }

    fn for_timer(
        config: &'a Config,
        state: &'a State,
        timer: &Settings,
        spend: &Spend,
        now: Time,
    ) -> Self {
        let mut all = Self::new(config, state, &writer::needed(timer), spend, now);
        // The timer is never given an API key, so a key in this shell does not lift its quota gate.
        for gates in all.iter_mut() {
            gates.uses_quota = quota::applies(gates.writer, &config.settings);
        }
        all
    }

    fn new(
        config: &'a Config,
        state: &'a State,
        writers: &[&'static dyn Writer],
        spend: &Spend,
        now: Time,
    ) -> Self {
        let gates_of =
            |writer: &_| Gates::with_spend(config, state, *writer, None, spend.clone(), now);
        Self {
            first: gates_of(
                writers
                    .first()
                    .unwrap_or(&writer::of(config.settings.writer)),
            ),
            others: writers.iter().skip(1).map(gates_of).collect(),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Gates<'a>> {
        std::iter::once(&self.first).chain(&self.others)
    }

    fn iter_mut(&mut self) -> impl Iterator<Item = &mut Gates<'a>> {
        std::iter::once(&mut self.first).chain(&mut self.others)
    }

    /// Adds the gates of the writer's login in `profile`, unless they are already included.
    pub fn include(
        &mut self,
        config: &'a Config,
        state: &'a State,
        writer: &'static dyn Writer,
        profile: Option<&Path>,
    ) {
        if self.find(&writer.account_in(profile)).is_none() {
            let (spend, now) = (self.first.spend.clone(), self.first.now);
            self.others.push(Gates::with_spend(
                config, state, writer, profile, spend, now,
            ));
        }
    }

    /// Returns the gates of `account`, if they are included.
    pub fn find(&self, account: &str) -> Option<&Gates<'a>> {
        self.iter().find(|gates| gates.account() == account)
    }

    /// Returns the gates of an account that is known to be included. Falls back to `first`.
    pub fn for_account(&self, account: &str) -> &Gates<'a> {
        self.find(account).unwrap_or(&self.first)
    }

    /// Returns the first writer's hold if every writer is held, or `None` if any may be called.
    pub fn hold(&self, may_probe: bool) -> Option<Hold> {
        if self.others.iter().any(|it| it.hold(may_probe).is_none()) {
            return None;
        }
        self.first.hold(may_probe)
    }

    /// Returns the first closed quota gate among the accounts, if any.
    pub fn quota(&self) -> Option<quota::ClosedQuota> {
        self.iter().find_map(Gates::quota)
    }

    /// Drops the saved readings of each closed quota from memory, since the user's plan may have
    /// changed. The next call reports new readings. Returns the affected accounts.
    pub fn forget_closed_quotas(&mut self) -> Vec<String> {
        let mut accounts = Vec::new();
        for gates in self.iter_mut().filter(|gates| gates.quota().is_some()) {
            gates.readings = quota::free_readings(gates.writer, gates.profile.as_deref());
            accounts.push(gates.account());
        }
        accounts
    }

    /// Refreshes the gates before the job's call. For a free writer only the time and the switch
    /// (kill switch or `pause`) are read again, since nothing else can hold it.
    pub fn refresh(&mut self, config: &'a Config, state: &'a State, job: &Job) -> Result<()> {
        if !job.writer.is_free() {
            *self = Self::read(config, state)?;
            self.include(config, state, job.writer, job.profile.as_deref());
            return Ok(());
        }
        for gates in self.iter_mut() {
            gates.now = clock::now();
            gates.spend_now = gates.now;
            gates.switched_off = Hold::switched_off(config, &state.pause);
        }
        Ok(())
    }

    /// Updates every account's gates with a call that was settled only in memory, as in a dry run.
    pub fn apply_settlement(&mut self, settlement: &Settlement, readings: &QuotaReadings) {
        for gates in self.iter_mut() {
            gates.apply_settlement(settlement, readings);
        }
    }
}

fn spend(settings: &Settings, state: &State, open: &[Attempt], now: Time) -> Result<Spend> {
    Spend::read(&state.ledger, &state.spent, open, settings, now).context(UNKNOWN_SPEND)
}

#[cfg(test)]
impl<'a> From<Gates<'a>> for AllGates<'a> {
    fn from(first: Gates<'a>) -> Self {
        Self {
            first,
            others: Vec::new(),
        }
    }
}
