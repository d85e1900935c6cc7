//! Follows the folder that a shell is in, from command to command.

use std::path::{Path, PathBuf};

use super::wrappers::base_name;
use crate::base::platform;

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
/// No path is longer, so a line of many `cd`s costs little.
const MAX_PATH_BYTES: usize = 4096;

/// Each folder is absolute, or relative to the one that the line starts in.
#[derive(Clone, Default)]
pub struct Whereabouts {
    pub current: PathBuf,
    /// Where `cd -` and `popd` lead.
    previous: PathBuf,
    pushed: Option<PathBuf>,
}

impl Whereabouts {
    /// Takes in a command that may change the folder.
    pub fn follow(&mut self, words: &[String]) {
        let Some((program, arguments)) = words.split_first() else {
            return;
        };
        let target = arguments
            .iter()
            .find(|word| *word == "-" || !word.starts_with('-'));
        let next = match (base_name(program), target.map(String::as_str)) {
            ("cd", Some("-")) => self.previous.clone(),
            ("cd", target) => entered(&self.current, target.unwrap_or("~")),
            ("pushd", Some(target)) => {
                self.pushed = Some(self.current.clone());
                entered(&self.current, target)
            }
            ("popd", _) => self.pushed.take().unwrap_or_default(),
            _ => return,
        };
        self.previous = std::mem::replace(&mut self.current, next);
    }
}

/// Where the options and assignments among these words lead from `start`.
pub fn by_options(start: &Path, words: &[String]) -> PathBuf {
    let mut folder = start.to_owned();
    for (position, word) in words.iter().enumerate() {
        let next = words.get(position + 1).map(String::as_str);
        let (option, value) = word
            .split_once('=')
            .map_or((word.as_str(), next), |(name, value)| (name, Some(value)));
        if let Some(value) = value.filter(|_| FOLDER_OPTIONS.contains(&option)) {
            folder = entered(&folder, value);
        }
    }
    folder
}

fn entered(from: &Path, to: &str) -> PathBuf {
    let folder = from.join(platform::expand_home(to));
    if folder.as_os_str().len() > MAX_PATH_BYTES {
        return from.to_owned();
    }
    folder
}
