//! Where a run's jobs are worked on: on this machine alone, or through a hub. The caller chooses, so
//! the drain never asks which it is.

use anyhow::{Result, ensure};

use super::judge::Verdict;
use super::run::Run;
use super::{Flow, Progress, Request};
use crate::app::App;
use crate::config::HUB_URL;
use crate::store::drain_lock::DrainLock;
use crate::store::hub::job::JobState;
use crate::store::hub::origins::JobLine;
use crate::store::queue::entry::QueueLine;

/// The defaults are for a queue that holds no jobs besides this machine's queue file.
pub trait JobQueue: Sync {
    /// Works on the jobs, once the run has its lock and has recovered.
    fn work(&self, run: &mut Run<'_>, progress: &mut dyn FnMut(Progress<'_>)) -> Flow;

    /// Fails if the settings do not suit this queue.
    fn check_settings(&self, _: &App) -> Result<()> {
        Ok(())
    }

    /// Whether there may be work even though the queue file is empty.
    fn may_have_work(&self, _: &App, _: &Request) -> bool {
        false
    }

    /// Runs just before the run tries to take its lock.
    fn before_lock(&self, _: &App, _: &Request) {}

    /// Carries out this machine's erasures wherever else its jobs and notes are kept.
    fn spread_erasures(&self, _: &App, _: &DrainLock) -> Result<()> {
        Ok(())
    }

    /// Returns every job in this state that has left the queue file.
    fn jobs(&self, _: &App, _: JobState) -> Result<Vec<JobLine>> {
        Ok(Vec::new())
    }

    /// Archives such jobs, and returns the lines of those that were still waiting.
    fn archive(&self, _: &App, _: Vec<JobLine>, _: &Verdict) -> Result<Vec<QueueLine>> {
        Ok(Vec::new())
    }

    /// Queues such jobs again, and returns the lines of those that were still archived.
    fn retry(&self, _: &App, _: Vec<JobLine>) -> Result<Vec<QueueLine>> {
        Ok(Vec::new())
    }
}

/// The queue of a machine that works alone.
pub struct LocalQueue;

impl JobQueue for LocalQueue {
    fn work(&self, run: &mut Run<'_>, progress: &mut dyn FnMut(Progress<'_>)) -> Flow {
        let agenda = run.take_queue()?;
        if agenda.is_empty() {
            return Ok(());
        }
        run.restart_debounce()?;
        run.files.shares_checkpoint = true;
        run.work_through(agenda, progress)
    }

    /// A machine that should only submit jobs must not make the calls itself because its hub's URL
    /// is missing.
    fn check_settings(&self, app: &App) -> Result<()> {
        ensure!(
            app.settings().hub_work || app.config.flags.sandbox.is_some(),
            "{}: `hub_work` is off, and there is no hub to submit to; set {HUB_URL}, or run `reflect-drain hub join`",
            app.config.source("hub_work")
        );
        Ok(())
    }
}
