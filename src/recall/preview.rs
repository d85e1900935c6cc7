//! A preview of recall: which notes an agent would be given in a folder, which would be left out,
//! and why.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use serde::Serialize;

use super::{OmissionReason, Recall};
use crate::app::App;
use crate::ids::NoteId;
use crate::notes::index::Index;
use crate::notes::index::card::{Card, Standing};
use crate::notes::index::database::Database;
use crate::notes::search::Query;
use crate::notes::{for_agents, report};
use crate::project::Project;
use crate::project::checkout::Checkout;
use crate::project::exclusion::Exclusion;
use crate::recall;
use crate::session::harness::Harness;
use crate::session::harness::hooks::HookEvent;
use crate::session::record::context::AgentContext;
use crate::sys::clock;

#[derive(Serialize)]
pub struct RecallView {
    pub project: PathBuf,
    pub harness: &'static str,
    /// Why the hooks give nothing at all, if that is so.
    pub off_because: Option<&'static str>,
    /// Exactly what the agent would read.
    pub text: Option<String>,
    pub given: Vec<GivenNote>,
    /// The notes that would be left out. For a prompt, only the closest matches are listed.
    pub cut: Vec<CutNote>,
    /// What is wrong with each file that could not be read as a note.
    pub skipped: Vec<String>,
}

#[derive(Serialize)]
pub struct GivenNote {
    pub id: NoteId,
    pub rule: String,
    /// What the agent is told besides, to be shown after the rule.
    #[serde(skip)]
    pub remarks: String,
    /// The note's rank at a session's start, or how well it matches the prompt.
    pub score: f32,
}

/// A note that recall would leave out, with the reason.
#[derive(Serialize)]
pub struct CutNote {
    pub id: NoteId,
    pub title: String,
    /// The note's score. `None` if the note was ruled out before scoring.
    pub score: Option<f32>,
    #[serde(flatten)]
    pub why: OmissionReason,
}

/// Previews recall for a session's start or, if `prompt` is given, for that prompt in a context
/// that has been given no notes yet.
pub fn recall(
    app: &App,
    index: &Index,
    harness: &'static dyn Harness,
    folder: &Path,
    prompt: Option<&str>,
) -> Result<RecallView> {
    app.config.require_valid()?;
    let project = app.state.repositories.enter_project(folder);
    let context = AgentContext {
        needs_start: prompt.is_none(),
        ..AgentContext::new(Some(folder.to_owned()), Some(project.clone()))
    };
    let recall = Recall {
        app,
        harness,
        event: prompt.map_or(HookEvent::SessionStart, |_| HookEvent::Prompt),
        prompt,
        context: &context,
        deadline: Instant::now() + clock::HOUR,
    };
    let (recalled, unweighed) = index.with_database(|database| {
        let left_out = unscored_notes(&app.exclusion, database, &project, prompt)?;
        Ok((recall.run(database)?, left_out))
    })?;

    let mut view = RecallView {
        project: project.root,
        harness: harness.name(),
        off_because: recall::why_off(&app.config, harness),
        text: recalled.text,
        given: Vec::new(),
        cut: Vec::new(),
        skipped: report::skipped(index),
    };
    let checkout = Checkout::around(folder);
    for (hit, rule) in recalled.given {
        let remarks = for_agents::remarks(&hit.card, &checkout).unwrap_or_default();
        let (id, score) = (hit.card.id, hit.score);
        view.given.push(GivenNote {
            id,
            rule,
            remarks,
            score,
        });
    }
    let mut cut = |card: Card, score, why| {
        view.cut.push(CutNote {
            id: card.id,
            title: card.title,
            score,
            why,
        });
    };
    for (hit, why) in recalled.omitted {
        cut(hit.card, Some(hit.score), why);
    }
    for (card, why) in unweighed {
        cut(card, None, why);
    }
    Ok(view)
}

/// Returns the project's notes that the user might expect but that recall never scores, each with
/// the reason: overridden, excluded or held. With a prompt, only those that have one of its words.
fn unscored_notes(
    exclusion: &Exclusion,
    database: &Database,
    project: &Project,
    prompt: Option<&str>,
) -> Result<Vec<(Card, OmissionReason)>> {
    let with =
        |standing| database.select(Some(project), |it| it.standing == standing && it.has_rule);
    let sendable = for_agents::sendable(database, Some(project), Standing::Live, exclusion);
    let mut excluded = with(Standing::Live).notes;
    excluded.retain(|note| sendable.notes.binary_search(note).is_err());

    let mut found = Vec::new();
    let query = prompt.map(Query::by_words);
    for (mut notes, why) in [
        (sendable.overridden, OmissionReason::Overridden),
        (excluded, OmissionReason::Excluded),
        (with(Standing::Held).notes, OmissionReason::Held),
    ] {
        if let Some(query) = &query {
            let ranked = query.ranked(database, &notes, usize::MAX)?;
            notes = ranked.into_iter().map(|(_, note)| note).collect();
        }
        for card in database.cards(&notes)? {
            found.push((card, why.clone()));
        }
    }
    Ok(found)
}
