//! The state files of the sync, and writing this machine's name and its hub's URL.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::sync::synced::SyncedNotes;
use crate::store::hub::{FOLDER, HubFiles, Machine, Membership, NameSet};
use crate::sys::disk::Durability::Synced;
use crate::sys::document::Document;
use crate::sys::{disk, json, text};

pub struct SyncFiles {
    replaced: PathBuf,
    pub notes: Document<SyncedNotes>,
    /// The names of notes that hold a secret.
    pub secret_names: Document<NameSet>,
    /// The sessions that have ended while notes from their earlier jobs may still arrive.
    pub ended_sessions: Document<NameSet>,
}

impl SyncFiles {
    pub fn at(state_folder: &Path) -> Self {
        let folder = state_folder.join(FOLDER);
        Self {
            replaced: folder.join("replaced"),
            notes: Document::versioned(folder.join("synced.json"), Synced),
            secret_names: Document::versioned(folder.join("secret-names.json"), Synced),
            ended_sessions: Document::versioned(folder.join("ended-sessions.json"), Synced),
        }
    }

    /// Backs up a note whose secrets the hub never had, before the hub's version replaces it.
    /// Returns the path of the backup.
    pub fn back_up_replaced_note(&self, note: &str) -> Result<PathBuf> {
        let file = self.replaced.join(format!("{}.md", text::digest(note, 12)));
        disk::replace(&file, note.as_bytes(), Synced)?;
        Ok(file)
    }
}

pub fn save_url(files: &HubFiles, url: &str) -> Result<()> {
    json::save(&files.membership, &Membership { url: url.into() }, Synced)?;
    let private = fs::Permissions::from_mode(0o600);
    fs::set_permissions(&files.membership, private)
        .with_context(|| format!("cannot write {}", files.membership.display()))
}

/// Returns this machine's name in the hub's jobs and rows, creating its suffix on first use.
pub fn machine_name(files: &HubFiles) -> Result<String> {
    let tag = match files.tag() {
        Some(tag) => tag,
        None => {
            let tag = format!("{:08x}", fastrand::u32(..));
            files.machine.save(&Machine { tag: tag.clone() })?;
            tag
        }
    };
    let host = sysinfo::System::host_name().unwrap_or_default();
    let host = host.split('.').next().unwrap_or_default();
    Ok(format!("{}-{tag}", text::head(host, 24)))
}
