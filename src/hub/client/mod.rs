//! The database client: the only code that knows the tables and functions in `hub/sql/`.
//!
//! Data from the hub is untrusted, so nothing here turns it into a path.

pub mod address;
mod argument;
pub mod connection;
pub mod erasures;
pub mod jobs;
pub mod ledger;
pub mod notes;
pub mod schema;
mod scrubbing;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::config::{Budget, Config, Settings};
use crate::store::hub::HubFiles;
use crate::store::hub::job::HubFault;
use address::Address;
use argument::Argument;
use connection::Connection;

/// The approximate limit on the text in one request, so that a slow network still carries it within
/// the deadline.
const REQUEST_BYTES: usize = 128 << 10;

/// A client for the hub, with one connection.
pub struct Hub {
    pub address: Address,
    deadline: Duration,
    connection: Connection,
}

/// The member whose role is logged in.
#[derive(Deserialize)]
pub struct Member {
    pub role: String,
    /// Identifies the hub and the member, whichever URL is used to connect.
    pub identity: String,
    pub budget: Option<Budget>,
    pub budget_revision: i64,
    /// The digest of each set of secret patterns that the hub's texts have been scrubbed with.
    pub scrubbed_with: Vec<String>,
    /// The hub no longer has the last ledger row that this machine copied, as after a restore.
    pub has_lost_rows: bool,
}

impl Hub {
    /// Connects to this machine's hub. Returns `None` if no hub is configured.
    pub fn of(config: &Config, hub_files: &HubFiles) -> Result<Option<Self>> {
        let Some(url) = hub_files.url_in_use(config)? else {
            return Ok(None);
        };
        Self::open_for(&config.settings, hub_files, &Address::parse(&url)?).map(Some)
    }

    /// Connects, and fails if this machine's notes and jobs belong to another hub or member.
    pub fn open_for(settings: &Settings, hub_files: &HubFiles, address: &Address) -> Result<Self> {
        let mut hub = Self::open(address, settings.hub_timeout)?;
        let member = hub.member()?;
        if hub_files
            .mirror
            .load()
            .is_some_and(|known| known.identity != member.identity)
        {
            return Err(HubFault::refusal(format!(
                "this machine belongs to another hub or member than {address}; to move it there with all its notes, run `reflect-drain hub leave` first"
            )).into());
        }
        Ok(hub)
    }

    /// Connects, and fails unless the schema is the one that this release knows.
    pub fn open(address: &Address, deadline: Duration) -> Result<Self> {
        let mut hub = Self::unchecked(address, deadline)?;
        hub.check_version()?;
        Ok(hub)
    }

    fn unchecked(address: &Address, deadline: Duration) -> Result<Self> {
        Ok(Self {
            address: address.clone(),
            deadline,
            connection: Connection::new(address, deadline)?,
        })
    }

    /// Returns another client for the same hub, with its own connection.
    pub fn new_connection(&self) -> Result<Self> {
        Self::unchecked(&self.address, self.deadline)
    }

    pub fn member(&mut self) -> Result<Member> {
        self.member_since(0)
    }

    /// Returns the logged-in member. `row` is the revision of the last ledger row that this machine
    /// has copied, and is used to compute `has_lost_rows`.
    pub fn member_since(&mut self, row: i64) -> Result<Member> {
        self.call("member", &[Argument::BigInteger(row)])
    }

    /// Returns the members who could read other members' data, each with the reason.
    pub fn powerful_members(&mut self) -> Result<BTreeMap<String, String>> {
        self.call("powerful_members", &[])
    }

    /// Restores a budget that the hub has lost, unless the hub has a newer one by now.
    pub fn restore_budget(&mut self, budget: &Budget, revision: i64) -> Result<Budget> {
        let [caps, first] = [Argument::json(budget)?, Argument::json(budget)?];
        self.call("set_budget", &[caps, first, Argument::BigInteger(revision)])
    }

    /// Updates the given caps, and returns the whole budget. A member who has no budget yet starts
    /// from `first`.
    pub fn set_budget(&mut self, caps: &impl Serialize, first: &Budget) -> Result<Budget> {
        self.call(
            "set_budget",
            &[Argument::json(caps)?, Argument::json(first)?],
        )
    }

    /// Runs `work` in a transaction. Commits if it returns `Some`, and rolls back on `None` or an
    /// error.
    pub fn transaction<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        self.with_reconnect(Connection::begin)?;
        let done = work(self);
        match &done {
            Ok(result) => self.connection.end(result.is_some())?,
            Err(_) => self.connection.close(),
        }
        done
    }

    /// Calls one of the SQL functions that are open to members, and parses its JSON result.
    fn call<T: DeserializeOwned>(
        &mut self,
        function: &str,
        arguments: &[Argument<'_>],
    ) -> Result<T> {
        self.call_in("reflect_hub", function, arguments)
    }

    fn call_in<T: DeserializeOwned>(
        &mut self,
        schema: &str,
        function: &str,
        arguments: &[Argument<'_>],
    ) -> Result<T> {
        let (sql, texts) = argument::statement(&format!("{schema}.{function}"), arguments);
        let answer = self.with_reconnect(|connection| connection.fetch(&sql, &texts))?;
        serde_json::from_str(&answer).map_err(|error| {
            let message = format!("the hub's answer to `{function}` cannot be read: {error}");
            HubFault::refusal(message).into()
        })
    }

    /// Runs a request, and retries it once if the connection was dropped while idle, as can happen
    /// during a writer's call. Every SQL function is idempotent, so the retry is safe.
    fn with_reconnect<T>(
        &mut self,
        ask: impl Fn(&mut Connection) -> Result<T, HubFault>,
    ) -> Result<T> {
        let may_be_stale = self.connection.is_idle();
        let started = Instant::now();
        match ask(&mut self.connection) {
            Err(fault)
                if fault.is_outage && may_be_stale && started.elapsed() < self.deadline / 2 =>
            {
                Ok(ask(&mut self.connection)?)
            }
            answer => Ok(answer?),
        }
    }
}
