//! One connection to PostgreSQL, with a timeout on every request.
//!
//! A pooler may give each transaction to another server process. So every request runs in a
//! transaction, sets what it needs for that transaction alone, and names no prepared statement.

use std::net::IpAddr;
use std::time::Duration;

use sqlx::postgres::{PgConnectOptions, PgPoolOptions, PgSslMode, PgTransactionManager};
use sqlx::{ConnectOptions, Connection as _, Executor, PgConnection, Row, TransactionManager};
use tokio::runtime::Runtime;

use super::address::Address;
use crate::store::hub::address::SYSTEM_AUTHORITIES;
use crate::store::hub::job::HubFault;

type HubResult<T> = Result<T, HubFault>;

pub struct Connection {
    address: Address,
    deadline: Duration,
    options: PgConnectOptions,
    open: Option<PgConnection>,
    is_in_transaction: bool,
    /// The async runtime that runs the requests. `None` only during `drop`.
    runtime: Option<Runtime>,
}

impl Connection {
    /// Prepares a connection. It is opened on first use, and reopened on the next use after an
    /// error.
    pub fn new(address: &Address, deadline: Duration) -> HubResult<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| outage(format!("cannot connect to the hub: {error}")))?;
        Ok(Self {
            address: address.clone(),
            deadline,
            options: options_for(address)?,
            open: None,
            is_in_transaction: false,
            runtime: Some(runtime),
        })
    }

    /// Whether the connection is open and outside a transaction, so that a request can be retried.
    pub fn is_idle(&self) -> bool {
        self.open.is_some() && !self.is_in_transaction
    }

    /// Closes the connection. The server rolls back whatever was not committed.
    pub fn close(&mut self) {
        self.is_in_transaction = false;
        if let (Some(open), Some(runtime)) = (self.open.take(), &self.runtime) {
            let goodbye = async { tokio::time::timeout(self.deadline, open.close()).await };
            let _ = runtime.block_on(goodbye);
        }
    }

    /// The statements that begin a transaction.
    fn begin_sql(&self) -> String {
        let milliseconds = self.deadline.as_millis().clamp(2, i32::MAX as u128);
        // The idle timeout is half the deadline, so a machine that freezes in a transaction loses
        // its lock before other machines time out waiting for it.
        format!(
            "begin isolation level read committed; set local statement_timeout = {milliseconds}; \
             set local idle_in_transaction_session_timeout = {}; set local client_min_messages = error",
            milliseconds / 2
        )
    }

    pub fn begin(&mut self) -> HubResult<()> {
        self.execute(&self.begin_sql())?;
        self.is_in_transaction = true;
        Ok(())
    }

    pub fn end(&mut self, commits: bool) -> HubResult<()> {
        self.is_in_transaction = false;
        self.execute(if commits { "commit" } else { "rollback" })
    }

    /// Runs statements that return nothing.
    pub fn execute(&mut self, sql: &str) -> HubResult<()> {
        self.request(async |open| open.execute(sql).await.map(drop))
    }

    /// Runs a query that returns one string. If no transaction is open, the query gets its own.
    pub fn fetch(&mut self, sql: &str, texts: &[Option<&str>]) -> HubResult<String> {
        let beginning = (!self.is_in_transaction).then(|| self.begin_sql());
        self.request(async |open| {
            let mut query = sqlx::query(sql).persistent(false);
            for text in texts {
                query = query.bind(text);
            }
            // With nothing to bind, one round trip will do.
            let rows = match (beginning, texts.is_empty()) {
                (None, true) => open.fetch_all(sql).await?,
                (None, false) => query.fetch_all(open).await?,
                (Some(begin), true) => open.fetch_all(&*format!("{begin}; {sql}; commit")).await?,
                (Some(begin), false) => {
                    open.execute(&*begin).await?;
                    let rows = query.fetch_all(&mut *open).await?;
                    open.execute("commit").await?;
                    rows
                }
            };
            rows.last().ok_or(sqlx::Error::RowNotFound)?.try_get(0)
        })
    }

    /// Installs or migrates pgmq, from the SQL that its crate embeds.
    ///
    /// The crate uses named prepared statements. So it runs inside a transaction of ours, which
    /// closes those statements before a pooler can reassign the server process.
    pub fn install_pgmq(&mut self) -> HubResult<()> {
        let (options, beginning) = (self.options.clone(), self.begin_sql());
        self.within_deadline(async {
            let pool = PgPoolOptions::new().max_connections(1);
            let pool = pool.connect_with(options).await?;
            PgTransactionManager::begin(&mut *pool.acquire().await?, Some(beginning.into()))
                .await?;
            pgmq::install::install_sql_from_embedded(&pool)
                .await
                .map_err(|error| sqlx::Error::Configuration(error.into()))?;
            let mut open = pool.acquire().await?.detach();
            open.clear_cached_statements().await?;
            PgTransactionManager::commit(&mut open).await?;
            open.close().await
        })
    }

    fn request<T>(
        &mut self,
        question: impl AsyncFnOnce(&mut PgConnection) -> sqlx::Result<T>,
    ) -> HubResult<T> {
        let open = self.open.take();
        // An error drops the connection, and so ends its transaction.
        let was_in_transaction = std::mem::take(&mut self.is_in_transaction);
        let (open, answer) = self.within_deadline(async {
            let mut open = match open {
                Some(open) => open,
                None => self.options.connect().await?,
            };
            let answer = question(&mut open).await?;
            Ok((open, answer))
        })?;
        (self.open, self.is_in_transaction) = (Some(open), was_in_transaction);
        Ok(answer)
    }

    fn within_deadline<T>(&self, work: impl Future<Output = sqlx::Result<T>>) -> HubResult<T> {
        let in_time = async { tokio::time::timeout(self.deadline, work).await };
        match self
            .runtime
            .as_ref()
            .map(|runtime| runtime.block_on(in_time))
        {
            Some(Ok(done)) => done.map_err(|error| classify_error(&error, &self.address)),
            Some(Err(_)) | None => Err(outage(format!(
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
        // A DNS lookup may still hang, and must not be waited for.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

fn options_for(address: &Address) -> HubResult<PgConnectOptions> {
    let options: PgConnectOptions = address
        .with_password()
        .parse()
        .map_err(|error| HubFault::refusal(format!("the hub's URL is not valid: {error}")))?;
    // A pooler refuses a client that sets `extra_float_digits`.
    let mut options = options.extra_float_digits(None).disable_statement_logging();
    // A certificate names an IPv6 address without the URL's brackets.
    let host = options.get_host().trim_matches(['[', ']']).to_owned();
    options = options.host(&host);
    if address.parameter("sslmode").is_none() && !is_on_this_machine(&options) {
        options = options.ssl_mode(PgSslMode::VerifyFull);
    }
    if address.parameter("sslrootcert").as_deref() == Some(SYSTEM_AUTHORITIES) {
        // The driver adds the system's certificate authorities to its built-in ones.
        options = match openssl_probe::probe().cert_file {
            Some(file) => options.ssl_root_cert(file),
            None => options.ssl_root_cert_from_pem(Vec::new()),
        };
    }
    Ok(options)
}

fn is_on_this_machine(options: &PgConnectOptions) -> bool {
    let host = options.get_host();
    options.get_socket().is_some()
        || host.starts_with('/')
        || host.eq_ignore_ascii_case("localhost")
        || host.parse().is_ok_and(|it: IpAddr| it.is_loopback())
}

/// Classifies a driver error as a refusal or an outage, with a message that says what to fix.
fn classify_error(error: &sqlx::Error, address: &Address) -> HubFault {
    let refusal =
        |why: String| HubFault::refusal(format!("the hub at {address} cannot be used: {why}"));
    let unreachable =
        |why: String| outage(format!("the hub at {address} cannot be reached: {why}"));
    let tls = |why: String| {
        refusal(format!(
            "TLS failed ({why}); if its provider has a certificate authority of its own, download that \
             and add `sslrootcert=FILE` to the URL. The URL must name the host as its certificate does. \
             On a network that you trust, `sslmode=prefer` does without the check"
        ))
    };
    match error {
        sqlx::Error::Database(error) => {
            let said = error.message().to_owned();
            match error.code().as_deref().unwrap_or_default() {
                code if code == "28P01" || said.contains("authentication failed") => {
                    refusal(format!("{said}; check the role and its password"))
                }
                // PgBouncer uses this code for both refusals and outages, so check the message.
                "08P01"
                    if ["no such", "unsupported", "required"]
                        .iter()
                        .any(|it| said.contains(it)) =>
                {
                    refusal(said)
                }
                "3F000" => refusal(
                    "it has no schema yet; its owner makes that with `reflect-drain hub init`"
                        .into(),
                ),
                // Temporary errors: connection failure, rollback, lack of resources, operator
                // intervention, and idle transaction timeout.
                code if ["08", "40", "53", "57", "25P03"]
                    .iter()
                    .any(|class| code.starts_with(class)) =>
                {
                    unreachable(said)
                }
                _ => refusal(said),
            }
        }
        sqlx::Error::Tls(error) => tls(error.to_string()),
        sqlx::Error::Io(error) => match error.kind() {
            // How rustls reports a certificate that it does not accept.
            std::io::ErrorKind::InvalidData => tls(error.to_string()),
            _ => unreachable(error.to_string()),
        },
        _ => refusal(error.to_string()),
    }
}

pub fn outage(message: impl Into<String>) -> HubFault {
    HubFault {
        is_outage: true,
        message: message.into(),
    }
}
