use std::io::{self, IsTerminal};

use anyhow::Result;

use super::Context;
use super::screen::{self, Tone};
use crate::drain::hold::Hold;
use crate::health::watchdog;
use crate::ops::pause::SwitchedOff;

pub fn run(context: &mut Context) -> Result<()> {
    let app = context.app();
    if let Some(hold) = Hold::switched_off(&app) {
        return super::pause::say_off(
            &mut context.screen,
            &SwitchedOff {
                reason: hold.reason,
            },
        );
    }
    match watchdog::watch(&app) {
        Ok(findings) => context.screen.report(&findings, |screen, findings| {
            findings.iter().for_each(|found| {
                screen.labelled(Tone::Note, &format!("{}: ", found.kind), &found.message)
            });
            if findings.is_empty() && io::stdout().is_terminal() {
                screen.line("Nothing to report.");
            }
        })?,
        // It runs unattended, so it exits 0.
        Err(error) => screen::warn(&format!("{error:#}")),
    }
    Ok(())
}
