//! `notes share`, `notes export` and `notes import`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;

use super::{NoteScopeArgs, draw, project_in};
use crate::app::App;
use crate::notes::share::export::command::{self, ExportMode, Exported};
use crate::notes::share::import;
use crate::notes::share::import::command::ImportReport;
use crate::sys::platform::{self, resolve_user_folder, resolve_user_path};
use crate::sys::text;
use crate::ui::cli::screen::{self, Screen, Tone};

const LINES_SHOWN: usize = 40;
const LINE_CHARS: usize = 200;

/// Write this project's rules into its AGENTS.md, to share them through git
#[derive(Args)]
#[command(after_help = "Examples:
  reflect-drain notes export
  reflect-drain notes export --to .claude/rules/learned.md --check")]
pub struct ExportArgs {
    /// Another file
    #[arg(long, value_name = "FILE")]
    to: Option<PathBuf>,
    /// Change nothing, and exit 1 if the file is out of date
    #[arg(long)]
    check: bool,
    /// Also remove the rules that are no note of yours, such as a teammate's
    #[arg(long)]
    prune: bool,
    /// The project of this folder
    #[arg(long, value_name = "DIR", default_value = ".")]
    project: PathBuf,
}

/// Hold Claude Code's memory of this project, or a rules file, for review
#[derive(Args)]
#[command(after_help = "Examples:
  reflect-drain notes import
  reflect-drain notes import ~/.claude/CLAUDE.md --global")]
pub struct ImportArgs {
    /// A Markdown file, or a folder of them
    path: Option<PathBuf>,
    #[command(flatten)]
    place: NoteScopeArgs,
}

pub fn export(app: &App, screen: &mut Screen, arguments: &ExportArgs) -> Result<()> {
    let folder = resolve_user_folder(&arguments.project)?;
    let to = arguments.to.as_deref().map(resolve_user_path);
    let mode = ExportMode {
        only_check: arguments.check,
        prune: arguments.prune,
    };
    let exported = command::export(
        &app.config,
        &app.state,
        &app.notebook,
        &app.scrubber,
        &folder,
        to.as_deref(),
        mode,
    )?;
    draw::warn_of_skipped(&exported.skipped);
    screen.report(&exported, |screen, it| {
        draw_export(screen, it, arguments.check)
    })?;
    ensure!(
        !(arguments.check && exported.changed),
        "{} is out of date; run `notes export` without --check",
        platform::tilde(&exported.file)
    );
    Ok(())
}

fn draw_export(screen: &mut Screen, exported: &Exported, only_checked: bool) {
    let file = platform::tilde(&exported.file);
    let rules = text::counted(exported.rules, "rule");
    match (exported.changed, only_checked) {
        (false, _) if exported.rules == 0 => screen.line("This project has no notes to export."),
        (false, _) => screen.paragraph(format!("{file} is up to date, with {rules}.")),
        (true, false) => screen.paragraph(format!("Wrote {rules} to {file}.")),
        (true, true) => {}
    }
    let label = if only_checked {
        "Would remove: "
    } else {
        "Removed: "
    };
    for rule in &exported.removed {
        screen.labelled(Tone::Note, label, rule);
    }
    if !exported.kept.is_empty() {
        let kept = text::counted(exported.kept.len(), "rule");
        screen.paragraph(format!(
            "It keeps {kept} that no note of yours has. `--prune` removes such rules."
        ));
    }
    for warning in &exported.warnings {
        screen.warning(warning);
    }
}

/// Warns about each exported file that is out of date. Called after a command that may have changed
/// an exported rule.
pub fn warn_of_outdated_exports(app: &App) {
    for outdated in command::outdated_exports(&app.state, &app.notebook) {
        screen::warn(&format!(
            "{}; run `{}`",
            outdated.problem(),
            outdated.fix_command()
        ));
    }
}

pub fn import(app: &App, screen: &mut Screen, arguments: &ImportArgs) -> Result<()> {
    let from = match &arguments.path {
        Some(path) => resolve_user_path(path),
        None => import::command::memory_folder_of(&project_in(app, arguments.place.folder())?)?,
    };
    let imported = import::command::import(app.editor(), &from, arguments.place.project(app)?)?;
    screen.report(&imported, draw_import)
}

fn draw_import(screen: &mut Screen, imported: &ImportReport) {
    for note in &imported.held {
        screen.labelled(Tone::Faint, "held  ", &note.rule);
    }
    for rule in &imported.retired {
        screen.labelled(Tone::Note, "retired before  ", rule);
    }
    for left_out in imported.left_out.iter().take(LINES_SHOWN) {
        let mut line = text::shorten(&left_out.line, LINE_CHARS);
        if let Ok(name) = left_out.file.strip_prefix(&imported.from)
            && left_out.file != imported.from
        {
            line = format!("{}: {line}", name.display());
        }
        screen.labelled(Tone::Note, "left out  ", &line);
    }
    if let Some(more @ 1..) = imported.left_out.len().checked_sub(LINES_SHOWN) {
        screen.paragraph(format!(
            "{more} more lines were left out, which `--json` lists."
        ));
    }

    let mut summary = format!(
        "{} from {} held for review, and {} known already.",
        text::counted(imported.held.len(), "rule"),
        platform::tilde(&imported.from),
        imported.known
    );
    if imported.waiting > 0 {
        summary += &format!(" {} waited there already.", imported.waiting);
    }
    if !imported.held.is_empty() {
        screen.blank();
        summary += " `reflect-drain notes review` goes through them.";
    }
    screen.paragraph(summary);
    if !imported.read_by.is_empty() {
        screen.paragraph(format!(
            "The agent reads this already ({}), and is not given its rules again. Accept one to guard it, or to give it to other agents.",
            imported.read_by.join(", ")
        ));
    }
}
