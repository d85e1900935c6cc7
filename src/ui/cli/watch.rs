//! The `watch` command, the watchdog that reports a drain which has stopped working.

use anyhow::Result;

use super::screen::{self, Screen, Tone};
use super::{Context, pause};
use crate::drain::gates::hold::Hold;
use crate::drain::pause::SwitchedOff;
use crate::health::watch;
use crate::store::errors::finding::Finding;

pub fn run(context: &mut Context) -> Result<()> {
    let app = context.app();
    if let Some(hold) = Hold::switched_off(&app.config, &app.state.pause) {
        let off = SwitchedOff {
            reason: hold.reason,
        };
        return pause::report_switched_off(&mut context.screen, &off);
    }
    let watched = watch::watch(&app);
    // The watchdog runs unattended, so it exits 0 even if it cannot record its findings.
    if let Err(error) = watched.recorded {
        screen::warn(&format!("{error:#}"));
    }
    context.screen.report(watched.findings.as_slice(), draw)
}

fn draw(screen: &mut Screen, findings: &[Finding]) {
    for finding in findings {
        screen.labelled(Tone::Note, &format!("{}: ", finding.kind), &finding.message);
    }
    if findings.is_empty() && Screen::is_terminal() {
        screen.line("Nothing to report.");
    }
}
