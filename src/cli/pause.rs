use std::io::{self, IsTerminal};

use anyhow::Result;
use serde_json::json;

use super::Context;
use crate::drain::hold::Hold;
use crate::state::stamps::Pause;

pub fn run(paused: bool, context: &mut Context) -> Result<()> {
    let app = context.app();
    if paused {
        app.state.pause.save(&Pause {
            since: crate::base::clock::now(),
        })?;
    } else {
        app.state.pause.remove()?;
    }
    let message = match Hold::switched_off(&app) {
        _ if paused => {
            "Paused. Sessions are still queued, and `reflect-drain resume` drains them.".into()
        }
        Some(hold) => format!("Resumed, but still {}.", hold.reason),
        None => "Resumed. The next run drains the queue.".to_owned(),
    };
    context
        .screen
        .report(&json!({"paused": paused}), |screen, _| {
            screen.paragraph(message)
        })
}

/// A timer's job says nothing when it is switched off; a person is told.
pub fn say_off(reason: &str, context: &mut Context) -> Result<()> {
    context
        .screen
        .report(&json!({"switched_off": reason}), |screen, _| {
            if io::stdout().is_terminal() {
                screen.line(format!("Nothing was done: {reason}."));
            }
        })
}
