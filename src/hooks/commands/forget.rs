//! `/forget`: retires the one rule that some words name, or lists those that they might mean.

use anyhow::Result;

use super::{Hook, rules, rules_in_use};
use crate::notes::edit::commands::{self, RETIRED_BY_HAND};
use crate::notes::index::Index;
use crate::notes::index::card::Card;
use crate::project::Project;
use crate::session::harness::commands::TypedCommand;

const LISTED: usize = 8;

/// How well typed words name a rule, from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// The rule has this many of the words, and lacks another.
    Some(usize),
    All,
    /// The words are the rule, or its id.
    Exact,
}

pub(super) fn forget(hook: &Hook<'_>, command: &TypedCommand, project: &Project) -> Result<String> {
    let (app, prefix, typed) = (hook.app, &command.prefix, &command.words);
    if typed.is_empty() {
        return Ok(format!(
            "Say which rule, by some of its words or by its id. `{prefix}rules` lists them."
        ));
    }
    let index = Index::open(&app.notebook)?;
    let mut fitting: Vec<(Fit, Card)> = Vec::new();
    for card in rules_in_use(hook, &index, project)? {
        let fit = if [card.short_id(), &card.id.0].contains(&typed.as_str()) {
            Fit::Exact
        } else {
            fit(typed, &index.instruction(&card, &app.scrubber)?)
        };
        fitting.push((fit, card));
    }
    let best = fitting
        .iter()
        .map(|(fit, _)| *fit)
        .max()
        .unwrap_or(Fit::Some(0));
    fitting.retain(|(fit, _)| *fit == best);
    match &fitting[..] {
        _ if best == Fit::Some(0) => Ok(format!(
            "No rule here has those words, so nothing was changed. `{prefix}rules` lists them."
        )),
        [(Fit::All | Fit::Exact, card)] => {
            let retired = commands::retire(
                app.editor(),
                std::slice::from_ref(&card.id.0),
                RETIRED_BY_HAND,
            )?;
            let rule = retired.first().map_or("", |changed| &changed.note.rule);
            let place = if card.project.is_none() {
                " in every project"
            } else {
                ""
            };
            Ok(format!(
                "✓ Forgotten{place}: {rule}\n`reflect-drain notes undo` brings it back."
            ))
        }
        _ => {
            let mut lines = vec![format!(
                "Nothing was changed yet. Say which rule, with `{prefix}forget ID`:"
            )];
            lines.extend(
                fitting
                    .iter()
                    .take(LISTED)
                    .map(|(_, card)| rules::line(hook, &index, card)),
            );
            if fitting.len() > LISTED {
                lines.push(format!(
                    "… and {} more; more words narrow the list.",
                    fitting.len() - LISTED
                ));
            }
            Ok(lines.join("\n"))
        }
    }
}

fn words_of(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_alphanumeric());
    words
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

fn fit(typed: &str, rule: &str) -> Fit {
    let (typed, own) = (words_of(typed), words_of(rule));
    // Some scripts put no space between words.
    let is_in_rule = |word: &&String| {
        own.iter()
            .any(|it| it == *word || (!word.is_ascii() && it.contains(*word)))
    };
    match typed.iter().filter(is_in_rule).count() {
        0 => Fit::Some(0),
        _ if typed == own => Fit::Exact,
        count if count == typed.len() => Fit::All,
        count => Fit::Some(count),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_is_named_only_by_whole_words_that_it_all_has() {
        for (typed, rule, expected) in [
            ("use PNPM", "Use pnpm.", Fit::Exact),
            ("npm never", "Use pnpm, never npm.", Fit::All),
            ("npm", "Use pnpm.", Fit::Some(0)),
            ("never use yarn", "Use pnpm, never npm.", Fit::Some(2)),
            ("?!", "Use pnpm!", Fit::Some(0)),
            ("浮点数", "金额不要用浮点数。", Fit::All),
        ] {
            assert_eq!(fit(typed, rule), expected, "{typed}");
        }
    }
}
