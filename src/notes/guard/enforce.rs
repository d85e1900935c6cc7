//! Finds the guards in use that fire at a tool call or at the end of a turn, and keeps the session's
//! record of them.

use std::cell::OnceCell;
use std::path::Path;
use std::slice;
use std::time::{Duration, Instant};

use anyhow::{Error, Result, anyhow};
use serde::Serialize;

use super::message;
use super::places::{self, Branches, FolderReaches, Matcher, Reach, Reaches};
use crate::config::Config;
use crate::guard::call::ParsedToolCall;
use crate::guard::firing::{self, Effect, Match, MissingSteps, Watching};
use crate::guard::observe::Places;
use crate::guard::patterns::GuardAction;
use crate::guard::shell::{ShellParseError, ShellParser};
use crate::ids::NoteId;
use crate::notes::Notebook;
use crate::notes::for_agents::{or_pointer, sendable};
use crate::notes::index::card::Standing;
use crate::notes::index::database::{Database, Freshness, LiveGuard};
use crate::project::Project;
use crate::session::record::SessionRecord;
use crate::session::record::events::NoteEvent;
use crate::session::record::folder::SessionRecords;
use crate::session::record::guards::GuardRecord;
use crate::session::tool_effect::ToolUse;
use crate::sys::clock;
use crate::sys::feature::Feature;

/// The time limit for reading the notes when there is no usable index. The hook has ten seconds.
const READING_TIME: Duration = Duration::from_secs(7);

/// The session in which a hook runs. Each answer is asked for only when it is needed, since most
/// calls match no guard and the hook must be quick.
pub trait Caller {
    fn session(&self) -> String;

    /// The id of the session or of the sub-agent that makes the call.
    fn context_id(&self) -> Result<&str>;

    /// The folder that the agent is in now.
    fn folder(&self) -> Option<&Path>;

    /// The project of that folder.
    fn project(&self) -> Option<&Project>;

    /// Whether a mention must wait in the record until the tool has run.
    fn defers_mentions(&self) -> bool;

    /// Records an error after which the hook continues.
    fn report(&self, error: &Error);
}

/// What the agent is about to do.
#[derive(Clone, Copy)]
pub enum Moment<'a> {
    Call(&'a ToolUse),
    /// End its turn. `is_continuation` says that a stop hook has sent it back already.
    Finish {
        is_continuation: bool,
    },
}

/// A note whose guard fires.
#[derive(Serialize)]
pub struct FiredGuard {
    pub id: NoteId,
    /// The note's rule. It is scrubbed, as the patterns below are.
    pub rule: String,
    pub action: GuardAction,
    /// The pattern that matched.
    pub pattern: String,
    pub missing: MissingSteps,
    #[serde(skip)]
    pub effect: Effect,
    /// Whether the agent may be shown the rule, the patterns, and the id, which has the note's words.
    #[serde(skip)]
    pub may_be_told: bool,
}

/// Returns the reason why guards are off, or `None` if they are on.
pub fn why_off(config: &Config) -> Option<String> {
    if !Feature::Guards.is_built() {
        Some(Feature::Guards.missing_message())
    } else if !config.settings.guards {
        Some("`guards` is off".into())
    } else {
        config
            .kill_switch()
            .map(|source| source.switched_off_message())
    }
}

/// Returns the guards that fire at this moment of a session, strictest first, and records them.
pub fn fire(
    matcher: Matcher<'_>,
    notebook: &Notebook,
    sessions: &SessionRecords,
    caller: &dyn Caller,
    moment: Moment<'_>,
) -> Result<Vec<FiredGuard>> {
    if why_off(matcher.config).is_some() {
        return Ok(Vec::new());
    }
    let deadline = Instant::now() + READING_TIME;
    let with_index = |freshness| {
        Database::with(notebook, freshness, deadline, |database| {
            fire_with(matcher, database, freshness, sessions, caller, moment)
        })
    };
    // A guard that was changed or removed by hand must not fire as the saved index has it.
    match with_index(Freshness::Saved)? {
        Some(fired) => Ok(fired),
        None => Ok(with_index(Freshness::Current)?.unwrap_or_default()),
    }
}

