//! What guards would have done in past sessions: for `guards replay`, and to test a writer's guard.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::listing;
use super::places::{self, FolderReaches, Matcher, Reach};
use crate::config::Config;
use crate::guard::Guard;
use crate::guard::call::ParsedToolCall;
use crate::guard::firing::Match;
use crate::guard::observe::Places;
use crate::guard::past_calls::{GuardReplay, Moment, PastEvent, PastSession};
use crate::guard::patterns::{GuardAction, Patterns};
use crate::guard::shell::ShellParser;
use crate::notes::Notebook;
use crate::notes::index::Index;
use crate::notes::index::card::Card;
use crate::notes::index::coverage::Coverage;
use crate::notes::report::{self, GuardView, NoteView};
use crate::project::Project;
use crate::session::harness::transcripts;
use crate::session::tool_effect::ToolEffect;
use crate::store::installation::{self, Installation};
use crate::sys::clock::{self, Time};
use crate::sys::document::Document;
use crate::sys::text;

const KEPT_CALLS: usize = 100;
const CALL_CHARS: usize = 160;
/// How many of the newest transcripts are searched for the latest sessions of one project.
const MAX_SEARCHED: usize = 200;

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
    /// At how many tool calls and turn ends the guard matches and its conditions hold. `sessions`
    /// counts the sessions that they are in.
    pub calls: usize,
    pub sessions: usize,
    /// At how many of those it would have fired. At the others it would have been quiet.
    pub fired: usize,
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
    let mut replayer = Replayer::new(matcher, &index, &guards);
    for path in &request.transcripts {
        match PastSession::open(path)? {
            Some(session) => replayer.add_session(path, &session)?,
            None => replayer
                .replay
                .skipped
                .push(format!("{}, which is no agent's session", path.display())),
        }
    }
    if request.transcripts.is_empty() && !guards.is_empty() {
        let start = clock::before(clock::now(), request.since);
        replayer.start = Some(start);
        for (path, modified) in newest_transcripts(matcher.config, installation_file) {
            if modified >= start {
                replayer.add_unless_excluded(&path);
            }
        }
    }
    Ok(replayer.finish())
}

/// Replays the latest sessions against a guard that `card` is to get, and keeps every matching call.
/// Sessions that are excluded or `is_withheld` are left out.
#[cfg(feature = "serve")]
pub fn of_draft(
    matcher: Matcher<'_>,
    index: &Index,
    installation_file: &Document<Installation>,
    draft: (&Guard, &Card),
    is_withheld: impl Fn(&Path) -> bool,
) -> Replay {
    let guards = [(draft.0, Some(draft.1))];
    let mut replayer = Replayer::new(matcher, index, &guards);
    replayer.kept_calls = usize::MAX;
    let transcripts = newest_transcripts(matcher.config, installation_file);
    for (path, _) in transcripts.iter().take(MAX_SEARCHED) {
        if !is_withheld(path) {
            replayer.add_unless_excluded(path);
        }
    }
    replayer.finish()
}

/// Returns the transcripts of every known profile, each with its time of change, newest first.
fn newest_transcripts(
    config: &Config,
    installation_file: &Document<Installation>,
) -> Vec<(PathBuf, Time)> {
    let profiles = installation::known_profiles(config, installation_file);
    let listed = transcripts::list(&profiles, &config.settings).into_iter();
    let mut newest = Vec::from_iter(listed.map(|it| (PathBuf::from(it.path), it.modified)));
    newest.sort_by_key(|(_, modified)| Reverse(*modified));
    newest
}

/// Returns, for each guard, whether it matches anywhere in a session. An unreadable transcript gives
/// no matches.
pub fn match_session(config: &Config, transcript: &Path, guards: &[Guard]) -> Vec<bool> {
    let mut found = vec![false; guards.len()];
    if let Ok(Some(session)) = PastSession::open(transcript) {
        let player = Player {
            parser: ShellParser::new(&config.commands),
            guards: guards.iter().collect(),
            reaches: None,
        };
        let _ = player.play(&session, |_, _, matches| {
            for (position, _) in matches {
                found[position] = true;
            }
        });
    }
    found
}

