//! Which rules file Codex reads.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::project;
use crate::session::harness::rules_file::{self, AGENTS_FILE};
use crate::sys::{disk, text};

/// The settings in `config.toml` that can stop Codex from reading all of the rules file.
#[derive(Default, Deserialize)]
#[serde(default)]
struct CodexRulesConfig {
    projects: BTreeMap<PathBuf, ProjectTrust>,
    project_doc_max_bytes: Option<u64>,
    project_root_markers: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ProjectTrust {
    trust_level: String,
}

/// Returns the rules file at the top of the working tree, if Codex is sure to read all of it.
/// `home` is Codex's profile folder.
pub fn file(home: &Path, checkout: &Path, start: &Path) -> Option<PathBuf> {
    let config = rules_file::text_of(&home.join("config.toml"));
    let config: CodexRulesConfig = toml::from_str(text::without_bom(&config)).ok()?;
    let folders = [start, checkout, &project::root_of(start)];
    let trust = folders.iter().find_map(|it| config.projects.get(*it));
    if trust.is_some_and(|it| it.trust_level != "trusted")
        || (config.project_root_markers.is_some() && start != checkout)
    {
        return None;
    }
    let mut file = checkout.join("AGENTS.override.md");
    if !file.exists() {
        file = checkout.join(AGENTS_FILE);
    }
    let is_cut = config
        .project_doc_max_bytes
        .is_some_and(|most| disk::length(&file) > most);
    (!is_cut).then_some(file)
}
