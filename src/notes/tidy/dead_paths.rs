//! Finds notes that mention a file or a folder that no longer exists.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use walkdir::WalkDir;

use super::Proposal;
use crate::notes::file::lesson::ProposalKind;
use crate::notes::index::card::Card;
use crate::notes::learn::mentions::{self, Mention};
use crate::notes::learn::similarity;
use crate::sys::platform;

/// How deep to search for packages, since a rule may give a path relative to one package of a large
/// repository.
const PACKAGE_DEPTH: usize = 3;
const NOT_PACKAGES: [&str; 3] = ["node_modules", "target", "vendor"];

/// Verbs for creating a file. A rule that forbids creating a file is still valid when the file is
/// missing.
const CREATION_VERBS: [&str; 4] = ["create", "commit", "add ", "check in"];

pub fn find(rules: &[(&Card, String)]) -> Vec<Proposal> {
    let mut bases = HashMap::new();
    let mut proposals = Vec::new();
    for (card, rule) in rules {
        let mut dead = Vec::new();
        for path in checkable_paths(rule) {
            let expanded = platform::expand_home(path);
            let is_dead = match card.root() {
                _ if expanded.is_absolute() => is_dead_on_this_machine(&expanded),
                Some(root) if root.is_dir() => {
                    let bases = bases.entry(root).or_insert_with(|| packages_in(root));
                    !bases.iter().any(|base| base.join(path).exists())
                }
                _ => false,
            };
            if is_dead {
                dead.push(path);
            }
        }
        if !dead.is_empty() {
            let reason = format!("there is no {}", dead.join(" and no "));
            proposals.push(Proposal::new(
                ProposalKind::DeadPath,
                vec![card.id.clone()],
                reason,
            ));
        }
    }
    proposals
}

/// Returns the rule's paths that can be checked: no globs, and no bare names, which could be
/// anywhere.
fn checkable_paths(rule: &str) -> Vec<&str> {
    let mut paths = Vec::new();
    let lower = rule.to_lowercase();
    if similarity::has_negation(rule) && CREATION_VERBS.iter().any(|verb| lower.contains(verb)) {
        return paths;
    }
    for mention in mentions::mentions(rule) {
        if let Mention::Path(path) = mention
            && path.trim_matches('/').contains('/')
            && !path.contains(['*', '?', '[', '{', '$', '…'])
        {
            // Strip a trailing line number.
            paths.extend(path.split(':').next());
        }
    }
    paths
}

/// Whether an absolute path is missing although its top folder exists. `/api/users` does not count,
/// since this machine has no `/api`.
fn is_dead_on_this_machine(path: &Path) -> bool {
    let top = path.components().nth(1).map(Component::as_os_str);
    top.is_some_and(|top| Path::new("/").join(top).exists()) && !path.exists()
}

fn packages_in(root: &Path) -> Vec<PathBuf> {
    let may_be_one = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_skipped = name.starts_with('.') || NOT_PACKAGES.contains(&name.as_ref());
        entry.depth() == 0 || (entry.file_type().is_dir() && !is_skipped)
    };
    let walk = WalkDir::new(root).max_depth(PACKAGE_DEPTH).into_iter();
    let folders = walk.filter_entry(may_be_one).flatten();
    folders.map(walkdir::DirEntry::into_path).collect()
}
