//! The `hub` commands, which set up, join, leave, inspect and work for a hub.

#[cfg(feature = "hub")]
mod online;

use anyhow::Result;
use clap::{Args, Subcommand};

use super::notes::draw;
use super::screen::{Screen, Tone};
use crate::app::App;
use crate::config::HUB_URL;
use crate::store::hub::job::SyncCounts;
use crate::store::hub::leave::{self, LeaveReport};
use crate::sys::text;

#[derive(Subcommand)]
#[command(after_help = "Examples:
  reflect-drain hub init postgres://ann@db.example.com/hub
  reflect-drain hub join postgres://ann@db.example.com/hub
  reflect-drain hub status")]
pub enum HubCommand {
    /// As the database's owner: make the schema, or migrate it
    #[command(after_help = "Example:\n  reflect-drain hub init postgres://ann@db.example.com/hub")]
    Init(HubUrlArgs),
    /// As the database's owner: let a role in as a member
    #[command(
        after_help = "Example:\n  reflect-drain hub grant postgres://ann@db.example.com/hub bob"
    )]
    Grant(HubRoleArgs),
    /// As the database's owner: shut a member out; their data stays
    #[command(
        after_help = "Example:\n  reflect-drain hub revoke postgres://ann@db.example.com/hub bob"
    )]
    Revoke(HubRoleArgs),
    /// Use this hub from now on, and sync the notes with it
    #[command(after_help = "Example:\n  reflect-drain hub join - < url.txt")]
    Join(HubUrlArgs),
    /// Work alone again, with the notes and this machine's waiting jobs
    #[command(after_help = "Example:\n  reflect-drain hub leave")]
    Leave {
        /// Leave even if the hub cannot be used
        #[arg(long)]
        force: bool,
    },
    /// Show the hub's jobs, spend and budget; exits 1 if it cannot be used
    #[command(after_help = "Example:\n  reflect-drain hub status")]
    Status,
    /// Show or change the budget that all your machines share
    #[command(after_help = "Example:\n  reflect-drain hub budget --daily-max 40 --monthly-usd 30")]
    Budget(HubBudgetArgs),
    /// Stay up and work on jobs as they come, until TERM
    #[command(after_help = "Example:\n  reflect-drain hub work --jobs 4")]
    Work {
        /// Calls at once, each with a connection of its own
        #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=64))]
        jobs: u8,
    },
}

#[derive(Args)]
pub struct HubUrlArgs {
    /// postgres://ROLE:PASSWORD@HOST/DATABASE, or - to read it from stdin
    url: String,
}

#[derive(Args)]
pub struct HubRoleArgs {
    #[command(flatten)]
    hub: HubUrlArgs,
    /// A PostgreSQL role that can log in
    role: String,
}

#[derive(Args)]
pub struct HubBudgetArgs {
    /// Charged calls per UTC day
    #[arg(long, value_name = "N")]
    daily_max: Option<String>,
    /// Dollars per UTC day, or off
    #[arg(long, value_name = "USD")]
    daily_usd: Option<String>,
    /// Dollars per UTC month, or off
    #[arg(long, value_name = "USD")]
    monthly_usd: Option<String>,
    /// Tokens per UTC day, or off
    #[arg(long, value_name = "N")]
    daily_tokens: Option<String>,
    /// A burst of this many calls, refilled over an hour, or off
    #[arg(long, value_name = "N")]
    calls_per_hour: Option<String>,
    /// The share of each cap that a backfill may use
    #[arg(long, value_name = "SHARE")]
    backfill_share: Option<String>,
}

pub(super) fn draw_synced(screen: &mut Screen, synced: SyncCounts) {
    screen.line(format!(
        "Notes: {} sent to the hub, {} received.",
        synced.sent, synced.received
    ));
    draw::held_count(screen, synced.conflicts, "conflicting edit");
    draw::held_count(screen, synced.offered, "shared rule");
}

fn draw_left(screen: &mut Screen, left: &LeaveReport) {
    screen.paragraph("This machine works alone again, and keeps its notes.");
    if left.returned > 0 {
        let jobs = text::counted(left.returned, "waiting job");
        screen.paragraph(format!("{jobs} came back to its queue."));
    }
    match left.staying {
        Some(0) => {}
        Some(count) => screen.paragraph(format!(
            "The hub keeps {} that another machine submitted, or that is in progress or archived.",
            text::counted(count, "job")
        )),
        None => screen.paragraph(
            "The hub could not be asked, and keeps the jobs that it has. `reflect-drain queue add --from-start PATH` \
             learns from such a session here.",
        ),
    }
}

#[cfg(feature = "hub")]
pub use online::{run, share};

/// Runs only `hub leave`: a machine must be able to leave a hub that its build cannot reach.
#[cfg(not(feature = "hub"))]
pub fn run(command: HubCommand, context: &mut super::Context) -> Result<()> {
    match command {
        HubCommand::Leave { force } => leave(&context.app(), &mut context.screen, force),
        _ => crate::sys::feature::Feature::Hub.require(),
    }
}

#[cfg(not(feature = "hub"))]
pub fn share(_: &App, _: &mut Screen, _: &str) -> Result<()> {
    crate::sys::feature::Feature::Hub.require()
}

fn leave(app: &App, screen: &mut Screen, force: bool) -> Result<()> {
    let left = leave::leave(&app.config, &app.state, force, |left, lock| {
        crate::ui::hub::take_jobs_back(app, left, lock)
    })?;
    screen.report(&left, |screen, left| {
        draw_left(screen, left);
        if app.config.hub_url.is_some() {
            screen.labelled(
                Tone::Note,
                "Still to do: ",
                format!("unset {HUB_URL}, or the next run joins again."),
            );
        }
    })
}
