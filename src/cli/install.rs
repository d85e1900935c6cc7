use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::screen::{Screen, Tone};
use super::{Context, named};
use crate::app::App;
use crate::base::{Named, platform};
use crate::config::Harness;
use crate::install::change::Change;
use crate::install::{self, Options, Plan};
use crate::model::installation::{Installation, Scheduler};
use crate::writer::Metering;

/// Install the timer, the watchdog and the agent's hooks
#[derive(Args)]
#[command(
    after_help = "Examples:\n  reflect-drain install --dry-run\n  reflect-drain install --harness claude,codex"
)]
pub struct Arguments {
    /// Show the changes as a diff, and make none
    #[arg(long)]
    dry_run: bool,
    /// The agents to learn from, in place of the `harnesses` setting
    #[arg(long, value_delimiter = ',', value_parser = named::<Harness>(), ignore_case = true)]
    harness: Vec<Harness>,
    /// What runs the timer, in place of the one that is found
    #[arg(long, ignore_case = true)]
    scheduler: Option<Scheduler>,
    /// Make reflect's drain script call ours, until `uninstall`
    #[arg(long)]
    take_over: bool,
}

/// Undo `install`; notes and state are kept
#[derive(Args)]
#[command(after_help = "Example:\n  reflect-drain uninstall --dry-run")]
pub struct Removal {
    /// Show the changes as a diff, and make none
    #[arg(long)]
    dry_run: bool,
}

pub fn install(arguments: Arguments, context: &mut Context) -> Result<()> {
    let app = context.app();
    let options = Options {
        scheduler: arguments.scheduler,
        harnesses: arguments.harness,
        take_over: arguments.take_over,
    };
    let plan = install::plan_install(&app, &options)?;
    carry_out(
        &plan,
        &app,
        arguments.dry_run,
        &mut context.screen,
        |screen| {
            plan.installation
                .iter()
                .for_each(|installation| describe(screen, installation, &app));
            caution(screen, &plan, &app);
        },
    )
}

pub fn uninstall(arguments: &Removal, context: &mut Context) -> Result<()> {
    let app = context.app();
    let plan = install::plan_uninstall(&app)?;
    carry_out(
        &plan,
        &app,
        arguments.dry_run,
        &mut context.screen,
        |screen| {
            let [state, notes] = [
                &app.settings().state_dir,
                &app.settings().global_learnings_path,
            ]
            .map(platform::tilde);
            screen.paragraph(format!(
                "Your notes in {notes} and the state in {state} are kept."
            ));
            if plan.was_installed_with(Scheduler::Cron) {
                screen.paragraph("Remove the two reflect-drain lines with `crontab -e`.");
            }
        },
    )
}

fn carry_out(
    plan: &Plan,
    app: &App,
    dry_run: bool,
    screen: &mut Screen,
    afterword: impl FnOnce(&mut Screen),
) -> Result<()> {
    if !dry_run {
        plan.apply(app)?;
    }
    let action = |change: &Change| match change {
        Change {
            backup_of: Some(_), ..
        } => "backup",
        Change { after: None, .. } => "remove",
        Change { .. } => "write",
    };
    let changes: Vec<_> = plan
        .changes
        .iter()
        .map(|change| json!({"action": action(change), "path": change.path}))
        .collect();
    let report = json!({
        "dry_run": dry_run,
        "changes": changes,
        "installation": plan.installation,
        "cron_lines": plan.cron_lines,
        "withheld_variables": plan.withheld,
        "competing_scripts": plan.rivals,
    });
    screen.report(&report, |screen, _| {
        for change in &plan.changes {
            screen.labelled(
                Tone::Faint,
                &format!("{:8}", action(change)),
                platform::tilde(&change.path),
            );
            if dry_run && change.backup_of.is_none() {
                // The lines around ours are the user's settings, and may hold a key.
                screen.verbatim(&app.scrubber.clean(&change.diff()));
            }
        }
        if dry_run || plan.changes.is_empty() {
            screen.line(if dry_run {
                "Dry run: nothing was changed."
            } else {
                "No file needed a change."
            });
        }
        screen.blank();
        afterword(screen);
    })
}

fn describe(screen: &mut Screen, installation: &Installation, app: &App) {
    let settings = app.settings();
    let harnesses = installation
        .hook_files
        .keys()
        .map(|harness| harness.name())
        .collect::<Vec<_>>()
        .join(" or ");
    let destination = settings.writer.destination(settings);
    screen.paragraph(format!(
        "When a {harnesses} session ends, an excerpt of it, without tool output, secrets or <private> text, {destination}. \
         `reflect-drain slice PATH` shows exactly what."
    ));
    if !settings.writer.is_free() {
        let dollars = settings
            .daily_usd
            .filter(|_| matches!(settings.writer.traits().metering, Metering::Priced(_)));
        let dollars = dollars
            .map(|cap| format!(" and ${:.2}", cap.0))
            .unwrap_or_default();
        screen.paragraph(format!(
            "The budget is {} calls{dollars} a day.",
            settings.daily_max
        ));
    }
    if installation.hook_files.contains_key(&Harness::Codex) {
        screen.labelled(
            Tone::Note,
            "To do: ",
            "start `codex` once and trust the new hooks. It skips them silently until you do.",
        );
    }
}

fn caution(screen: &mut Screen, plan: &Plan, app: &App) {
    let settings = app.settings();
    let mut note = |label, text: String| screen.labelled(Tone::Note, label, text);
    if let Some(program) = settings
        .writer
        .program(settings)
        .filter(|name| platform::find_program(name, &platform::search_path()).is_none())
    {
        note(
            "To do: ",
            format!(
                "`{program}` is not on PATH. Install it, then run `reflect-drain install` again."
            ),
        );
    }
    if let Some(login) = settings.writer.traits().login
        && let Some(variable) = login
            .variables
            .iter()
            .find(|variable| std::env::var_os(variable).is_some())
    {
        note(
            "Login: ",
            format!(
                "the timer is never given {variable}. If that is your only login, {}.",
                login.advice
            ),
        );
    }
    for harness in plan.unhooked() {
        note(
            "Removed: ",
            format!("the hooks of {harness}. `--harness` names every agent to learn from."),
        );
    }
    if !plan.withheld.is_empty() {
        note(
            "Left out: ",
            format!(
                "{}, which may hold a credential. Settings can go in drain.toml instead.",
                plan.withheld.join(", ")
            ),
        );
    }
    for script in &plan.rivals {
        note(
            "Warning: ",
            format!(
                "reflect's own drain ({}) would compete with this one. `install --take-over` makes it call ours, reversibly.",
                platform::tilde(script)
            ),
        );
    }
    if !plan.cron_lines.is_empty() {
        note(
            "To do: ",
            "for the timer, add these lines with `crontab -e`:".into(),
        );
        plan.cron_lines.iter().for_each(|line| screen.line(line));
    }
    screen.blank();
    screen.line("`reflect-drain doctor` checks the result.");
}
