//! The owner's operations: creating and migrating the schema, and granting and revoking access.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Hub;
use super::address::Address;
use super::argument::Argument;
use crate::store::hub::job::HubFault;
use crate::sys::fault;

/// The migrations, in order. The schema's version is the number that have been applied.
const MIGRATIONS: [&str; 5] = [
    include_str!("../sql/1-jobs.sql"),
    include_str!("../sql/2-notes.sql"),
    include_str!("../sql/3-identities.sql"),
    include_str!("../sql/4-leases.sql"),
    include_str!("../sql/5-erasures.sql"),
];

/// The SQL functions, which every `init` recreates. A release that changes a function's arguments
/// or behaviour must add a migration too, even an empty one.
const FUNCTIONS: [&str; 8] = [
    include_str!("../sql/clear.sql"),
    include_str!("../sql/members.sql"),
    include_str!("../sql/ledger.sql"),
    include_str!("../sql/jobs.sql"),
    include_str!("../sql/notes.sql"),
    include_str!("../sql/scrubbing.sql"),
    include_str!("../sql/erasures.sql"),
    include_str!("../sql/privileges.sql"),
];

/// The minimum timeout for migrating. It is long, since a migration may rewrite a large table.
const MIGRATION_DEADLINE: Duration = Duration::from_secs(600);

/// The schema's version before and after `init`.
#[derive(Serialize)]
pub struct Migrated {
    /// The version before the migration; 0 if there was no schema.
    pub from_version: usize,
    pub version: usize,
}

fn refuse_newer(version: usize) -> Result<(), HubFault> {
    if version > MIGRATIONS.len() {
        return Err(HubFault::refusal(format!(
            "this reflect-drain is too old for the hub: it knows version {} of the schema, and the hub has {version}; upgrade it",
            MIGRATIONS.len()
        )));
    }
    Ok(())
}

/// Creates the schema or brings it up to date. The migrations run in one transaction.
pub fn init(address: &Address, deadline: Duration) -> Result<Migrated> {
    let mut first = Hub::unchecked(address, deadline)?;
    first
        .connection
        .execute(include_str!("../sql/prepare.sql"))?;
    refuse_newer(stored_version(&mut first)?)?;
    // Close this connection before opening the next, since a pooler may have only one.
    drop(first);

    let mut hub = Hub::unchecked(address, deadline.max(MIGRATION_DEADLINE))?;
    hub.connection.install_pgmq()?;
    let version = MIGRATIONS.len();
    let mut from_version = 0;
    hub.transaction(|hub| {
        from_version = stored_version(hub)?;
        refuse_newer(from_version)?;
        for migration in MIGRATIONS.iter().skip(from_version) {
            hub.connection.execute(migration)?;
            fault::kill_point("migration");
        }
        for functions in FUNCTIONS {
            hub.connection.execute(functions)?;
        }
        fault::kill_point("migration-functions");
        hub.connection.execute(&format!(
            "update reflect_drain.hub set version = {version}; select reflect_drain.admit(session_user)"
        ))?;
        Ok(Some(()))
    })?;
    Ok(Migrated {
        from_version,
        version,
    })
}

fn stored_version(hub: &mut Hub) -> Result<usize> {
    let sql = "select version::text from reflect_drain.hub for update";
    Ok(hub.connection.fetch(sql, &[])?.parse()?)
}

impl Hub {
    pub fn check_version(&mut self) -> Result<()> {
        let version: usize = self.call("version", &[])?;
        refuse_newer(version)?;
        if version < MIGRATIONS.len() {
            return Err(HubFault::refusal(format!(
                "the hub has version {version} of the schema, and this reflect-drain needs {}; its owner migrates it with `reflect-drain hub init`",
                MIGRATIONS.len()
            ))
            .into());
        }
        Ok(())
    }

    /// Makes a role a member of the hub. Refuses a role that could read other members' data.
    pub fn grant(&mut self, role: &str) -> Result<()> {
        let powers: BTreeMap<String, String> = self.as_owner("powers", role)?;
        if let Some(power) = powers.get(role) {
            bail!(
                "the role \"{role}\" {power}, so it could read other members' data; make a plain role in SQL, \
                 with CREATE ROLE ... LOGIN, and not in a provider's console"
            );
        }
        self.as_owner("admit", role)
    }

    /// Revokes a member's access. Their data is kept, and is theirs again if access is granted
    /// again.
    pub fn revoke(&mut self, role: &str) -> Result<()> {
        self.as_owner("dismiss", role)
    }

    fn as_owner<T: DeserializeOwned>(&mut self, function: &str, role: &str) -> Result<T> {
        let sql = "select has_schema_privilege('reflect_drain', 'create')::text";
        anyhow::ensure!(
            self.connection.fetch(sql, &[])? == "true",
            "only the owner of the hub's database can let a role in or out"
        );
        self.call_in("reflect_drain", function, &[Argument::text(role)])
    }
}
