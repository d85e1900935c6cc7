//! What each guard would have stopped in past sessions.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::listing;
use super::stops::Matcher;
use crate::guard::Guard;
use crate::guard::past_calls::{PastCall, PastSession};
use crate::guard::patterns::{GuardAction, Patterns};
use crate::notes::Notebook;
use crate::notes::index::Index;
use crate::notes::index::card::Card;
use crate::notes::index::coverage::Coverage;
use crate::notes::report::{self, GuardView, NoteView};
use crate::session::harness::transcripts::{self, Profile};
use crate::session::tool_effect::ToolEffect;
use crate::store::installation::{self, Installation};
use crate::sys::clock::{self, Time};
use crate::sys::document::Document;
use crate::sys::text;

const KEPT_CALLS: usize = 100;
const CALL_CHARS: usize = 160;

/// Which sessions to replay, and against which guards.
pub struct ReplayRequest {
    /// The transcripts to replay. If empty, the transcripts modified within `since` are used.
    pub transcripts: Vec<PathBuf>,
    pub since: Duration,
    /// Patterns to test in place of the notes' guards, unless they are empty.
    pub patterns: Patterns,
}

/// The result of replaying past sessions against the guards.
#[derive(Default, Serialize)]
pub struct Replay {
    pub guards: Vec<ReplayedGuard>,
    pub sessions: usize,
    pub shell_lines: usize,
    /// How many of the shell lines could not be parsed, or exceeded a limit.
    pub unread_lines: usize,
    pub edits: usize,
    /// What is wrong with each guard, note or transcript that was left out.
    pub skipped: Vec<String>,
}

/// One guard, with the past tool calls that it matches.
#[derive(Serialize)]
pub struct ReplayedGuard {
    /// The guard's note. `None` for patterns that were given only for this replay.
    pub note: Option<NoteView>,
    pub guard: GuardView,
    /// How many tool calls the guard matches. `sessions` counts the sessions that they are in.
    pub calls: usize,
    pub sessions: usize,
    /// The newest matching calls, newest first.
    pub newest: Vec<MatchedCall>,
}

/// A past tool call that a guard matches.
#[derive(Serialize)]
pub struct MatchedCall {
    pub at: Option<Time>,
    pub project: String,
    pub transcript: PathBuf,
    /// The command or the file, scrubbed.
    pub what: String,
}

struct Replayer<'a> {
    matcher: Matcher<'a>,
    index: &'a Index,
    /// Each guard with its note, in the order of `replay.guards`.
    guards: Vec<(&'a Guard, Option<&'a Card>)>,
    /// If set, calls before this time are left out.
    start: Option<Time>,
    seen_calls: HashSet<String>,
    replay: Replay,
}

pub fn replay(
    matcher: Matcher<'_>,
    notebook: &Notebook,
    installation_file: &Document<Installation>,
    request: &ReplayRequest,
) -> Result<Replay> {
    let index = Index::open(notebook)?;
    let tried;
    let mut guards = Vec::new();
    if request.patterns.is_empty() {
        for card in listing::guarded(&index, None) {
            guards.extend(card.guard().map(|guard| (guard, Some(card))));
        }
    } else {
        tried = Guard::new(&request.patterns, GuardAction::Remind)?;
        guards.push((&tried, None));
    }
    let mut player = Replayer::new(matcher, &index, guards);
    for path in &request.transcripts {
        match PastSession::open(path)? {
            Some(session) => player.play(path, &session)?,
            None => player
                .replay
                .skipped
                .push(format!("{}, which is no agent's session", path.display())),
        }
    }
    if request.transcripts.is_empty() && !player.guards.is_empty() {
        let profiles = installation::known_profiles(matcher.config, installation_file);
        player.play_since(clock::before(clock::now(), request.since), &profiles);
    }
    Ok(player.replay)
}

impl<'a> Replayer<'a> {
    fn new(
        matcher: Matcher<'a>,
        index: &'a Index,
        guards: Vec<(&'a Guard, Option<&'a Card>)>,
    ) -> Self {
        let mut replay = Replay {
            skipped: listing::skipped(index),
            ..Replay::default()
        };
        for (guard, card) in &guards {
            replay.guards.push(ReplayedGuard {
                note: card.map(|card| report::view(matcher.scrubber, index, card)),
                guard: GuardView::of(guard),
                calls: 0,
                sessions: 0,
                newest: Vec::new(),
            });
        }
        Self {
            matcher,
            index,
            guards,
            start: None,
            seen_calls: HashSet::new(),
            replay,
        }
    }

    fn play_since(&mut self, start: Time, profiles: &[Profile]) {
        self.start = Some(start);
        let settings = &self.matcher.config.settings;
        let mut recent = transcripts::list(profiles, settings);
        recent.retain(|transcript| transcript.modified >= start);
        for transcript in recent {
            let path = Path::new(&transcript.path);
            let played = PastSession::open(path).and_then(|session| match session {
                Some(session) if !self.matcher.exclusion.excludes_folder(&session.folder) => {
                    self.play(path, &session)
                }
                _ => Ok(()),
            });
            if let Err(error) = played {
                self.replay.skipped.push(format!("{error:#}"));
            }
        }
    }

    fn play(&mut self, transcript: &Path, session: &PastSession) -> Result<()> {
        let project = session
            .folder
            .is_absolute()
            .then(|| self.matcher.repositories.project_of(&session.folder));
        let coverage = Coverage::new(self.index, project.as_ref());
        let mut applying: Vec<_> = (0..self.guards.len()).collect();
        applying.retain(|it| self.guards[*it].1.is_none_or(|card| coverage.covers(card)));

        let mut found: Vec<Vec<MatchedCall>> = self.guards.iter().map(|_| Vec::new()).collect();
        session.each_call(|past| {
            if !self.is_wanted(&past) {
                return ControlFlow::Continue(());
            }
            let call = session.prepare(&past.acts);
            match past.acts[..] {
                [ToolEffect::Shell(_)] => self.replay.shell_lines += 1,
                _ => self.replay.edits += 1,
            }
            self.replay.unread_lines += usize::from(call.parse_error.is_some());
            for &position in &applying {
                if let Some(what) = self.guards[position].0.first_match(&call) {
                    let what = text::one_line(&self.matcher.scrubber.clean(&what));
                    found[position].push(MatchedCall {
                        at: past.at,
                        project: project.as_ref().map(|it| it.id.clone()).unwrap_or_default(),
                        transcript: transcript.to_owned(),
                        what: text::shorten(&what, CALL_CHARS),
                    });
                }
            }
            ControlFlow::Continue(())
        })?;
        self.replay.sessions += 1;
        for (guard, calls) in self.replay.guards.iter_mut().zip(found) {
            guard.add_session(calls);
        }
        Ok(())
    }

    fn is_wanted(&mut self, call: &PastCall) -> bool {
        let is_too_old = call.at.is_some() && call.at < self.start;
        !is_too_old && (call.id.is_empty() || self.seen_calls.insert(call.id.clone()))
    }
}

impl ReplayedGuard {
    fn add_session(&mut self, calls: Vec<MatchedCall>) {
        self.sessions += usize::from(!calls.is_empty());
        self.calls += calls.len();
        self.newest.extend(calls);
        self.newest.sort_by_key(|call| Reverse(call.at));
        self.newest.truncate(KEPT_CALLS);
    }
}
