//! `install.json`: what `install` did, for hooks, `doctor` and `uninstall`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{State, json};
use crate::base::disk::{self, Durability};
use crate::base::named_enum;
use crate::config::Harness;

const INSTALLATION: &str = "install.json";

named_enum! {
    pub enum Scheduler { Systemd = "systemd", Launchd = "launchd", Cron = "cron" }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Installation {
    pub binary: PathBuf,
    pub scheduler: Scheduler,
    /// The drain's unit or label.
    pub job: String,
    /// The variables that the timer is given, PATH among them.
    pub environment: BTreeMap<String, String>,
    pub hook_files: BTreeMap<Harness, PathBuf>,
    pub unit_files: Vec<PathBuf>,
    /// reflect's files that `--take-over` replaced. Each has its original beside it.
    pub taken_over: Vec<PathBuf>,
}

impl State {
    pub fn installation(&self) -> Option<Installation> {
        json::load(&self.path(INSTALLATION)).ok().flatten()
    }

    pub fn set_installation(&self, installation: Option<&Installation>) -> Result<()> {
        match installation {
            Some(installation) => {
                json::save(&self.path(INSTALLATION), installation, Durability::Synced)
            }
            None => disk::remove(&self.path(INSTALLATION)),
        }
    }
}
