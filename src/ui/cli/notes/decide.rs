//! `notes accept`, `notes restore` and `notes retire`, for named notes or for all that pass a filter.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use strum::VariantNames;

use super::{draw, project_in};
use crate::app::App;
use crate::notes::edit::commands::{self, ChangedNote};
use crate::notes::edit::many::{self, Every, Filed, NoteState};
use crate::notes::file::lesson::ProposalKind;
use crate::sys::text;
use crate::ui::cli::screen::{self, Screen};

/// The notes to decide on: those that are named, or with `--all` those that pass the filters.
#[derive(Args)]
pub struct ChosenNotesArgs {
    /// Ids, or parts of them
    #[arg(value_name = "ID", required_unless_present = "all", conflicts_with_all = ["all", "project", "global", "kind"])]
    ids: Vec<String>,
    /// Every note that passes the filters
    #[arg(long)]
    all: bool,
    /// With --all: only the notes of this folder's project, and no global ones
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// With --all: only the global notes
    #[arg(long, conflicts_with = "project")]
    global: bool,
    /// With --all: only this kind, such as note, merge or guard
    #[arg(long, value_parser = parse_kind)]
    kind: Option<ProposalKind>,
}

#[derive(Args)]
pub struct RetireArgs {
    #[command(flatten)]
    notes: ChosenNotesArgs,
    /// With --all: refuse what is held, and leave the notes in use
    #[arg(long, conflicts_with = "ids")]
    review: bool,
    /// Kept in the note
    #[arg(long, default_value = commands::RETIRED_BY_HAND)]
    reason: String,
}

fn parse_kind(typed: &str) -> Result<ProposalKind, String> {
    let kind = typed.replace('-', "_").parse();
    kind.map_err(|_| format!("the kinds are {}", ProposalKind::VARIANTS.join(", ")))
}

impl ChosenNotesArgs {
    fn every(&self, app: &App, state: NoteState) -> Result<Every> {
        let filed = match &self.project {
            Some(folder) => Filed::Under(project_in(app, folder)?),
            None if self.global => Filed::Globally,
            None => Filed::Anywhere,
        };
        Ok(Every {
            state,
            filed,
            kind: self.kind,
        })
    }
}

/// Puts the chosen notes into use. With `--all`, those are the notes in `state`.
pub fn accept(
    app: &App,
    screen: &mut Screen,
    chosen: &ChosenNotesArgs,
    state: NoteState,
) -> Result<()> {
    if !chosen.all {
        return draw::changes(
            screen,
            "In use",
            &commands::accept(app.editor(), &chosen.ids)?,
        );
    }
    let accepted = many::accept(app.editor(), &chosen.every(app, state)?)?;
    let done = if state == NoteState::Held {
        "Accepted"
    } else {
        "Restored"
    };
    draw_many(screen, done, accepted.changed)?;
    screen.flush()?;
    for failure in &accepted.failures {
        screen::warn(&app.scrubber.clean(failure));
    }
    let left = text::counted(accepted.failures.len(), "note");
    ensure!(
        accepted.failures.is_empty(),
        "{left} could not be put into use"
    );
    Ok(())
}

pub fn retire(app: &App, screen: &mut Screen, arguments: &RetireArgs) -> Result<()> {
    let RetireArgs {
        notes: chosen,
        review,
        reason,
    } = arguments;
    if !chosen.all {
        return draw::changes(
            screen,
            "Retired",
            &commands::retire(app.editor(), &chosen.ids, reason)?,
        );
    }
    ensure!(
        *review || chosen.global || chosen.project.is_some() || chosen.kind.is_some(),
        "--all needs a filter: --project DIR, --global, --kind or --review"
    );
    let (state, done) = if *review {
        (NoteState::Held, "Refused")
    } else {
        (NoteState::InUse, "Retired")
    };
    draw_many(
        screen,
        done,
        many::retire(app.editor(), &chosen.every(app, state)?, reason)?,
    )
}

fn draw_many(screen: &mut Screen, done: &str, changed: Vec<ChangedNote>) -> Result<()> {
    if screen.is_json() {
        return screen.json(&changed);
    }
    if changed.is_empty() {
        screen.line("Nothing was changed.");
        return Ok(());
    }
    let notes = Vec::from_iter(changed.into_iter().map(|it| it.note));
    draw::lines(screen, &notes);
    let count = text::counted(notes.len(), "note");
    screen.paragraph(format!(
        "{done} {count}. `reflect-drain notes undo` takes this back."
    ));
    Ok(())
}
