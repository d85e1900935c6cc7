//! Finds the exported rules that are outdated because their notes were reworded or taken out of
//! use.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::export::block;
use super::exports::Exports;
use crate::notes::Notebook;
use crate::notes::index::card::{Card, Standing};
use crate::notes::index::database::Database;
use crate::project::Project;
use crate::session::harness::rules_file::AGENTS_FILE;
use crate::session::record::context::RuleKey;
use crate::store::State;
use crate::sys::{disk, platform, text};

pub const MAX_RULES_FILE_BYTES: u64 = 4 << 20;

/// Returns the outdated rules among those of an exported block. A rule with no local note is never
/// outdated, since it may be a teammate's.
pub fn outdated(
    state_folder: &Path,
    database: &Database,
    project: Option<&Project>,
    rules: &[String],
) -> Result<Vec<String>> {
    if rules.is_empty() {
        return Ok(Vec::new());
    }
    let select = |standings: &[Standing]| {
        let selection = database.select(project, |group| standings.contains(&group.standing));
        selection.notes
    };
    let in_use = select(&[Standing::Live]);
    // A merged note's rule still applies, in the words of the note that it was merged into.
    let holding = database.cards(&[&in_use[..], &database.merged_into(&in_use)].concat())?;
    let keys = HashSet::<_>::from_iter(holding.iter().map(|card| card.rule_key));
    let mut doubtful = Vec::from_iter(rules);
    doubtful.retain(|rule| !keys.contains(&RuleKey::of(rule)));
    if doubtful.is_empty() {
        return Ok(Vec::new());
    }

    let ended = database.cards(&select(&[
        Standing::Retired,
        Standing::Refused,
        Standing::Reversed,
    ]))?;
    let ids = HashSet::<_>::from_iter(holding.iter().chain(&ended).map(|card| &card.id));
    let written = Exports::new(state_folder).load();
    let mut outdated = Vec::new();
    for rule in doubtful {
        let mut ours = Vec::from_iter(written.files.values().flat_map(|export| &export.rules));
        ours.retain(|exported| exported.words == *rule && ids.contains(&exported.id));
        let key = RuleKey::of(rule);
        let is_outdated = if ours.is_empty() {
            // Retiring an imported copy of a teammate's rule does not make that rule outdated.
            let had_it = |card: &Card| card.rule_key == key && !card.is_imported;
            ended.iter().any(had_it)
        } else {
            !ours.iter().any(|exported| keys.contains(&exported.key))
        };
        if is_outdated {
            outdated.push(rule.clone());
        }
    }
    Ok(outdated)
}

/// A rules file whose exported block has outdated rules.
pub struct OutdatedFile {
    pub file: PathBuf,
    /// The folder of the file's project.
    pub folder: PathBuf,
    pub rules: Vec<String>,
}

/// Returns the files with outdated rules, among all export targets and the `AGENTS.md` of each
/// known project.
pub fn outdated_files(
    state: &State,
    notebook: &Notebook,
    database: &Database,
) -> Result<Vec<OutdatedFile>> {
    let mut folders = BTreeMap::new();
    for root in notebook.known_roots(&state.repositories) {
        folders.insert(root.join(AGENTS_FILE), root);
    }
    for (file, export) in Exports::new(&state.root).load().files {
        folders.insert(file, export.folder);
    }
    let mut found = Vec::new();
    for (file, folder) in folders {
        let bytes = disk::read(&file, MAX_RULES_FILE_BYTES).unwrap_or_default();
        let rules = block::rules_in(&bytes.unwrap_or_default());
        if rules.is_empty() {
            continue;
        }
        let rules = outdated(
            &state.root,
            database,
            Some(&state.repositories.project_of(&folder)),
            &rules,
        )?;
        if !rules.is_empty() {
            found.push(OutdatedFile {
                file,
                folder,
                rules,
            });
        }
    }
    Ok(found)
}

impl OutdatedFile {
    /// Describes the problem, as a sentence without its full stop.
    pub fn problem(&self) -> String {
        let rules = self.rules.iter().map(|rule| format!("\"{rule}\""));
        let rules = text::shorten(&Vec::from_iter(rules).join(", "), 300);
        format!(
            "{} still has what no longer holds: {rules}",
            platform::tilde(&self.file)
        )
    }

    /// Returns the command that brings the file up to date.
    pub fn fix_command(&self) -> String {
        let mut command = format!(
            "reflect-drain notes export --project {}",
            platform::for_shell(&self.folder)
        );
        if self.file != self.folder.join(AGENTS_FILE) {
            command += &format!(" --to {}", platform::for_shell(&self.file));
        }
        command
    }
}
