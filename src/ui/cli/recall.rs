//! The `recall` command, which shows the notes that an agent would be given and those left out.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::notes::draw;
use super::screen::{Screen, Tone};
use super::{Context, harness_parser, model};
use crate::notes::index::Index;
use crate::recall::preview::{self, CutNote, RecallView};
use crate::session::harness::{self, Harness};
use crate::sys::{platform, text};
use crate::ui::wording::notes;

/// The most notes to list under each reason for leaving a note out.
const LISTED: usize = 10;

#[derive(Args)]
#[command(after_help = "Examples:
  reflect-drain recall
  reflect-drain recall ~/shop --prompt 'add a column to orders'")]
pub struct RecallArgs {
    /// The folder that the session works in
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Show what this prompt is given, in place of a session's start
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// The agent, whose size limit and rules files count
    #[arg(long, default_value = harness::ALL[0].name(), value_parser = harness_parser(), ignore_case = true)]
    harness: &'static dyn Harness,
}

pub fn run(arguments: &RecallArgs, context: &mut Context) -> Result<()> {
    let folder = platform::resolve_user_folder(&arguments.dir)?;
    let prompt = arguments.prompt.as_deref();
    let app = context.app();
    if prompt.is_some() {
        model::warn_if_unusable(&app);
    }
    let index = Index::open(&app.notebook)?;
    let view = preview::recall(&app, &index, arguments.harness, &folder, prompt)?;
    context.screen.report(&view, |screen, view| {
        draw::warn_of_skipped(&view.skipped);
        if let Some(reason) = view.off_because {
            let warning = format!("the hooks give no notes at all, since {reason}. Otherwise:");
            screen.warning(warning);
        }
        let moment = prompt.map_or("A new session", |_| "This prompt");
        draw_given(screen, view, moment);
        draw_cut(screen, &view.cut);
    })
}

fn draw_given(screen: &mut Screen, view: &RecallView, moment: &str) {
    let place = platform::tilde(&view.project);
    if view.given.is_empty() {
        return screen.paragraph(format!("{moment} in {place} is given no note."));
    }
    let notes = text::counted(view.given.len(), "note");
    screen.paragraph(format!("{moment} in {place} is given {notes}:"));
    for note in &view.given {
        screen.labelled(
            Tone::Faint,
            &label(Some(note.score)),
            format!("{}{}", note.rule, note.remarks),
        );
    }
}

fn label(score: Option<f32>) -> String {
    match score {
        Some(score) => format!("{score:6.2}  "),
        None => " ".repeat(8),
    }
}

fn draw_cut(screen: &mut Screen, cut: &[CutNote]) {
    for (reason, notes) in notes::cut_by_reason(cut) {
        screen.blank();
        screen.paragraph(format!("Cut, {reason}:"));
        for note in notes.iter().take(LISTED) {
            let name = format!("{} ({})", note.title, note.id);
            screen.labelled(Tone::Faint, &label(note.score), name);
        }
        if notes.len() > LISTED {
            let more = format!("and {} more, which --json lists", notes.len() - LISTED);
            screen.labelled(Tone::Faint, &label(None), more);
        }
    }
}
