//! The `hub work` command: a loop that starts a run whenever there may be work.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::app::App;
use crate::config::{Config, Flags};
use crate::drain::gates::hold::{Cause, Hold};
use crate::drain::summary::Summary;
use crate::drain::{Request, start, writer};
use crate::hub::HubQueue;
use crate::hub::client::Hub;
use crate::hub::worker::with_hub;
use crate::store::State;
use crate::store::hub::HubFiles;
use crate::store::hub::job::HubFault;
use crate::store::queue::Queue;
use crate::store::queue::entry::Entry;
use crate::sys::{clock, interrupt};

const POLL: Duration = Duration::from_secs(1);
/// The longest wait between runs. Even when the hub and the queue are unchanged, a run is needed to
/// sync local edits.
const MAX_WAIT: Duration = Duration::from_secs(300);
/// The longest backoff after a hub failure, and after other failures that should be retried soon.
/// Backoff starts at `POLL` and doubles, never past `MAX_WAIT`.
const MAX_HUB_BACKOFF: Duration = Duration::from_secs(30);

/// Starts one run after another until a signal stops it. The settings are reloaded for each run.
pub fn work(
    flags: &Flags,
    workers: usize,
    report: &mut dyn FnMut(&App, Summary) -> Result<()>,
) -> Result<()> {
    interrupt::catch_signals()?;
    let load = || App::new(Config::load(flags.clone()));
    let first = load();
    require_usable(&first.config, &first.state.hub)?;
    let mut pause = POLL;
    while !interrupt::requested() {
        let app = load();
        anyhow::ensure!(
            app.state.hub.is_joined(&app.config),
            "this machine has left its hub"
        );
        if Hold::switched_off(&app.config, &app.state.pause).is_some() {
            sleep(POLL);
            continue;
        }
        // The snapshot is taken before the run, so that no change during the run is missed.
        let before = ChangeWatcher::start(&app.config, &app.state);
        let request = Request {
            workers: Some(workers),
            ..Request::new(&HubQueue)
        };
        let summary = start::run(&app, request, &mut |_| {});
        let rest = wait_after(&summary, writer::configured(app.settings()).len() > 1);
        report(&app, summary)?;
        match (rest, before) {
            (NextWait::UntilChange(limit), Ok(Some(watch))) => {
                pause = POLL;
                watch.wait_for_change(&app.state.queue, limit);
            }
            (NextWait::Briefly, _) => sleep(POLL),
            (NextWait::AfterFailure(longest), _) => pause = back_off(pause, longest),
            (NextWait::UntilChange(_), _) => pause = back_off(pause, MAX_HUB_BACKOFF),
        }
    }
    Ok(())
}

/// Fails if the settings are invalid, a dry run is set, or the hub cannot be used. An outage is no
/// error, since the loop waits for it to end.
fn require_usable(config: &Config, hub_files: &HubFiles) -> Result<()> {
    config.require_valid()?;
    anyhow::ensure!(
        !config.settings.dry_run,
        "`hub work` has no dry run; `run --dry-run` is one"
    );
    match with_hub(config, hub_files, Hub::member) {
        Err(error)
            if !error
                .downcast_ref()
                .is_some_and(|fault: &HubFault| fault.is_outage) =>
        {
            Err(error)
        }
        _ => Ok(()),
    }
}

/// How to wait before the next run.
enum NextWait {
    /// Wait until the hub or the local queue changes, but at most this long.
    UntilChange(Duration),
    Briefly,
    /// Back off, for at most this long. Changes are ignored, since a run would only hit the same
    /// fault.
    AfterFailure(Duration),
}

fn wait_after(summary: &Summary, has_several_writers: bool) -> NextWait {
    let hold = summary.stopped.as_ref();
    let has_failed_try = summary.count(|outcome| outcome.effects().queue.stays_queued()) > 0;
    match hold.map(|hold| hold.cause) {
        _ if summary.error.is_some() => NextWait::AfterFailure(MAX_HUB_BACKOFF),
        Some(Cause::Locked | Cause::SwitchedOff) => NextWait::Briefly,
        // A hold on one writer must not delay the other writers' jobs for long.
        Some(Cause::Fault | Cause::Quota | Cause::Breaker) if has_several_writers => {
            NextWait::AfterFailure(MAX_HUB_BACKOFF)
        }
        Some(Cause::Fault | Cause::Quota | Cause::Breaker) => NextWait::AfterFailure(MAX_WAIT),
        _ if has_failed_try => NextWait::AfterFailure(MAX_HUB_BACKOFF),
        _ => {
            let left = hold.and_then(|hold| clock::age(clock::now(), hold.until?));
            NextWait::UntilChange(left.unwrap_or(MAX_WAIT).min(MAX_WAIT))
        }
    }
}

/// Sleeps for `pause`, capped at `longest`, and returns the doubled pause for the next failure.
fn back_off(pause: Duration, longest: Duration) -> Duration {
    sleep(pause.min(longest));
    (pause * 2).min(MAX_WAIT)
}

fn sleep(span: Duration) {
    let began = Instant::now();
    while began.elapsed() < span && !interrupt::requested() {
        thread::sleep(Duration::from_millis(50));
    }
}

/// A snapshot of the hub and the local queue from before a run, used to detect changes.
struct ChangeWatcher {
    hub: Hub,
    hub_version: String,
    last_entries: Vec<Entry>,
}

impl ChangeWatcher {
    fn start(config: &Config, state: &State) -> Result<Option<Self>> {
        let Some(mut hub) = Hub::of(config, &state.hub)? else {
            return Ok(None);
        };
        Ok(Some(Self {
            hub_version: hub.change_token()?,
            last_entries: state.queue.last_entries(),
            hub,
        }))
    }

    /// Polls until the hub or the local queue changes, or `limit` has passed. An error also ends
    /// the wait, so that the next run reports it.
    fn wait_for_change(mut self, queue: &Queue, limit: Duration) {
        let began = Instant::now();
        while began.elapsed() < limit && !interrupt::requested() {
            if self.has_changed(queue).unwrap_or(true) {
                return;
            }
            sleep(POLL);
        }
    }

    fn has_changed(&mut self, queue: &Queue) -> Result<bool> {
        Ok(self.hub.change_token()? != self.hub_version
            || queue.last_entries() != self.last_entries)
    }
}
