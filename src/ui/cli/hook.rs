//! The `hook` command, which a harness calls with an event's payload on stdin.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, CommandFactory};

use super::{Cli, Context, harness_parser, screen};
use crate::app::App;
use crate::config::{Config, Flags};
use crate::hooks;
use crate::hooks::plugin::Route;
use crate::session::harness::hooks::HookEvent;
use crate::session::harness::{self, Harness};
use crate::sys::text;

#[derive(Args)]
#[command(
    after_help = "Example:\n  reflect-drain hook --harness codex --event SessionEnd < payload.json"
)]
pub struct HookArgs {
    /// The agent that calls
    #[arg(long, default_value = harness::ALL[0].name(), value_parser = harness_parser(), ignore_case = true)]
    harness: &'static dyn Harness,
    /// The plugin calls, so work out which agent runs it
    #[arg(long, conflicts_with = "harness")]
    plugin: bool,
    /// The event, if the payload does not name it
    #[arg(long)]
    event: Option<String>,
}

impl HookArgs {
    /// Reads the process's arguments if they are those of an installed hook. Building the whole command
    /// line for that would take a tenth of the hook's time.
    pub fn if_usual() -> Option<Self> {
        let words = Vec::from_iter(std::env::args_os().skip(1));
        let words: Vec<_> = words
            .iter()
            .map(|word| word.to_str())
            .collect::<Option<_>>()?;
        let (harness, plugin, event) = match words[..] {
            ["hook"] => (harness::ALL[0], false, None),
            ["hook", "--harness", name, "--event", event] => {
                (harness::named(name)?, false, Some(event))
            }
            ["hook", "--plugin", "--event", event] => (harness::ALL[0], true, Some(event)),
            _ => return None,
        };
        let is_usual = event.is_none_or(|it| text::is_plain_name(it) && !it.starts_with('-'));
        let event = event.map(str::to_owned);
        is_usual.then_some(Self {
            harness,
            plugin,
            event,
        })
    }
}

pub fn run(arguments: &HookArgs, context: &mut Context) {
    if io::stdin().is_terminal() {
        return screen::warn("`hook` is for an agent to call, with a payload on stdin");
    }
    let event = arguments.event.as_deref();
    let (harness, route) = if arguments.plugin {
        (harness::calling_plugin(), Route::Plugin)
    } else {
        (arguments.harness, Route::Settings)
    };
    let output = hooks::handle(&context.app(), harness, route, event, io::stdin().lock());
    if let Some(output) = output {
        context.screen.line(output);
        let _ = context.screen.flush();
    }
}

/// Whether the first command name among the process's arguments is `hook`. For use when clap could
/// not parse them.
pub fn is_hook_invocation() -> bool {
    let cli = Cli::command();
    std::env::args_os()
        .skip(1)
        .find(|word| cli.find_subcommand(word).is_some())
        .is_some_and(|word| word == "hook")
}

/// Records a usage error in a `hook` command line, and returns success. clap's exit code 2 would
/// make the harness run the model again.
pub fn record_usage_error(error: &clap::Error) -> ExitCode {
    let sandbox = std::env::args_os()
        .skip_while(|word| word != "--sandbox")
        .nth(1)
        .map(PathBuf::from);
    let app = App::new(Config::load(Flags {
        sandbox,
        ..Flags::default()
    }));
    hooks::record_failure(
        &app.config,
        &app.state,
        &app.scrubber,
        HookEvent::Other,
        "Usage",
        error.to_string().lines().next().unwrap_or_default(),
    );
    ExitCode::SUCCESS
}
