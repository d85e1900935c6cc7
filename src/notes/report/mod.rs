//! Notes as they are listed, searched and shown.

#[cfg(feature = "serve")]
pub mod browse;
pub mod stats;

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Not;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::Notebook;
use super::file::front_matter::Front;
use super::file::lesson::ProposalKind;
use super::index::card::{Card, Standing};
use super::index::coverage::Coverage;
use super::index::database::{Database, NoteGroup, NoteNumber};
use super::index::{Index, lookup};
use super::learn::draft::MAX_RULE_CHARS;
use super::named_files::Checkouts;
use super::search::Query;
use crate::config::Settings;
use crate::guard::patterns::{GuardAction, Patterns};
use crate::guard::{Guard, StepDown};
use crate::ids::NoteId;
use crate::project::Project;
use crate::scrub::Scrubber;
use crate::store::State;
use crate::sys::clock::Time;
use crate::sys::text;
use stats::EventCounts;

#[derive(Serialize)]
pub struct NoteView {
    pub id: NoteId,
    /// The shortest name by which a command finds the note.
    pub short_id: String,
    pub title: String,
    /// The rule that an agent is given. Empty for a proposal that only changes other notes.
    pub rule: String,
    pub applies_when: String,
    pub kind: ProposalKind,
    pub standing: Standing,
    pub pinned: bool,
    /// Whether the user wrote or edited the rule.
    pub by_person: bool,
    /// Whether the note rests on the agent's words alone.
    pub finding: bool,
    /// The files that the rule names, and that have gone since it was taught. Set only in lists.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gone_files: Vec<String>,
    /// Whether those files keep the note from agents.
    #[serde(skip_serializing_if = "Not::not")]
    pub lapsed: bool,
    /// The note's project. `None` for a global note.
    pub project_id: Option<String>,
    pub proof_count: u64,
    pub confidence: f64,
    pub speculative: bool,
    pub updated: Time,
    pub path: PathBuf,
    /// The match score. Set only in search results.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    /// The text of the whole file. Set only when a single note is shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// The quote that supports the note. Set only for a held note.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_because: Option<String>,
    /// The reason given for a proposal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guard: Option<GuardView>,
    /// The note's event counts. Set only for a single note, the guards and the statistics.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub events: Option<EventCounts>,
    /// The notes that this note overrides, or proposes to change.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<TargetView>,
}

#[derive(Serialize)]
pub struct GuardView {
    #[serde(flatten)]
    pub patterns: Patterns,
    pub action: GuardAction,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stepped_down: Option<StepDown>,
}

impl GuardView {
    pub fn of(guard: &Guard) -> Self {
        Self {
            patterns: guard.patterns(),
            action: guard.action,
            stepped_down: guard.author.stepped_down(),
        }
    }
}

/// A note that another note overrides, or proposes to change.
#[derive(Serialize)]
pub struct TargetView {
    pub id: NoteId,
    /// The target's rule. `None` if the note has gone.
    pub rule: Option<String>,
}

/// The quote that supports a note, and who said it.
#[derive(Serialize)]
pub struct Evidence {
    pub quote: String,
    pub by: String,
}

impl Evidence {
    pub(super) fn of(front: &Front) -> Self {
        Self {
            quote: front.lesson.evidence.clone(),
            by: front.evidence_by.clone(),
        }
    }
}

/// A filter on the standing of notes.
#[derive(Clone, Copy, PartialEq)]
pub enum StandingFilter {
    InUse,
    Held,
    All,
}

impl StandingFilter {
    pub(super) fn includes(self, standing: Standing) -> bool {
        match self {
            Self::InUse => standing == Standing::Live,
            Self::Held => standing == Standing::Held,
            Self::All => true,
        }
    }
}

/// Which notes a list or a search covers.
pub struct Filter {
    pub standings: StandingFilter,
    /// If set, only the notes that apply in this project, including global notes.
    pub project: Option<Project>,
}

impl Filter {
    pub(super) fn predicate<'a>(&'a self, index: &'a Index) -> impl Fn(&Card) -> bool + 'a {
        let coverage = self
            .project
            .as_ref()
            .map(|it| Coverage::new(index, Some(it)));
        move |card| {
            self.standings.includes(card.standing)
                && coverage.as_ref().is_none_or(|it| it.covers(card))
        }
    }

    fn select(&self, database: &Database) -> Vec<NoteNumber> {
        let is_wanted = |group: &NoteGroup| self.standings.includes(group.standing);
        match &self.project {
            Some(project) => database.select(Some(project), is_wanted).notes,
            None => database.select_anywhere(is_wanted),
        }
    }
}

pub struct NoteList {
    pub notes: Vec<NoteView>,
    /// What is wrong with each file that could not be read as a note.
    pub skipped: Vec<String>,
}

/// The notes that pass the filter, newest first. The held notes are followed by the lapsed ones, which
/// wait for the user too.
pub fn list(
    notebook: &Notebook,
    scrubber: &Scrubber,
    filter: &Filter,
    checkouts: &mut Checkouts,
) -> Result<NoteList> {
    let index = Index::open(notebook)?;
    let admits = filter.predicate(&index);
    let mut cards: Vec<_> = index.cards().iter().filter(|card| admits(card)).collect();
    cards.sort_by_key(|card| (Reverse(card.updated), &card.file));
    if filter.standings == StandingFilter::Held {
        cards.extend(lapsed(&index, filter.project.as_ref(), checkouts));
    }
    let mut notes = Vec::new();
    for card in cards {
        notes.push(view_in(checkouts, scrubber, &index, card));
    }
    Ok(NoteList {
        notes,
        skipped: skipped(&index),
    })
}

