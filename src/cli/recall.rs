use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::notes::{draw, typed_folder};
use super::screen::{Screen, Tone};
use super::{Context, harness_parser};
use crate::base::{platform, text};
use crate::harness::{self, Harness};
use crate::recall::Cut;
use crate::views::recall::{self, CutNote, RecallView};

/// How many notes are listed for each reason to cut one.
const LISTED: usize = 10;

#[derive(Args)]
#[command(after_help = "Examples:
  reflect-drain recall
  reflect-drain recall ~/shop --prompt 'add a column to orders'")]
pub struct Arguments {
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

pub fn run(arguments: &Arguments, context: &mut Context) -> Result<()> {
    let folder = typed_folder(&arguments.dir)?;
    let prompt = arguments.prompt.as_deref();
    let app = context.app();
    if prompt.is_some() {
        super::model::warn_if_unusable(&app);
    }
    let view = recall::recall(&app, arguments.harness, &folder, prompt)?;
    context.screen.report(&view, |screen, view| {
        draw::warn_of(&view.skipped);
        if let Some(reason) = view.off_because {
            let warning = format!("the hooks give no notes at all, since {reason}. Otherwise:");
            screen.labelled(Tone::Note, "Warning: ", warning);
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
        screen.labelled(Tone::Faint, &label(Some(note.score)), &note.rule);
    }
}

fn label(score: Option<f32>) -> String {
    match score {
        Some(score) => format!("{score:6.2}  "),
        None => " ".repeat(8),
    }
}

fn draw_cut(screen: &mut Screen, cut: &[CutNote]) {
    let mut reasons: Vec<(String, Vec<&CutNote>)> = Vec::new();
    for note in cut {
        let reason = in_words(&note.why);
        match reasons.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, notes)) => notes.push(note),
            None => reasons.push((reason, vec![note])),
        }
    }
    for (reason, notes) in reasons {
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

fn in_words(why: &Cut) -> String {
    match why {
        Cut::NoRoom => "for want of room (a prompt may still find them)".into(),
        Cut::GivenBefore => "as given before".into(),
        Cut::SameAs(id) => format!("as the same rule as {id}"),
        Cut::InRepository(file) => format!("as the agent reads it in {}", platform::tilde(file)),
        Cut::Changed => "as the file has just changed".into(),
        Cut::WeakMatch => "as too weak a match (1 is enough)".into(),
        Cut::Outranked => "as others match better".into(),
        Cut::Overridden => "as this project has an exception".into(),
        Cut::Excluded => "as the `exclude` setting names this project".into(),
        Cut::Held => "until you accept them (`reflect-drain notes review`)".into(),
    }
}
