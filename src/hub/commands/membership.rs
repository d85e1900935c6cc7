//! Joining a hub, and leaving it.

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use crate::app::App;
use crate::config::Budget;
use crate::drain::gates::hold::Hold;
use crate::hub::client::Hub;
use crate::hub::sync::Syncer;
use crate::hub::worker::take_back::{queue_here, take_back};
use crate::hub::worker::{mirror, submit, with_hub};
use crate::store::drain_lock::{Acquired, DrainLock};
use crate::store::hub::address::Address;
use crate::store::hub::job::{HubFault, JobState, Synced};
use crate::store::hub::origins::Places;
use crate::store::journal::QueueLock;
use crate::sys::disk;

/// The result of `hub join`.
#[derive(Serialize)]
pub struct Joined {
    /// The hub's URL, without its password.
    pub url: String,
    pub role: String,
    pub budget: Budget,
    /// Whether the budget was taken from this machine's settings.
    pub set_the_budget: bool,
    pub synced: Synced,
}

/// The result of `hub leave`.
#[derive(Default, Serialize)]
pub struct Left {
    /// How many of this machine's jobs were moved back to its local queue.
    pub returned: usize,
    /// How many jobs stay on the hub for the member's other machines. `None` if the hub could not
    /// be queried.
    pub staying: Option<usize>,
}

fn keep_drains_out(app: &App) -> Result<DrainLock> {
    let pid = match app.state.drain_lock.acquire()? {
        Acquired::Held { lock, .. } => return Ok(lock),
        Acquired::Busy { pid } => pid,
        Acquired::LostRace => None,
    };
    bail!("{}; try again once it has ended", Hold::locked(pid).reason)
}

/// Joins a hub: saves its URL once a connection has succeeded, and syncs the notes.
pub fn join(app: &App, address: &Address) -> Result<Joined> {
    // The settings must be valid, since they say what must not leave this machine.
    app.config.require_valid()?;
    let mut hub = Hub::open_for(app, address)?;
    let before = hub.member()?;
    let files = &app.state.hub;
    let _lock = keep_drains_out(app)?;
    files.save_url(address.with_password())?;
    files.fault.remove()?;

    let member = mirror::refresh(app, &mut hub)?;
    let mut syncer = Syncer::new(app, &member)?;
    syncer.sync_with_offers(&mut hub)?;
    crate::notes::search::meaning::model_commands::after_a_command(app);
    Ok(Joined {
        url: address.to_string(),
        role: member.role,
        set_the_budget: before.budget.is_none(),
        budget: member.budget.unwrap_or_else(|| Budget::of(app.settings())),
        synced: syncer.synced,
    })
}

/// Leaves the hub: syncs once more, takes this machine's waiting jobs back, and removes the local
/// hub state. With `force`, it succeeds even if the hub cannot be used.
pub fn leave(app: &App, force: bool) -> Result<Left> {
    app.config.require_valid()?;
    ensure!(app.has_hub(), "this machine has no hub");
    let _lock = keep_drains_out(app)?;
    ensure!(
        force || !app.state.hub.attempts.may_have_open(),
        "a call for one of the hub's jobs is not settled yet; `reflect-drain run` settles it, and `hub leave --force` gives it up"
    );
    let mut left = Left::default();
    match with_hub(app, |hub| sync_and_take_back(app, hub, &mut left)) {
        Err(error) if error.is::<HubFault>() && force => {}
        Err(error) if error.is::<HubFault>() => {
            bail!(
                "{error:#}. `hub leave --force` leaves all the same, and the jobs that the hub has stay there"
            )
        }
        done => done?,
    }
    // Taking the lock completes any interrupted settlement, which may add to the outbox.
    drop(QueueLock::take(&app.state)?);
    for file in app.state.hub.unsent()? {
        for job in app.state.hub.read_unsent(&file)? {
            queue_here(app, &job)?;
            left.returned += 1;
        }
        disk::remove(&file)?;
    }
    app.state.hub.leave()?;
    Ok(left)
}

fn sync_and_take_back(app: &App, hub: &mut Hub, left: &mut Left) -> Result<()> {
    submit::send_outbox(app, hub)?;
    let member = mirror::refresh(app, hub)?;
    Syncer::new(app, &member)?.sync(hub)?;
    let places = Places::new(&app.state);
    let mut staying = 0;
    for job in hub.all_jobs()? {
        if job.state == JobState::Waiting
            && places.is_ours(&job.origin)
            && take_back(app, hub, job, false)?
        {
            left.returned += 1;
        } else {
            staying += 1;
        }
    }
    left.staying = Some(staying);
    Ok(())
}
