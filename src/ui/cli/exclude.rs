//! The `exclude` command.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;

use super::Context;
use super::screen::{Screen, Tone};
use crate::install::settings::exclude::{self, Exclusions};
use crate::sys::platform;

#[derive(Args)]
#[command(after_help = "Examples:
  reflect-drain exclude
  reflect-drain exclude ~/clients
  reflect-drain exclude ~/clients --remove")]
pub struct ExcludeArgs {
    /// A folder, with all that is in it, in place of this repository
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Take it off the list, so that its sessions are sent again
    #[arg(long)]
    remove: bool,
    /// Only show the list
    #[arg(long, conflicts_with_all = ["folder", "remove"])]
    list: bool,
}

pub fn run(arguments: &ExcludeArgs, context: &mut Context) -> Result<()> {
    let app = context.app();
    let mut folder = arguments.folder.clone();
    if folder.is_none() && !arguments.list {
        folder = exclude::this_repository()?;
    }
    let exclusions = match folder {
        Some(folder) if arguments.remove => exclude::remove(&app, &folder)?,
        Some(folder) => exclude::add(&app, &folder)?,
        None if arguments.remove => {
            bail!("this folder is in no repository; name the folder to take off")
        }
        None => exclude::list(&app)?,
    };
    context.screen.report(&exclusions, |screen, exclusions| {
        if exclusions.folder.is_none() && !arguments.list {
            screen.paragraph("This folder is in no repository, so nothing was added. `reflect-drain exclude .` adds it.");
        }
        draw(screen, exclusions, arguments.remove);
    })
}

fn draw(screen: &mut Screen, exclusions: &Exclusions, was_removed: bool) {
    if let Some(folder) = &exclusions.folder {
        let (shown, argument) = (platform::tilde(folder), platform::for_shell(folder));
        screen.paragraph(match (exclusions.is_excluded, was_removed) {
            (true, false) => format!(
                "Nothing of {shown} is sent from now on. What was learned there is kept, and \
                 `reflect-drain erase --project {argument}` removes it."
            ),
            (true, true) => format!("That rule is gone, but another still excludes {shown}."),
            (false, _) => format!("The sessions of {shown} are sent again."),
        });
        screen.blank();
    }
    if exclusions.rules.is_empty() {
        return screen.line("No project is excluded.");
    }
    screen.toned(Tone::Strong, "Never sent:");
    for rule in &exclusions.rules {
        screen.line(format!("  {rule}"));
    }
}
