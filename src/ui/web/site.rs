//! The state that the web server keeps between requests.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::ServeOptions;
use super::admission::Admission;
use super::receipts::Receipts;
use crate::app::App;
use crate::config::Config;
use crate::drain::report::sessions::words::OpeningCache;
use crate::drain::report::sessions::{self, SessionSummary};
use crate::health::dashboard::{self, Dashboard, SortedChecks};
use crate::notes::report::browse::library::{Library, LibraryCache};
use crate::reflect::routes::fields::FieldCache;
use crate::sys::clock::{self, Time};

/// How long a cached health check is valid. Health also depends on the time and on files that the
/// stamp does not cover, so it is assessed again this often.
const HEALTH_TTL: Duration = Duration::from_secs(30);
const SLOW_CHECKS_TTL: Duration = Duration::from_secs(5 * 60);

/// The state that all requests share: the server's options, its admission mode and its caches.
pub struct Site {
    pub options: ServeOptions,
    pub admission: Admission,
    pub library: LibraryCache,
    pub reflect_fields: FieldCache,
    pub receipts: Receipts,
    pub openings: OpeningCache,
    started: Instant,
    dashboard: Cached<Stamp, Dashboard>,
    quick_checks: Cached<(u64, u64, Option<Time>), SortedChecks>,
    sessions: Cached<u64, Vec<SessionSummary>>,
}

/// A version of all that the pages show. It changes when the notes or the state do, and after each
/// `HEALTH_TTL`.
#[derive(Clone, Copy, PartialEq)]
pub struct Stamp {
    notes: u64,
    state: u64,
    period: u64,
}

impl Stamp {
    pub fn text(self) -> String {
        format!("{:x}-{:x}-{}", self.notes, self.state, self.period)
    }
}

/// A value, with the version of the inputs that it was made from.
struct Cached<Version, T>(Mutex<Option<(Version, Arc<T>)>>);

impl<Version: PartialEq, T> Cached<Version, T> {
    fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// Returns the value of this version. If it has to be made, `make` is given the last one.
    fn get(&self, version: Version, make: impl FnOnce(Option<&T>) -> Result<T>) -> Result<Arc<T>> {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((its_version, value)) = kept.as_ref()
            && *its_version == version
        {
            return Ok(Arc::clone(value));
        }
        let new = Arc::new(make(kept.as_ref().map(|(_, last)| &**last))?);
        *kept = Some((version, Arc::clone(&new)));
        Ok(new)
    }

    /// Returns the value of any version, unless a new one is being made.
    fn last(&self) -> Option<Arc<T>> {
        let kept = self.0.try_lock().ok()?;
        kept.as_ref().map(|(_, value)| Arc::clone(value))
    }
}

impl Site {
    pub fn new(options: ServeOptions, admission: Admission) -> Self {
        Self {
            options,
            admission,
            library: LibraryCache::default(),
            reflect_fields: FieldCache::default(),
            receipts: Receipts::default(),
            openings: OpeningCache::default(),
            started: Instant::now(),
            dashboard: Cached::new(),
            quick_checks: Cached::new(),
            sessions: Cached::new(),
        }
    }

    /// Returns an `App` with freshly loaded settings. Each request calls this, since the settings
    /// may change while the server runs.
    pub fn app(&self) -> App {
        let config = Config::load(self.options.flags.clone());
        match &self.options.repo {
            Some(folder) => App::with_notes_in(folder, config),
            None => App::new(config),
        }
    }

    pub fn stamp(&self, app: &App, library: &Library) -> Stamp {
        Stamp {
            notes: library.index.fingerprint(),
            state: app.state.change_hash(),
            period: self.started.elapsed().as_secs() / HEALTH_TTL.as_secs(),
        }
    }

    pub fn dashboard(&self, app: &App, library: &Library, stamp: Stamp) -> Result<Arc<Dashboard>> {
        self.dashboard.get(stamp, |last| {
            Ok(dashboard::dashboard(app, &library.index, last))
        })
    }

    /// Returns the health checks for a page's header. The slow ones' results are the last dashboard's.
    pub fn quick_checks(&self, app: &App, stamp: Stamp) -> Result<Arc<SortedChecks>> {
        let last = self.dashboard.last();
        let version = (
            stamp.state,
            stamp.period,
            last.as_ref().map(|it| it.made_at()),
        );
        self.quick_checks.get(version, |_| {
            Ok(dashboard::quick_checks(app, last.as_deref()))
        })
    }

    /// Runs the slow health checks if they have not run lately, so that every header shows what they find.
    pub fn renew_slow_checks(&self, app: &App, library: &Library, stamp: Stamp) -> Result<()> {
        let is_recent =
            |it: Arc<Dashboard>| clock::within(it.made_at(), SLOW_CHECKS_TTL, clock::now());
        if !self.dashboard.last().is_some_and(is_recent) {
            self.dashboard(app, library, stamp)?;
        }
        Ok(())
    }

    pub fn sessions(&self, app: &App, stamp: Stamp) -> Result<Arc<Vec<SessionSummary>>> {
        self.sessions.get(stamp.state, |_| sessions::list(app))
    }
}
