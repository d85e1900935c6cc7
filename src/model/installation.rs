//! What `install` did, for hooks, `doctor` and `uninstall`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::names::HarnessName;
use crate::base::clock::Time;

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

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Installation {
    pub binary: PathBuf,
    pub scheduler: Scheduler,
    /// The drain's unit or label.
    pub job: String,
    /// The variables that the timer is given, PATH among them.
    pub environment: BTreeMap<String, String>,
    pub hook_files: BTreeMap<HarnessName, PathBuf>,
    /// The files of the profiles that earlier installs were run in. They keep their hooks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_hook_files: Vec<(HarnessName, PathBuf)>,
    /// What is known of each of those files from when it was hooked.
    #[serde(default)]
    pub hooked: BTreeMap<PathBuf, Hooked>,
    /// The files that our MCP server is registered in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mcp_files: Vec<(HarnessName, PathBuf)>,
    pub unit_files: Vec<PathBuf>,
    /// reflect's files that `--take-over` replaced. Each has its original beside it.
    pub taken_over: Vec<PathBuf>,
}

/// When a profile got our hooks, and which logins its sessions go through.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Hooked {
    /// The sweep leaves sessions that ended earlier alone. `None` if it was not recorded.
    pub at: Option<Time>,
    /// The variables that chose the profiles and the provider in the shell that hooked it.
    pub variables: BTreeMap<String, String>,
}

impl Installation {
    /// What is known of a hook file. Where nothing was recorded, the last install's variables are.
    pub fn hooked(&self, file: &Path) -> Hooked {
        let mut hooked = self.hooked.get(file).cloned().unwrap_or_default();
        if !self.hooked.contains_key(file) && self.hook_files.values().any(|last| last == file) {
            hooked.variables.clone_from(&self.environment);
        }
        hooked
    }

    /// The file of every profile that has our hooks.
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

    /// The harnesses that have our hooks.
    pub fn harness_names(&self) -> Vec<&str> {
        self.hook_files.keys().map(|name| name.0.as_str()).collect()
    }
}
