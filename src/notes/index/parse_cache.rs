//! A cache of parsed files, so that a long-lived process rereads only those that change.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::files;

/// A cache of the values parsed from files, keyed by each file's stamp.
pub struct ParsedFileCache<T>(Mutex<HashMap<u64, Arc<T>>>);

impl<T> Default for ParsedFileCache<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> ParsedFileCache<T> {
    /// Returns one value for each path, calling `read` on a cache miss; `None` if the file is
    /// missing or `read` fails. Files not in `paths` are evicted.
    pub fn get_or_read_all(
        &self,
        paths: impl Iterator<Item = PathBuf>,
        read: impl Fn(&Path) -> Option<T>,
    ) -> Vec<Option<Arc<T>>> {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut old = std::mem::take(&mut *kept);
        let mut value_of = |path: PathBuf| {
            let stamp = files::stamp(&path)?;
            let value = old.remove(&stamp).or_else(|| read(&path).map(Arc::new))?;
            kept.insert(stamp, Arc::clone(&value));
            Some(value)
        };
        paths.map(&mut value_of).collect()
    }
}
