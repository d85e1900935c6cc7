//! A drain on a machine that has a hub. [`work`] lists what it does.
//!
//! A session is read and cut here, and its excerpt becomes a job. Any of the member's machines may
//! then claim it. The gates, the judge and the settlement are those of a drain without a hub; only
//! the spend, the queue and the counters that they work on are the hub's.

mod claim;
mod conclude;
mod crew;
mod ended;
mod idle;
pub mod job_ending;
pub mod lanes;
pub mod mirror;
mod own_calls;
pub mod places;
mod saved;
pub mod submit;
pub mod take_back;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::run::Run;
use super::{Flow, Halt, Progress};
use crate::app::App;
use crate::config::HUB_URL;
use crate::hub::Hub;
use crate::hub::sync::Syncer;
use crate::model::hub::HubFault;
use crate::state::drain_lock::Holder;
use crew::Crew;
pub(super) use idle::is_idle;
pub(super) use submit::require_still_queued;

const LOCK_WAIT: Duration = Duration::from_secs(60);

pub(super) fn work(run: &mut Run<'_>, progress: &mut dyn FnMut(Progress<'_>)) -> Flow {
    let app = run.app;
    let done = with_hub(app, |hub| {
        let member = mirror::enrol(app, hub)?;
        // First, since a runner may be about to vanish, and a fault in its notes must not stop this.
        let submitted = submit::submit_queue(run, hub, progress);
        let mut syncer = Syncer::new(app, &member)?;
        let worked = submitted.and_then(|own_calls| {
            let worked = sync_and_work(run, hub, &mut syncer, &own_calls);
            run.summary.synced = Some(syncer.synced);
            worked
        });
        let held = match worked {
            Ok(()) => None,
            Err(Halt::Held(hold)) => Some(hold),
            Err(Halt::Failed(error)) => return Err(error),
        };
        own_calls::report(app, hub)?;
        mirror::refresh(app, hub)?;
        idle::record(app, run.summary, syncer.fingerprint)?;
        Ok(held)
    });
    match done? {
        Some(hold) => Err(hold.into()),
        None => Ok(()),
    }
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
    if !matches!(worked, Err(Halt::Failed(_))) {
        ended::confirm_notes(run.app, hub, syncer)?;
    }
    worked.and(called)?;
    run.check_interrupt()
}

/// A machine that was to only submit must not make the calls itself because its URL is missing.
pub(super) fn require_if_relied_on(app: &App) -> Result<()> {
    ensure!(
        app.settings().hub_work || app.has_hub() || app.config.flags.sandbox.is_some(),
        "{}: `hub_work` is off, and there is no hub to submit to; set {HUB_URL}, or run `reflect-drain hub join`",
        app.config.source("hub_work")
    );
    Ok(())
}

/// For a runner's last run, which the drain that its last hook started must not turn away.
pub(super) fn wait_for_other_drain(app: &App) {
    let began = Instant::now();
    while matches!(app.state.drain_lock.holder(), Holder::Live { .. })
        && began.elapsed() < LOCK_WAIT
    {
        std::thread::sleep(Duration::from_millis(50));
    }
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
