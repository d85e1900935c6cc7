//! One connection to PostgreSQL. Nothing that is asked of it takes longer than its deadline.

use std::time::Duration;

use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Executor, PgConnection};
use tokio::runtime::Runtime;

use super::address::Address;
use super::argument::Argument;
use crate::model::hub::HubFault;

type Asked<T> = Result<T, HubFault>;

pub struct Connection {
    address: Address,
    deadline: Duration,
    options: PgConnectOptions,
    open: Option<PgConnection>,
    /// Only `None` while it is dropped.
    runtime: Option<Runtime>,
}

impl Connection {
    /// It is opened by its first use, and again by the first after a fault.
    pub fn new(address: &Address, deadline: Duration) -> Asked<Self> {
        let options: PgConnectOptions = address
            .with_password()
            .parse()
            .map_err(|error| HubFault::refusal(format!("the hub's URL is not valid: {error}")))?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| HubFault::outage(format!("cannot connect to the hub: {error}")))?;
        Ok(Self {
            address: address.clone(),
            deadline,
            options: options.disable_statement_logging(),
            open: None,
            runtime: Some(runtime),
        })
    }

    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// The server rolls back whatever was not committed.
    pub fn close(&mut self) {
        if let (Some(open), Some(runtime)) = (self.open.take(), &self.runtime) {
            let goodbye =
                async { tokio::time::timeout(self.deadline, sqlx::Connection::close(open)).await };
            let _ = runtime.block_on(goodbye);
        }
    }

    /// Runs statements that return nothing.
    pub fn execute(&mut self, sql: &str) -> Asked<()> {
        self.ask(async |open| open.execute(sql).await.map(drop))
    }

    /// Runs a query that returns one text.
    pub fn fetch(&mut self, sql: &str, arguments: &[Argument<'_>]) -> Asked<String> {
        self.ask(async |open| {
            let mut query = sqlx::query_scalar(sql);
            for argument in arguments {
                query = match argument {
                    Argument::Text(text) => query.bind(*text),
                    Argument::Integer(number) => query.bind(number),
                    Argument::BigInteger(number) => query.bind(number),
                    Argument::Boolean(switch) => query.bind(switch),
                    Argument::Json(json) => query.bind(json),
                };
            }
            // `fetch_one` would return before the server has committed.
            let mut rows: Vec<String> = query.fetch_all(open).await?;
            rows.pop().ok_or(sqlx::Error::RowNotFound)
        })
    }

    /// Installs or migrates pgmq, from the SQL that its crate embeds.
    pub fn install_pgmq(&mut self) -> Asked<()> {
        let options = self.options.clone();
        self.ask(async |_| {
            let pool = PgPoolOptions::new().connect_with(options).await?;
            let installed = pgmq::install::install_sql_from_embedded(&pool).await;
            pool.close().await;
            installed.map_err(|error| sqlx::Error::Configuration(error.into()))
        })
    }

    fn ask<T>(
        &mut self,
        question: impl AsyncFnOnce(&mut PgConnection) -> sqlx::Result<T>,
    ) -> Asked<T> {
        let open = self.open.take();
        let work = async {
            let mut open = match open {
                Some(open) => open,
                None => connect(&self.options, self.deadline).await?,
            };
            let answer = question(&mut open).await?;
            Ok((open, answer))
        };
        let in_time = async { tokio::time::timeout(self.deadline, work).await };
        match self
            .runtime
            .as_ref()
            .map(|runtime| runtime.block_on(in_time))
        {
            Some(Ok(Ok((open, answer)))) => {
                self.open = Some(open);
                Ok(answer)
            }
            Some(Ok(Err(error))) => Err(explain(&error, &self.address)),
            Some(Err(_)) | None => Err(HubFault::outage(format!(
                "the hub at {} did not answer within {}",
                self.address,
                humantime::format_duration(self.deadline)
            ))),
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.close();
        // A lookup of the host's name may still hang, and must not be waited for.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

async fn connect(options: &PgConnectOptions, deadline: Duration) -> sqlx::Result<PgConnection> {
    let mut open = options.connect().await?;
    let milliseconds = deadline.as_millis().clamp(2, i32::MAX as u128);
    // A machine that freezes in a transaction gives up its lock before the others give up waiting.
    let settings = format!(
        "set statement_timeout = {milliseconds}; set idle_in_transaction_session_timeout = {}; \
         set default_transaction_isolation = 'read committed'; set client_min_messages = error",
        milliseconds / 2
    );
    open.execute(settings.as_str()).await?;
    Ok(open)
}

/// A fault in words that say what to put right.
fn explain(error: &sqlx::Error, address: &Address) -> HubFault {
    let refusal =
        |why: String| HubFault::refusal(format!("the hub at {address} cannot be used: {why}"));
    let outage =
        |why: String| HubFault::outage(format!("the hub at {address} cannot be reached: {why}"));
    let tls = |why: String| {
        refusal(format!(
            "TLS failed ({why}); check `sslmode` and `sslrootcert`"
        ))
    };
    match error {
        sqlx::Error::Database(error) => {
            let said = error.message().to_owned();
            match error.code().as_deref().unwrap_or_default() {
                "28P01" => refusal(format!("{said}; check the role and its password")),
                "3F000" => refusal(
                    "it has no schema yet; its owner makes that with `reflect-drain hub init`"
                        .into(),
                ),
                // Connections, rollbacks, resources, an operator, and a transaction left idle.
                code if ["08", "40", "53", "57", "25P03"]
                    .iter()
                    .any(|class| code.starts_with(class)) =>
                {
                    outage(said)
                }
                _ => refusal(said),
            }
        }
        sqlx::Error::Tls(error) => tls(error.to_string()),
        sqlx::Error::Io(error) => match error.kind() {
            // How rustls reports a certificate that it does not accept.
            std::io::ErrorKind::InvalidData => tls(error.to_string()),
            _ => outage(error.to_string()),
        },
        _ => refusal(error.to_string()),
    }
}
