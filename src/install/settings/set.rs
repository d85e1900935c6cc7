//! The `config set` command.

use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, ensure};
use serde::Serialize;
use serde_json::Value;

use super::show;
use crate::app::App;
use crate::config::{self, Config, MAX_POLICY_BYTES, Settings};
use crate::sys::{disk, platform};

/// The result of `config set`. Its texts are scrubbed.
#[derive(Serialize)]
pub struct ChangedSetting {
    pub file: PathBuf,
    pub key: &'static str,
    /// The value that was in effect before the change. `value` is the one in effect now.
    pub previous: Value,
    pub value: Value,
    /// Whether a source with higher precedence overrides the value in the file.
    pub overruled: bool,
    pub warnings: Vec<String>,
}

/// Writes one setting to the settings file. If the change would let excluded projects be sent,
/// `may_send` is first called with a message that names them, and can cancel the change.
pub fn set(
    app: &App,
    key: &str,
    typed: &str,
    may_send: impl FnOnce(&str) -> Result<bool>,
) -> Result<ChangedSetting> {
    let declaration = config::declaration_of(key).map_err(Error::msg)?;
    let key = declaration.key;
    let file = app.config.file_to_edit()?;
    let old_text = disk::read_text(&file, MAX_POLICY_BYTES)?.unwrap_or_default();
    let new_text = config::with_setting(&file, &old_text, declaration, typed)
        .context("nothing was changed")?;
    let mut warnings = Vec::new();
    if let Some(lifted) = lifted_exclusions(app, &file, &old_text, &new_text) {
        ensure!(may_send(&lifted)?, "nothing was changed");
        warnings.push(lifted);
    }
    disk::replace_through_links(&file, new_text.as_bytes())?;

    let changed = App::new(Config::load(app.config.flags.clone()));
    let value = show::value(changed.settings(), &changed.scrubber, declaration);
    let stronger = changed.config.source_overriding(&file, key);
    if let Some(source) = stronger {
        warnings.push(format!(
            "{source} overrules the file, so `{key}` stays {value}"
        ));
    } else if let Some(installation) = changed.state.installation.load()
        && let Some(source) = installation
            .timer_config(&changed.config)
            .source_overriding(&file, key)
    {
        warnings.push(format!(
            "the timer was installed with {source}, which overrules the file until \
             `reflect-drain install` is run again"
        ));
    }
    let validity = show::validity(&changed);
    warnings.extend(validity.problems);
    warnings.extend(validity.warnings);
    Ok(ChangedSetting {
        file,
        key,
        previous: show::value(app.settings(), &app.scrubber, declaration),
        value,
        overruled: stronger.is_some(),
        warnings,
    })
}

/// Returns a message that names the `exclude` rules which `new_text` drops, and the known projects
/// that are then no longer excluded. `None` if no rule is dropped.
fn lifted_exclusions(app: &App, file: &Path, old_text: &str, new_text: &str) -> Option<String> {
    let kept = config::exclude_rules_in(file, new_text);
    let mut lifted = config::exclude_rules_in(file, old_text);
    lifted.retain(|rule| !kept.contains(rule));
    if lifted.is_empty() {
        return None;
    }
    let mut remaining = app.settings().exclude.clone();
    remaining.retain(|rule| !lifted.contains(rule));
    remaining.extend(kept);
    let after = app.notebook.exclusion(&Settings {
        exclude: remaining,
        ..app.settings().clone()
    });

    let mut roots = app.notebook.known_roots(&app.state.repositories);
    roots.extend(
        app.exclusion
            .repositories()
            .iter()
            .map(|it| it.root.clone()),
    );
    roots.retain(|root| app.exclusion.excludes_folder(root) && !after.excludes_folder(root));
    let rules = Vec::from_iter(lifted.iter().map(|rule| format!("`{}`", rule.written)));
    let mut message = format!(
        "the new list lacks {}, so those projects will now be sent",
        rules.join(", ")
    );
    if !roots.is_empty() {
        message += &format!(
            ": {}",
            Vec::from_iter(roots.iter().map(platform::tilde)).join(", ")
        );
    }
    Some(app.scrubber.clean(&message))
}
