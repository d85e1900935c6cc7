//! The parts that a command starts from.

use std::path::Path;
use std::sync::Arc;

use crate::config::{Config, Settings};
use crate::notes::Notebook;
use crate::notes::edit::locked::Editor;
use crate::notes::guard::places::Matcher;
use crate::notes::undo::log::{Actor, Operation};
use crate::project::exclusion::Exclusion;
use crate::scrub::Scrubber;
use crate::store::State;
use crate::sys::disk;

/// The configuration, state files, notes, scrubber and exclusions that one command uses. A
/// function that needs only some of them takes those, and not the whole.
pub struct App {
    pub config: Config,
    pub state: State,
    pub notebook: Notebook,
    pub scrubber: Arc<Scrubber>,
    pub exclusion: Exclusion,
}

impl App {
    pub fn new(config: Config) -> Self {
        let settings = &config.settings;
        let notebook = Notebook::new(&settings.global_learnings_path, &settings.state_dir);
        Self::with_notebook(notebook, config)
    }

    /// Creates an `App` that uses the notes in `folder`, whichever notes folder the settings name.
    #[cfg_attr(not(feature = "serve"), allow(dead_code))]
    pub fn with_notes_in(folder: &Path, mut config: Config) -> Self {
        if disk::is_same_file(folder, &config.settings.global_learnings_path) {
            return Self::new(config);
        }
        config.settings.global_learnings_path = folder.to_owned();
        let notebook = Notebook::with_own_caches(folder, &config.settings.state_dir);
        Self::with_notebook(notebook, config)
    }

    fn with_notebook(notebook: Notebook, mut config: Config) -> Self {
        let state = State::at(&config.settings.state_dir);
        if state.hub.is_joined(&config)
            && let Some(mirror) = state.hub.mirror.load()
        {
            config.apply_hub_budget(&mirror.budget);
        }
        Self {
            exclusion: notebook.exclusion(&config.settings),
            scrubber: Arc::new(Scrubber::new(&config.secrets)),
            config,
            state,
            notebook,
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.config.settings
    }

    /// Returns the parts that a change to the notes needs.
    pub fn editor(&self) -> Editor<'_> {
        Editor {
            config: &self.config,
            state: &self.state,
            notebook: &self.notebook,
            scrubber: &self.scrubber,
            operation: Operation::new(Actor::Command),
        }
    }

    /// Returns the parts that matching a call against the guards needs.
    pub fn matcher(&self) -> Matcher<'_> {
        Matcher {
            config: &self.config,
            repositories: &self.state.repositories,
            exclusion: &self.exclusion,
            scrubber: &self.scrubber,
        }
    }
}
