//! Finds the notes whose guards stop a tool call, and builds the denial that the agent reads.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::key::GuardKey;
use crate::config::Config;
use crate::guard::patterns::GuardAction;
use crate::guard::{Guard, ParsedToolCall};
use crate::ids::NoteId;
use crate::notes::for_agents::{or_pointer, pointer_to, sendable};
use crate::notes::index::card::{Card, Standing};
use crate::notes::index::database::{Database, NoteNumber};
use crate::project::Project;
use crate::project::exclusion::Exclusion;
use crate::project::repositories::Repositories;
use crate::scrub::Scrubber;
use crate::scrub::tags::{self, RECALL_TAG};
use crate::sys::feature::Feature;
use crate::sys::text;

/// The limit on the rules in a denial, low enough for every harness to pass the denial on.
const REASON_BYTES: usize = 8000;

const OPENING: &str = "This call was not run, because of the user's notes from earlier sessions:";
const AFTER_REMINDER: &str = "Follow them. Only if the user has asked for this very call, or the \
                              notes do not fit it, make it again and it will run.";
const AFTER_BLOCK: &str = "The user has blocked such calls, so trying again will not help. Follow \
                           the notes and look for no way around them; if you cannot, ask the user.";

const WITHOUT_WORDS: &str =
    "A rule whose words may not be sent. The user can read it with `reflect-drain guards list`.";

/// A note whose guard matches a call.
#[derive(Serialize)]
pub struct GuardMatch {
    pub id: NoteId,
    /// The note's rule, scrubbed.
    pub rule: String,
    pub action: GuardAction,
    /// Whether the agent may be shown the rule, and the id, which is derived from the note's words.
    #[serde(skip)]
    pub may_be_told: bool,
}

/// What is needed to tell whether a guard applies to a call, and whether its rule may be told.
#[derive(Clone, Copy)]
pub struct Matcher<'a> {
    pub config: &'a Config,
    pub repositories: &'a Repositories,
    pub exclusion: &'a Exclusion,
    pub scrubber: &'a Scrubber,
}

/// Returns the notes whose guards stop the call, blocks first. They come from the session's project
/// and from any repository that the call acts on. `guards` are the index's.
///
/// A rule may not be shown if its project is excluded, or while an invalid setting may hide a
/// secret pattern. Such a guard applies only if it blocks, since a reminder is useless without its
/// rule.
pub fn stops(
    matcher: Matcher<'_>,
    database: &Database,
    guards: &[(NoteNumber, Guard)],
    project: Option<&Project>,
    call: &ParsedToolCall<'_>,
) -> Result<Vec<GuardMatch>> {
    let mut acted_on = FolderProjects::default();
    let mut stops = Vec::new();
    for (note, guard) in guards.iter().filter(|(_, guard)| guard.matches(call)) {
        let applies_in = |project: Option<&Project>| {
            let in_use = database.select(project, |it| it.notes.contains(note) && it.has_rule);
            in_use.notes.contains(note)
        };
        let mut its_project = project.cloned();
        if !applies_in(project) {
            let folders = guard.matched_folders(call);
            its_project = acted_on.find(matcher.repositories, folders, |it| applies_in(Some(it)));
            if its_project.is_none() {
                continue;
            }
        }
        let may_be_told = matcher.config.problems.is_empty()
            && sendable(
                database,
                its_project.as_ref(),
                Standing::Live,
                matcher.exclusion,
            )
            .notes
            .contains(note);
        for card in database.cards(&[*note])? {
            stops.extend(confirm_against_file(
                matcher.scrubber,
                database,
                card,
                call,
                may_be_told,
            ));
        }
    }
    stops.retain(|stop| stop.may_be_told || stop.action == GuardAction::Block);
    stops.sort_by_key(|stop| Reverse(stop.action));
    Ok(stops)
}

/// A cache of the projects of each folder that a tool call acts in.
#[derive(Default)]
struct FolderProjects(HashMap<PathBuf, Vec<Project>>);

impl FolderProjects {
    /// Returns the first project of these folders that satisfies `is_wanted`. A folder in a
    /// submodule also belongs to the submodule's own project.
    fn find(
        &mut self,
        repositories: &Repositories,
        folders: Vec<PathBuf>,
        is_wanted: impl Fn(&Project) -> bool,
    ) -> Option<Project> {
        for folder in folders {
            let projects = self.0.entry(folder).or_insert_with_key(|folder| {
                let mut projects = vec![repositories.project_of(folder)];
                projects.extend(Project::of_submodule(folder));
                projects
            });
            if let Some(project) = projects.iter().find(|it| is_wanted(it)) {
                return Some(project.clone());
            }
        }
        None
    }
}

/// Returns a `GuardMatch`, unless the note's file has changed and its guard no longer matches. The index may
/// be stale, and a guard that was removed by hand must stop nothing.
fn confirm_against_file(
    scrubber: &Scrubber,
    database: &Database,
    card: Card,
    call: &ParsedToolCall<'_>,
    may_be_told: bool,
) -> Option<GuardMatch> {
    let (rule, action) = match card.instruction(scrubber) {
        Some(rule) if database.is_unchanged(&card) => (rule, card.guard()?.action),
        _ => {
            let note = database.read_if_live(&card)?;
            let guard = GuardKey::of(&note)
                .into_valid()
                .filter(|guard| guard.matches(call))?;
            (note.instruction(scrubber), guard.action)
        }
    };
    Some(GuardMatch {
        rule: or_pointer(rule, &card.id),
        id: card.id,
        action,
        may_be_told,
    })
}

/// The reason for denying a call. It is wrapped in a tag that the cascade strips, so that it is
/// never learned again.
pub fn denial_reason(stops: &[GuardMatch]) -> String {
    let mut lines = String::new();
    for (position, stop) in stops.iter().enumerate() {
        let mut line = format!("- {WITHOUT_WORDS}");
        if stop.may_be_told {
            line = format!("- {} (note {})", stop.rule, text::one_line(&stop.id.0));
        }
        if line.len() > REASON_BYTES {
            line = format!("- {}", pointer_to(&stop.id));
        }
        if lines.len() + line.len() > REASON_BYTES {
            lines += &format!("- and {} more\n", stops.len() - position);
            break;
        }
        lines += &(tags::escape_tags(&line) + "\n");
    }
    let is_blocked = stops.iter().any(|it| it.action == GuardAction::Block);
    let advice = if is_blocked {
        AFTER_BLOCK
    } else {
        AFTER_REMINDER
    };
    format!("<{RECALL_TAG}>\n{OPENING}\n{lines}{advice}\n</{RECALL_TAG}>")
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
