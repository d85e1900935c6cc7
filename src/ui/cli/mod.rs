//! The command line. Each command parses its arguments, calls an operation or a view, and prints
//! the result.

mod config;
mod confirm;
mod cost;
mod doctor;
mod erase;
mod errors;
mod exclude;
mod explain;
mod fence;
mod guards;
mod help;
mod hook;
mod hub;
mod install;
mod learn;
mod manual;
mod mcp;
mod model;
mod next_steps;
mod notes;
mod pause;
mod queue;
mod recall;
mod run;
mod screen;
mod serve;
mod slice;
mod status;
mod sweep;
mod timeline;
mod watch;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Args, Parser, Subcommand};

use crate::app::App;
use crate::config::{Config, Flags};
use crate::session::harness::{self, Harness};
use screen::Screen;

/// Turns coding-agent sessions into durable notes, unattended and inside a budget.
///
/// With no command it shows the status at a terminal, and elsewhere drains the queue, as `run` does.
#[derive(Parser)]
#[command(
    name = "reflect-drain",
    version,
    max_term_width = 100,
    override_usage = "reflect-drain <COMMAND> [OPTIONS]\n       reflect-drain [OPTIONS] [PATH]...",
    after_help = "Examples:
  reflect-drain install     Capture and learn from every session
  reflect-drain learn       Learn from your past sessions
  reflect-drain notes list  See what it has learned

In your agent: /remember TEXT, /rules and /forget WORDS"
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    run: run::RunArgs,
    #[command(flatten)]
    global: GlobalArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
struct GlobalArgs {
    /// Keep state in DIR/state and notes in DIR/learnings, and hand nothing to reflect
    #[arg(long, global = true, value_name = "DIR")]
    sandbox: Option<PathBuf>,
    /// A preset (default, frugal, backfill) or a policy file, in place of drain.toml
    #[arg(long, global = true, value_name = "NAME|FILE")]
    policy: Option<String>,
    /// Report as JSON
    #[arg(long, global = true)]
    json: bool,
}

// `defer` builds only the arguments of the command that is called, which keeps each start
// fast.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Drain the queue once, or the given transcripts now
    Run(run::RunArgs),
    /// Learn from your past sessions now; it says the price and asks first
    Learn(learn::LearnArgs),
    /// Print exactly what the writer would be sent; changes nothing
    Slice(slice::SliceArgs),
    /// Take an agent's hook payload on stdin; always exits 0
    Hook(hook::HookArgs),
    /// Queue quiet transcripts that have unread turns
    Sweep(sweep::SweepArgs),
    /// Report a loop that has stopped, in errors.json
    #[command(after_help = "Example:\n  reflect-drain watch")]
    Watch,
    /// Show whether it is working, on one screen
    Status(status::StatusArgs),
    /// Find what is broken and say how to fix it; exits 1 if something is
    Doctor(doctor::DoctorArgs),
    /// Tell what became of one session, and what happens next
    Explain(explain::ExplainArgs),
    /// See and change what is waiting; safe while a drain runs
    #[command(subcommand)]
    Queue(queue::QueueCommand),
    /// Show what was spent
    Cost(cost::CostArgs),
    /// Show the last two hours: drains, outcomes and errors
    Timeline(timeline::TimelineArgs),
    /// See and acknowledge what went wrong
    #[command(subcommand)]
    Errors(errors::ErrorsCommand),
    /// Read and look after the rules that were learned
    #[command(subcommand)]
    Notes(notes::NotesCommand),
    /// Show which notes an agent would be given, which are cut, and why
    Recall(recall::RecallArgs),
    /// Stop the commands and edits that go against a note
    #[command(subcommand)]
    Guards(guards::GuardsCommand),
    /// Get the model that matches notes by meaning
    #[command(subcommand)]
    Model(model::ModelCommand),
    /// Serve a project's notes to an agent, over MCP on stdin and stdout
    #[command(after_help = "Examples:\n  reflect-drain mcp\n  reflect-drain install --mcp")]
    Mcp {
        /// The project of this folder, and not the one that the agent names or starts it in
        #[arg(long, value_name = "DIR")]
        project: Option<PathBuf>,
    },
    /// Show the notes, the review inbox and the drain in a web browser
    Serve(serve::ServeArgs),
    /// Share one queue, one budget and your notes between machines
    #[command(subcommand)]
    Hub(hub::HubCommand),
    /// See, change and check the settings
    #[command(subcommand)]
    Config(config::ConfigCommand),
    /// Never send the sessions of this repository, or of a folder
    Exclude(exclude::ExcludeArgs),
    /// Remove a text, a session or a project from all that is stored, for good
    Erase(erase::EraseArgs),
    /// Stop all calls and spending; recall and guards go on
    #[command(after_help = "Example:\n  reflect-drain pause")]
    Pause,
    /// Drain again after a pause
    #[command(after_help = "Example:\n  reflect-drain resume")]
    Resume,
    /// Set it up for your agent: hooks, commands and a timer
    Install(install::InstallArgs),
    /// Undo `install`; notes and state are kept
    Uninstall(install::UninstallArgs),
    /// Print a shell's completion script
    Completions(manual::CompletionsArgs),
    /// Print the manual page
    #[command(after_help = "Example:\n  reflect-drain man | man -l -")]
    Man,
    /// Decides on one tool call of the agentic writer
    #[command(hide = true)]
    Guard(fence::FenceArgs),
}

/// The global flags and the output buffer, which a command gets besides its own arguments.
struct Context {
    flags: Flags,
    screen: Screen,
}

