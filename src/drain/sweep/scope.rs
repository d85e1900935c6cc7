//! Which profiles the sweep reads, and since when each has had our hooks. A session that ended earlier
//! is sent only if the user asks.

use std::path::Path;

use crate::config::{Config, Settings, Source};
use crate::drain::consent;
use crate::session::harness::transcripts::Profile;
use crate::store::{State, installation};
use crate::sys::clock::Time;

pub struct SweepScope<'a> {
    settings: &'a Settings,
    pub profiles: Vec<Profile>,
    /// When each profile got our hooks, if that is known.
    hooked: Vec<(Profile, Time)>,
}

impl<'a> SweepScope<'a> {
    pub fn of(config: &'a Config, state: &State) -> Self {
        let mut profiles = installation::profiles(config, &state.installation);
        let mut hooked = Vec::new();
        if let Some(installation) = state.installation.load() {
            for profile in &profiles {
                hooked.extend(
                    installation
                        .hooked_at(profile)
                        .map(|at| (profile.clone(), at)),
                );
            }
        } else {
            hooked = state.plugin.load().unwrap_or_default().profiles();
            if let Some(first_hook) = hooked.iter().map(|(_, at)| *at).min() {
                // The plugin in one agent says nothing about another's sessions.
                let is_chosen = *config.source("harnesses") != Source::Default;
                let since = if is_chosen { first_hook } else { Time::MAX_UTC };
                for profile in &profiles {
                    if !hooked.iter().any(|(used, _)| used == profile) {
                        hooked.push((profile.clone(), since));
                    }
                }
            }
            for (profile, _) in &hooked {
                if !profiles.contains(profile) && consent::may_send(config, state, profile.harness)
                {
                    profiles.push(profile.clone());
                }
            }
        }
        Self {
            settings: &config.settings,
            profiles,
            hooked,
        }
    }

    /// Whether the profile that holds the transcript got our hooks after `time`.
    pub fn was_hooked_after(&self, transcript: &Path, time: Time) -> bool {
        let mut hooked = self.hooked.iter();
        hooked.any(|(profile, at)| *at > time && profile.holds(transcript, self.settings))
    }
}
