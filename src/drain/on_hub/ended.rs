//! The end of a session confirms its speculative notes. With a hub those may not exist yet, or not on
//! this machine, so the session is remembered until its last job is done.

use std::collections::HashSet;

use anyhow::Result;

use crate::app::App;
use crate::drain::call;
use crate::drain::job::has_unconfirmed;
use crate::hub::Hub;
use crate::hub::sync::Syncer;
use crate::notes::index::Index;
use crate::state::journal::QueueLock;

/// Remembers a session that has ended, or forgets one that goes on again.
pub(super) fn record(app: &App, session: &str, has_ended: bool) -> Result<()> {
    let file = &app.state.hub.ended_sessions;
    let mut ended = file.load().unwrap_or_default();
    let is_new = if has_ended {
        ended.names.insert(session.to_owned())
    } else {
        ended.names.remove(session)
    };
    if is_new {
        file.save(&ended)?;
    }
    Ok(())
}

pub(super) fn confirm_notes(app: &App, hub: &mut Hub, syncer: &mut Syncer<'_>) -> Result<()> {
    let file = &app.state.hub.ended_sessions;
    let mut ended = file.load().unwrap_or_default();
    if ended.names.is_empty() {
        return Ok(());
    }
    // A job's notes reach the hub before it is done, so the sync brings those of all the others.
    let open: HashSet<_> = hub
        .all_jobs()?
        .into_iter()
        .map(|job| job.origin.session)
        .collect();
    syncer.sync(hub)?;
    let index = Index::peek(&app.notebook)?;
    let mut has_confirmed = false;
    for session in ended
        .names
        .iter()
        .filter(|it| has_unconfirmed(Some(&index), it))
    {
        call::confirm(app, session, &QueueLock::take(&app.state)?);
        has_confirmed = true;
    }
    if has_confirmed {
        syncer.sync(hub)?;
    }
    ended.names.retain(|session| open.contains(session));
    file.save(&ended)
}
