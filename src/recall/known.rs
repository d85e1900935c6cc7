//! Finds the existing notes that a writer is shown along with a slice.

use crate::app::App;
use crate::guard::Guard;
use crate::guard::patterns::WrittenGuard;
use crate::ids::NoteId;
use crate::notes::for_agents::sendable;
use crate::notes::index::Index;
use crate::notes::index::card::{Card, Standing};
use crate::notes::learn::known::{KnownNote, describe};
use crate::notes::search::Query;
use crate::project::Project;
use crate::scrub::Scrubber;
use crate::session::cascade::buffer;

const IN_USE: usize = 5;
const RETIRED: usize = 2;
const RULE_CHARS: usize = 240;

/// How many of the user's last turns the search model reads.
const PASSAGES: usize = 8;

/// Returns the notes to show the writer: those in use that are closest to `dialogue`, the slice's
/// text, and then the closest that the user retired. Any that are in `given` are flagged as already
/// given to the session, which does not affect the choice.
pub fn related(
    app: &App,
    index: &Index,
    dialogue: &str,
    project: Option<&Project>,
    given: &[NoteId],
) -> Vec<KnownNote> {
    // Building a database, and a query from a whole dialogue, is expensive.
    let is_candidate = |card: &Card| card.standing == Standing::Live || card.standing.is_rejected();
    if !index.cards().iter().any(is_candidate) {
        return Vec::new();
    }
    let closest = index.with_database(|database| {
        let [in_use, retired, refused] = [Standing::Live, Standing::Retired, Standing::Refused]
            .map(|standing| sendable(database, project, standing, &app.exclusion).notes);
        let retired = [retired, refused].concat();
        if in_use.is_empty() && retired.is_empty() {
            return Ok(Vec::new());
        }
        let turns = Vec::from_iter(buffer::persons_turns(dialogue).rev().take(PASSAGES));
        let query = Query::with_word_fallback(app.settings(), &app.notebook, dialogue, &turns);
        let mut hits = query.search(database, &in_use, IN_USE)?;
        hits.extend(query.search(database, &retired, RETIRED)?);
        Ok(hits)
    });
    let mut known = Vec::new();
    for hit in closest.unwrap_or_default() {
        if let Some(note) = describe(index, &hit.card, RULE_CHARS, &app.scrubber) {
            known.push(KnownNote {
                guard: hit
                    .card
                    .guard()
                    .and_then(|it| shown_guard(it, &app.scrubber)),
                given: given.contains(&note.id),
                ..note
            });
        }
    }
    known
}

/// Returns a guard for the writer to see, unless the user has typed a secret into it.
fn shown_guard(guard: &Guard, scrubber: &Scrubber) -> Option<WrittenGuard> {
    let patterns = guard.patterns();
    let is_public = patterns.all().all(|it| scrubber.clean(it) == *it);
    is_public.then(|| WrittenGuard::of(&patterns, guard.action))
}
