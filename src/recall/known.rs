//! The notes that a writer should know of before it answers about a dialogue.

use anyhow::Result;

use super::search::{Hit, Query};
use crate::app::App;
use crate::base::project::Project;
use crate::cascade::excerpt;
use crate::model::lesson::KnownNote;
use crate::model::names::NoteId;
use crate::notes::card::Standing;
use crate::notes::catalog::Catalog;
use crate::notes::index::Index;
use crate::notes::known::describe;

const IN_USE: usize = 5;
const RETIRED: usize = 2;
const RULE_CHARS: usize = 240;

/// How many of the person's last turns the search model reads.
const PASSAGES: usize = 8;

/// The closest notes in use, and then the closest that the person retired. `given` are those that
/// the session was given.
pub fn related(
    app: &App,
    index: &Index,
    dialogue: &str,
    project: Option<&Project>,
    given: &[NoteId],
) -> Vec<KnownNote> {
    let closest = index.with_catalog(|catalog| closest(app, catalog, dialogue, project));
    let mut known = Vec::new();
    for hit in closest.unwrap_or_default() {
        if let Some(card) = index.get(&hit.entry.id)
            && let Some(note) = describe(index, card, RULE_CHARS, &app.scrubber)
        {
            known.push(KnownNote {
                given: given.contains(&note.id),
                ..note
            });
        }
    }
    known
}

fn closest(
    app: &App,
    catalog: &Catalog,
    dialogue: &str,
    project: Option<&Project>,
) -> Result<Vec<Hit>> {
    let [in_use, retired] = [Standing::Live, Standing::Retired]
        .map(|standing| super::sendable(catalog, project, standing, app.exclusion()).notes);
    // Turning a whole dialogue into a query is the dear part.
    if in_use.is_empty() && retired.is_empty() {
        return Ok(Vec::new());
    }
    let turns = Vec::from_iter(excerpt::persons_turns(dialogue).rev().take(PASSAGES));
    let query = Query::unhurried(app, dialogue, &turns);
    let mut hits = query.search(catalog, &in_use, IN_USE)?;
    hits.extend(query.search(catalog, &retired, RETIRED)?);
    Ok(hits)
}
