//! A drain on a machine that has a hub. [`work`] lists what it does.
//!
//! A session is read and sliced on this machine, and its excerpt becomes a job. Any of the member's
//! machines may then claim the job. The gates, the verdict and the settlement work as in a drain
//! without a hub; only the spend, the queue and the counters that they use are the hub's.

mod claim;
mod ended;
mod hub_store;
pub mod idle;
pub mod job_ending;
mod lanes;
pub mod mirror;
mod own_calls;
mod saved;
pub mod submit;
pub mod take_back;
mod workers;

use anyhow::{Context, Result};

use super::client::Hub;
use super::erasures;
use super::sync::Syncer;
use crate::config::Config;
use crate::drain::file_store::FileStore;
use crate::drain::run::Run;
use crate::drain::{Flow, Halt, Progress};
use crate::store::hub::HubFiles;
use crate::store::hub::job::HubFault;
use workers::WorkerPool;

pub fn work(run: &mut Run<'_>, progress: &mut dyn FnMut(Progress<'_>)) -> Flow {
    let app = run.app;
    let done = with_hub(&app.config, &app.state.hub, |hub| {
        if erasures::exchange(app, hub, run.files.lock)? {
            // What the run has read so far is out of date.
            run.files = FileStore::open(app, run.files.lock)?;
        }
        let member = mirror::enrol(app.settings(), &app.state, &app.scrubber, hub)?;
        // Submit first: a CI runner may be about to shut down, and an error in syncing its notes
        // must not prevent the submission.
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
        own_calls::report(&app.state, &app.scrubber, hub)?;
        mirror::refresh(app.settings(), &app.state, &app.scrubber, hub)?;
        idle::record(
            app.settings(),
            &app.state,
            &app.scrubber,
            run.summary,
            syncer.fingerprint,
        )?;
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
    // Even if a gate held those calls, the workers still settle saved answers, which is free.
    let worked = WorkerPool::work(run, hub, syncer);
    if !matches!(worked, Err(Halt::Failed(_))) {
        ended::confirm_notes(&run.app.state, &run.app.notebook, hub, syncer)?;
    }
    worked.and(called)?;
    run.check_interrupt()
}

/// Connects to this machine's hub and runs `work`. Saves any `HubFault` for the health views, or
/// clears the saved one.
pub fn with_hub<T>(
    config: &Config,
    hub_files: &HubFiles,
    work: impl FnOnce(&mut Hub) -> Result<T>,
) -> Result<T> {
    let done = Hub::of(config, hub_files).and_then(|hub| {
        work(
            &mut hub
                .context("this machine has no hub; `reflect-drain hub join URL` gives it one")?,
        )
    });
    let kept = &hub_files.fault;
    let fault = done
        .as_ref()
        .err()
        .and_then(|error| error.downcast_ref::<HubFault>());
    // The saved fault is only informational, so a failure to write it is ignored.
    let _ = match fault {
        Some(fault) if hub_files.is_joined(config) && kept.load().as_ref() != Some(fault) => {
            kept.save(fault)
        }
        Some(_) => Ok(()),
        None => kept.remove(),
    };
    done
}
