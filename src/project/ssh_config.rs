//! Resolves a host alias from `~/.ssh/config`.

use std::path::{Path, PathBuf};

use crate::sys::{disk, platform, text};

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_INCLUDE_DEPTH: usize = 4;

/// Returns the alias's `HostName`, or else the alias itself.
pub fn host_name(alias: &str) -> String {
    let file = platform::home().join(".ssh/config");
    match host_name_in(&file, &alias.to_lowercase(), 0) {
        Some(name) => name.replace("%h", alias),
        None => alias.to_owned(),
    }
}

/// Looks up the alias's `HostName` in one config file and its includes. As in `ssh`, the first
/// value that applies wins. `Match` blocks are skipped.
fn host_name_in(file: &Path, alias: &str, depth: usize) -> Option<String> {
    let written = disk::read_text(file, MAX_FILE_BYTES).ok()??;
    let mut applies = true;
    for line in text::without_bom(&written).lines() {
        let words = shlex::split(&line.replacen('=', " ", 1)).unwrap_or_default();
        let Some((keyword, values)) = words.split_first() else {
            continue;
        };
        match keyword.to_lowercase().as_str() {
            "host" => applies = matches_host_patterns(alias, values),
            "match" => applies = false,
            "hostname" if applies => return values.first().cloned(),
            "include" if applies && depth < MAX_INCLUDE_DEPTH => {
                for included in values.iter().flat_map(|glob| included_files(glob)) {
                    if let Some(name) = host_name_in(&included, alias, depth + 1) {
                        return Some(name);
                    }
                }
            }
            _ => {}
        }
    }
    None
}

/// Whether a pattern of a `Host` line matches the alias, and no negated pattern does.
fn matches_host_patterns(alias: &str, patterns: &[String]) -> bool {
    let mut is_named = false;
    for pattern in patterns {
        if fast_glob::glob_match(pattern.trim_start_matches('!').to_lowercase(), alias) {
            if pattern.starts_with('!') {
                return false;
            }
            is_named = true;
        }
    }
    is_named
}

/// Returns the files that an `Include` names. The last path component may be a glob.
fn included_files(glob: &str) -> Vec<PathBuf> {
    let glob = platform::home()
        .join(".ssh")
        .join(platform::expand_home(glob));
    let mut files = Vec::new();
    for entry in disk::list(glob.parent().unwrap_or(&glob)).unwrap_or_default() {
        let path = entry.path();
        if fast_glob::glob_match(&*glob.to_string_lossy(), &*path.to_string_lossy()) {
            files.push(path);
        }
    }
    files.sort();
    files
}
