//! Finds the transcript that the user means by a path, a file name or a prefix of a session id.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::config::Config;
use crate::session::harness::transcripts;
use crate::store::hub::view;
use crate::store::queue::entry::{Entry, Trigger};
use crate::store::{State, installation};
use crate::sys::platform;

/// The shortest accepted prefix of a session id. A shorter prefix would match too many sessions.
pub const MIN_PREFIX: usize = 6;

/// Resolves `name` to a transcript's path. A name that matches no known transcript is treated as a
/// path.
pub fn transcript(config: &Config, state: &State, name: &str) -> Result<PathBuf> {
    let as_path = platform::absolute(&platform::expand_home(name));
    if as_path.is_file() || name.contains('/') {
        return Ok(as_path);
    }
    Ok(known(config, state, name)?.unwrap_or(as_path))
}

/// Finds the known transcript that `name` matches. Searches the queue, the archive, the hub's jobs,
/// the markers, the ledger and the harnesses' folders, in that order.
pub fn known(config: &Config, state: &State, name: &str) -> Result<Option<PathBuf>> {
    let (on_hub, _): (Vec<_>, Vec<_>) = view::jobs(config, state).into_iter().unzip();
    let lines = [state.queue.lines()?, state.archive.lines()?, on_hub];
    for entry in lines.iter().flatten().filter_map(|it| it.entry.as_deref()) {
        if matches_name(name, entry.session.as_deref(), entry.subject.name()) {
            return Ok(Some(entry.subject.name().to_owned()));
        }
    }
    for marker in state.sessions.all().into_iter().rev() {
        let path = PathBuf::from(marker.transcript_path);
        if matches_name(name, Some(&marker.session), &path) {
            return Ok(Some(path));
        }
    }
    let mut in_ledger = None;
    state.ledger.scan_for_text(name, |row| {
        if !matches_name(name, row.session.as_deref(), &row.transcript) {
            return ControlFlow::Continue(());
        }
        in_ledger = Some(row.transcript);
        ControlFlow::Break(())
    })?;
    if in_ledger.is_some() {
        return Ok(in_ledger);
    }
    for file in transcripts::list(
        &installation::known_profiles(config, &state.installation),
        &config.settings,
    ) {
        if matches_name(name, None, file.path.as_ref()) {
            return Ok(Some(file.path.into()));
        }
    }
    Ok(None)
}

fn matches_name(name: &str, session: Option<&str>, path: &Path) -> bool {
    if path.as_os_str().is_empty() {
        return false;
    }
    if path.ends_with(name) || session.is_some_and(|session| matches_session_id(name, session)) {
        return true;
    }
    let from_path = Entry::for_file(path, Trigger::ByHand).session;
    from_path.is_some_and(|session| matches_session_id(name, &session))
}

fn matches_session_id(name: &str, session: &str) -> bool {
    session == name
        || (name.len() >= MIN_PREFIX && session.to_lowercase().starts_with(&name.to_lowercase()))
}
