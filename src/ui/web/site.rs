//! The state that the web server keeps between requests.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::ServeOptions;
use super::admission::Admission;
use crate::app::App;
use crate::config::Config;
use crate::health::dashboard::{self, Dashboard};
use crate::notes::report::browse::library::{Library, LibraryCache};
use crate::reflect::routes::fields::FieldCache;

/// How long a cached dashboard is valid. Health also depends on the time and on files that the
/// stamp does not cover, so it is assessed again this often.
const DASHBOARD_TTL: Duration = Duration::from_secs(30);

/// The state that all requests share: the server's options, its admission mode and its caches.
pub struct Site {
    pub options: ServeOptions,
    pub admission: Admission,
    pub library: LibraryCache,
    pub reflect_fields: FieldCache,
    started: Instant,
    /// The cached dashboard, with the stamp at which it was built.
    dashboard: Mutex<Option<(String, Arc<Dashboard>)>>,
}

impl Site {
    pub fn new(options: ServeOptions, admission: Admission) -> Self {
        Self {
            options,
            admission,
            library: LibraryCache::default(),
            reflect_fields: FieldCache::default(),
            started: Instant::now(),
            dashboard: Mutex::default(),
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

    /// Returns a version string that changes whenever a page may need refreshing: when the notes or
    /// the state change, and after each `DASHBOARD_TTL`.
    pub fn stamp(&self, app: &App, library: &Library) -> String {
        let period = self.started.elapsed().as_secs() / DASHBOARD_TTL.as_secs();
        let (notes, state) = (library.index.fingerprint(), app.state.change_hash());
        format!("{notes:x}-{state:x}-{period}")
    }

    pub fn dashboard(&self, app: &App, library: &Library, stamp: &str) -> Arc<Dashboard> {
        let mut kept = self
            .dashboard
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some((made_at, dashboard)) = kept.as_ref()
            && made_at == stamp
        {
            return Arc::clone(dashboard);
        }
        let last = kept.as_ref().map(|(_, last)| &**last);
        let new = Arc::new(dashboard::dashboard(app, &library.index, last));
        *kept = Some((stamp.to_owned(), Arc::clone(&new)));
        new
    }
}