/// Returns the notes in use that agents are not given because a file has gone, apart from those that
/// a held proposal is about. With a `project`, only those that apply there.
pub fn lapsed<'a>(
    index: &'a Index,
    project: Option<&Project>,
    checkouts: &mut Checkouts,
) -> Vec<&'a Card> {
    let coverage = Coverage::new(index, project);
    let held = index
        .cards()
        .iter()
        .filter(|card| card.standing == Standing::Held);
    let proposed = HashSet::<_>::from_iter(held.flat_map(|card| &card.links().targets));
    let mut cards = Vec::new();
    for card in index.cards() {
        if card.standing == Standing::Live
            && card.lapses_with_its_files()
            && (project.is_none() || coverage.covers(card))
            && !checkouts.gone_files(card).is_empty()
            && !proposed.contains(&card.id)
        {
            cards.push(card);
        }
    }
    cards
}

/// Returns a note's view, with the files that its checkout lacks if it is in use.
fn view_in(checkouts: &mut Checkouts, scrubber: &Scrubber, index: &Index, card: &Card) -> NoteView {
    let mut view = view(scrubber, index, card);
    if card.standing == Standing::Live {
        view.gone_files = checkouts.gone_files(card);
        view.lapsed = !view.gone_files.is_empty() && card.lapses_with_its_files();
    }
    view
}

/// The best `limit` notes for a query, best first.
pub fn search(
    settings: &Settings,
    notebook: &Notebook,
    scrubber: &Scrubber,
    query: &str,
    limit: usize,
    filter: &Filter,
    checkouts: &mut Checkouts,
) -> Result<NoteList> {
    let index = Index::open(notebook)?;
    let query = Query::with_word_fallback(settings, notebook, query, &[query]);
    let hits =
        index.with_database(|database| query.search(database, &filter.select(database), limit))?;
    let mut notes = Vec::new();
    for hit in hits {
        notes.push(NoteView {
            score: Some(hit.score.into()),
            ..view_in(checkouts, scrubber, &index, &hit.card)
        });
    }
    Ok(NoteList {
        notes,
        skipped: skipped(&index),
    })
}

/// Returns the view of the note that `name` identifies, with the text of its file.
pub fn show(notebook: &Notebook, scrubber: &Scrubber, name: &str) -> Result<NoteView> {
    let index = Index::open(notebook)?;
    with_text(scrubber, &index, lookup::find(&index, name)?)
}

/// Returns the view of the note that `name` identifies, with its text and its event counts. This
/// reads the whole event log.
pub fn show_with_events(
    state: &State,
    notebook: &Notebook,
    scrubber: &Scrubber,
    name: &str,
) -> Result<NoteView> {
    let index = Index::open(notebook)?;
    let card = lookup::find(&index, name)?;
    Ok(NoteView {
        events: stats::of_note(state, &index, card).ok(),
        ..with_text(scrubber, &index, card)?
    })
}

fn with_text(scrubber: &Scrubber, index: &Index, card: &Card) -> Result<NoteView> {
    Ok(NoteView {
        text: Some(index.read(card)?.text),
        ..view(scrubber, index, card)
    })
}

pub fn skipped(index: &Index) -> Vec<String> {
    index
        .broken()
        .iter()
        .map(|broken| broken.problem.clone())
        .collect()
}

pub fn view(scrubber: &Scrubber, index: &Index, card: &Card) -> NoteView {
    let shorten = |rule: String| text::shorten(&rule, MAX_RULE_CHARS);
    let mut view = NoteView {
        id: card.id.clone(),
        short_id: card.short_id().to_owned(),
        title: card.title.clone(),
        rule: String::new(),
        applies_when: card.applies_when.clone(),
        kind: card.links().kind,
        standing: card.standing,
        pinned: card.pinned,
        by_person: card.is_persons,
        finding: card.is_finding,
        gone_files: Vec::new(),
        lapsed: false,
        project_id: card.project.as_ref().map(|project| project.id.clone()),
        proof_count: card.proofs,
        confidence: card.confidence,
        speculative: card.speculative,
        updated: card.updated,
        path: index.path(card),
        score: None,
        text: None,
        evidence: None,
        held_because: None,
        reason: card.links().reason.clone(),
        guard: card.guard().map(GuardView::of),
        events: None,
        targets: Vec::new(),
    };
    for id in &card.links().targets {
        let target = index
            .get(id)
            .and_then(|card| index.instruction(card, scrubber).ok());
        view.targets.push(TargetView {
            id: id.clone(),
            rule: target.map(shorten),
        });
    }
    if card.has_rule {
        let rule = index.instruction(card, scrubber);
        view.rule = rule.map(shorten).unwrap_or_default();
    }
    // Most notes need only their card. A read may fail, since the note may have been moved.
    if card.standing == Standing::Held
        && let Ok(note) = index.read(card)
    {
        view.held_because = text::non_empty(note.front.held_because.clone());
        view.evidence = Some(Evidence::of(&note.front));
    }
    view
}
