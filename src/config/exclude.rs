//! Projects whose sessions are never sent.

use std::fs;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use serde_json::{Value, json};

use super::Settings;
use super::value::{Kind, Parsed};
use crate::base::platform;
use crate::base::project::Project;

#[derive(Clone)]
pub struct ProjectGlob {
    written: String,
    matcher: GlobMatcher,
}

impl Kind for ProjectGlob {
    fn from_text(text: &str) -> Parsed<Self> {
        // People who write `secret/**` or `secret/` mean the folder itself too.
        let folder = platform::expand_home(text.trim_end_matches("/**").trim_end_matches('/'));
        // Such a rule would match nothing, and its project would be sent.
        if folder.starts_with(".")
            || folder.iter().any(|part| part == "..")
            || folder.to_string_lossy().starts_with(['$', '~'])
        {
            return Err(
                "expected a folder's name, or a path that starts with / or ~/ and has no `..`"
                    .into(),
            );
        }
        let anchored = if folder.is_absolute() {
            folder
        } else {
            Path::new("**").join(folder)
        };
        let glob = GlobBuilder::new(&through_links(&anchored).to_string_lossy())
            .case_insensitive(true)
            .literal_separator(true)
            .build();
        let glob = glob.map_err(|error| format!("expected a glob: {}", error.kind()))?;
        Ok(Self {
            written: text.to_owned(),
            matcher: glob.compile_matcher(),
        })
    }

    fn to_json(&self) -> Value {
        json!(self.written)
    }

    fn schema() -> Value {
        String::schema()
    }
}

/// Resolves symlinks in the part of `path` that exists, so that two spellings of a folder compare equal.
fn through_links(path: &Path) -> PathBuf {
    for ancestor in path.ancestors() {
        if ancestor.is_absolute()
            && let Ok(mut resolved) = fs::canonicalize(ancestor)
            && let Ok(rest) = path.strip_prefix(ancestor)
        {
            resolved.extend(rest);
            return resolved;
        }
    }
    path.to_owned()
}

impl Settings {
    /// Whether `folder`, a parent of it or its main repository is excluded.
    pub fn excludes(&self, folder: &Path) -> bool {
        if self.exclude.is_empty() {
            return false;
        }
        let folder = PathBuf::from(folder.to_string_lossy().replace('\\', "/"));
        let spellings = [through_links(&folder), Project::of(&folder).root, folder];
        for spelling in &spellings {
            for ancestor in spelling.ancestors() {
                if self
                    .exclude
                    .iter()
                    .any(|glob| glob.matcher.is_match(ancestor))
                {
                    return true;
                }
            }
        }
        false
    }
}
