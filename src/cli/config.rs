use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;
use serde_json::{Value, json};

use super::{Context, screen};
use crate::app::App;
use crate::base::platform;
use crate::config::{self, DECLARATIONS, Declaration, Source};

/// See and check the settings
#[derive(Subcommand)]
#[command(after_help = "Example:\n  reflect-drain config show --policy frugal")]
pub enum Command {
    /// Print every value and where it comes from
    #[command(after_help = "Example:\n  reflect-drain config show")]
    Show,
    /// Say what is invalid, and exit 1 if anything is
    #[command(after_help = "Example:\n  reflect-drain config check --policy team.toml")]
    Check,
    /// Print the JSON Schema of a policy file
    #[command(after_help = "Example:\n  reflect-drain config schema > drain.schema.json")]
    Schema,
}

pub fn run(command: &Command, context: &mut Context) -> Result<ExitCode> {
    let (app, screen) = (context.app(), &mut context.screen);
    let problems: Vec<_> = app
        .config
        .problems
        .iter()
        .map(|problem| app.scrubber.clean(problem))
        .collect();
    match command {
        Command::Schema => return screen.json(&config::schema()).map(|()| ExitCode::SUCCESS),
        Command::Check => screen.report(
            &json!({"valid": problems.is_empty(), "problems": problems}),
            |screen, _| {
                if problems.is_empty() {
                    screen.line("The settings are valid.");
                }
            },
        )?,
        Command::Show => {
            let described = |d: &Declaration| json!({"value": value(&app, d), "source": app.config.source(d.key).to_string(), "variable": d.variable});
            screen.report(
                &DECLARATIONS
                    .iter()
                    .map(|d| (d.key, described(d)))
                    .collect::<Value>(),
                |screen, _| {
                    for declaration in DECLARATIONS {
                        let source = match app.config.source(declaration.key) {
                            Source::Default => "default".into(),
                            source => format!("from {source}"),
                        };
                        screen.line(platform::without_home(&format!(
                            "{} = {} ({source})",
                            declaration.key,
                            value(&app, declaration)
                        )));
                    }
                },
            )?;
        }
    }
    if !screen.is_json() {
        problems.iter().for_each(|problem| screen::warn(problem));
    }
    Ok(if problems.is_empty() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// A writer's command line may hold a key.
fn value(app: &App, declaration: &Declaration) -> Value {
    let mut value = (declaration.get)(app.settings());
    app.scrubber.clean_json(&mut value);
    value
}
