//! `install.json`, the record of what `install` did, and what follows from it: the timer's settings
//! and the profiles to read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::config::{Config, Settings, Source};
use crate::ids::HarnessName;
use crate::session::harness::transcripts::Profile;
use crate::session::harness::{self, Harness};
use crate::sys::clock::Time;
use crate::sys::document::Document;

/// What runs the timer.
#[derive(
    Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Scheduler {
    Systemd,
    Launchd,
    Cron,
}

/// The record of the files, hooks and timer that `install` set up.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Installation {
    pub binary: PathBuf,
    pub scheduler: Scheduler,
    /// The drain's systemd unit or launchd label.
    pub job: String,
    /// The variables that the timer is given, PATH among them.
    pub environment: BTreeMap<String, String>,
    pub hook_files: BTreeMap<HarnessName, PathBuf>,
    /// The hook files of other profiles, which earlier installs were run in. These keep their
    /// hooks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_hook_files: Vec<(HarnessName, PathBuf)>,
    /// For each hook file, when it was hooked and with which variables.
    #[serde(default)]
    pub hooked: BTreeMap<PathBuf, HookedProfile>,
    /// The files that our MCP server is registered in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mcp_files: Vec<(HarnessName, PathBuf)>,
    pub unit_files: Vec<PathBuf>,
    /// reflect's files that `--take-over` replaced. Each has a backup of the original beside it.
    pub taken_over: Vec<PathBuf>,
}

/// When a profile got our hooks, and which logins its sessions go through.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct HookedProfile {
    /// When the profile was hooked, or `None` if that was not recorded. The sweep skips sessions
    /// that ended earlier.
    pub at: Option<Time>,
    /// The variables that chose the profiles and the provider in the shell that ran `install`.
    pub variables: BTreeMap<String, String>,
}

impl Installation {
    /// Returns the record for a hook file. A file of the last install that has no record gets that
    /// install's variables.
    pub fn hooked(&self, file: &Path) -> HookedProfile {
        let mut hooked = self.hooked.get(file).cloned().unwrap_or_default();
        if !self.hooked.contains_key(file) && self.hook_files.values().any(|last| last == file) {
            hooked.variables.clone_from(&self.environment);
        }
        hooked
    }

    /// Returns the hook file of every profile that has our hooks.
    pub fn all_hook_files(&self) -> Vec<(&HarnessName, &PathBuf)> {
        let others = self
            .other_hook_files
            .iter()
            .map(|(name, file)| (name, file));
        self.hook_files.iter().chain(others).collect()
    }

    pub fn hook_files_of(&self, harness: &HarnessName) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for (name, file) in self.all_hook_files() {
            if name == harness {
                files.push(file.clone());
            }
        }
        files
    }

    /// Returns the names of the harnesses that have our hooks.
    pub fn harness_names(&self) -> Vec<&str> {
        self.hook_files.keys().map(|name| name.0.as_str()).collect()
    }

    /// Returns every profile that has our hooks, with the record of their installation.
    pub fn hooked_profiles(&self) -> Vec<(Profile, HookedProfile)> {
        let mut profiles = Vec::new();
        for (name, file) in self.all_hook_files() {
            if let Some(profile) =
                harness::named(&name.0).and_then(|it| Profile::of_hook_file(it, file))
            {
                profiles.push((profile, self.hooked(file)));
            }
        }
        profiles
    }

    /// Returns when our hooks were installed in `profile` or, if it has none, in the earliest
    /// profile. `None` if that is not known.
    pub fn hooked_at(&self, profile: &Profile) -> Option<Time> {
        let all = self.hooked_profiles();
        match all.iter().find(|(hooked, _)| hooked == profile) {
            Some((_, hooked)) => hooked.at,
            None => all.iter().map(|(_, hooked)| hooked.at).min()?,
        }
    }

    /// Loads the configuration that the installed timer runs with. The timer has its own
    /// environment variables.
    pub fn timer_config(&self, config: &Config) -> Config {
        Config::load_with(config.flags.clone(), &self.environment)
    }
}

/// Returns the settings of unattended runs: the timer's if one is installed, or else this
/// process's.
pub fn timer_settings(config: &Config, file: &Document<Installation>) -> Settings {
    match file.load() {
        Some(installation) => installation.timer_config(config).settings,
        None => config.settings.clone(),
    }
}

/// Returns the harnesses to learn from. Unless the `harnesses` setting is given, these are the
/// harnesses that `install` has hooked.
pub fn harnesses(
    config: &Config,
    installation: Option<&Installation>,
) -> Vec<&'static dyn Harness> {
    let mut hooked = Vec::new();
    for name in installation.iter().flat_map(|it| it.hook_files.keys()) {
        hooked.extend(harness::named(&name.0));
    }
    if *config.source("harnesses") == Source::Default && !hooked.is_empty() {
        hooked
    } else {
        harness::configured(&config.settings)
    }
}

/// Returns the profiles that the sweep reads: this environment's, and every profile that has
/// our hooks.
pub fn profiles(config: &Config, file: &Document<Installation>) -> Vec<Profile> {
    let installation = file.load();
    let chosen = harnesses(config, installation.as_ref());
    let mut profiles = Vec::new();
    for harness in &harness::configured(&config.settings) {
        if chosen.contains(harness) {
            profiles.push(Profile::from_environment(*harness));
        }
    }
    for (profile, _) in installation.iter().flat_map(Installation::hooked_profiles) {
        if chosen.contains(&profile.harness) && !profiles.contains(&profile) {
            profiles.push(profile);
        }
    }
    profiles
}

/// Returns [`profiles`], followed by this environment's profile of every other harness.
pub fn known_profiles(config: &Config, file: &Document<Installation>) -> Vec<Profile> {
    let mut profiles = profiles(config, file);
    for profile in harness::ALL.iter().copied().map(Profile::from_environment) {
        if !profiles.contains(&profile) {
            profiles.push(profile);
        }
    }
    profiles
}