/// Does the work of [`fire`] with one version of the index. Returns `None`, and records nothing, if a
/// guard would fire whose file has changed since the index was saved.
fn fire_with(
    matcher: Matcher<'_>,
    database: &Database,
    freshness: Freshness,
    sessions: &SessionRecords,
    caller: &dyn Caller,
    moment: Moment<'_>,
) -> Result<Option<Vec<FiredGuard>>> {
    if !database.is_complete() {
        caller.report(&anyhow!(
            "not every note was read in time, so a guard may have been missed"
        ));
    }
    let guards = database.guards()?;
    if guards.is_empty() {
        return Ok(Some(Vec::new()));
    }
    let folder = caller.folder().unwrap_or(Path::new("/"));
    // A session keeps its project wherever the agent goes.
    let saved = sessions.get(&caller.session());
    let first_seen = saved.as_ref().and_then(|it| it.first_seen.as_ref());
    let project = || first_seen.map_or_else(|| caller.project(), |seen| Some(&seen.project));
    let checker = Checker::new(matcher, database, &guards, &project);

    let watching = match moment {
        Moment::Call(tool) => {
            let began_in = first_seen.map_or(folder, |seen| &seen.folder);
            let parser = ShellParser::new(&matcher.config.commands);
            let call = ParsedToolCall::new(tool, &parser, folder, places::top_of(began_in));
            if let Some(error @ (ShellParseError::NoMemory | ShellParseError::TooSlow)) =
                call.parse_error
            {
                caller.report(&anyhow!("no guard has checked a shell line, since {error}"));
            }
            checker.watch_call(&call)
        }
        Moment::Finish { .. } => match &saved {
            Some(saved) => checker.watch_finish(folder, &saved.guards),
            None => Vec::new(),
        },
    };
    if watching.is_empty() {
        return Ok(Some(Vec::new()));
    }

    let decide = |context: &str, record: &mut GuardRecord| match moment {
        Moment::Call(_) => firing::at_call(&watching, context, record),
        Moment::Finish { is_continuation } => {
            firing::at_finish(&watching, context, is_continuation, record)
        }
    };
    let locked = caller
        .context_id()
        .and_then(|context| Ok((context, sessions.lock(&caller.session())?)));
    let failure = match locked {
        Ok((context, mut locked)) => {
            let matches = decide(context, &mut locked.record.guards);
            let Some(fired) = checker.describe(&watching, &matches, freshness)? else {
                return Ok(None);
            };
            record_events(&mut locked.record, &watching, &matches);
            if caller.defers_mentions() && fired.iter().any(|it| it.effect == Effect::Mention) {
                let waiting = &mut locked.record.guards.waiting_mentions;
                waiting.push(message::mention(&fired));
            }
            match locked.save() {
                Ok(()) => return Ok(Some(fired)),
                Err(error) => error,
            }
        }
        Err(error) => error,
    };

    // With no record, a retry would be denied again and no step would ever count. So only a block
    // that asks for no step holds.
    caller.report(&failure);
    let mut matches = decide(
        "",
        &mut saved
            .as_ref()
            .map(|it| it.guards.clone())
            .unwrap_or_default(),
    );
    matches.retain(|found| {
        let guard = watching[found.position].guard;
        guard.action == GuardAction::Block && !guard.has_steps()
    });
    checker.describe(&watching, &matches, freshness)
}

fn record_events(record: &mut SessionRecord, watching: &[Watching<'_>], matches: &[Match]) {
    for found in matches {
        let note = watching[found.position].note;
        if found.is_override {
            record.guard_events.add(NoteEvent::Ignored, note);
        }
        let event = match found.effect {
            Some(Effect::Mention) => NoteEvent::Mentioned,
            Some(Effect::Deny | Effect::SendBack) => NoteEvent::Reminded,
            None => continue,
        };
        record.guard_events.add(event, note);
        record.add_given(slice::from_ref(note), clock::now());
    }
}

/// Checks the guards in use against what one session does. They come from the session's project, and
/// from any repository that a call acts on.
pub(super) struct Checker<'a> {
    matcher: Matcher<'a>,
    database: &'a Database,
    guards: &'a [LiveGuard],
    project: &'a dyn Fn() -> Option<&'a Project>,
    in_session: OnceCell<Reaches>,
    reaches: FolderReaches<'a>,
    branches: Branches,
    /// The branch to assume, in place of the one that is checked out.
    pub assumed_branch: Option<&'a str>,
}

impl<'a> Checker<'a> {
    pub fn new(
        matcher: Matcher<'a>,
        database: &'a Database,
        guards: &'a [LiveGuard],
        project: &'a dyn Fn() -> Option<&'a Project>,
    ) -> Self {
        let in_project =
            move |project: Option<&Project>| reaches_in(matcher, database, guards, project);
        Self {
            matcher,
            database,
            guards,
            project,
            in_session: OnceCell::new(),
            reaches: FolderReaches::new(matcher.repositories, in_project),
            branches: Branches::default(),
            assumed_branch: None,
        }
    }

