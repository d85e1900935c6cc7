//! The context that every command works with: the settings, the state folder, the notes and the
//! scrubber.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::Result;

use crate::config::{Config, Settings, Source};
use crate::drain::writer;
use crate::drain::writer::Writer;
use crate::ids::SESSION_CHARS;
use crate::notes::Notebook;
use crate::notes::index::Index;
use crate::notes::index::card::NoteProject;
use crate::notes::index::catalog::Catalog;
use crate::notes::search::meaning::folder::ModelFolder;
use crate::project::Project;
use crate::project::exclusion::Exclusion;
use crate::scrub::Scrubber;
use crate::session::harness::transcripts::Profile;
use crate::session::harness::{self, Harness};
use crate::store::State;
use crate::store::errors::finding::{Finding, Severity};
use crate::store::errors::kind::{Cure, ErrorKind};
use crate::store::installation::Installation;
use crate::sys::{disk, text};

/// The configuration, state files, notes and scrubber that one command uses.
pub struct App {
    pub config: Config,
    pub state: State,
    pub notebook: Notebook,
    pub scrubber: Arc<Scrubber>,
    exclusion: OnceLock<Exclusion>,
}

fn has_hub(config: &Config, state: &State) -> bool {
    config.hub_url.is_some() || state.hub.has_url()
}

impl App {
    pub fn new(config: Config) -> Self {
        Self::with_state(State::at(&config.settings.state_dir), config)
    }

    /// Creates an `App` that uses the notes in `folder`, whichever notes folder the settings name.
    pub fn with_notes_in(folder: &Path, mut config: Config) -> Self {
        let mut state = State::at(&config.settings.state_dir);
        if !disk::is_same_file(folder, &config.settings.global_learnings_path) {
            config.settings.global_learnings_path = folder.to_owned();
            state.cache_notes_of(folder);
        }
        Self::with_state(state, config)
    }

    fn with_state(state: State, mut config: Config) -> Self {
        if has_hub(&config, &state)
            && let Some(mirror) = state.hub.mirror.load()
        {
            config.take_budget(&mirror.budget);
        }
        let notebook = Notebook {
            root: config.settings.global_learnings_path.clone(),
            cache: state.notes_index.clone(),
            catalog: state.notes_catalog.clone(),
        };
        Self {
            state,
            notebook,
            scrubber: Arc::new(Scrubber::new(&config.secrets)),
            config,
            exclusion: OnceLock::new(),
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.config.settings
    }

    /// Returns the project of `folder`, including the remotes that its repository had in the past.
    pub fn project_of(&self, folder: &Path) -> Project {
        self.state
            .repositories
            .with_former_remotes(Project::of(folder))
    }

    /// Returns the project of a folder that is being worked in, and records its clone in the state.
    pub fn enter_project(&self, folder: &Path) -> Project {
        self.state.repositories.remember(Project::of(folder))
    }

    /// Returns the filter for excluded projects, which are never sent. It is built on first use.
    pub fn exclusion(&self) -> &Exclusion {
        self.exclusion.get_or_init(|| {
            let rules = &self.settings().exclude;
            if rules.is_empty() {
                return Exclusion::default();
            }
            Exclusion::new(rules, self.known_projects(), |root| self.project_of(root))
        })
    }

    /// Returns the projects that were worked in or have a note, as they were recorded at the time.
    pub fn known_projects(&self) -> Vec<Project> {
        let mut filed = BTreeSet::new();
        if let Ok(Some(catalog)) = Catalog::open(&self.notebook) {
            filed.extend(
                catalog
                    .groups()
                    .iter()
                    .filter_map(|group| group.project.clone()),
            );
        } else if let Ok(index) = Index::peek(&self.notebook) {
            filed.extend(index.cards().iter().filter_map(|card| card.project.clone()));
        }
        let mut projects = self.state.repositories.clones();
        projects.extend(filed.iter().filter_map(NoteProject::project));
        projects
    }

    pub fn known_roots(&self) -> BTreeSet<PathBuf> {
        let projects = self.known_projects().into_iter();
        projects.map(|project| project.root).collect()
    }

    pub fn has_hub(&self) -> bool {
        has_hub(&self.config, &self.state)
    }

    /// Returns the hub's URL from the environment, or else the URL that `hub join` saved.
    pub fn hub_url(&self) -> Result<Option<String>> {
        match &self.config.hub_url {
            Some(url) => Ok(Some(url.clone())),
            None => self.state.hub.url(),
        }
    }

    /// Returns the search model's folder, if the user has asked for the model. The folder may be
    /// incomplete.
    pub fn model_folder(&self) -> Option<ModelFolder> {
        ModelFolder::wanted(self.settings(), &self.state.models)
    }

    /// Loads the configuration that the installed timer runs with. The timer has its own
    /// environment variables.
    pub fn timer_config(&self, installation: &Installation) -> Config {
        Config::load_with(self.config.flags.clone(), &installation.environment)
    }

    /// Returns the settings of unattended runs: the timer's if one is installed, or else this
    /// process's.
    pub fn timer_settings(&self) -> Settings {
        match self.state.installation.load() {
            Some(installation) => self.timer_config(&installation).settings,
            None => self.settings().clone(),
        }
    }

    /// Returns the writer for work that belongs to no session, such as tidying the notes.
    pub fn main_writer(&self) -> &'static dyn Writer {
        let settings = Settings {
            // `install --harness` sets the list of harnesses only in the timer's environment.
            harnesses: self.timer_settings().harnesses,
            ..self.settings().clone()
        };
        let first = writer::needed(&settings).first().copied();
        first.unwrap_or(writer::of(settings.writer))
    }

