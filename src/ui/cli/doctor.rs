//! The `doctor` command, which prints the health checks and their fixes.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::Context;
use super::screen::{Screen, Tone};
use super::sweep::draw_past_sessions;
use crate::health::doctor::{self, DoctorReport};
use crate::store::errors::condition::Level;

#[derive(Args)]
#[command(after_help = "Examples:\n  reflect-drain doctor\n  reflect-drain doctor --all --json")]
pub struct DoctorArgs {
    /// Go on after the first thing that is broken
    #[arg(long)]
    all: bool,
}

pub fn run(arguments: &DoctorArgs, context: &mut Context) -> Result<ExitCode> {
    let report = doctor::report(&context.app_with_hub_refreshed(), arguments.all);
    context.screen.report(&report, draw)?;
    Ok(if report.healthy {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn draw(screen: &mut Screen, report: &DoctorReport) {
    for check in &report.checks {
        let (tone, mark) = match check.level {
            Level::Ok => (Tone::Good, '✓'),
            Level::Warn | Level::Symptom => (Tone::Note, '!'),
            Level::Broken => (Tone::Bad, '✗'),
        };
        screen.labelled(tone, &format!("{mark} {:13}", check.name), &check.state);
        for (label, text) in [("why", &check.likely), ("fix", &check.fix)] {
            if !text.is_empty() {
                screen.labelled(Tone::Faint, &format!("{label:>13}  "), text);
            }
        }
    }
    if let Some(past) = &report.past_sessions {
        draw_past_sessions(screen, past);
    }
    if report.healthy {
        screen.blank();
        screen.toned(Tone::Good, "Healthy: nothing is broken.");
    }
}
