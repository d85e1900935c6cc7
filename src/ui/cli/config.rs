//! The `config` commands: `show`, `set`, `check` and `schema`.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

use super::screen::{self, Screen, Tone};
use super::{Context, confirm};
use crate::config::{self, Source};
use crate::install::settings::set::{self, ChangedSetting};
use crate::install::settings::show::{self, AllSettings, Validity};
use crate::sys::platform;

#[derive(Subcommand)]
#[command(after_help = "Examples:
  reflect-drain config set daily_usd 2
  reflect-drain config show --policy frugal")]
pub enum ConfigCommand {
    /// Print every value and where it comes from
    #[command(after_help = "Example:\n  reflect-drain config show")]
    Show,
    /// Check a value and write it to drain.toml, or to the file that --policy names
    #[command(after_help = "Examples:
  reflect-drain config set daily_usd 2
  reflect-drain config set exclude '~/clients/*,diary'")]
    Set {
        /// As `config show` lists it
        key: String,
        /// It replaces the old one; a list has commas between its items
        #[arg(allow_negative_numbers = true)]
        value: String,
    },
    /// Say what is invalid, and exit 1 if anything is
    #[command(after_help = "Example:\n  reflect-drain config check --policy team.toml")]
    Check,
    /// Print the JSON Schema of a policy file
    #[command(after_help = "Example:\n  reflect-drain config schema > drain.schema.json")]
    Schema,
}

pub fn run(command: &ConfigCommand, context: &mut Context) -> Result<ExitCode> {
    let app = context.app();
    let screen = &mut context.screen;
    let validity = show::validity(&app);
    match command {
        ConfigCommand::Schema => {
            screen.json(&config::schema())?;
            return Ok(ExitCode::SUCCESS);
        }
        ConfigCommand::Set { key, value } => {
            let changed = set::set(&app, key, value, confirm_lifted_exclusions)?;
            screen.report(&changed, draw_changed)?;
            return Ok(ExitCode::SUCCESS);
        }
        ConfigCommand::Check => screen.report(&validity, draw_validity)?,
        ConfigCommand::Show => screen.report(&show::all(&app), draw_settings)?,
    }
    if validity.valid {
        return Ok(ExitCode::SUCCESS);
    }
    if !screen.is_json() {
        for problem in &validity.problems {
            screen::warn(problem);
        }
    }
    Ok(ExitCode::FAILURE)
}

/// Asks the user to confirm a change that lets excluded projects be sent, which `lifted` describes.
/// If stdin is not a terminal, it returns true without asking, and a warning is printed afterwards.
fn confirm_lifted_exclusions(lifted: &str) -> Result<bool> {
    if !io::stdin().is_terminal() {
        return Ok(true);
    }
    screen::warn(lifted);
    confirm::ask("Go on?")
}

fn draw_changed(screen: &mut Screen, changed: &ChangedSetting) {
    let ChangedSetting {
        key,
        previous,
        value,
        ..
    } = changed;
    screen.line(format!("Saved in {}.", platform::tilde(&changed.file)));
    let mut line = format!("{key} = {value}");
    if previous != value {
        line += &format!(" (was {previous})");
    }
    if !changed.overruled {
        screen.line(platform::without_home(&line));
    }
    for warning in &changed.warnings {
        screen.warning(platform::without_home(warning));
    }
}

fn draw_validity(screen: &mut Screen, validity: &Validity) {
    if validity.valid {
        screen.line("The settings are valid.");
    }
    for warning in &validity.warnings {
        screen.warning(warning);
    }
}

fn draw_settings(screen: &mut Screen, settings: &AllSettings<'_>) {
    let mut topic = "";
    for setting in &settings.0 {
        if Screen::is_terminal() && setting.topic != topic {
            if !topic.is_empty() {
                screen.blank();
            }
            topic = setting.topic;
            screen.toned(Tone::Strong, topic);
        }
        let source = match setting.source {
            Source::Default => "default".into(),
            source => format!("from {source}"),
        };
        let line = format!("{} = {} ({source})", setting.key, setting.value);
        screen.line(platform::without_home(&line));
    }
}
