//! The `hub` commands, which set up, join, leave, inspect and work for a hub.

use std::io;

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::json;

use super::screen::{self, Screen, Tone};
use super::{Context, UsageError, run};
use crate::app::App;
use crate::config::{Budget, HUB_URL};
use crate::drain::start;
use crate::hub::client::Hub;
use crate::hub::client::schema::{self, Migrated};
use crate::hub::commands::membership::{self, Joined};
use crate::hub::commands::status::{self, HubStatus};
use crate::hub::commands::{self, work};
use crate::store::hub::address::Address;
use crate::store::hub::job::Synced;
use crate::store::hub::leave::{self, Left};
use crate::sys::feature::Feature;
use crate::sys::text;
use crate::ui::wording::drain;

#[derive(Subcommand)]
#[command(after_help = "Examples:
  reflect-drain hub init postgres://ann@db.example.com/hub
  reflect-drain hub join postgres://ann@db.example.com/hub
  reflect-drain hub status")]
pub enum Command {
    /// As the database's owner: make the schema, or migrate it
    #[command(after_help = "Example:\n  reflect-drain hub init postgres://ann@db.example.com/hub")]
    Init(Url),
    /// As the database's owner: let a role in as a member
    #[command(
        after_help = "Example:\n  reflect-drain hub grant postgres://ann@db.example.com/hub bob"
    )]
    Grant(Role),
    /// As the database's owner: shut a member out; their data stays
    #[command(
        after_help = "Example:\n  reflect-drain hub revoke postgres://ann@db.example.com/hub bob"
    )]
    Revoke(Role),
    /// Use this hub from now on, and sync the notes with it
    #[command(after_help = "Example:\n  reflect-drain hub join - < url.txt")]
    Join(Url),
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
    Budget(Caps),
    /// Stay up and work on jobs as they come, until TERM
    #[command(after_help = "Example:\n  reflect-drain hub work --jobs 4")]
    Work {
        /// Calls at once, each with a connection of its own
        #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=64))]
        jobs: u8,
    },
}

#[derive(Args)]
pub struct Url {
    /// postgres://ROLE:PASSWORD@HOST/DATABASE, or - to read it from stdin
    url: String,
}

#[derive(Args)]
pub struct Role {
    #[command(flatten)]
    hub: Url,
    /// A PostgreSQL role that can log in
    role: String,
}

#[derive(Args)]
pub struct Caps {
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

impl Url {
    fn address(&self) -> Result<Address> {
        let mut typed = self.url.clone();
        if typed == "-" {
            typed = io::stdin()
                .lines()
                .map_while(Result::ok)
                .find(|line| !line.trim().is_empty())
                .unwrap_or_default();
        }
        let address = Address::parse(&typed).map_err(|fault| UsageError(fault.message))?;
        for remark in &address.remarks {
            screen::warn(remark);
        }
        Ok(address)
    }