    /// Returns the guards that see anything in a call.
    pub fn watch_call(&self, call: &ParsedToolCall<'_>) -> Vec<Watching<'a>> {
        let mut watching = Vec::new();
        for (position, LiveGuard { note, guard, .. }) in self.guards.iter().enumerate() {
            let seen = guard.observe(call, &GuardPlaces(self, position));
            if !seen.is_empty() {
                watching.push(Watching { note, guard, seen });
            }
        }
        watching
    }

    /// Returns the guards for the end of a turn that have seen an edit, and so apply to the session.
    pub fn watch_finish(&self, folder: &Path, record: &GuardRecord) -> Vec<Watching<'a>> {
        let mut watching = Vec::new();
        for (position, LiveGuard { note, guard, .. }) in self.guards.iter().enumerate() {
            if record.has_state(note) && self.matcher.config.problems.is_empty() {
                let seen = guard.observe_finish(folder, &GuardPlaces(self, position));
                if !seen.is_empty() {
                    watching.push(Watching { note, guard, seen });
                }
            }
        }
        watching
    }

    fn reach_in_session(&self, position: usize) -> Reach {
        let look_up = || self.reaches.in_project((self.project)());
        self.in_session.get_or_init(look_up)[position]
    }

    /// Returns the matches that have an effect, with their rules, strictest first. Returns `None` if
    /// the index is as it was saved and one of their files has changed.
    pub fn describe(
        &self,
        watching: &[Watching<'_>],
        matches: &[Match],
        freshness: Freshness,
    ) -> Result<Option<Vec<FiredGuard>>> {
        let Matcher {
            scrubber,
            exclusion,
            ..
        } = self.matcher;
        let clean = |list: &[String]| Vec::from_iter(list.iter().map(|it| scrubber.clean(it)));
        let mut fired = Vec::new();
        for found in matches {
            let Watching { note, guard, .. } = watching[found.position];
            let position = self.guards.iter().position(|it| it.note == *note);
            let (Some(effect), Some(position)) = (found.effect, position) else {
                continue;
            };
            let card = self
                .database
                .cards(&[self.guards[position].number])?
                .remove(0);
            if matches!(freshness, Freshness::Saved) && !self.database.is_unchanged(&card) {
                return Ok(None);
            }
            let from_file = || Some(self.database.read_if_live(&card)?.instruction(scrubber));
            let rule = card.instruction(scrubber).or_else(from_file);
            let may_be_told = match effect {
                // The exclusion may be newer than the edit that the guard has seen.
                Effect::SendBack => !card.project.iter().any(|it| it.is_excluded(exclusion)),
                Effect::Mention | Effect::Deny => {
                    self.reach_in_session(position)
                        .max(self.reaches.widest(position))
                        == Reach::Full
                }
            };
            if may_be_told || guard.action == GuardAction::Block {
                fired.push(FiredGuard {
                    rule: or_pointer(rule.unwrap_or_default(), note),
                    id: card.id,
                    action: guard.action,
                    pattern: scrubber.clean(&found.trigger.pattern),
                    missing: MissingSteps {
                        unless_ran: clean(&found.missing.unless_ran),
                        unless_edited: clean(&found.missing.unless_edited),
                        edited: clean(&found.missing.edited),
                    },
                    effect,
                    may_be_told,
                });
            }
        }
        fired.sort_by_key(|it| std::cmp::Reverse(it.action));
        Ok(Some(fired))
    }
}

/// Returns how each guard applies in a project.
///
/// A rule may not be shown if its project is excluded, or while an invalid setting may hide a secret
/// pattern. Such a guard applies only if it blocks, since any other is useless without its rule.
fn reaches_in(
    matcher: Matcher<'_>,
    database: &Database,
    guards: &[LiveGuard],
    project: Option<&Project>,
) -> Reaches {
    let in_use = database.select(project, |it| it.standing == Standing::Live && it.has_rule);
    let sendable = sendable(database, project, Standing::Live, matcher.exclusion);
    let reach = |live: &LiveGuard| {
        let is_sendable = sendable.notes.binary_search(&live.number).is_ok();
        if in_use.notes.binary_search(&live.number).is_err() {
            Reach::None
        } else if is_sendable && matcher.config.problems.is_empty() {
            Reach::Full
        } else if live.guard.action == GuardAction::Block {
            Reach::WithoutWords
        } else {
            Reach::None
        }
    };
    guards.iter().map(reach).collect()
}

/// The places of the checker's guard at one position.
struct GuardPlaces<'a, 'b>(&'a Checker<'b>, usize);

impl Places for GuardPlaces<'_, '_> {
    fn applies_in_session(&self) -> bool {
        self.0.reach_in_session(self.1) != Reach::None
    }

    fn applies_in(&self, folder: &Path) -> bool {
        self.0.reaches.in_folder(folder)[self.1] != Reach::None
    }

    fn branch(&self, folder: &Path) -> Option<String> {
        let assumed = self.0.assumed_branch.map(str::to_owned);
        assumed.or_else(|| self.0.branches.of(folder))
    }
}
