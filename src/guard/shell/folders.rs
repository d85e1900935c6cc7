//! Tracks a shell's working folder from one command to the next.

use std::path::{Path, PathBuf};

use super::program_name;
use crate::sys::platform;

/// The options and variables with which programs such as git, make and npm work in another folder.
const FOLDER_OPTIONS: [&str; 9] = [
    "-C",
    "--chdir",
    "--cwd",
    "--dir",
    "--directory",
    "--git-dir",
    "--prefix",
    "GIT_DIR",
    "GIT_WORK_TREE",
];
/// The longest path that is tracked. No real path is longer, and the limit keeps a line of many
/// `cd`s cheap.
const MAX_PATH_BYTES: usize = 4096;

/// A shell's working folder, and the folders that it can return to. Each is absolute, or relative
/// to the folder that the line starts in.
#[derive(Clone, Default)]
pub struct ShellFolders {
    pub current: PathBuf,
    /// The folder that `cd -` returns to. `popd` returns to `pushed`.
    previous: PathBuf,
    pushed: Option<PathBuf>,
}

impl ShellFolders {
    /// Updates the working folder if the command is `cd`, `pushd` or `popd`.
    pub fn follow(&mut self, words: &[String]) {
        let Some((program, arguments)) = words.split_first() else {
            return;
        };
        let target = arguments
            .iter()
            .find(|word| *word == "-" || !word.starts_with('-'));
        let next = match (program_name(program), target.map(String::as_str)) {
            ("cd", Some("-")) => self.previous.clone(),
            ("cd", target) => resolve_folder(&self.current, target.unwrap_or("~")),
            ("pushd", Some(target)) => {
                self.pushed = Some(self.current.clone());
                resolve_folder(&self.current, target)
            }
            ("popd", _) => self.pushed.take().unwrap_or_default(),
            _ => return,
        };
        self.previous = std::mem::replace(&mut self.current, next);
    }
}

/// Returns the folder that results from applying the `FOLDER_OPTIONS` among `words` to `start`.
pub fn folder_after_options(start: &Path, words: &[String]) -> PathBuf {
    let mut folder = start.to_owned();
    for (position, word) in words.iter().enumerate() {
        let next = words.get(position + 1).map(String::as_str);
        let (option, value) = word
            .split_once('=')
            .map_or((word.as_str(), next), |(name, value)| (name, Some(value)));
        if let Some(value) = value.filter(|_| FOLDER_OPTIONS.contains(&option)) {
            folder = resolve_folder(&folder, value);
        }
    }
    folder
}

fn resolve_folder(from: &Path, to: &str) -> PathBuf {
    let folder = from.join(platform::expand_home(to));
    if folder.as_os_str().len() > MAX_PATH_BYTES {
        return from.to_owned();
    }
    folder
}