impl Context {
    fn has_global_options(&self) -> bool {
        self.flags.sandbox.is_some() || self.flags.policy.is_some() || self.screen.is_json()
    }

    fn app(&self) -> App {
        App::new(Config::load(self.flags.clone()))
    }

    /// Returns the `App` after refreshing the local copy of the hub's state, if there is a hub. For
    /// commands that show jobs or spending. If the refresh fails, it warns and the old copy is
    /// used.
    fn app_with_hub_refreshed(&self) -> App {
        let app = self.app();
        if !app.state.hub.is_joined(&app.config) {
            return app;
        }
        if let Err(error) = super::hub::refresh_mirror(&app) {
            screen::warn(
                &app.scrubber
                    .clean(&format!("{error:#}; this is what it last said")),
            );
        }
        // Load the settings again, to pick up the hub's latest budget.
        self.app()
    }
}

fn harness_parser() -> impl TypedValueParser<Value = &'static dyn Harness> {
    let names = harness::ALL.iter().map(|harness| harness.name());
    PossibleValuesParser::new(names).try_map(|name| harness::named(&name).ok_or("unknown harness"))
}

pub fn main() -> ExitCode {
    if let Some(arguments) = hook::HookArgs::if_usual() {
        let (flags, screen) = (Flags::default(), Screen::new(false));
        hook::run(&arguments, &mut Context { flags, screen });
        return ExitCode::SUCCESS;
    }
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() && hook::is_hook_invocation() => {
            return hook::record_usage_error(&error);
        }
        Err(error) if error.kind() == ErrorKind::DisplayHelp => {
            let grouped = help::with_groups().try_get_matches().err();
            grouped.unwrap_or(error).exit()
        }
        Err(error) => error.exit(),
    };
    let mut context = Context {
        flags: Flags {
            sandbox: cli.global.sandbox,
            policy: cli.global.policy,
            ..Flags::default()
        },
        screen: Screen::new(cli.global.json),
    };
    let result = dispatch(cli.command, cli.run, &mut context);
    match context.screen.flush().and(result) {
        Ok(code) => code,
        Err(error) => {
            screen::warn(&context.app().scrubber.clean(&format!("{error:#}")));
            if error.is::<UsageError>() {
                ExitCode::from(2)
            } else {
                ExitCode::FAILURE
            }
        }
    }
}

/// A command-line mistake that clap cannot detect. It makes the program exit with 2.
#[derive(Debug)]
struct UsageError(String);

impl std::fmt::Display for UsageError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for UsageError {}

fn has_terminal() -> bool {
    io::stdin().is_terminal() || io::stdout().is_terminal() || io::stderr().is_terminal()
}

fn dispatch(
    command: Option<Command>,
    bare: run::RunArgs,
    context: &mut Context,
) -> Result<ExitCode> {
    match command {
        // Somebody who types the bare name is asking what it does, and must not pay for that.
        None if bare == run::RunArgs::default() && has_terminal() => status::welcome(context)?,
        None => return run::run(bare, context),
        Some(Command::Hook(arguments)) => hook::run(&arguments, context),
        // `--dry-run install` must not install.
        Some(_) if bare != run::RunArgs::default() => {
            return Err(UsageError("a command's options go after its name".into()).into());
        }
        Some(Command::Run(arguments)) => return run::run(arguments, context),
        Some(Command::Learn(arguments)) => return learn::run(&arguments, context),
        Some(Command::Doctor(arguments)) => return doctor::run(&arguments, context),
        Some(Command::Config(command)) => return config::run(&command, context),
        Some(Command::Guard(arguments)) => return Ok(fence::run(&arguments)),
        Some(Command::Slice(arguments)) => slice::run(&arguments, context)?,
        Some(Command::Sweep(arguments)) => sweep::run(&arguments, context)?,
        Some(Command::Watch) => watch::run(context)?,
        Some(Command::Status(arguments)) => status::run(&arguments, context)?,
        Some(Command::Explain(arguments)) => explain::run(&arguments, context)?,
        Some(Command::Queue(command)) => queue::run(command, context)?,
        Some(Command::Cost(arguments)) => cost::run(&arguments, context)?,
        Some(Command::Timeline(arguments)) => timeline::run(&arguments, context)?,
        Some(Command::Errors(command)) => errors::run(command, context)?,
        Some(Command::Notes(command)) => notes::run(command, context)?,
        Some(Command::Recall(arguments)) => recall::run(&arguments, context)?,
        Some(Command::Guards(command)) => guards::run(command, context)?,
        Some(Command::Model(command)) => model::run(&command, context)?,
        Some(Command::Hub(command)) => hub::run(command, context)?,
        Some(Command::Mcp { project }) => mcp::run(context, project.as_deref())?,
        Some(Command::Serve(arguments)) => serve::run(&arguments, context)?,
        Some(Command::Exclude(arguments)) => exclude::run(&arguments, context)?,
        Some(Command::Erase(arguments)) => erase::run(arguments, context)?,
        Some(Command::Pause) => pause::run(true, context)?,
        Some(Command::Resume) => pause::run(false, context)?,
        Some(Command::Install(arguments)) => install::install(arguments, context)?,
        Some(Command::Uninstall(arguments)) => install::uninstall(&arguments, context)?,
        Some(Command::Completions(arguments)) => manual::completions(&arguments, context),
        Some(Command::Man) => manual::man(context)?,
    }
    Ok(ExitCode::SUCCESS)
}