    fn open(&self, app: &App) -> Result<Hub> {
        Hub::open(&self.address()?, app.settings().hub_timeout)
    }
}

impl Caps {
    /// Returns the caps that were given on the command line, as pairs of setting key and value.
    fn typed(&self) -> Vec<(&'static str, &str)> {
        let mut typed = Vec::new();
        for (key, value) in [
            ("daily_max", &self.daily_max),
            ("daily_usd", &self.daily_usd),
            ("monthly_usd", &self.monthly_usd),
            ("daily_tokens", &self.daily_tokens),
            ("calls_per_hour", &self.calls_per_hour),
            ("backfill_share", &self.backfill_share),
        ] {
            typed.extend(value.as_deref().map(|value| (key, value)));
        }
        typed
    }
}

pub fn run(command: Command, context: &mut Context) -> Result<()> {
    // `leave` must work even in a build without the hub feature.
    if !matches!(command, Command::Leave { .. }) {
        Feature::Hub.require()?;
    }
    let app = &context.app();
    let screen = &mut context.screen;
    match command {
        Command::Init(url) => screen.report(
            &schema::init(&url.address()?, app.settings().hub_timeout)?,
            draw_migrated,
        ),
        Command::Grant(Role { hub, role }) => {
            hub.open(app)?.grant(&role)?;
            screen.report(&json!({"role": role, "is_member": true}), |screen, _| {
                screen.paragraph(format!(
                    "{role} is a member, and can now run `reflect-drain hub join`."
                ));
            })
        }
        Command::Revoke(Role { hub, role }) => {
            hub.open(app)?.revoke(&role)?;
            screen.report(&json!({"role": role, "is_member": false}), |screen, _| {
                screen.paragraph(format!(
                    "{role} is shut out. Their data stays, and `hub grant` gives it back."
                ));
            })
        }
        Command::Join(url) => screen.report(&membership::join(app, &url.address()?)?, draw_joined),
        Command::Leave { force } => screen.report(&leave::leave(app, force)?, |screen, left| {
            draw_left(screen, left);
            if app.config.hub_url.is_some() {
                screen.labelled(
                    Tone::Note,
                    "Still to do: ",
                    format!("unset {HUB_URL}, or the next run joins again."),
                );
            }
        }),
        Command::Status => screen.report(&status::status(app)?, |screen, status| match status {
            Some(status) => draw_status(screen, status),
            None => screen.paragraph(
                "This machine works alone. `reflect-drain hub join URL` gives it a hub.",
            ),
        }),
        Command::Budget(caps) => screen.report(&commands::budget(app, &caps.typed())?, draw_budget),
        Command::Work { jobs } => work::work(&context.flags, jobs.into(), &mut |app, summary| {
            if let Some(error) = &summary.error {
                screen::warn(error);
            }
            if !summary.results.is_empty() {
                let report = start::report(app, summary);
                screen.report(&report.summary, |screen, _| {
                    run::draw(screen, &report, &app.notebook)
                })?;
            }
            screen.flush()
        }),
    }
}

fn draw_migrated(screen: &mut Screen, migrated: &Migrated) {
    let Migrated {
        from_version,
        version,
    } = migrated;
    screen.paragraph(if *from_version == 0 {
        "The hub is ready, and you are its first member. Run `reflect-drain hub join URL` on each of your machines.".into()
    } else if from_version == version {
        format!("The hub's schema is at version {version} already.")
    } else {
        format!("The hub's schema went from version {from_version} to {version}.")
    });
}

fn draw_joined(screen: &mut Screen, joined: &Joined) {
    screen.toned(
        Tone::Good,
        format!("Joined {} as {}.", joined.url, joined.role),
    );
    screen.paragraph(
        "Scrubbed excerpts of your sessions and your notes now go to this database. Other members \
         cannot read them, but its owner and its superusers can read everything.",
    );
    draw_synced(screen, joined.synced);
    screen.blank();
    screen.paragraph(if joined.set_the_budget {
        "This machine's budget is now that of all your machines. `reflect-drain hub budget` changes it."
    } else {
        "The budget of all your machines takes the place of this one's. `reflect-drain hub budget` changes it."
    });
    draw_budget(screen, &joined.budget);
}

pub(super) fn draw_synced(screen: &mut Screen, synced: Synced) {
    screen.line(format!(
        "Notes: {} sent to the hub, {} received.",
        synced.sent, synced.received
    ));
    for (count, what) in [
        (synced.conflicts, "conflicting edit"),
        (synced.offered, "shared rule"),
    ] {
        if count > 0 {
            screen.line(format!(
                "{} held; see `reflect-drain notes review`",
                text::counted(count, what)
            ));
        }
    }
}

fn draw_left(screen: &mut Screen, left: &Left) {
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

fn draw_status(screen: &mut Screen, status: &HubStatus) {
    let hub = &status.hub;
    screen.field("Hub", &hub.url);
    screen.field("Member", &status.role);
    screen.field(
        "This machine",
        match &hub.works_for {
            Some(writer) => format!("{}; works on jobs for `{writer}`", status.machine),
            None => format!("{}; only submits and syncs", status.machine),
        },
    );
    if hub.jobs_by_writer.is_empty() {
        screen.field("Jobs", "none");
    }
    for (writer, counts) in &hub.jobs_by_writer {
        screen.field("Jobs", format!("for `{writer}`: {}", drain::jobs(*counts)));
    }
    if hub.unsent > 0 {
        screen.field("Not sent yet", text::counted(hub.unsent, "job"));
    }
    let today = &status.today;
    let (calls, tokens) = (
        text::counted(today.calls, "call"),
        text::compact_number(today.tokens),
    );
    screen.field(
        "Spent today",
        format!("{calls}, ${:.2}, {tokens} tokens", today.usd),
    );
    draw_budget(screen, &status.budget);
}

fn draw_budget(screen: &mut Screen, budget: &Budget) {
    let mut daily = vec![text::counted(budget.daily_max, "call")];
    daily.extend(budget.daily_usd.map(|cap| format!("${cap:.2}")));
    daily.extend(
        budget
            .daily_tokens
            .map(|cap| format!("{} tokens", text::compact_number(cap))),
    );
    screen.field("Each day", daily.join(", "));
    screen.field(
        "Each month",
        budget
            .monthly_usd
            .map_or("no cap".into(), |cap| format!("${cap:.2}")),
    );
    let pace = budget.calls_per_hour.filter(|calls| *calls > 0);
    screen.field(
        "Each hour",
        pace.map_or("no cap".into(), |calls| text::counted(calls, "call")),
    );
    screen.field(
        "Backfill",
        format!("{:.0}% of each cap", budget.backfill_share * 100.0),
    );
}
