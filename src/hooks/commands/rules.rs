//! `/rules`: what applies here, which of it has a guard, and what waits for review.

use anyhow::Result;

use super::{Hook, rules_in_use, why_not_given};
use crate::guard::patterns::GuardAction;
use crate::notes::for_agents;
use crate::notes::index::Index;
use crate::notes::index::card::{Card, Standing};
use crate::project::Project;
use crate::project::checkout::Checkout;
use crate::session::harness::commands::TypedCommand;
use crate::sys::text;

/// The most rules in use, and the most held ones, that fit on a screen.
const LISTED: usize = 25;
const HELD_LISTED: usize = 5;
const RULE_CHARS: usize = 200;

pub(super) fn list(hook: &Hook<'_>, command: &TypedCommand, project: &Project) -> Result<String> {
    let (app, prefix) = (hook.app, &command.prefix);
    let index = Index::open(&app.notebook)?;
    let checkout = hook
        .payload
        .folder()
        .map(Checkout::around)
        .unwrap_or_default();
    let mut rules = rules_in_use(hook, &index, project)?;
    rules.retain(|card| for_agents::remark_on_files(card, &checkout).is_ok());
    rules.sort_by_key(|card| (!card.pinned, card.guard().is_none()));

    let mut lines = vec![match rules.len() {
        0 => format!(
            "✓ No rule applies in {} yet. `{prefix}remember TEXT` adds one.",
            project.id
        ),
        count => format!("✓ {} in {}:", text::counted(count, "rule"), project.id),
    }];
    lines.extend(
        rules
            .iter()
            .take(LISTED)
            .map(|card| line(hook, &index, card)),
    );
    if rules.len() > LISTED {
        let more = rules.len() - LISTED;
        lines.push(format!(
            "… and {more} more; `reflect-drain notes list --project .` has them all."
        ));
    }
    if let Some(why) = why_not_given(hook, project) {
        lines.push(format!(
            "The agent is given none of this project's rules, since {why}."
        ));
    }

    let held = index.with_database(|database| {
        let sendable =
            for_agents::sendable(database, Some(project), Standing::Held, &app.exclusion);
        let all = database.select(Some(project), |group| group.standing == Standing::Held);
        Ok((all.notes.len(), database.cards(&sendable.notes)?))
    });
    if let (count @ 1.., cards) = held? {
        lines.push(format!(
            "{count} to review, with `reflect-drain notes review`"
        ));
        lines.extend(
            cards
                .iter()
                .take(HELD_LISTED)
                .map(|card| line(hook, &index, card)),
        );
    }
    Ok(lines.join("\n"))
}

/// Returns a note's line in a list: its short id, its rule, and what stands out about it.
pub(super) fn line(hook: &Hook<'_>, index: &Index, card: &Card) -> String {
    let rule = index
        .instruction(card, &hook.app.scrubber)
        .unwrap_or_default();
    let mut marks = Vec::new();
    marks.extend(card.guard().map(|guard| match guard.action {
        GuardAction::Mention => "guard: mentions",
        GuardAction::Remind => "guard: reminds",
        GuardAction::Block => "guard: blocks",
    }));
    for (holds, mark) in [
        (card.pinned, "pinned"),
        (card.project.is_none(), "every project"),
        (card.is_finding, "finding"),
    ] {
        if holds {
            marks.push(mark);
        }
    }
    let mut line = format!(
        "{}  {}",
        text::one_line(card.short_id()),
        text::shorten(&rule, RULE_CHARS)
    );
    if !marks.is_empty() {
        line += &format!(" ({})", marks.join(", "));
    }
    line
}
