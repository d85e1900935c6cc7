//! A drain on a machine that has a hub. [`steps`] lists what it does.
//!
//! A session is read and cut here, and its excerpt becomes a job. Any of the member's machines may
//! then claim it. The gates, the judge and the settlement are those of a drain without a hub; only
//! the spend, the queue and the counters that they work on are the hub's.

mod claim;
mod conclude;
mod crew;
pub mod job_ending;
pub mod mirror;
mod own_calls;
pub mod places;
mod saved;
pub mod submit;

use anyhow::{Context, Result};

use super::run::Run;
use super::{Flow, Halt, Progress};
use crate::app::App;
use crate::hub::Hub;
use crate::hub::sync::Syncer;
use crate::model::hub::HubFault;
use crew::Crew;
pub(super) use submit::require_still_queued;

pub(super) fn work(run: &mut Run<'_>, progress: &mut dyn FnMut(Progress<'_>)) -> Flow {
    let app = run.app;
    let ended = with_hub(app, |hub| {
        let held = match steps(run, hub, progress) {
            Ok(()) => None,
            Err(Halt::Held(hold)) => Some(hold),
            Err(Halt::Failed(error)) => return Err(error),
        };
        own_calls::report(app, hub)?;
        mirror::refresh(app, hub)?;
        Ok(held)
    });
    match ended? {
        Some(hold) => Err(hold.into()),
        None => Ok(()),
    }
}

fn steps(run: &mut Run<'_>, hub: &mut Hub, progress: &mut dyn FnMut(Progress<'_>)) -> Flow {
    let app = run.app;
    let member = mirror::enrol(app, hub)?;
    // First, since a runner may be about to vanish, and a fault in its notes must not stop this.
    let own_calls = submit::submit_queue(run, hub, progress)?;
    let mut syncer = Syncer::new(app, &member);
    let worked = sync_and_work(run, hub, &mut syncer, &own_calls);
    run.summary.synced = Some(syncer.synced);
    worked
}

fn sync_and_work<'a>(
    run: &mut Run<'a>,
    hub: &mut Hub,
    syncer: &mut Syncer<'a>,
    own_calls: &[own_calls::OwnCall],
) -> Flow {
    syncer.sync_with_offers(hub)?;
    let called = own_calls::make(run, hub, own_calls);
    if !own_calls.is_empty() {
        syncer.sync(hub)?;
    }
    // A gate that is closed to these calls leaves the saved answers to be settled, for free.
    let worked = Crew::work(run, hub, syncer);
    worked.and(called)?;
    run.check_interrupt()
}

/// Connects to this machine's hub for `work`, and keeps the hub's fault for the views of health.
pub fn with_hub<T>(app: &App, work: impl FnOnce(&mut Hub) -> Result<T>) -> Result<T> {
    let done = Hub::of(app).and_then(|hub| {
        work(
            &mut hub
                .context("this machine has no hub; `reflect-drain hub join URL` gives it one")?,
        )
    });
    let kept = &app.state.hub.fault;
    let fault = done
        .as_ref()
        .err()
        .and_then(|error| error.downcast_ref::<HubFault>());
    // It only informs.
    let _ = match fault {
        Some(fault) if app.has_hub() && kept.load().as_ref() != Some(fault) => kept.save(fault),
        Some(_) => Ok(()),
        None => kept.remove(),
    };
    done
}
