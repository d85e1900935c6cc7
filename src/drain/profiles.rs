//! Chooses the profile whose login a call uses. A session's call uses the session's own login or,
//! if the writer is another vendor's, the login that was in effect when its agent's hooks were
//! installed.
//!
//! A profile is identified by its folder. `None` is the *main* profile, which the timer uses.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use super::writer::Writer;
use super::writer::routing::{self, CallVariables};
use crate::config::Settings;
use crate::scrub::Scrubber;
use crate::session::harness::transcripts::{self, Profile};
use crate::session::harness::{self, Harness};
use crate::store::State;
use crate::store::excerpt::SubmitterSettings;
use crate::store::installation::{HookedProfile, Installation};
use crate::store::queue::entry::Entry;
use crate::sys::platform;

/// The profiles of the agent whose login a writer uses.
pub struct Logins {
    harness: &'static dyn Harness,
    installation: Option<Installation>,
}

impl Logins {
    /// Returns the profiles for this writer, or `None` if it uses no agent's login.
    pub fn of(writer: &'static dyn Writer, state: &State) -> Option<Self> {
        Some(Self {
            harness: harness::named(writer.account())?,
            installation: state.installation.load(),
        })
    }

    /// Every profile of every agent that has our hooks.
    fn hooked(&self) -> Vec<(Profile, HookedProfile)> {
        self.installation
            .iter()
            .flat_map(Installation::hooked_profiles)
            .collect()
    }

    pub fn main_folder(&self) -> PathBuf {
        let name = self.harness.stored_name();
        let file = self
            .installation
            .as_ref()
            .and_then(|it| it.hook_files.get(&name));
        let hooked = file.and_then(|file| Profile::of_hook_file(self.harness, file));
        hooked.map_or_else(|| self.harness.folder(), |profile| profile.folder)
    }

    pub fn unless_main(&self, folder: PathBuf) -> Option<PathBuf> {
        (folder != self.main_folder()).then_some(folder)
    }

    /// Returns the profile that this process's environment selects, or `None` for the main one.
    pub fn own_profile(&self) -> Option<PathBuf> {
        self.unless_main(self.harness.folder())
    }

    /// The profiles besides the main one that a run is expected to use.
    pub fn other_profiles(&self) -> Vec<PathBuf> {
        let mut folders = Vec::from_iter(self.own_profile());
        for (profile, _) in self.hooked() {
            if profile.harness == self.harness && !folders.contains(&profile.folder) {
                folders.extend(self.unless_main(profile.folder));
            }
        }
        folders
    }

    /// Returns the profile folder for a hub job that names no profile: the agent's usual folder if
    /// it has our hooks, or else the main one. On a machine with two profiles, the main one may be
    /// the work profile.
    pub fn default_folder(&self) -> PathBuf {
        let usual = Profile::default_for(self.harness);
        if self.hooked().iter().any(|(profile, _)| *profile == usual) {
            usual.folder
        } else {
            self.main_folder()
        }
    }

    /// Returns the folders of the profiles that a hub job may name. The job's label is matched
    /// against these, so text from the hub never becomes a path.
    pub fn known_profiles(&self, state: &State) -> BTreeSet<PathBuf> {
        let mut folders = BTreeSet::from_iter(self.other_profiles());
        folders.insert(self.main_folder());
        let submitted = state.hub.profiles.load().unwrap_or_default().names;
        folders.extend(submitted.into_iter().map(PathBuf::from));
        folders
    }

    /// Returns the profile that a job's submitter chose: `Some(None)` for the main profile, and
    /// `None` if this machine does not have the profile.
    fn chosen(
        &self,
        choices: &SubmitterSettings,
        state: &State,
        scrubber: &Scrubber,
    ) -> Option<Option<PathBuf>> {
        let Some(wanted) = &choices.profile else {
            return Some(self.unless_main(self.default_folder()));
        };
        let mut folders = self.known_profiles(state).into_iter();
        let folder = folders.find(|folder| label(folder, scrubber) == *wanted)?;
        Some(self.unless_main(folder))
    }

