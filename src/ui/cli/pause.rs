//! The `pause` and `resume` commands.

use anyhow::Result;

use super::Context;
use super::screen::Screen;
use crate::drain::pause::{self, SwitchedOff};

pub fn run(paused: bool, context: &mut Context) -> Result<()> {
    let switched = pause::set_paused(&context.app(), paused)?;
    context
        .screen
        .report(&switched, |screen, switched| match &switched.hold {
            _ if paused => screen.paragraph(
                "Paused. Recall and guards go on. Sessions are still queued, and `reflect-drain resume` drains them.",
            ),
            Some(hold) => screen.paragraph(format!("Resumed, but still {}.", hold.reason)),
            None => screen.paragraph("Resumed. The next run drains the queue."),
        })
}

/// Reports that a command did nothing because the drain is switched off. Without `--json` it prints
/// only to a terminal, so a timer's job stays silent.
pub fn report_switched_off(screen: &mut Screen, off: &SwitchedOff) -> Result<()> {
    screen.report(off, |screen, off| {
        if Screen::is_terminal() {
            screen.line(format!("Nothing was done: {}.", off.reason));
        }
    })
}
