//! The hub's ledger: a member's rows, reservations and total spend.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::Hub;
use super::argument::Argument;
use crate::config::Budget;
use crate::drain::gates::budget::{Spend, first_of_month};
use crate::ids::NoteId;
use crate::store::attempt::Attempt;
use crate::store::hub::job::JobOrigin;
use crate::store::ledger::row::{Bill, Row};
use crate::sys::clock::Time;

/// How many days of ledger rows a machine receives when it joins. This covers a monthly cap.
const HISTORY_DAYS: i32 = 32;
const PAGE: i32 = 200;

/// What a member has spent and reserved, at one moment of the database's clock.
#[derive(Deserialize)]
pub struct Spending {
    pub now: Time,
    pub budget: Budget,
    pub days: BTreeMap<NaiveDate, DaySpending>,
    /// The times of recent calls, for pacing. Empty if there are too few to exceed the pace.
    pub recent_calls: Vec<Time>,
}

impl Spending {
    /// Returns a hub member's spend on all machines, with each open call counted at its estimate.
    pub fn spend(&self) -> Spend {
        let date = self.now.date_naive();
        let today = self.days.get(&date).copied().unwrap_or_default();
        let this_month = self.days.range(first_of_month(date)..=date);
        Spend {
            approved_usd: 0.0,
            calls: today.calls,
            successes: today.successes,
            failures: today.failures,
            tokens: today.tokens as u64,
            usd: today.usd,
            estimated: false,
            month_usd: this_month.map(|(_, day)| day.usd).sum(),
            recent_calls: self.recent_calls.clone(),
        }
    }
}

/// The calls, tokens and dollars of one hub member, on all of their machines, on one UTC day.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct DaySpending {
    pub calls: u64,
    pub successes: u64,
    pub failures: u64,
    /// A float, since the sum may not fit an integer.
    pub tokens: f64,
    pub usd: f64,
}

/// A ledger row in the form that is shared with the member's other machines.
#[derive(Serialize, Deserialize)]
pub struct SharedRow {
    pub row: Row,
    pub origin: JobOrigin,
    /// The notes that are based on the user's own words.
    pub taught: Vec<NoteId>,
}

/// A write to the hub's ledger: a call's reservation, or the row that replaces it.
#[derive(Serialize)]
pub struct Booking {
    id: String,
    at: Time,
    calls: u64,
    tokens: i64,
    usd: f64,
    is_success: Option<bool>,
    body: Option<String>,
}

impl Booking {
    fn of_bill(id: String, at: Time, bill: &Bill) -> Self {
        Self {
            id,
            at,
            calls: bill.calls.min(1),
            tokens: bill.tokens.try_into().unwrap_or(i64::MAX),
            usd: bill.usd.clamp(0.0, f64::MAX),
            is_success: None,
            body: None,
        }
    }

    pub fn reservation(attempt: &Attempt, estimate: &Bill) -> Self {
        Self::of_bill(attempt.id.clone(), attempt.started, estimate)
    }

    /// Builds the booking for a finished row, whose `id` must be set.
    pub fn of(shared: &SharedRow) -> Result<Self> {
        let row = &shared.row;
        let id = row.id.clone().unwrap_or_default();
        Ok(Self {
            is_success: Some(row.is_success()),
            body: Some(serde_json::to_string(shared)?),
            ..Self::of_bill(id, row.at.unwrap_or_default(), &row.bill)
        })
    }
}

/// A serialized `SharedRow` from the hub's ledger, with its revision.
#[derive(Deserialize)]
pub struct StoredRow {
    pub revision: i64,
    body: String,
}

impl StoredRow {
    /// Parses the row. Returns `None` if it is damaged, though it still counts against the caps.
    pub fn read(&self) -> Option<SharedRow> {
        serde_json::from_str(&self.body).ok()
    }
}

impl Hub {
    /// Locks and returns the member's spending. The member's other machines cannot reserve a call
    /// until the transaction ends.
    pub fn lock_spending(&mut self) -> Result<Spending> {
        self.call("lock_spending", &[])
    }

    pub fn book(&mut self, bookings: &[Booking]) -> Result<()> {
        for page in bookings.chunks(PAGE as usize) {
            self.call::<()>("book", &[Argument::json(&page)?])?;
        }
        Ok(())
    }

    /// The ids of the calls that were reserved without a job, and have no row yet.
    pub fn reservations_without_job(&mut self) -> Result<Vec<String>> {
        self.call("loose_reservations", &[])
    }

    /// Returns the next page of ledger rows after this revision; empty if there are no more.
    pub fn rows_after(&mut self, revision: i64) -> Result<Vec<StoredRow>> {
        use Argument::{BigInteger, Integer};
        self.call(
            "rows",
            &[BigInteger(revision), Integer(HISTORY_DAYS), Integer(PAGE)],
        )
    }
}
