//! Confirms the speculative notes of ended sessions when there is a hub. The notes may not exist
//! yet, or not on this machine, so an ended session is remembered until its last job is done.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use crate::drain::answers;
use crate::drain::job::has_unconfirmed;
use crate::hub::client::Hub;
use crate::hub::files::SyncFiles;
use crate::hub::sync::Syncer;
use crate::notes::Notebook;
use crate::notes::index::Index;
use crate::store::State;
use crate::store::journal::QueueLock;

/// Adds a session to the saved set of ended sessions, or removes a session that has resumed.
pub(super) fn record(state_folder: &Path, session: &str, has_ended: bool) -> Result<()> {
    let file = &SyncFiles::at(state_folder).ended_sessions;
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

pub(super) fn confirm_notes(
    state: &State,
    notebook: &Notebook,
    hub: &mut Hub,
    syncer: &mut Syncer<'_>,
) -> Result<()> {
    let file = &SyncFiles::at(&state.root).ended_sessions;
    let mut ended = file.load().unwrap_or_default();
    if ended.names.is_empty() {
        return Ok(());
    }
    // A job's notes reach the hub before the job is done, so the sync below fetches the notes of
    // every job that is not listed here.
    let open: HashSet<_> = hub
        .all_jobs()?
        .into_iter()
        .map(|job| job.origin.session)
        .collect();
    syncer.sync(hub)?;
    let index = Index::open_read_only(notebook)?;
    let mut has_confirmed = false;
    for session in ended
        .names
        .iter()
        .filter(|it| has_unconfirmed(Some(&index), it))
    {
        answers::confirm_session_notes(notebook, session, &QueueLock::take(state)?);
        has_confirmed = true;
    }
    if has_confirmed {
        syncer.sync(hub)?;
    }
    ended.names.retain(|session| open.contains(session));
    file.save(&ended)
}
