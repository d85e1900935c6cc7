//! `config set`.

use std::path::PathBuf;

use anyhow::{Context, Error, Result};
use serde::Serialize;
use serde_json::Value;

use crate::app::App;
use crate::base::disk;
use crate::config::{self, Config, MAX_POLICY_BYTES};
use crate::views;

/// Its texts are scrubbed.
#[derive(Serialize)]
pub struct Changed {
    pub file: PathBuf,
    pub key: &'static str,
    /// The values that were in force before, and that are now.
    pub previous: Value,
    pub value: Value,
    /// Whether something else decides the value, so that the file's is not in force.
    pub overruled: bool,
    pub warnings: Vec<String>,
}

pub fn set(app: &App, key: &str, typed: &str) -> Result<Changed> {
    let declaration = config::declaration_of(key).map_err(Error::msg)?;
    let key = declaration.key;
    let file = app.config.file_to_edit()?;
    let old_text = disk::read_text(&file, MAX_POLICY_BYTES)?.unwrap_or_default();
    let new_text = config::with_setting(&file, &old_text, declaration, typed)
        .context("nothing was changed")?;
    disk::replace_through_links(&file, new_text.as_bytes())?;

    let changed = App::new(Config::load(app.config.flags.clone()));
    let mut warnings = Vec::new();
    let value = views::config::value(&changed, declaration);
    let stronger = changed.config.stronger_than(&file, key);
    if let Some(source) = stronger {
        warnings.push(format!(
            "{source} overrules the file, so `{key}` stays {value}"
        ));
    } else if let Some(installation) = changed.state.installation.load()
        && let Some(source) = changed
            .timer_config(&installation)
            .stronger_than(&file, key)
    {
        warnings.push(format!(
            "the timer was installed with {source}, which overrules the file until \
             `reflect-drain install` is run again"
        ));
    }
    let validity = views::config::validity(&changed);
    warnings.extend(validity.problems);
    warnings.extend(validity.warnings);
    Ok(Changed {
        file,
        key,
        previous: views::config::value(app, declaration),
        value,
        overruled: stronger.is_some(),
        warnings,
    })
}
