//! Tracks when our hooks were installed in each profile. A session that ended earlier is sent only
//! if the user asks.

use std::path::Path;

use crate::config::{Config, Settings};
use crate::session::harness::transcripts::Profile;
use crate::store::installation::{self, Installation};
use crate::sys::clock::Time;
use crate::sys::document::Document;

/// The time at which our hooks were installed in each profile.
pub struct HookedSince<'a> {
    settings: &'a Settings,
    profiles: Vec<(Profile, Time)>,
}

impl<'a> HookedSince<'a> {
    pub fn of(config: &'a Config, installation_file: &'a Document<Installation>) -> Self {
        let mut profiles = Vec::new();
        if let Some(installation) = installation_file.load() {
            for profile in installation::profiles(config, installation_file) {
                profiles.extend(installation.hooked_at(&profile).map(|at| (profile, at)));
            }
        }
        Self {
            settings: &config.settings,
            profiles,
        }
    }

    /// Whether the hooks of the profile that holds the transcript were installed after `time`.
    pub fn is_after(&self, transcript: &Path, time: Time) -> bool {
        let mut profiles = self.profiles.iter();
        profiles.any(|(profile, at)| *at > time && profile.holds(transcript, self.settings))
    }
}
