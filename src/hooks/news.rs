//! What has changed in a project's rules since the user last started a session there.
//!
//! The notice may reach a model, so it names only rules that the agent here may be sent. Another
//! project's news waits for a session in that project.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use anyhow::ensure;

use super::{Hook, give};
use crate::guard::StepDown;
use crate::notes::for_agents;
use crate::notes::index::card::{Card, Standing};
use crate::notes::index::database::{Database, Freshness};
use crate::scrub::tags;
use crate::session::record::marker::SessionStarts;
use crate::store::ledger::Ledger;
use crate::store::ledger::row::NoteChanges;
use crate::sys::{clock, text};

/// How far back the ledger is searched.
const MAX_ROW_AGE: Duration = Duration::from_secs(30 * 24 * 3600);
const MAX_ROWS: usize = 1000;
const MAX_PROJECTS: usize = 200;
const RULE_CHARS: usize = 80;

/// The changes of the ledger's rows that the user has not been told of.
#[derive(Default)]
struct Unseen {
    /// The changes since the last notice in this project.
    here: Vec<NoteChanges>,
    /// How many of the first of them came after the last notice in any project.
    anywhere: usize,
    newest_row: Option<String>,
}

impl Unseen {
    fn read(
        ledger: &Ledger,
        last_here: Option<&String>,
        last_anywhere: Option<&String>,
    ) -> Option<Self> {
        let (mut unseen, now) = (Self::default(), clock::now());
        let mut is_new_anywhere = true;
        let read = ledger.newest_first(|row| {
            let is_old = row
                .at
                .is_some_and(|at| clock::older_than(at, MAX_ROW_AGE, now));
            let is = |last: Option<&String>| last.is_some() && row.id.as_ref() == last;
            if is_old || is(last_here) || unseen.here.len() == MAX_ROWS {
                return ControlFlow::Break(());
            }
            is_new_anywhere &= !is(last_anywhere);
            unseen.anywhere += usize::from(is_new_anywhere);
            unseen.here.push(row.notes);
            unseen.newest_row = unseen.newest_row.take().or(row.id);
            ControlFlow::Continue(())
        });
        read.ok().map(|()| unseen)
    }

    /// Returns the changes that are news about this note. A global note is named in one project only.
    fn about(&self, card: &Card) -> &[NoteChanges] {
        match card.project {
            Some(_) => &self.here,
            None => &self.here[..self.anywhere],
        }
    }
}

/// Returns at most two lines: what was learned, and what else has changed.
pub(super) fn lines(hook: &Hook<'_>, told: &mut SessionStarts) -> Vec<String> {
    let place = hook.project().map(|it| it.root.to_string_lossy());
    let place = text::digest(place.unwrap_or_default().as_bytes(), 12);
    let unseen = Unseen::read(
        &hook.app.state.ledger,
        told.last_row_in.get(&place),
        told.last_row.as_ref(),
    );
    let Some((unseen, newest_row)) =
        unseen.and_then(|it| it.newest_row.clone().map(|row| (it, row)))
    else {
        return Vec::new();
    };
    let Some(cards) = cards_here(hook) else {
        return Vec::new();
    };
    if told.last_row_in.len() >= MAX_PROJECTS {
        told.last_row_in.pop_first();
    }
    told.last_row_in.insert(place, newest_row.clone());
    told.last_row = Some(newest_row);

    let [mut learned, mut reworded, mut retired, mut stepped_down] = [const { Vec::new() }; 4];
    for card in &cards {
        let mut changes = unseen.about(card).iter();
        if card.standing != Standing::Live {
            if changes.any(|it| it.archived.contains(&card.id)) {
                retired.push(card);
            }
        } else if changes.clone().any(|it| it.created.contains(&card.id)) {
            learned.push(card);
        } else if changes.any(|it| it.reworded.contains(&card.id)) {
            reworded.push(card);
        }
        let step = card.guard().and_then(|guard| guard.author.stepped_down());
        if card.standing != Standing::Live || step != Some(StepDown::Overridden) {
            told.stepped_down.remove(&card.id);
        } else if told.stepped_down.insert(card.id.clone()) {
            stepped_down.push(card);
        }
    }

    let mut lines = Vec::new();
    lines.extend(named(hook, &learned, 2).map(|rules| format!("learned {rules}")));
    let mut changes = Vec::new();
    changes.extend(named(hook, &retired, 1).map(|rules| format!("took {rules} out of use")));
    changes.extend(named(hook, &reworded, 1).map(|rules| format!("reworded {rules}")));
    changes.extend(named(hook, &stepped_down, 1).map(|rules| {
        format!("stopped pausing calls for {rules}, as the agent kept overriding that")
    }));
    lines.extend(text::non_empty(changes.join("; ")));
    lines
}

/// Returns the notes in use and the reversed ones that may be sent here, the newest first.
fn cards_here(hook: &Hook<'_>) -> Option<Vec<Card>> {
    let app = hook.app;
    let deadline = Instant::now() + app.settings().recall_timeout;
    let read = |database: &Database| {
        ensure!(database.is_complete(), "not every note was read");
        let mut cards = Vec::new();
        for standing in [Standing::Live, Standing::Reversed] {
            let selection =
                for_agents::sendable(database, hook.project(), standing, &app.exclusion);
            cards.extend(database.cards(&selection.notes)?);
        }
        Ok(cards)
    };
    let mut cards = Database::with(&app.notebook, Freshness::Saved, deadline, read).ok()?;
    cards.sort_by_key(|card| std::cmp::Reverse(card.updated));
    Some(cards)
}

/// Quotes the first `limit` rules and counts the rest. Where recall is off, it only counts.
fn named(hook: &Hook<'_>, cards: &[&Card], limit: usize) -> Option<String> {
    if cards.is_empty() {
        return None;
    }
    if !give::is_on(hook) {
        return Some(text::counted(cards.len(), "rule"));
    }
    let mut quotes = Vec::new();
    for card in cards.iter().take(limit) {
        let rule = hook
            .app
            .scrubber
            .clean(card.stated_rule().unwrap_or(&card.title));
        let rule = text::shorten(text::one_line(&rule).trim_end_matches('.'), RULE_CHARS);
        quotes.push(format!("“{}”", tags::escape_tags(&rule)));
    }
    let mut words = quotes.join(", ");
    if cards.len() > limit {
        words += &format!(" and {} more", cards.len() - limit);
    }
    Some(words)
}
