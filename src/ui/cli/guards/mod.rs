//! The `guards` commands: `list`, `add`, `remove`, `test` and `replay`.

mod replay;
mod test;

use anyhow::Result;
use clap::{ArgGroup, Args, Subcommand};

use super::Context;
use super::notes::{NoteIdsArgs, NoteScopeArgs, ProjectFilterArgs, draw};
use super::screen::{self, Screen};
use crate::app::App;
use crate::guard::patterns::{Conditions, GuardAction, Patterns};
use crate::notes::guard::guard_commands;
use crate::notes::guard::listing;
use crate::sys::feature::Feature;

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
    Test(test::TestGuardsArgs),
    Replay(replay::ReplayArgs),
}

/// Add patterns to a note's guard, or write a new note with a guard
#[derive(Args)]
#[command(after_help = "Examples:
  reflect-drain guards add 5a5479 --command 'git push --force*' --block
  reflect-drain guards add --rule 'Log with the logger' --path '*.ts' --text 'console\\.log\\('
  reflect-drain guards add --rule 'Test before you commit' --command 'git commit' --edited '*.rs' --unless-ran 'cargo test'")]
#[command(group = ArgGroup::new("what").args([
    "command", "path", "text", "tool", "finish", "except", "branch", "edited", "unless_ran",
    "unless_edited", "block", "remind", "mention",
]).multiple(true).required(true))]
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
    /// Deny a call until the agent repeats it, as a new guard does
    #[arg(long, conflicts_with = "block")]
    remind: bool,
    /// Let the call run, and show the agent the rule
    #[arg(long, conflicts_with_all = ["block", "remind"])]
    mention: bool,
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
    /// Any other tool's name, and globs for its arguments' values
    #[arg(long, value_name = "PATTERN")]
    tool: Vec<String>,
    /// The end of the agent's turn; needs --edited
    #[arg(long)]
    finish: bool,
    /// Not for this command, tool call or file
    #[arg(long, value_name = "PATTERN")]
    except: Vec<String>,
    /// Only on this branch
    #[arg(long, value_name = "GLOB")]
    branch: Vec<String>,
    /// Only after the session has edited such a file
    #[arg(long, value_name = "GLOB")]
    edited: Vec<String>,
    /// Only if this command has not run since that edit, or since the start
    #[arg(long, value_name = "PATTERN")]
    unless_ran: Vec<String>,
    /// Only if the session has edited no such file
    #[arg(long, value_name = "GLOB")]
    unless_edited: Vec<String>,
}

impl From<PatternArgs> for Patterns {
    fn from(typed: PatternArgs) -> Self {
        Self {
            command: typed.command,
            path: typed.path,
            text: typed.text,
            tool: typed.tool,
            finish: typed.finish,
            conditions: Conditions {
                except: typed.except,
                branch: typed.branch,
                edited: typed.edited,
                unless_ran: typed.unless_ran,
                unless_edited: typed.unless_edited,
            },
        }
    }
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
            &listing::list(&app.state, &app.notebook, &app.scrubber, only.project(app)?)?,
            NO_GUARDS_MESSAGE,
        ),
        GuardsCommand::Add(arguments) => add(app, screen, arguments),
        GuardsCommand::Remove(notes) => draw::changes(
            screen,
            "Now unguarded",
            &guard_commands::remove(app.editor(), &notes.ids)?,
        ),
        GuardsCommand::Replay(arguments) => replay::run(app, screen, arguments),
        GuardsCommand::Test(arguments) => test::run(app, screen, arguments),
    }
}

fn add(app: &App, screen: &mut Screen, arguments: AddGuardArgs) -> Result<()> {
    let patterns = arguments.patterns.into();
    let action = match (arguments.block, arguments.remind, arguments.mention) {
        (true, _, _) => Some(GuardAction::Block),
        (_, true, _) => Some(GuardAction::Remind),
        (_, _, true) => Some(GuardAction::Mention),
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
