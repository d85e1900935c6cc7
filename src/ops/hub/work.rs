//! `hub work`: one run after another, each when there may be something to do.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::app::App;
use crate::base::{clock, interrupt};
use crate::config::{Config, Flags};
use crate::drain::Request;
use crate::drain::hold::{Cause, Hold};
use crate::drain::on_hub::with_hub;
use crate::drain::summary::Summary;
use crate::hub::Hub;
use crate::model::entry::Entry;
use crate::model::hub::HubFault;
use crate::ops::run;

const POLL: Duration = Duration::from_secs(1);
/// With no news there is still a run this often, which sends the edits that were made here.
const LONGEST_REST: Duration = Duration::from_secs(300);
/// The pause after a failure doubles from one poll up to that, and up to this if the hub failed.
const LONGEST_HUB_PAUSE: Duration = Duration::from_secs(30);

/// Works until it is told to stop. The settings are read again for each run.
pub fn work(
    flags: &Flags,
    workers: usize,
    report: &mut dyn FnMut(&App, Summary) -> Result<()>,
) -> Result<()> {
    interrupt::catch_signals()?;
    let load = || App::new(Config::load(flags.clone()));
    require_usable(&load())?;
    let mut pause = POLL;
    while !interrupt::requested() {
        let app = load();
        anyhow::ensure!(app.has_hub(), "this machine has left its hub");
        if Hold::switched_off(&app).is_some() {
            sleep(POLL);
            continue;
        }
        // Taken before the run, so that nothing which comes during it is missed.
        let before = Watch::start(&app);
        let request = Request {
            workers: Some(workers),
            ..Request::default()
        };
        let summary = run::run(&app, request, &mut |_| {});
        let rest = rest_after(&summary, app.settings().all_writers().len() > 1);
        report(&app, summary)?;
        match (rest, before) {
            (Rest::UntilNews(limit), Ok(Some(watch))) => {
                pause = POLL;
                watch.wait_for_news(&app, limit);
            }
            (Rest::Briefly, _) => sleep(POLL),
            (Rest::AfterFailure(longest), _) => pause = back_off(pause, longest),
            (Rest::UntilNews(_), _) => pause = back_off(pause, LONGEST_HUB_PAUSE),
        }
    }
    Ok(())
}

/// A hub that is only down is waited for.
fn require_usable(app: &App) -> Result<()> {
    app.config.require_valid()?;
    anyhow::ensure!(
        !app.settings().dry_run,
        "`hub work` has no dry run; `run --dry-run` is one"
    );
    match with_hub(app, Hub::member) {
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

enum Rest {
    /// Or for this long.
    UntilNews(Duration),
    Briefly,
    /// News would only meet the same fault. The pause grows up to this.
    AfterFailure(Duration),
}

fn rest_after(summary: &Summary, has_several_writers: bool) -> Rest {
    let hold = summary.stopped.as_ref();
    let has_failed_try = summary.count(|outcome| outcome.effects().queue.stays_queued()) > 0;
    match hold.map(|hold| hold.cause) {
        _ if summary.error.is_some() => Rest::AfterFailure(LONGEST_HUB_PAUSE),
        Some(Cause::Locked | Cause::SwitchedOff) => Rest::Briefly,
        // Another writer's jobs must not wait long for this one.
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

/// Sleeps, and returns the next pause.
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

/// The hub and this machine's queue, as they were before a run.
struct Watch {
    hub: Hub,
    news: String,
    last_entries: Vec<Entry>,
}

impl Watch {
    fn start(app: &App) -> Result<Option<Self>> {
        let Some(mut hub) = Hub::of(app)? else {
            return Ok(None);
        };
        Ok(Some(Self {
            news: hub.news()?,
            last_entries: app.state.queue.last_entries(),
            hub,
        }))
    }

    /// A fault is news too, for the next run to report.
    fn wait_for_news(mut self, app: &App, limit: Duration) {
        let began = Instant::now();
        while began.elapsed() < limit && !interrupt::requested() {
            if self.has_news(app).unwrap_or(true) {
                return;
            }
            sleep(POLL);
        }
    }

    fn has_news(&mut self, app: &App) -> Result<bool> {
        Ok(self.hub.news()? != self.news || app.state.queue.last_entries() != self.last_entries)
    }
}
