//! The `install` and `uninstall` commands.

use anyhow::Result;
use clap::Args;

use super::learn::{self, LearnArgs};
use super::screen::{Screen, Tone};
use super::sweep::draw_past_sessions;
use super::{Context, confirm, harness_parser};
use crate::config::{Dollars, HUB_URL, Settings, short_spelling};
use crate::install::InstallOptions;
use crate::install::command::{self, Caution, InstallReport, WriterRoute};
use crate::session::harness::Harness;
use crate::store::installation::Scheduler;
use crate::sys::feature::Feature;
use crate::sys::platform;

#[derive(Args)]
#[command(
    after_help = "Examples:\n  reflect-drain install --dry-run\n  reflect-drain install --harness claude,codex --own-writers"
)]
pub struct InstallArgs {
    /// Show the changes as a diff, and make none
    #[arg(long)]
    dry_run: bool,
    /// The agents to learn from, in place of the `harnesses` setting
    #[arg(long, value_delimiter = ',', value_parser = harness_parser(), ignore_case = true)]
    harness: Vec<&'static dyn Harness>,
    /// What runs the timer, in place of the one that is found
    #[arg(long, ignore_case = true)]
    scheduler: Option<Scheduler>,
    /// Make reflect's drain script call ours, until `uninstall`
    #[arg(long)]
    take_over: bool,
    /// Also register the MCP server, with which an agent can search and propose notes
    #[arg(long)]
    mcp: bool,
    /// Send each agent's sessions to its own vendor, where that has a writer
    #[arg(long)]
    own_writers: bool,
}

#[derive(Args)]
#[command(after_help = "Example:\n  reflect-drain uninstall --dry-run")]
pub struct UninstallArgs {
    /// Show the changes as a diff, and make none
    #[arg(long)]
    dry_run: bool,
}

pub fn install(arguments: InstallArgs, context: &mut Context) -> Result<()> {
    let app = context.app();
    let options = InstallOptions {
        scheduler: arguments.scheduler,
        harnesses: arguments.harness,
        take_over: arguments.take_over,
        mcp: arguments.mcp,
        own_writers: arguments.own_writers,
    };
    let report = command::install(&app, &options, arguments.dry_run)?;
    let offers_to_learn = confirm::can_ask() && !report.dry_run && !context.screen.is_json();
    context.screen.report(&report, |screen, report| {
        draw_changes(screen, report);
        draw_what_is_sent(screen, &report.receivers, app.settings());
        draw_cautions(screen, report);
        if let Some(past) = report.past_sessions.as_ref().filter(|_| !offers_to_learn) {
            draw_past_sessions(screen, past);
        }
        screen.blank();
        screen.paragraph("In your agent, try `/remember TEXT`, `/rules` and `/forget WORDS`. In Codex they start with `$`.");
        screen.line("`reflect-drain doctor` checks the result.");
    })?;
    if let Some(past) = report.past_sessions.filter(|_| offers_to_learn) {
        context.screen.blank();
        let arguments = LearnArgs {
            since: past.since,
            yes: false,
        };
        // The install has succeeded, whatever comes of this.
        if let Err(error) = learn::run(&arguments, context) {
            context.screen.warning(format!("{error:#}"));
        }
    }
    Ok(())
}

pub fn uninstall(arguments: &UninstallArgs, context: &mut Context) -> Result<()> {
    let app = context.app();
    let report = command::uninstall(&app, arguments.dry_run)?;
    context.screen.report(&report, |screen, report| {
        draw_changes(screen, report);
        let notes = platform::tilde(&app.notebook.root);
        let state = platform::tilde(&app.state.root);
        screen.paragraph(format!(
            "Your notes in {notes} and the state in {state} are kept."
        ));
        if app.state.hub.has_url() {
            screen.paragraph(
                "The state includes the hub's URL, with its password. `reflect-drain hub leave` removes that.",
            );
        }
        draw_cautions(screen, report);
    })
}

fn draw_changes(screen: &mut Screen, report: &InstallReport) {
    for change in &report.changes {
        let label = format!("{:8}", change.action);
        screen.labelled(Tone::Faint, &label, platform::tilde(&change.path));
        if let Some(diff) = &change.diff {
            screen.verbatim(diff);
        }
    }
    if report.dry_run {
        screen.line("Dry run: nothing was changed.");
    } else if report.changes.is_empty() {
        screen.line("No file needed a change.");
    }
    screen.blank();
}

