//! Exports a project's rules as one managed block of a file that its team commits.

pub mod block;
pub mod command;
mod markdown;

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use super::exports::ExportedRule;
use crate::notes::index::Index;
use crate::notes::index::card::Standing;
use crate::notes::index::coverage::Coverage;
use crate::project::Project;
use crate::scrub::Scrubber;
use crate::sys::platform;
use block::ExportItem;

/// Returns the project's own confirmed rules: pinned ones first, and otherwise sorted by text, so
/// that a new proof does not reorder them.
pub fn rules(index: &Index, project: &Project, scrubber: &Scrubber) -> Result<Vec<ExportedRule>> {
    let coverage = Coverage::new(index, Some(project));
    let mut rules = Vec::new();
    for card in index.cards() {
        if card.standing == Standing::Live && coverage.owns(card) && !card.speculative {
            let rule = index.instruction(card, scrubber)?;
            let rule = ExportedRule {
                words: without_local_paths(rule, [Some(&project.root), card.root()]),
                id: card.id.clone(),
                key: card.rule_key,
            };
            rules.push((card.pinned, rule));
        }
    }
    rules.sort_by(|a, b| b.0.cmp(&a.0).then_with(|| a.1.words.cmp(&b.1.words)));
    Ok(rules.into_iter().map(|(_, rule)| rule).collect())
}

/// The managed block after an export, and how it differs from the old one.
#[derive(Default)]
pub struct UpdatedBlock {
    pub items: Vec<ExportItem>,
    /// The text of the old items that match none of our rules and were removed. `kept` has those
    /// that stay.
    pub removed: Vec<String>,
    pub kept: Vec<String>,
    /// Whether the set of items changed. Order and layout do not count, or teammates and formatters
    /// would keep undoing each other.
    pub is_changed: bool,
}

impl UpdatedBlock {
    /// Builds the new block: our rules, followed by the other old items except those that `must_go`
    /// selects.
    pub fn of(
        old: Vec<ExportItem>,
        rules: &[ExportedRule],
        must_go: impl Fn(&String) -> bool,
    ) -> Self {
        let mut new = Self::default();
        let mut ours = HashSet::new();
        for rule in rules {
            if ours.insert(rule.words.as_str()) {
                let refined = old
                    .iter()
                    .find(|it| it.words == rule.words && it.has_inner_items());
                new.items.push(
                    refined
                        .cloned()
                        .unwrap_or_else(|| ExportItem::of_rule(&rule.words)),
                );
            }
        }
        let old_words = HashSet::<_>::from_iter(old.iter().map(|item| item.words.clone()));
        for item in old {
            // Compare the source too, since an item written without escapes renders as different
            // text.
            if ours.contains(item.words.as_str()) || ours.contains(item.as_written()) {
                continue;
            }
            if must_go(&item.words) {
                new.removed.push(item.words);
            } else {
                new.kept.push(item.words.clone());
                new.items.push(item);
            }
        }
        new.is_changed = old_words != new.items.iter().map(|item| item.words.clone()).collect();
        new
    }
}

/// Makes a rule's paths portable: those in the project become relative, and those in the home
/// folder start with `~`. `roots` are the project's current root and the one recorded in the note.
pub fn without_local_paths(mut rule: String, roots: [Option<&Path>; 2]) -> String {
    for root in roots.into_iter().flatten() {
        if root.parent().is_some() && root != platform::home() {
            rule = rule.replace(&format!("{}/", root.display()), "./");
        }
    }
    platform::without_home(&rule)
}
