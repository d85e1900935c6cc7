//! The `guards` commands: `list`, `add`, `remove`, `test` and `replay`.

mod replay;

use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgGroup, Args, Subcommand};

use super::Context;
use super::notes::{NoteIdsArgs, NoteScopeArgs, ProjectFilterArgs, draw};
use super::screen::{self, Screen, Tone};
use crate::app::App;
use crate::guard::patterns::{GuardAction, Patterns};
use crate::guard::shell;
use crate::notes::guard::guard_commands;
use crate::notes::guard::listing::{self, GuardTestResult};
use crate::session::tool_effect::ToolEffect;
use crate::sys::feature::Feature;
use crate::sys::platform::resolve_user_folder;

const NO_GUARDS_MESSAGE: &str = "No note has a guard. `guards add --help` shows how to give one.";

#[derive(Subcommand)]
#[command(after_help = "Examples:
  reflect-drain guards add --rule 'Use pnpm, never npm' --command 'npm install'
  reflect-drain guards test 'cd web && npm install'
  reflect-drain guards replay --since 30d")]
pub enum GuardsCommand {
    /// List the guards, and those that wait for review
    #[command(after_help = "Example:\n  reflect-drain guards list --project .")]
    List(ProjectFilterArgs),
    Add(AddGuardArgs),
    /// Take the guards off notes, whose rules stay
    #[command(after_help = "Example:\n  reflect-drain guards remove 5a5479")]
    Remove(NoteIdsArgs),
    Test(TestGuardsArgs),
    Replay(replay::ReplayArgs),
}

/// Add patterns to a note's guard, or write a new note with a guard
#[derive(Args)]
#[command(after_help = "Examples:
  reflect-drain guards add 5a5479 --command 'git push --force*' --block
  reflect-drain guards add --rule 'Log with the logger' --path '*.ts' --text 'console\\.log\\('")]
#[command(group = ArgGroup::new("what").args(["command", "path", "text", "block", "remind"]).multiple(true).required(true))]
pub struct AddGuardArgs {
    /// The note's id, or a part of it
    #[arg(required_unless_present = "rule", conflicts_with_all = ["rule", "global", "project"])]
    id: Option<String>,
    /// The rule of a new note, for this folder's project
    #[arg(long, value_name = "TEXT")]
    rule: Option<String>,
    #[command(flatten)]
    patterns: PatternArgs,
    /// Deny every matching call
    #[arg(long)]
    block: bool,
    /// Deny only the first, as a new guard does
    #[arg(long, conflicts_with = "block")]
    remind: bool,
    #[command(flatten)]
    place: NoteScopeArgs,
}

#[derive(Args)]
pub struct PatternArgs {
    /// A program, and globs for its arguments
    #[arg(long, value_name = "PATTERN")]
    command: Vec<String>,
    /// A glob for the file that an edit writes
    #[arg(long, value_name = "GLOB")]
    path: Vec<String>,
    /// A regex for the text that an edit adds
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    text: Vec<String>,
}

impl From<PatternArgs> for Patterns {
    fn from(typed: PatternArgs) -> Self {
        Self {
            command: typed.command,
            path: typed.path,
            text: typed.text,
        }
    }
}

/// Say what the guards would do with a command or an edit; nothing is run
#[derive(Args)]
#[command(after_help = "Examples:
  reflect-drain guards test 'cd web && npm install'
  reflect-drain guards test --path src/app.ts --text 'console.log(1)'")]
pub struct TestGuardsArgs {
    /// A shell line, as one argument
    #[arg(required_unless_present_any = ["path", "text"], conflicts_with_all = ["path", "text"])]
    command: Option<String>,
    /// The file that an edit writes
    #[arg(long, value_name = "FILE")]
    path: Option<String>,
    /// The text that it adds
    #[arg(long, requires = "path", allow_hyphen_values = true)]
    text: Option<String>,
    /// The folder that the agent works in
    #[arg(long, value_name = "DIR", default_value = ".")]
    project: PathBuf,
}

pub fn run(command: GuardsCommand, context: &mut Context) -> Result<()> {
    Feature::Guards.require()?;
    let app = &context.app();
    let screen = &mut context.screen;
    let is_about_now = matches!(
        command,
        GuardsCommand::List(_) | GuardsCommand::Add(_) | GuardsCommand::Test(_)
    );
    if is_about_now
        && let Some(reason) = listing::why_inactive(&app.config, &app.state.installation)
    {
        screen::warn(&format!("guards stop nothing for now: {reason}"));
    }
    if is_about_now && !app.config.problems.is_empty() {
        screen::warn(
            "only blocks work while a setting is invalid; `reflect-drain config check` names it",
        );
    }
    match command {
        GuardsCommand::List(only) => draw::list(
            screen,
            &listing::list(&app.notebook, &app.scrubber, only.project(app)?)?,
            NO_GUARDS_MESSAGE,
        ),
        GuardsCommand::Add(arguments) => add(app, screen, arguments),
        GuardsCommand::Remove(notes) => draw::changes(
            screen,
            "Now unguarded",
            &guard_commands::remove(app.editor(), &notes.ids)?,
        ),
        GuardsCommand::Replay(arguments) => replay::run(app, screen, arguments),
        GuardsCommand::Test(arguments) => test(app, screen, arguments),
    }
}

fn add(app: &App, screen: &mut Screen, arguments: AddGuardArgs) -> Result<()> {
    let patterns = arguments.patterns.into();
    let action = match (arguments.block, arguments.remind) {
        (true, _) => Some(GuardAction::Block),
        (_, true) => Some(GuardAction::Remind),
        _ => None,
    };
    let changed = match &arguments.rule {
        Some(rule) => guard_commands::add_with_rule(
            app.editor(),
            rule,
            arguments.place.project(app)?,
            &patterns,
            action,
        )?,
        None => guard_commands::add(
            app.editor(),
            &arguments.id.unwrap_or_default(),
            &patterns,
            action,
        )?,
    };
    screen.report(&changed, |screen, changed| {
        draw::change(screen, "Guarded", changed)
    })
}

fn test(app: &App, screen: &mut Screen, arguments: TestGuardsArgs) -> Result<()> {
    let act = match arguments.path {
        Some(path) => ToolEffect::replacing(&path, "", &arguments.text.unwrap_or_default()),
        None => ToolEffect::Shell(arguments.command.unwrap_or_default()),
    };
    let trial = listing::test(
        app.matcher(),
        &app.notebook,
        &act,
        &resolve_user_folder(&arguments.project)?,
    )?;
    draw::warn_of_skipped(&trial.skipped);
    screen.report(&trial, draw_trial)
}

fn draw_trial(screen: &mut Screen, trial: &GuardTestResult) {
    match (trial.action, trial.unread) {
        (Some(GuardAction::Block), _) => screen.toned(Tone::Bad, "Denied every time."),
        (Some(GuardAction::Remind), _) => screen.toned(Tone::Note, "Denied once, as a reminder."),
        (None, Some(unread)) => screen.toned(Tone::Good, format!("It passes, since {unread}.")),
        (None, None) => screen.toned(Tone::Good, "It passes."),
    }
    for note in &trial.notes {
        screen.labelled(Tone::Faint, &format!("  {}: ", note.action), &note.rule);
        screen.toned(Tone::Faint, format!("  {}", note.id));
    }
    for words in &trial.commands {
        screen.labelled(Tone::Faint, "  command: ", shell::display_command(words));
    }
}