    /// Returns the harnesses to learn from. Unless the `harnesses` setting is given, these are the
    /// harnesses that `install` has hooked.
    pub fn harnesses(&self, installation: Option<&Installation>) -> Vec<&'static dyn Harness> {
        let mut hooked = Vec::new();
        for name in installation.iter().flat_map(|it| it.hook_files.keys()) {
            hooked.extend(harness::named(&name.0));
        }
        if *self.config.source("harnesses") == Source::Default && !hooked.is_empty() {
            hooked
        } else {
            harness::configured(self.settings())
        }
    }

    /// Returns the profiles that the sweep reads: this environment's, and every profile that has
    /// our hooks.
    pub fn profiles(&self) -> Vec<Profile> {
        let installation = self.state.installation.load();
        let chosen = self.harnesses(installation.as_ref());
        let mut profiles = Vec::new();
        for harness in &harness::configured(self.settings()) {
            if chosen.contains(harness) {
                profiles.push(Profile::own(*harness));
            }
        }
        for (profile, _) in installation.iter().flat_map(Installation::hooked_profiles) {
            if chosen.contains(&profile.harness) && !profiles.contains(&profile) {
                profiles.push(profile);
            }
        }
        profiles
    }

    /// Returns [`Self::profiles`], followed by this environment's profile of every other harness.
    pub fn known_profiles(&self) -> Vec<Profile> {
        let mut profiles = self.profiles();
        for profile in harness::ALL.iter().copied().map(Profile::own) {
            if !profiles.contains(&profile) {
                profiles.push(profile);
            }
        }
        profiles
    }

    /// Returns a session id in its stored form: scrubbed, on one line and truncated.
    pub fn session_name(&self, id: &str) -> String {
        text::shorten(&text::one_line(&self.scrubber.clean(id)), SESSION_CHARS)
    }

    /// Records an error that concerns no particular transcript.
    pub fn raise(&self, severity: Severity, kind: ErrorKind, message: &str) {
        let finding = Finding::from_drain(severity, kind, message, "", &self.scrubber);
        self.state.errors.report(&[finding]);
    }

    /// Clears the recorded errors of the kinds that `cure` resolves.
    pub fn clear(&self, cure: Cure) {
        self.state.errors.clear(|_, kind| kind.cure() == Some(cure));
    }
}
