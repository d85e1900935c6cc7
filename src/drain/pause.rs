//! The `pause` and `resume` commands. A pause also stops the runs that the timer starts.

use anyhow::Result;
use serde::Serialize;

use super::gates::hold::Hold;
use crate::app::App;
use crate::store::stamps::Pause;
use crate::sys::clock;

/// The result of `pause` or `resume`.
#[derive(Serialize)]
pub struct PauseReport {
    pub paused: bool,
    /// The switch that still keeps drains from running, if any.
    #[serde(skip)]
    pub hold: Option<Hold>,
}

/// The result of a command that did nothing because it is switched off.
#[derive(Serialize)]
pub struct SwitchedOff {
    #[serde(rename = "switched_off")]
    pub reason: String,
}

pub fn set_paused(app: &App, paused: bool) -> Result<PauseReport> {
    if paused {
        app.state.pause.save(&Pause {
            since: clock::now(),
        })?;
    } else {
        app.state.pause.remove()?;
    }
    Ok(PauseReport {
        paused,
        hold: Hold::switched_off(&app.config, &app.state.pause),
    })
}
