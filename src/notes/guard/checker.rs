//! Matches the guards in use against a call, where their notes apply, and finds the rules of those
//! that fire.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::places::{Branches, FolderReaches, Matcher, Reach, Reaches};
use crate::guard::call::ParsedToolCall;
use crate::guard::firing::{Effect, Match, MissingSteps, Watching};
use crate::guard::observe::Places;
use crate::guard::patterns::GuardAction;
use crate::ids::NoteId;
use crate::notes::for_agents::{or_pointer, sendable};
use crate::notes::index::card::Standing;
use crate::notes::index::database::{Database, Freshness, LiveGuard};
use crate::project::Project;
use crate::session::record::guards::GuardRecord;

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
    #[serde(skip)]
    pub is_finding: bool,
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
                    is_finding: card.is_finding,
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
        fired.sort_by_key(|it| Reverse(it.action));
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
