//! The `notes export` command: writes a project's rules to a file that its team commits.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::{UpdatedBlock, block};
use crate::config::Config;
use crate::notes::for_agents::remark_on_files;
use crate::notes::index::Index;
use crate::notes::index::card::Card;
use crate::notes::share::export;
use crate::notes::share::exports::Exports;
use crate::notes::share::outdated::{self, MAX_RULES_FILE_BYTES, OutdatedFile};
use crate::notes::{Notebook, report};
use crate::project::checkout::Checkout;
use crate::project::git;
use crate::scrub::Scrubber;
use crate::session::harness;
use crate::session::harness::rules_file::{AGENTS_FILE, RulesFile};
use crate::store::State;
use crate::sys::disk;

/// The result of `notes export`.
#[derive(Serialize)]
pub struct Exported {
    pub file: PathBuf,
    pub rules: usize,
    /// Whether the file had to change. Under `--check` it is left as it is.
    pub changed: bool,
    /// The rules that were removed from the file's exported block.
    pub removed: Vec<String>,
    /// The rules that stay in the block although no note has them, such as a teammate's.
    pub kept: Vec<String>,
    /// Which agents will not read the file, and what to do about it.
    pub warnings: Vec<String>,
    /// What is wrong with each file that could not be read as a note.
    pub skipped: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct ExportMode {
    /// Only report whether the file would change, and write nothing.
    pub only_check: bool,
    /// Also remove the rules that other people exported.
    pub prune: bool,
}

/// Writes the rules of the project in `folder` to `to`, or else to the `AGENTS.md` of its working
/// tree.
pub fn export(
    config: &Config,
    state: &State,
    notebook: &Notebook,
    scrubber: &Scrubber,
    folder: &Path,
    to: Option<&Path>,
    mode: ExportMode,
) -> Result<Exported> {
    // Invalid settings may have lost a pattern for a secret, which would then be exported.
    config.require_valid()?;
    let folder = fs::canonicalize(folder).with_context(|| disk::cannot_read(folder))?;
    let checkout = git::checkout_around(&folder).unwrap_or(&folder);
    let file = file_for(checkout, to)?;

    let index = Index::open(notebook)?;
    let project = state.repositories.enter_project(&folder);
    let mut rules = export::rules(&index, &project, scrubber)?;
    // Every line of a rules file is read as an order.
    let files = Checkout::around(&folder);
    let is_an_order = |card: &Card| !card.is_finding && remark_on_files(card, &files).is_ok();
    rules.retain(|rule| index.get(&rule.id).is_some_and(is_an_order));
    let old = disk::read(&file, MAX_RULES_FILE_BYTES)?;
    let before = old.as_deref().unwrap_or_default();
    let old_items = block::items_in(before).with_context(|| file.display().to_string())?;
    let old_rules = Vec::from_iter(old_items.iter().map(|item| item.words.clone()));

    let mut ours = index
        .with_database(|it| outdated::outdated(&state.root, it, Some(&project), &old_rules))?;
    if let Some(written) = Exports::new(&state.root).load().files.remove(&file) {
        ours.extend(written.rules.into_iter().map(|rule| rule.words));
    }
    let new = UpdatedBlock::of(old_items, &rules, |words| {
        mode.prune || ours.contains(words)
    });

    if !mode.only_check && !rules.is_empty() {
        Exports::new(&state.root).record(&file, checkout, &rules)?;
    }
    if new.is_changed && !mode.only_check {
        disk::replace_through_links(&file, &block::with_items(before, &new.items)?)?;
        if old.is_none() {
            // The file is for the team, so it is not private like our own files.
            fs::set_permissions(&file, Permissions::from_mode(0o644))?;
        }
    }

    let rules_file = RulesFile {
        checkout,
        path: &file,
    };
    let mut warnings = Vec::new();
    for harness in harness::ALL.iter().filter(|_| !new.items.is_empty()) {
        warnings.extend(harness.rules_warning(&rules_file));
    }
    Ok(Exported {
        rules: new.items.len() - new.kept.len(),
        changed: new.is_changed,
        removed: new.removed,
        kept: new.kept,
        warnings,
        skipped: report::skipped(&index),
        file,
    })
}

/// Returns the exported files that contain an outdated rule.
pub fn outdated_exports(state: &State, notebook: &Notebook) -> Vec<OutdatedFile> {
    let index = Index::open(notebook);
    let found = index.and_then(|it| {
        it.with_database(|database| outdated::outdated_files(state, notebook, database))
    });
    found.unwrap_or_default()
}

/// Returns the file to export to. Fails if it is not Markdown or text, or if the default file is a
/// symlink that leads out of the project.
fn file_for(checkout: &Path, to: Option<&Path>) -> Result<PathBuf> {
    let file = match to {
        Some(file) => in_resolved_folder(file),
        None => checkout.join(AGENTS_FILE),
    };
    let ending = file.extension().unwrap_or_default().to_ascii_lowercase();
    ensure!(
        ["md", "mdc", "markdown", "txt", ""]
            .iter()
            .any(|known| ending == *known),
        "{} is not a Markdown file",
        file.display()
    );
    // A cloned repository must not be able to point the export at another file of the user's.
    if to.is_none() && file.is_symlink() {
        let stays_inside = fs::canonicalize(&file).is_ok_and(|real| real.starts_with(checkout));
        ensure!(
            stays_inside,
            "{} is a link that leads out of the project; name the file with --to",
            file.display()
        );
    }
    Ok(file)
}

/// Returns `file` with its folder canonicalized, as the path of the working tree is.
fn in_resolved_folder(file: &Path) -> PathBuf {
    let folder = file.parent().and_then(|it| fs::canonicalize(it).ok());
    match (folder, file.file_name()) {
        (Some(folder), Some(name)) => folder.join(name),
        _ => file.to_owned(),
    }
}
