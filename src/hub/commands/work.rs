//! The `hub work` command: a loop that starts a run whenever there may be work.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::app::App;
use crate::config::{Config, Flags};
use crate::drain::gates::hold::{Cause, Hold};
use crate::drain::summary::Summary;
use crate::drain::writer;
use crate::drain::{Request, start};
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
const LONGEST_REST: Duration = Duration::from_secs(300);
/// The longest backoff after a hub failure, and after other failures that should be retried soon.
/// Backoff starts at `POLL` and doubles, never past `LONGEST_REST`.
const LONGEST_HUB_PAUSE: Duration = Duration::from_secs(30);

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
        let before = Watch::start(&app.config, &app.state);
        let request = Request {
            hub: Some(&HubQueue),
            workers: Some(workers),
            ..Request::default()
        };
        let summary = start::run(&app, request, &mut |_| {});
        let rest = rest_after(&summary, writer::configured(app.settings()).len() > 1);
        report(&app, summary)?;
        match (rest, before) {
            (Rest::UntilNews(limit), Ok(Some(watch))) => {
                pause = POLL;
                watch.wait_for_news(&app.state.queue, limit);
            }
            (Rest::Briefly, _) => sleep(POLL),
            (Rest::AfterFailure(longest), _) => pause = back_off(pause, longest),
            (Rest::UntilNews(_), _) => pause = back_off(pause, LONGEST_HUB_PAUSE),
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
enum Rest {
    /// Wait until the hub or the local queue changes, but at most this long.
    UntilNews(Duration),
    Briefly,
    /// Back off, for at most this long. Changes are ignored, since a run would only hit the same
    /// fault.
    AfterFailure(Duration),
}

fn rest_after(summary: &Summary, has_several_writers: bool) -> Rest {
    let hold = summary.stopped.as_ref();
    let has_failed_try = summary.count(|outcome| outcome.effects().queue.stays_queued()) > 0;
    match hold.map(|hold| hold.cause) {
        _ if summary.error.is_some() => Rest::AfterFailure(LONGEST_HUB_PAUSE),
        Some(Cause::Locked | Cause::SwitchedOff) => Rest::Briefly,
        // A hold on one writer must not delay the other writers' jobs for long.
        Some(Cause::Fault | Cause::Quota | Cause::Breaker) if has_several_writers => {
            Rest::AfterFailure(LONGEST_HUB_PAUSE)
        }
        Some(Cause::Fault | Cause::Quota | Cause::Breaker) => Rest::AfterFailure(LONGEST_REST),
        _ if has_failed_try => Rest::AfterFailure(LONGEST_HUB_PAUSE),
        _ => {
            let left = hold.and_then(|hold| clock::age(clock::now(), hold.until?));
            Rest::UntilNews(left.unwrap_or(LONGEST_REST).min(LONGEST_REST))
        }
    }
}

/// Sleeps for `pause`, capped at `longest`, and returns the doubled pause for the next failure.
fn back_off(pause: Duration, longest: Duration) -> Duration {
    sleep(pause.min(longest));
    (pause * 2).min(LONGEST_REST)
}

fn sleep(span: Duration) {
    let began = Instant::now();
    while began.elapsed() < span && !interrupt::requested() {
        thread::sleep(Duration::from_millis(50));
    }
}

/// A snapshot of the hub and the local queue from before a run, used to detect changes.
struct Watch {
    hub: Hub,
    news: String,
    last_entries: Vec<Entry>,
}

impl Watch {
    fn start(config: &Config, state: &State) -> Result<Option<Self>> {
        let Some(mut hub) = Hub::of(config, &state.hub)? else {
            return Ok(None);
        };
        Ok(Some(Self {
            news: hub.news()?,
            last_entries: state.queue.last_entries(),
            hub,
        }))
    }

    /// Polls until the hub or the local queue changes, or `limit` has passed. An error also ends
    /// the wait, so that the next run reports it.
    fn wait_for_news(mut self, queue: &Queue, limit: Duration) {
        let began = Instant::now();
        while began.elapsed() < limit && !interrupt::requested() {
            if self.has_news(queue).unwrap_or(true) {
                return;
            }
            sleep(POLL);
        }
    }

    fn has_news(&mut self, queue: &Queue) -> Result<bool> {
        Ok(self.hub.news()? != self.news || queue.last_entries() != self.last_entries)
    }
}
