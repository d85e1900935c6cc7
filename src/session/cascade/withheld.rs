//! Detects the sessions that the user withholds from every writer: excluded and erased sessions,
//! sessions whose hooks were disabled, and forks of the last two.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use anyhow::Result;

use super::{FilterResult, RequestedBy};
use crate::project::exclusion::Exclusion;
use crate::project::{Project, git};
use crate::session::erasures::Erased;
use crate::session::harness::{self, transcripts};
use crate::session::record::cursor::{Cursor, TurnId};
use crate::session::record::folder::SessionRecords;
use crate::session::record::hook_facts::{HookFacts, SessionHookFacts, WithheldTurns};
use crate::session::transcript::{self, Voice, compressed};
use crate::sys::disk;

/// Checks sessions against the exclusions and the record of disabled sessions.
pub struct Withheld<'a> {
    pub(super) hook_facts: &'a HookFacts,
    sessions: &'a SessionRecords,
    exclusion: &'a Exclusion,
    pub(super) erased: Erased,
    turns: OnceCell<HashSet<TurnId>>,
}

impl<'a> Withheld<'a> {
    pub fn new(
        hook_facts: &'a HookFacts,
        sessions: &'a SessionRecords,
        exclusion: &'a Exclusion,
        erased: Erased,
    ) -> Self {
        Self {
            hook_facts,
            sessions,
            exclusion,
            erased,
            turns: OnceCell::new(),
        }
    }

    /// Returns the reason why a session must not be sent, if any. `cursor` is the session's cursor
    /// after reading.
    pub fn reason(
        &self,
        facts: &SessionHookFacts,
        cursor: &Cursor,
        asked: RequestedBy,
    ) -> Result<Option<FilterResult>> {
        let guessed = transcripts::guess_session(&cursor.transcript);
        let mut names = cursor.reader.session_id.iter().chain([&guessed]);
        if names.any(|name| self.erased.sessions.has(name)) {
            return Ok(Some(FilterResult::Erased));
        }
        let mut folders = cursor.reader.folders.iter().chain(&facts.repositories);
        if folders.any(|folder| self.exclusion.excludes_folder(folder))
            || self.began_in_excluded(cursor)
        {
            return Ok(Some(FilterResult::Excluded));
        }
        if facts.disabled && asked != RequestedBy::FileArgument {
            return Ok(Some(FilterResult::Disabled));
        }
        for folder in &cursor.reader.folders {
            self.exclusion.require_readable(folder)?;
        }
        Ok(None)
    }

    /// Whether a session's words must not be shown, because it is withheld or may be. `cursor` is its
    /// cursor after reading.
    #[cfg(feature = "serve")]
    pub fn hides(&self, transcript: &Path, cursor: &Cursor) -> bool {
        let facts = self.hook_facts.get(&transcripts::guess_session(transcript));
        let reason = self.reason(&facts, cursor, RequestedBy::Automatic);
        !matches!(reason, Ok(None)) || self.has_unknown_project(cursor)
    }

    /// Returns the project that a hook first recorded for the session. It applies even after its
    /// folder has been deleted.
    fn first_seen(&self, cursor: &Cursor) -> Option<Project> {
        let marker = self.sessions.get(cursor.reader.session_id.as_deref()?)?;
        Some(marker.first_seen?.project)
    }

    fn began_in_excluded(&self, cursor: &Cursor) -> bool {
        !self.exclusion.is_empty()
            && self
                .first_seen(cursor)
                .is_some_and(|project| self.exclusion.excludes_project(&project))
    }

    /// Whether there are exclusions and it is unknown which repositories the session worked in. A
    /// deleted folder may have been a worktree of an excluded repository.
    pub fn has_unknown_project(&self, cursor: &Cursor) -> bool {
        if self.exclusion.is_empty() || self.first_seen(cursor).is_some() {
            return false;
        }
        let folders = &cursor.reader.folders;
        let is_known = |folder: &Path| folder.exists() || git::checkout_around(folder).is_some();
        folders.is_empty() || !folders.iter().all(|folder| is_known(folder))
    }

    /// Whether any of these turns is a copy of a turn in a session whose hooks were disabled.
    pub fn contains_disabled_turn(&self, turns: &[TurnId]) -> bool {
        let withheld = self.turns.get_or_init(|| {
            let mut turns = HashSet::new();
            for facts in self.hook_facts.disabled() {
                turns.extend(facts.withheld.turns);
            }
            for (_, newer) in unrecorded(self.hook_facts, self.sessions) {
                turns.extend(newer.turns);
            }
            turns
        });
        turns.iter().any(|turn| withheld.contains(turn))
    }
}

/// Saves the turn ids of the sessions whose hooks were disabled, since a fork may outlive its
/// original.
pub fn record_turns(hook_facts: &HookFacts, sessions: &SessionRecords) -> Result<()> {
    for (session, withheld) in unrecorded(hook_facts, sessions) {
        hook_facts.update(&session, |facts| facts.withheld = withheld)?;
    }
    Ok(())
}

/// Replaces the facts of an erased session by what keeps its forks from being sent.
pub fn record_erased(hook_facts: &HookFacts, transcript: &Path) -> Result<()> {
    let mut erased = SessionHookFacts {
        disabled: true,
        ..SessionHookFacts::default()
    };
    let turns = persons_turns(&transcripts::locate(transcript), &erased);
    hook_facts.update(&transcripts::guess_session(transcript), |facts| {
        erased.withheld.turns = turns.unwrap_or_else(|_| facts.withheld.turns.clone());
        *facts = erased;
    })
}

/// Returns each disabled session whose transcript has changed length since its turn ids were saved,
/// with its current turn ids.
fn unrecorded(hook_facts: &HookFacts, sessions: &SessionRecords) -> Vec<(String, WithheldTurns)> {
    let mut found = Vec::new();
    let disabled = hook_facts.disabled();
    let mut paths =
        BTreeSet::from_iter(disabled.iter().filter_map(|facts| facts.transcript.clone()));
    // A transcript may have moved since, and the facts that earlier releases wrote name none.
    if !disabled.is_empty() {
        paths.extend(
            sessions
                .all()
                .into_iter()
                .map(|record| record.transcript_path.into()),
        );
    }
    for path in paths {
        let transcript = transcripts::locate(&path);
        let session = transcripts::guess_session(&transcript);
        let facts = hook_facts.get(&session);
        let bytes = disk::length(&transcript);
        if facts.disabled
            && bytes != facts.withheld.bytes
            && let Ok(turns) = persons_turns(&transcript, &facts)
        {
            found.push((session, WithheldTurns { bytes, turns }));
        }
    }
    found
}

/// Returns the ids of the user's turns from the time when the hooks were disabled.
fn persons_turns(transcript: &Path, facts: &SessionHookFacts) -> Result<Vec<TurnId>> {
    let (file, _) = compressed::open(transcript)?;
    let mut turns = Vec::new();
    transcript::read(&file, &mut Cursor::default(), &harness::formats(), |turn| {
        let is_inherited = turn
            .time()
            .is_some_and(|time| Some(time) < facts.disabled_since);
        if matches!(turn.voice, Voice::Person | Voice::Plan | Voice::Echo) && !is_inherited {
            turns.extend(turn.id());
        }
    })?;
    Ok(turns)
}
