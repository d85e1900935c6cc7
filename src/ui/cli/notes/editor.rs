//! Edits a note in the user's editor. The editor gets a temporary copy, so that a session never
//! sees a half-finished edit and a mistake cannot destroy the note.

use std::env;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};

use crate::app::App;
use crate::notes::edit::commands::ChangedNote;
use crate::notes::edit::own_words;
use crate::notes::file::note;

/// Opens the note in the editor and saves the result. Returns `None` if the text is unchanged.
pub fn edit(app: &App, name: &str) -> Result<Option<ChangedNote>> {
    let opened = own_words::open(&app.notebook, name)?;
    let mut copy = tempfile::Builder::new()
        .prefix("note-")
        .suffix(".md")
        .tempfile()?;
    copy.write_all(opened.text.as_bytes())?;
    let copy = copy.into_temp_path();
    run_editor(&copy)?;

    let saved = note::read_text(&copy).and_then(|text| {
        if text == opened.text {
            return Ok(None);
        }
        own_words::save(app.editor(), &opened, text).map(Some)
    });
    saved.or_else(|error| {
        let kept = copy.keep()?;
        Err(anyhow!(
            "{error:#}. The note is as it was, and your text is in {}",
            kept.display()
        ))
    })
}

fn run_editor(file: &Path) -> Result<()> {
    let chosen = ["VISUAL", "EDITOR"]
        .into_iter()
        .find_map(|name| env::var(name).ok().filter(|value| !value.trim().is_empty()));
    ensure!(
        chosen.is_some() || console::user_attended(),
        "there is no terminal for an editor; give the new words with --rule"
    );
    let editor = chosen.unwrap_or_else(|| "vi".into());
    // The variable's value is run as a shell command line, as git does.
    let status = Command::new("sh")
        .args(["-c", &format!("{editor} \"$1\""), "sh"])
        .arg(file)
        .status()
        .context("cannot start the editor")?;
    ensure!(
        status.success(),
        "`{editor}` failed, so the note is as it was"
    );
    Ok(())
}
