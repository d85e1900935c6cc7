//! The files that give an agent our commands without the plugin.

use std::path::{Path, PathBuf};

use anyhow::Result;
use strum::VariantArray;

use super::change::PlannedChange;
use crate::session::harness::Harness;
use crate::session::harness::commands::{self, CommandName, CommandOwner};
use crate::session::harness::transcripts::Profile;

/// Plans the commands of the profile whose hooks are in `hook_file`. A name that another command has is
/// left to it, and that command's file is added to `taken`.
pub(super) fn add(
    harness: &'static dyn Harness,
    hook_file: &Path,
    taken: &mut Vec<PathBuf>,
) -> Result<Vec<PlannedChange>> {
    let (settings, mut changes) = (harness.command_settings(), Vec::new());
    let Some(profile) = Profile::of_hook_file(harness, hook_file) else {
        return Ok(changes);
    };
    for name in CommandName::VARIANTS {
        if let CommandOwner::Another(file) = settings.owner(*name, &profile.folder, None) {
            taken.push(file);
            continue;
        }
        for (path, text) in (settings.files)(*name) {
            changes.push(PlannedChange::write(&profile.folder.join(path), text)?);
        }
    }
    Ok(changes)
}

/// Plans the removal of our commands from the profile whose hooks are in `hook_file`.
pub(super) fn remove(
    harness: &'static dyn Harness,
    hook_file: &Path,
) -> Result<Vec<PlannedChange>> {
    let mut changes = Vec::new();
    let Some(profile) = Profile::of_hook_file(harness, hook_file) else {
        return Ok(changes);
    };
    for name in CommandName::VARIANTS {
        let files = (harness.command_settings().files)(*name);
        if files
            .first()
            .is_some_and(|(path, _)| commands::is_ours(&profile.folder.join(path)))
        {
            // The file that marks the command as ours goes last.
            for (path, _) in files.iter().rev() {
                changes.push(PlannedChange::remove_with_folders(&profile.folder, path)?);
            }
        }
    }
    Ok(changes)
}
