//! The commands that connect to a hub. A build without the `hub` feature leaves this file out.

use std::io;

use anyhow::Result;
use serde_json::json;

use super::{HubBudgetArgs, HubCommand, HubRoleArgs, HubUrlArgs, draw_synced};
use crate::app::App;
use crate::config::Budget;
use crate::drain::start;
use crate::hub::client::Hub;
use crate::hub::client::address::Address;
use crate::hub::client::schema::{self, Migrated};
use crate::hub::commands::membership::{self, JoinReport};
use crate::hub::commands::status::{self, HubStatus};
use crate::hub::commands::{self, share, work};
use crate::store::hub::view;
use crate::sys::text;
use crate::ui::cli::screen::{self, Screen, Tone};
use crate::ui::cli::{Context, UsageError, run};
use crate::ui::wording::drain;

pub fn run(command: HubCommand, context: &mut Context) -> Result<()> {
    let app = &context.app();
    let screen = &mut context.screen;
    match command {
        HubCommand::Init(url) => screen.report(
            &schema::init(&url.address()?, app.settings().hub_timeout)?,
            draw_migrated,
        ),
        HubCommand::Grant(HubRoleArgs { hub, role }) => {
            hub.open(app)?.grant(&role)?;
            screen.report(&json!({"role": role, "is_member": true}), |screen, _| {
                screen.paragraph(format!(
                    "{role} is a member, and can now run `reflect-drain hub join`."
                ));
            })
        }
        HubCommand::Revoke(HubRoleArgs { hub, role }) => {
            hub.open(app)?.revoke(&role)?;
            screen.report(&json!({"role": role, "is_member": false}), |screen, _| {
                screen.paragraph(format!(
                    "{role} is shut out. Their data stays, and `hub grant` gives it back."
                ));
            })
        }
        HubCommand::Join(url) => {
            screen.report(&membership::join(app, &url.address()?)?, draw_joined)
        }
        HubCommand::Leave { force } => super::leave(app, screen, force),
        HubCommand::Status => screen.report(&status::status(app)?, |screen, status| match status {
            Some(status) => draw_status(screen, status),
            None => screen.paragraph(
                "This machine works alone. `reflect-drain hub join URL` gives it a hub.",
            ),
        }),
        HubCommand::Budget(caps) => screen.report(
            &commands::set_budget(app, &caps.given_settings())?,
            draw_budget,
        ),
        HubCommand::Work { jobs } => {
            work::work(&context.flags, jobs.into(), &mut |app, summary| {
                if let Some(error) = &summary.error {
                    screen::warn(error);
                }
                if !summary.results.is_empty() {
                    let report =
                        start::report(app, summary, view::open_jobs(&app.config, &app.state.hub));
                    screen.report(&report.summary, |screen, _| {
                        run::draw(screen, &report, &app.notebook)
                    })?;
                }
                screen.flush()
            })
        }
    }
}

fn draw_migrated(screen: &mut Screen, migrated: &Migrated) {
    let (from_version, version) = (migrated.from_version, migrated.version);
    screen.paragraph(if from_version == 0 {
        "The hub is ready, and you are its first member. Run `reflect-drain hub join URL` on each of your machines.".into()
    } else if from_version == version {
        format!("The hub's schema is at version {version} already.")
    } else {
        format!("The hub's schema went from version {from_version} to {version}.")
    });
}

fn draw_joined(screen: &mut Screen, joined: &JoinReport) {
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

impl HubUrlArgs {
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

impl HubBudgetArgs {
    /// Returns the caps that were given on the command line, as pairs of setting key and value.
    fn given_settings(&self) -> Vec<(&'static str, &str)> {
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

/// Runs `notes share`.
pub fn share(app: &App, screen: &mut Screen, name: &str) -> Result<()> {
    screen.report(&share::offer(app, name)?, |screen, offered| {
        let done = if offered.is_new {
            "Offered: "
        } else {
            "Offered already: "
        };
        screen.labelled(Tone::Good, done, &offered.rule);
        if !offered.applies_when.is_empty() {
            screen.labelled(Tone::Faint, "Applies to: ", &offered.applies_when);
        }
        screen.paragraph(format!(
            "Each member who has {} gets it for review.",
            offered.repository
        ));
    })
}
