//! The notice that the user may see at a session's start: at most three lines, each said once.

use super::payload::StartSource;
use super::{Hook, news};
use crate::app::App;
use crate::drain::consent;
use crate::health::{self, Depth};
use crate::notes::index::card::Standing;
use crate::notes::index::database::Database;
use crate::session::record::marker::SessionStarts;
use crate::sys::clock::{self, Time};
use crate::sys::text;

/// Returns the notice, if there is anything to say and somebody to read it. `told` records what the user
/// has already been shown, and is updated. `held` is the number of held notes, if the caller knows it.
pub fn lines(hook: &Hook<'_>, told: &mut SessionStarts, held: Option<usize>) -> Option<String> {
    let (app, now) = (hook.app, clock::now());
    let mut after = told.clone();
    let (mut lines, mut to_do) = (Vec::new(), Vec::new());
    // A compaction comes in the middle of the user's work, so it shows only a problem.
    let wants_news = hook.payload.source != StartSource::Compact;
    if wants_news && app.settings().recall_notice && !app.settings().disabled {
        lines = news::lines(hook, &mut after);
        let held = held.or_else(|| count_held(&Database::open(&app.notebook)?));
        to_do.extend(held.and_then(|held| held_notes_sentence(held, &mut after, now)));
    }
    to_do.extend(not_sent_sentence(hook, &mut after));
    to_do.extend(problem_sentence(app, &mut after, now));
    lines.extend(text::non_empty(to_do.join("; ")));
    if !lines.is_empty() && (hook.harness.hook_settings().is_headless)() {
        return None;
    }
    *told = after;
    let lines = lines.iter().map(|line| format!("reflect-drain: {line}."));
    text::non_empty(Vec::from_iter(lines).join("\n"))
}

/// Counts the held notes, unless the index lacks some notes.
pub fn count_held(database: &Database) -> Option<usize> {
    let held = database.select_anywhere(|group| group.standing == Standing::Held);
    database.is_complete().then_some(held.len())
}

fn was_today(told_at: Option<Time>, now: Time) -> bool {
    told_at.is_some_and(|time| clock::within(time, clock::DAY, now))
}

/// Returns the sentence that says, once, how to have this agent's sessions learned from.
fn not_sent_sentence(hook: &Hook<'_>, told: &mut SessionStarts) -> Option<String> {
    if hook.may_send() || !told.not_sent.insert(hook.harness.stored_name()) {
        return None;
    }
    let command = consent::command_to_allow(&hook.app.config, &hook.app.state, hook.harness);
    Some(format!(
        "nothing is learned from {} sessions until you choose who reads them, as with `{command}`",
        hook.harness.name()
    ))
}

/// Returns the sentence that counts the held notes, if the count has changed or a day has passed.
fn held_notes_sentence(held: usize, told: &mut SessionStarts, now: Time) -> Option<String> {
    let before = std::mem::replace(&mut told.held, held);
    if held == 0 || (held == before && was_today(told.held_told_at, now)) {
        return None;
    }
    told.held_told_at = Some(now);
    let counted = text::counted(held, "rule");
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
