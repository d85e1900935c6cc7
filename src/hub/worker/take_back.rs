//! Moves this machine's jobs from the hub back into the local queue: all of them when the machine
//! leaves the hub, and those of a project that was excluded after they were submitted.

use anyhow::Result;

use crate::drain::examine::is_excluded_here;
use crate::hub::client::Hub;
use crate::project::exclusion::Exclusion;
use crate::store::State;
use crate::store::hub::job::{ListedJob, Submission};
use crate::store::hub::leave::queue_here;
use crate::store::hub::origins::OriginResolver;
use crate::store::queue::priority::Priority;
use crate::sys::fault;

/// Takes back this machine's excluded jobs, even a job with a call in progress, since that call
/// could fail and be retried. The drain then settles them like any excluded session.
pub(super) fn excluded_jobs(state: &State, exclusion: &Exclusion, hub: &mut Hub) -> Result<()> {
    if exclusion.is_empty() {
        return Ok(());
    }
    let places = OriginResolver::new(state);
    for job in hub.all_jobs()? {
        if places.is_ours(&job.origin)
            && is_excluded_here(state, exclusion, job.project.as_ref(), &job.origin)
        {
            take_back(state, hub, job, true)?;
        }
    }
    Ok(())
}

/// Moves a job from the hub into the local queue. Returns `false` if the job is gone, or has a call
/// in progress and `despite_call` is not set. The job is queued locally before the hub releases it.
/// After a crash in between, submitting the job again does nothing.
pub fn take_back(state: &State, hub: &mut Hub, job: ListedJob, despite_call: bool) -> Result<bool> {
    let taken = hub.transaction(|hub| {
        let excerpt = hub.withdraw(&job.id, despite_call)?;
        let Some(excerpt) = excerpt.and_then(|text| serde_json::from_str(&text).ok()) else {
            return Ok(None);
        };
        let is_backfill = job.origin.priority() != Priority::First;
        let returned = Submission {
            id: job.id,
            writer: job.writer,
            is_backfill,
            origin: job.origin,
            excerpt,
        };
        queue_here(state, &returned)?;
        fault::kill_point("hub-job-returned");
        Ok(Some(()))
    })?;
    Ok(taken.is_some())
}
