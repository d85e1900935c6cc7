//! The one-line notice that the user may see at a session's start. It may reach a model, so it has
//! only counts and never a note's words.

use std::ops::ControlFlow;
use std::time::Duration;

use crate::app::App;
use crate::health::{self, Depth};
use crate::notes::index::card::Standing;
use crate::notes::index::database::Database;
use crate::session::record::marker::SessionStarts;
use crate::store::ledger::Ledger;
use crate::sys::clock::{self, Time};
use crate::sys::text;

/// How far back the ledger is searched for new notes.
const MAX_ROW_AGE: Duration = Duration::from_secs(7 * 24 * 3600);
const MAX_ROWS: usize = 1000;

/// Returns the notice, if there is anything to say. `told` records what the user has already been
/// shown, and is updated. `held` is the number of held notes, if the caller knows it.
pub fn line(
    app: &App,
    told: &mut SessionStarts,
    wants_news: bool,
    held: Option<usize>,
) -> Option<String> {
    let now = clock::now();
    let mut sentences = Vec::new();
    if wants_news && app.settings().recall_notice && !app.settings().disabled {
        sentences.extend(new_notes_sentence(&app.state.ledger, told, now));
        let held = held.or_else(|| count_held(&Database::open(&app.notebook)?));
        sentences.extend(held.and_then(|held| held_notes_sentence(held, told, now)));
    }
    sentences.extend(problem_sentence(app, told, now));
    text::non_empty(sentences.join("; ")).map(|line| format!("reflect-drain: {line}."))
}

/// Counts the held notes, unless the index lacks some notes.
pub fn count_held(database: &Database) -> Option<usize> {
    let held = database.select_anywhere(|group| group.standing == Standing::Held);
    database.is_complete().then_some(held.len())
}

fn was_today(told_at: Option<Time>, now: Time) -> bool {
    told_at.is_some_and(|time| clock::within(time, clock::DAY, now))
}

/// Returns the sentence that counts the notes that drains have created since the last notice.
fn new_notes_sentence(ledger: &Ledger, told: &mut SessionStarts, now: Time) -> Option<String> {
    let mut newest = None;
    let (mut rows, mut notes) = (0, 0);
    let read = ledger.newest_first(|row| {
        rows += 1;
        let is_old = row
            .at
            .is_some_and(|at| clock::older_than(at, MAX_ROW_AGE, now));
        let was_told = row.id.is_some() && row.id == told.last_row;
        if is_old || was_told || rows > MAX_ROWS {
            return ControlFlow::Break(());
        }
        notes += row.notes.created.len();
        newest = newest.take().or(row.id);
        ControlFlow::Continue(())
    });
    read.ok()?;
    told.last_row = Some(newest?);
    let counted = text::counted(notes, "new note");
    (notes > 0).then(|| format!("{counted} learned (`reflect-drain notes list`)"))
}

/// Returns the sentence that counts the held notes, if the count has changed or a day has passed.
fn held_notes_sentence(held: usize, told: &mut SessionStarts, now: Time) -> Option<String> {
    let before = std::mem::replace(&mut told.held, held);
    if held == 0 || (held == before && was_today(told.held_told_at, now)) {
        return None;
    }
    told.held_told_at = Some(now);
    let counted = text::counted(held, "note");
    Some(format!(
        "{counted} to review (`reflect-drain notes review`)"
    ))
}

/// Returns the sentence about a problem that only the user can fix, at most once a day.
fn problem_sentence(app: &App, told: &mut SessionStarts, now: Time) -> Option<String> {
    if was_today(told.last_notice, now) {
        return None;
    }
    let trouble = health::assess(app, Depth::Quick).notice()?;
    told.last_notice = Some(now);
    Some(format!("{trouble}. Run `reflect-drain doctor`"))
}
