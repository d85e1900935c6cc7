//! The folder in which each command of a shell line works.

use std::path::{Path, PathBuf};

use super::shell::Words;
use super::wrappers::base_name;
use crate::base::platform;

/// The options with which programs such as git, make and npm work in another folder.
const FOLDER_OPTIONS: [&str; 7] = [
    "-C",
    "--chdir",
    "--cwd",
    "--dir",
    "--directory",
    "--git-dir",
    "--prefix",
];

/// For each command, the folder that the `cd`s before it and its own options lead to from `start`.
pub fn of(commands: &[Words], start: &Path) -> Vec<PathBuf> {
    let enter =
        |from: &Path, to: &str| platform::without_dots(&from.join(platform::expand_home(to)));
    let mut current = start.to_owned();
    let mut folders = Vec::new();
    for words in commands {
        let mut folder = current.clone();
        for (position, word) in words.iter().enumerate() {
            let next = words.get(position + 1).map(String::as_str);
            let (option, value) = word
                .split_once('=')
                .map_or((word.as_str(), next), |(name, value)| (name, Some(value)));
            if let Some(value) = value.filter(|_| FOLDER_OPTIONS.contains(&option)) {
                folder = enter(&folder, value);
            }
        }
        folders.push(folder);
        if let Some((program, arguments)) = words.split_first()
            && ["cd", "pushd"].contains(&base_name(program))
        {
            let target = arguments.iter().find(|word| !word.starts_with('-'));
            current = enter(&current, target.map_or("~", String::as_str));
        }
    }
    folders
}
