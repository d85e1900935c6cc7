//! `plugin.json`: the profiles in which our plugin's hooks have run, each with its first time.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::ids::HarnessName;
use crate::session::harness;
use crate::session::harness::transcripts::Profile;
use crate::sys::clock::Time;

#[derive(Default, Serialize, Deserialize)]
pub struct PluginUse {
    profiles: Vec<PluginProfile>,
}

#[derive(Serialize, Deserialize)]
struct PluginProfile {
    harness: HarnessName,
    folder: PathBuf,
    first_hook: Time,
}

impl PluginUse {
    /// Returns each profile with the time of its first hook.
    pub fn profiles(&self) -> Vec<(Profile, Time)> {
        let mut profiles = Vec::new();
        for used in &self.profiles {
            if let Some(harness) = harness::named(&used.harness.0) {
                let folder = used.folder.clone();
                profiles.push((Profile { harness, folder }, used.first_hook));
            }
        }
        profiles
    }

    /// Records a hook in this profile, and returns whether it is the first.
    pub fn add(&mut self, profile: &Profile, now: Time) -> bool {
        let is_new = !self.profiles().iter().any(|(known, _)| known == profile);
        if is_new {
            self.profiles.push(PluginProfile {
                harness: profile.harness.stored_name(),
                folder: profile.folder.clone(),
                first_hook: now,
            });
        }
        is_new
    }
}
