//! The switch that also reaches the timer.

use anyhow::Result;
use serde::Serialize;

use crate::app::App;
use crate::base::clock;
use crate::drain::hold::Hold;
use crate::state::stamps::Pause;

#[derive(Serialize)]
pub struct Switched {
    pub paused: bool,
    /// What still keeps drains from running.
    #[serde(skip)]
    pub hold: Option<Hold>,
}

/// Why a command did nothing.
#[derive(Serialize)]
pub struct SwitchedOff {
    #[serde(rename = "switched_off")]
    pub reason: String,
}

pub fn set_paused(app: &App, paused: bool) -> Result<Switched> {
    if paused {
        app.state.pause.save(&Pause {
            since: clock::now(),
        })?;
    } else {
        app.state.pause.remove()?;
    }
    Ok(Switched {
        paused,
        hold: Hold::switched_off(app),
    })
}
