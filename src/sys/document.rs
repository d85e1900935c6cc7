//! A state file that holds one JSON value, for data that can be rebuilt if the file is lost.

use std::marker::PhantomData;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::disk::{self, Durability};
use super::json;

/// A typed handle to a JSON state file. A damaged file reads as missing.
pub struct Document<T> {
    pub path: PathBuf,
    durability: Durability,
    /// Whether the file has our `version` key. Files that we share with reflect have none.
    is_versioned: bool,
    content: PhantomData<T>,
}

impl<T: Serialize + DeserializeOwned> Document<T> {
    pub fn versioned(path: PathBuf, durability: Durability) -> Self {
        Self {
            path,
            durability,
            is_versioned: true,
            content: PhantomData,
        }
    }

    pub fn unversioned(path: PathBuf, durability: Durability) -> Self {
        Self {
            is_versioned: false,
            ..Self::versioned(path, durability)
        }
    }

    pub fn exists(&self) -> bool {
        self.path.symlink_metadata().is_ok()
    }

    /// Returns the file's content, or `None` if the file is missing or damaged.
    pub fn load(&self) -> Option<T> {
        let loaded = if self.is_versioned {
            json::load(&self.path)
        } else {
            json::load_unversioned(&self.path)
        };
        loaded.unwrap_or(None)
    }

    pub fn save(&self, content: &T) -> Result<()> {
        if self.is_versioned {
            json::save(&self.path, content, self.durability)
        } else {
            json::save_unversioned(&self.path, content, self.durability)
        }
    }

    pub fn remove(&self) -> Result<()> {
        disk::remove(&self.path)
    }
}
