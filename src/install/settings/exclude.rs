//! The `exclude` command: edits the list of projects that are never sent.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::set;
use crate::app::App;
use crate::config::{self, Config, MAX_POLICY_BYTES};
use crate::project::{self, git};
use crate::sys::{disk, platform};

/// The `exclude` rules in effect, after any change.
#[derive(Serialize)]
pub struct Exclusions {
    /// The folder that the command was about, if any.
    pub folder: Option<PathBuf>,
    /// Whether that folder is excluded now.
    pub is_excluded: bool,
    pub rules: Vec<String>,
}

/// Returns the root of the repository that the current folder is in, if it is in one.
pub fn this_repository() -> Result<Option<PathBuf>> {
    let here = platform::resolve_user_folder(Path::new("."))?;
    Ok(git::checkout_around(&here).map(project::root_of))
}

pub fn list(app: &App) -> Result<Exclusions> {
    app.config.require_valid()?;
    let rules = app.settings().exclude.iter();
    Ok(Exclusions {
        folder: None,
        is_excluded: false,
        rules: rules.map(|rule| rule.written.clone()).collect(),
    })
}

pub fn add(app: &App, folder: &Path) -> Result<Exclusions> {
    let folder = platform::resolve_user_folder(folder)?;
    ensure!(
        folder.to_str().is_some(),
        "the name of {} is not UTF-8",
        folder.display()
    );
    let mut rules = rules_in_file(app)?;
    if !rules.iter().any(|rule| is_rule_for(rule, &folder)) {
        rules.push(platform::tilde(&folder));
    }
    save(app, &rules, folder)
}

/// Removes the rule that `named` is, or that is the path of the folder `named`, which may be gone.
pub fn remove(app: &App, named: &Path) -> Result<Exclusions> {
    let folder = platform::resolve_user_path(named);
    let mut rules = rules_in_file(app)?;
    let count = rules.len();
    rules.retain(|rule| Path::new(rule) != named && !is_rule_for(rule, &folder));
    if rules.len() == count {
        let shown = platform::tilde(&folder);
        ensure!(
            app.exclusion.excludes_folder(&folder),
            "{shown} is not excluded"
        );
        bail!(
            "{shown} is excluded by a wider rule or a variable; `reflect-drain exclude --list` shows the rules"
        );
    }
    save(app, &rules, folder)
}

fn is_rule_for(rule: &str, folder: &Path) -> bool {
    let path = platform::expand_home(rule);
    path.is_absolute() && (path == folder || disk::is_same_file(&path, folder))
}

fn rules_in_file(app: &App) -> Result<Vec<String>> {
    app.config.require_valid().context("nothing was changed")?;
    let file = app.config.file_to_edit()?;
    let text = disk::read_text(&file, MAX_POLICY_BYTES)?.unwrap_or_default();
    let rules = config::exclude_rules_in(&file, &text);
    Ok(rules.into_iter().map(|rule| rule.written).collect())
}

fn save(app: &App, rules: &[String], folder: PathBuf) -> Result<Exclusions> {
    let as_toml = toml_edit::Array::from_iter(rules).to_string();
    set::set(app, "exclude", &as_toml, |_| Ok(true))?;
    let changed = App::new(Config::load(app.config.flags.clone()));
    Ok(Exclusions {
        is_excluded: changed.exclusion.excludes_folder(&folder),
        folder: Some(folder),
        ..list(&changed)?
    })
}