/// Returns how often a guard would have fired in the latest sessions, and how many sessions those are:
/// at most `limit`, and only those of `project` if one is given.
pub(super) fn interruptions_in_latest(
    matcher: Matcher<'_>,
    installation_file: &Document<Installation>,
    guard: &Guard,
    project: Option<&Project>,
    limit: usize,
) -> (usize, usize) {
    let player = Player {
        parser: ShellParser::new(&matcher.config.commands),
        guards: vec![guard],
        reaches: None,
    };
    let mut is_wanted_by_folder = HashMap::new();
    let is_wanted = |folder: &PathBuf| {
        let its = matcher.repositories.project_of(folder);
        let is_same =
            |it: &Project| it.root == its.root || (it.remote.is_some() && it.remote == its.remote);
        project.is_none_or(is_same) && !matcher.exclusion.excludes_folder(folder)
    };
    let (mut interruptions, mut sessions) = (0, 0);
    let transcripts = newest_transcripts(matcher.config, installation_file);
    for (path, _) in transcripts.iter().take(MAX_SEARCHED) {
        if sessions < limit
            && let Ok(Some(session)) = PastSession::open(path)
            && *is_wanted_by_folder
                .entry(session.folder.clone())
                .or_insert_with_key(is_wanted)
        {
            sessions += 1;
            let _ = player.play(&session, |_, _, matches| {
                interruptions += matches.iter().filter(|(_, it)| it.effect.is_some()).count();
            });
        }
    }
    (interruptions, sessions)
}

/// Plays past sessions through a list of guards, each as if it were the only one.
struct Player<'a> {
    parser: ShellParser<'a>,
    guards: Vec<&'a Guard>,
    /// Where each guard applies. `None` means everywhere.
    reaches: Option<FolderReaches<'a>>,
}

impl Player<'_> {
    /// Calls `visit` with each event, its parsed call, and its matches by their guards' positions.
    fn play(
        &self,
        session: &PastSession,
        mut visit: impl FnMut(&PastEvent, Option<&ParsedToolCall<'_>>, Vec<(usize, Match)>),
    ) -> Result<()> {
        let folder = &session.folder;
        let top = places::top_of(folder);
        let mut replays = Vec::from_iter(self.guards.iter().map(|it| GuardReplay::new(it)));
        let events = session.events()?;
        // Handing the lines to the parser's thread one by one would wake it for each.
        let shell_lines = Vec::from_iter(events.iter().filter_map(PastEvent::shell_line));
        self.parser.begin(&shell_lines);
        for event in events {
            let call = match &event.moment {
                Moment::Call { tool, .. } => {
                    Some(ParsedToolCall::new(tool, &self.parser, folder, top))
                }
                Moment::Prompt | Moment::Finish => None,
            };
            let mut matches = Vec::new();
            for (position, replay) in replays.iter_mut().enumerate() {
                let places = PastPlaces {
                    reaches: self.reaches.as_ref(),
                    position,
                    began_in: folder,
                    branch: event.branch.as_deref(),
                };
                let found = replay.play(&event, call.as_ref(), folder, &places);
                matches.extend(found.map(|found| (position, found)));
            }
            visit(&event, call.as_ref(), matches);
        }
        Ok(())
    }
}

/// The places of one guard at one event. The branch is the one that the transcript records.
struct PastPlaces<'a, 'b> {
    reaches: Option<&'a FolderReaches<'b>>,
    position: usize,
    began_in: &'a Path,
    branch: Option<&'a str>,
}

impl Places for PastPlaces<'_, '_> {
    fn applies_in_session(&self) -> bool {
        self.applies_in(self.began_in)
    }

    fn applies_in(&self, folder: &Path) -> bool {
        self.reaches
            .is_none_or(|it| it.in_folder(folder)[self.position] != Reach::None)
    }

    fn branch(&self, _: &Path) -> Option<String> {
        self.branch.map(str::to_owned)
    }
}

/// Collects the result of `guards replay`.
struct Replayer<'a> {
    matcher: Matcher<'a>,
    player: Player<'a>,
    /// If set, events before this time are not counted.
    start: Option<Time>,
    /// The most matching calls to keep for each guard.
    kept_calls: usize,
    seen_calls: HashSet<String>,
    /// The name of each folder's project, and whether the folder is excluded.
    projects: HashMap<PathBuf, (String, bool)>,
    replay: Replay,
}

