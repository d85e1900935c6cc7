//! The `guards test` command, which tries the guards on one made-up moment of a session.

use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgGroup, Args};

use crate::app::App;
use crate::guard::firing::Effect;
use crate::guard::patterns::GuardAction;
use crate::guard::shell;
use crate::notes::guard::enforce::Moment;
use crate::notes::guard::listing::{self, GuardTestResult, Trial};
use crate::notes::guard::message;
use crate::session::tool_effect::{ToolEffect, ToolUse};
use crate::sys::platform::resolve_user_folder;
use crate::ui::cli::notes::draw;
use crate::ui::cli::screen::{Screen, Tone};

/// Say what the guards would do with a call, or at the end of a turn; nothing is run
#[derive(Args)]
#[command(after_help = "Examples:
  reflect-drain guards test 'cd web && npm install'
  reflect-drain guards test --path src/app.ts --text 'console.log(1)'
  reflect-drain guards test 'git commit' --edited src/main.rs --ran 'cargo fmt'")]
#[command(group = ArgGroup::new("moment").args(["command", "path", "tool", "finish"]).required(true))]
pub struct TestGuardsArgs {
    /// A shell line, as one argument
    command: Option<String>,
    /// The file that an edit writes
    #[arg(long, value_name = "FILE")]
    path: Option<String>,
    /// The text that it adds
    #[arg(long, requires = "path", conflicts_with_all = ["command", "tool", "finish"], allow_hyphen_values = true)]
    text: Option<String>,
    /// Any other tool's name, and then its arguments' values, as one argument
    #[arg(long, value_name = "CALL")]
    tool: Option<String>,
    /// The end of the agent's turn
    #[arg(long)]
    finish: bool,
    /// A file that the session has edited before
    #[arg(long, value_name = "FILE")]
    edited: Vec<String>,
    /// A shell line that it has run after those edits
    #[arg(long, value_name = "LINE")]
    ran: Vec<String>,
    /// The branch to assume, in place of the current one
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// The folder that the agent works in
    #[arg(long, value_name = "DIR", default_value = ".")]
    project: PathBuf,
}

pub fn run(app: &App, screen: &mut Screen, arguments: TestGuardsArgs) -> Result<()> {
    let edit = |path: &str, text: &str| ToolUse::with_effect(ToolEffect::replacing(path, "", text));
    let shell = |line: &str| ToolUse::with_effect(ToolEffect::Shell(line.to_owned()));
    let mut earlier = Vec::from_iter(arguments.edited.iter().map(|path| edit(path, "")));
    earlier.extend(arguments.ran.iter().map(|line| shell(line)));
    let tool = match (&arguments.command, &arguments.path, &arguments.tool) {
        (Some(line), _, _) => Some(shell(line)),
        (_, Some(path), _) => Some(edit(path, arguments.text.as_deref().unwrap_or_default())),
        (_, _, Some(call)) => Some(other_tool(call)?),
        _ => None,
    };
    let finish = Moment::Finish {
        is_continuation: false,
    };
    let trial = Trial {
        folder: &resolve_user_folder(&arguments.project)?,
        branch: arguments.branch.as_deref(),
        earlier: &earlier,
        moment: tool.as_ref().map_or(finish, Moment::Call),
    };
    let result = listing::test(app.matcher(), &app.notebook, &trial)?;
    draw::warn_of_skipped(&result.skipped);
    screen.report(&result, draw_result)
}

fn other_tool(call: &str) -> Result<ToolUse> {
    let words = shlex::split(call).unwrap_or_default();
    let Some((name, values)) = words.split_first() else {
        anyhow::bail!("--tool names no tool, or a quote in it is not closed");
    };
    Ok(ToolUse {
        name: name.clone(),
        arguments: values.into(),
        effects: Vec::new(),
    })
}

fn draw_result(screen: &mut Screen, result: &GuardTestResult) {
    let strictest = result.notes.first().map(|it| (it.action, it.effect));
    match (strictest, result.unread) {
        (Some((GuardAction::Block, _)), _) => screen.toned(Tone::Bad, "Denied every time."),
        (Some((_, Effect::Deny)), _) => screen.toned(Tone::Note, "Denied until it is retried."),
        (Some((_, Effect::SendBack)), _) => screen.toned(Tone::Note, "Sent back once."),
        (Some((_, Effect::Mention)), _) => screen.toned(Tone::Good, "It passes, with a mention."),
        (None, Some(unread)) => screen.toned(Tone::Good, format!("It passes, since {unread}.")),
        (None, None) => screen.toned(Tone::Good, "It passes."),
    }
    for note in &result.notes {
        screen.labelled(Tone::Faint, &format!("  {}: ", note.action), &note.rule);
        screen.labelled(Tone::Faint, "  pattern: ", &note.pattern);
        for step in message::missing_steps(&note.missing) {
            screen.labelled(Tone::Faint, "  missing: ", step);
        }
        screen.toned(Tone::Faint, format!("  {}", note.id));
    }
    for words in &result.commands {
        screen.labelled(Tone::Faint, "  command: ", shell::display_command(words));
    }
}