    /// Returns the profile for a hub job with these `choices`, or else for an entry whose harness
    /// has been filled in. `None` is the main profile.
    pub fn profile_for(
        &self,
        entry: &Entry,
        choices: Option<&SubmitterSettings>,
        state: &State,
        scrubber: &Scrubber,
    ) -> Option<PathBuf> {
        if let Some(chosen) = choices.and_then(|it| self.chosen(it, state, scrubber)) {
            return chosen;
        }
        let holds_it = |profile: &Profile| {
            entry.harness_name() == Some(profile.harness.name())
                && entry.subject.name().starts_with(&profile.folder)
        };
        let usual = Profile::default_for(self.harness);
        let hooked = self
            .hooked()
            .into_iter()
            .filter(|(profile, _)| holds_it(profile));
        let innermost = hooked.max_by_key(|(profile, _)| profile.folder.clone());
        let facts = state
            .hook_facts
            .get(&transcripts::guess_session(entry.subject.name()));
        let is_own_session = entry.harness_name() == Some(self.harness.name());
        let own = Profile::from_environment(self.harness);
        self.unless_main(match (facts.profile, innermost) {
            (Some(folder), _) if is_own_session => folder,
            (_, Some((profile, _))) if is_own_session => profile.folder,
            (_, Some((_, hooked))) => match hooked.variables.get(self.harness.folder_variable()) {
                Some(folder) => folder.into(),
                None => usual.folder,
            },
            (_, None) if holds_it(&usual) && !holds_it(&own) => usual.folder,
            (_, None) => own.folder,
        })
    }

    /// Returns the environment overrides that replace this process's login and provider with the
    /// profile's.
    fn variables(&self, profile: Option<&Path>) -> CallVariables {
        let mut variables = CallVariables::default();
        let wanted = Profile {
            harness: self.harness,
            folder: profile.map_or_else(|| self.main_folder(), Path::to_owned),
        };
        if wanted == Profile::from_environment(self.harness) {
            return variables;
        }
        for name in env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
            if routing::is_login(&name) || routing::chooses_provider(&name) {
                variables.0.insert(name, None);
            }
        }
        // Setting the variable to the usual folder would make the agent look elsewhere for its
        // login.
        let folder_variable = self.harness.folder_variable();
        let folder = (!wanted.is_default()).then(|| wanted.folder.display().to_string());
        variables.0.insert(folder_variable.into(), folder);
        if let Some((_, hooked)) = self.hooked().into_iter().find(|(it, _)| *it == wanted) {
            for (name, value) in hooked.variables {
                if name == folder_variable || routing::chooses_provider(&name) {
                    variables.0.insert(name, Some(value));
                }
            }
        }
        variables
    }
}

/// Returns a profile's name on the hub, which is the same on machines with different home folders.
pub fn label(folder: &Path, scrubber: &Scrubber) -> String {
    scrubber.clean(&platform::tilde(folder))
}

/// Returns the environment overrides for a call by this writer through this profile.
pub fn call_variables(
    writer: &'static dyn Writer,
    profile: Option<&Path>,
    state: &State,
) -> CallVariables {
    let logins = Logins::of(writer, state);
    logins
        .map(|logins| logins.variables(profile))
        .unwrap_or_default()
}

/// Returns each pair of writer and profile that a run is expected to use, the main profiles first.
pub fn all_logins(
    writers: &[&'static dyn Writer],
    state: &State,
) -> Vec<(&'static dyn Writer, Option<PathBuf>)> {
    let mut all = Vec::from_iter(writers.iter().map(|writer| (*writer, None)));
    for writer in writers {
        for folder in Logins::of(*writer, state)
            .iter()
            .flat_map(Logins::other_profiles)
        {
            all.push((*writer, Some(folder)));
        }
    }
    all
}

/// Returns the name of the hub's job queue for a writer and a profile. `profile` is a [`label`], or
/// `None` for jobs that may use any machine's default profile.
pub fn lane_name(
    settings: &Settings,
    writer: &'static dyn Writer,
    profile: Option<&str>,
) -> String {
    let signature = writer.signature(settings);
    match profile {
        Some(profile) => format!("{signature} in {profile}"),
        None => signature,
    }
}

/// Returns the name of each of the hub's job queues that `writer` can serve on this machine, with
/// the folder of the profile that the name holds.
pub fn lanes_of(
    settings: &Settings,
    state: &State,
    scrubber: &Scrubber,
    writer: &'static dyn Writer,
) -> Vec<(String, Option<PathBuf>)> {
    let mut lanes = vec![(lane_name(settings, writer, None), None)];
    if let Some(logins) = Logins::of(writer, state) {
        for folder in logins.known_profiles(state) {
            let name = lane_name(settings, writer, Some(&label(&folder, scrubber)));
            lanes.push((name, Some(folder)));
        }
    }
    lanes
}
