//! A member's spend, and the rows that it is the sum of.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::Hub;
use super::argument::Argument;
use crate::base::clock::Time;
use crate::config::Budget;
use crate::model::attempt::Attempt;
use crate::model::hub::Origin;
use crate::model::names::NoteId;
use crate::model::row::{Bill, Row};

/// A machine that joins is given the rows of this many days, which covers a monthly cap.
const DAYS_GIVEN: i32 = 32;
const PAGE: i32 = 200;

/// What a member has spent and reserved, at one moment of the database's clock.
#[derive(Deserialize)]
pub struct Spending {
    pub now: Time,
    pub budget: Budget,
    pub days: BTreeMap<NaiveDate, Day>,
    /// Empty where they are too few to be over the pace.
    pub recent_calls: Vec<Time>,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub struct Day {
    pub calls: u64,
    pub successes: u64,
    pub failures: u64,
    /// A sum of any size.
    pub tokens: f64,
    pub usd: f64,
}

/// A row as the member's other machines get it.
#[derive(Serialize, Deserialize)]
pub struct SharedRow {
    pub row: Row,
    pub origin: Origin,
    /// The notes that rest on the person's own words.
    pub taught: Vec<NoteId>,
}

/// What is written to the hub's ledger: a row, or the reservation that it will replace.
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

    /// The row must have its id.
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

#[derive(Deserialize)]
pub struct StoredRow {
    pub revision: i64,
    body: String,
}

impl StoredRow {
    /// `None` if it is damaged. It counts against the caps all the same.
    pub fn read(&self) -> Option<SharedRow> {
        serde_json::from_str(&self.body).ok()
    }
}

impl Hub {
    /// No other machine of this member's can reserve a call until the transaction ends.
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
    pub fn loose_reservations(&mut self) -> Result<Vec<String>> {
        self.call("loose_reservations", &[])
    }

    /// The next rows after this revision; none if there are no more.
    pub fn rows_after(&mut self, revision: i64) -> Result<Vec<StoredRow>> {
        use Argument::{BigInteger, Integer};
        self.call(
            "rows",
            &[BigInteger(revision), Integer(DAYS_GIVEN), Integer(PAGE)],
        )
    }
}