impl<'a> Replayer<'a> {
    fn new(
        matcher: Matcher<'a>,
        index: &'a Index,
        guards: &'a [(&'a Guard, Option<&'a Card>)],
    ) -> Self {
        let mut replay = Replay {
            skipped: listing::skipped(index),
            ..Replay::default()
        };
        for (guard, card) in guards {
            replay.guards.push(ReplayedGuard {
                note: card.map(|card| report::view(matcher.scrubber, index, card)),
                guard: GuardView::of(guard),
                calls: 0,
                sessions: 0,
                fired: 0,
                newest: Vec::new(),
            });
        }
        let in_project = move |project: Option<&Project>| {
            let coverage = Coverage::new(index, project);
            let reach = |(_, card): &(_, Option<&Card>)| match card {
                Some(card) if !coverage.covers(card) => Reach::None,
                _ => Reach::Full,
            };
            guards.iter().map(reach).collect()
        };
        Self {
            matcher,
            player: Player {
                parser: ShellParser::new(&matcher.config.commands),
                guards: guards.iter().map(|(guard, _)| *guard).collect(),
                reaches: Some(FolderReaches::new(matcher.repositories, in_project)),
            },
            start: None,
            kept_calls: KEPT_CALLS,
            seen_calls: HashSet::new(),
            projects: HashMap::new(),
            replay,
        }
    }

    /// Returns the name of a folder's project, and whether the folder is excluded.
    fn project(&mut self, folder: &Path) -> &(String, bool) {
        let Matcher {
            repositories,
            exclusion,
            ..
        } = self.matcher;
        self.projects.entry(folder.to_owned()).or_insert_with(|| {
            let project = folder
                .is_absolute()
                .then(|| repositories.project_of(folder));
            let name = project.map(|it| it.id).unwrap_or_default();
            (name, exclusion.excludes_folder(folder))
        })
    }

    fn add_unless_excluded(&mut self, transcript: &Path) {
        let added = PastSession::open(transcript).and_then(|session| match session {
            Some(session) if !self.project(&session.folder).1 => {
                self.add_session(transcript, &session)
            }
            _ => Ok(()),
        });
        if let Err(error) = added {
            self.replay.skipped.push(format!("{error:#}"));
        }
    }

    fn add_session(&mut self, transcript: &Path, session: &PastSession) -> Result<()> {
        let project = self.project(&session.folder).0.clone();
        let replay = &mut self.replay;
        let mut matched = HashSet::new();
        let mut is_copy = false;
        self.player.play(session, |event, call, matches| {
            // A turn's end belongs with the call before it.
            if let Moment::Call { id, .. } = &event.moment {
                is_copy = !id.is_empty() && !self.seen_calls.insert(id.clone());
            }
            if is_copy || (event.at.is_some() && event.at < self.start) {
                return;
            }
            if let Some(call) = call {
                match call.tool.effects[..] {
                    [] => {}
                    [ToolEffect::Shell(_)] => replay.shell_lines += 1,
                    _ => replay.edits += 1,
                }
                replay.unread_lines += usize::from(call.parse_error.is_some());
            }
            for (position, found) in matches {
                let guard = &mut replay.guards[position];
                guard.sessions += usize::from(matched.insert(position));
                guard.fired += usize::from(found.effect.is_some());
                guard.add_call(
                    self.kept_calls,
                    MatchedCall {
                        at: event.at,
                        project: project.clone(),
                        transcript: transcript.to_owned(),
                        what: found.trigger.what,
                    },
                );
            }
        })?;
        replay.sessions += 1;
        Ok(())
    }

    /// Returns the result. Only the calls that are kept are scrubbed, which is slow.
    fn finish(mut self) -> Replay {
        for guard in &mut self.replay.guards {
            guard.keep_newest(self.kept_calls);
            for call in &mut guard.newest {
                let what = text::one_line(&self.matcher.scrubber.clean(&call.what));
                call.what = text::shorten(&what, CALL_CHARS);
            }
        }
        self.replay
    }
}

impl ReplayedGuard {
    fn add_call(&mut self, kept: usize, call: MatchedCall) {
        self.calls += 1;
        self.newest.push(call);
        if self.newest.len() / 2 == kept {
            self.keep_newest(kept);
        }
    }

    fn keep_newest(&mut self, kept: usize) {
        self.newest.sort_by_key(|call| Reverse(call.at));
        self.newest.truncate(kept);
    }
}