fn draw_what_is_sent(screen: &mut Screen, receivers: &[WriterRoute], settings: &Settings) {
    let mut sentences = String::new();
    for receiver in receivers {
        let (harnesses, destination) = (receiver.harnesses.join(" or "), &receiver.destination);
        sentences += &if sentences.is_empty() {
            format!(
                "When a {harnesses} session ends, an excerpt of it, without tool output, secrets \
                 or <private> text, {destination}. "
            )
        } else {
            format!("That of a {harnesses} session {destination}. ")
        };
    }
    screen.paragraph(sentences + "`reflect-drain slice PATH` shows exactly what.");
    let calls = settings.daily_max;
    if let Some(Dollars(cap)) = settings.daily_usd
        && receivers.iter().any(|receiver| receiver.has_price)
    {
        screen.paragraph(format!("The budget is {calls} calls and ${cap:.2} a day."));
    } else if receivers.iter().any(|receiver| receiver.is_charged) {
        screen.paragraph(format!("The budget is {calls} calls a day."));
    }
}

fn draw_cautions(screen: &mut Screen, report: &InstallReport) {
    for caution in &report.cautions {
        let (label, text) = match caution {
            Caution::ToDo(task) => ("To do: ", (*task).to_owned()),
            Caution::OwnWriter(name) => (
                "Proposal: ",
                format!(
                    "`{name}` is logged in, so its sessions need go to no other vendor. Run this \
                     command again with `--own-writers` to have it write their notes."
                ),
            ),
            Caution::OwnWriterNotReady(name) => (
                "To do: ",
                format!(
                    "`{name}` is missing, logged out or unusable, and its sessions wait until that \
                     is put right."
                ),
            ),
            Caution::WriterNotOnPath(program) => (
                "To do: ",
                format!(
                    "`{program}` is not on PATH. Install it, then run `reflect-drain install` \
                     again."
                ),
            ),
            Caution::LoginVariable { name, advice } => (
                "Login: ",
                format!("the timer is never given {name}. If that is your only login, {advice}."),
            ),
            Caution::CommandTaken(file) => (
                "Kept: ",
                format!(
                    "the command in {}, so ours of that name is not installed.",
                    platform::tilde(file)
                ),
            ),
            Caution::Unhooked(harness) => (
                "Removed: ",
                format!("the hooks of {harness}. `--harness` names every agent to learn from."),
            ),
            Caution::OtherProfile(file) => (
                "Kept: ",
                format!(
                    "the hooks in {}. That profile's sessions go to the same writer and login as this one's.",
                    platform::tilde(file)
                ),
            ),
            Caution::UsersHooksMove(harness) => (
                "Warning: ",
                format!(
                    "a hook of your own moves up in the file, and {harness} trusts a hook by its position. Start it and trust that hook again."
                ),
            ),
            Caution::NoGuards => (
                "Warning: ",
                format!(
                    "no guard will stop anything, since {}.",
                    Feature::Guards.missing_message()
                ),
            ),
            Caution::CronLinesStay => (
                "",
                "Remove the two reflect-drain lines with `crontab -e`.".into(),
            ),
        };
        screen.labelled(Tone::Note, label, text);
    }
    if report
        .withheld_variables
        .iter()
        .any(|name| short_spelling(name) == HUB_URL)
    {
        let text = "The timer is not given the hub's URL, and works alone until `reflect-drain hub join URL` keeps it in a private file.";
        screen.warning(text);
    }
    if !report.withheld_variables.is_empty() {
        let names = report.withheld_variables.join(", ");
        let text = format!(
            "{names}, which may hold a credential. Put ours in drain.toml, and the writer's in its own settings."
        );
        screen.labelled(Tone::Note, "Left out: ", text);
    }
    for script in &report.competing_scripts {
        let text = format!(
            "reflect's own drain ({}) would compete with this one. `install --take-over` makes it \
             call ours, reversibly.",
            platform::tilde(script)
        );
        screen.warning(text);
    }
    if !report.cron_lines.is_empty() {
        screen.labelled(
            Tone::Note,
            "To do: ",
            "for the timer, add these lines with `crontab -e`, in place of any earlier ones:",
        );
        for line in &report.cron_lines {
            screen.line(line);
        }
    }
}
