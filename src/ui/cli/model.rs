//! The `model fetch` command, and helpers for other commands that use the embedding model.

use anyhow::Result;
use clap::Subcommand;

use super::{Context, screen};
use crate::app::App;
use crate::notes::search::meaning::folder::FILES;
use crate::notes::search::meaning::{NAME, model_commands, vectors};
use crate::sys::feature::Feature;
use crate::sys::platform;

#[derive(Subcommand)]
#[command(after_help = "Example:\n  reflect-drain model fetch")]
pub enum ModelCommand {
    /// Download it from Hugging Face (24 MB); it then runs offline
    #[command(after_help = "Example:\n  reflect-drain model fetch")]
    Fetch,
}

pub fn run(ModelCommand::Fetch: &ModelCommand, context: &mut Context) -> Result<()> {
    Feature::ModelFetch.require()?;
    let app = context.app();
    let total = FILES.iter().map(|file| file.bytes).sum();
    let shown = screen::progress_bar(
        total,
        "{bar:20} {decimal_bytes} of {decimal_total_bytes} {elapsed}",
    );
    let fetched = model_commands::fetch(&app.config, &app.notebook, |bytes| {
        shown.set_position(bytes)
    });
    shown.finish_and_clear();
    let fetched = fetched?;
    make_vectors(&app)?;
    context.screen.report(&fetched, |screen, fetched| {
        let folder = platform::tilde(&fetched.folder);
        screen.paragraph(if fetched.downloaded {
            format!("Fetched {NAME} to {folder}.")
        } else {
            format!("{NAME} is in {folder} already.")
        });
        screen.line("Notes are matched by meaning as well as by words.");
    })
}

/// Computes the notes' missing embedding vectors, with a progress bar.
pub fn make_vectors(app: &App) -> Result<()> {
    let shown = screen::progress_bar(0, "{bar:20} {pos} of {len} notes {elapsed}");
    let made = model_commands::make_all_vectors(app.settings(), &app.notebook, |so_far| {
        if so_far.missing > 0 {
            shown.set_length((so_far.made + so_far.missing) as u64);
            shown.set_position(so_far.made as u64);
        }
    });
    shown.finish_and_clear();
    made
}

/// Warns if the embedding model cannot be used, so that a command does not give worse results
/// without saying why.
pub fn warn_if_unusable(app: &App) {
    if let Some(error) = vectors::model_error(app.settings(), &app.notebook) {
        screen::warn(&format!(
            "notes are matched by words alone, since {error:#}"
        ));
    }
}
