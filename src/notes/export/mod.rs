//! A project's rules as one managed block of a file that its team commits.

pub mod block;
mod markdown;

use self::block::Item;
use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use super::card::Standing;
use super::coverage::Coverage;
use super::index::Index;
use crate::base::platform;
use crate::base::project::Project;
use crate::model::exported::ExportedRule;
use crate::scrub::Scrubber;

/// The project's own confirmed rules: pinned ones first, and otherwise in an order that no proof
/// changes.
pub fn rules(index: &Index, project: &Project, scrubber: &Scrubber) -> Result<Vec<ExportedRule>> {
    let coverage = Coverage::new(index, Some(project));
    let mut rules = Vec::new();
    for card in index.cards() {
        if card.standing == Standing::Live && coverage.owns(card) && !card.speculative {
            let rule = index.read(card)?.instruction(scrubber);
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

/// A block as an export leaves it.
#[derive(Default)]
pub struct Renewed {
    pub items: Vec<Item>,
    /// The words of the old items that are no rule of ours: those that go, and those that stay.
    pub removed: Vec<String>,
    pub kept: Vec<String>,
    /// Another order or layout is no change, or teammates and formatters would undo each other.
    pub is_changed: bool,
}

impl Renewed {
    /// Our rules, and after them the other old items, but for those that `must_go`.
    pub fn of(old: Vec<Item>, rules: &[ExportedRule], must_go: impl Fn(&String) -> bool) -> Self {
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
                        .unwrap_or_else(|| Item::of_rule(&rule.words)),
                );
            }
        }
        let old_words = HashSet::<_>::from_iter(old.iter().map(|item| item.words.clone()));
        for item in old {
            // An item that was written without escapes shows as other words.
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

/// Paths in the project become relative, and those in the home folder start with `~`. `roots`
/// are where the project lies, and where it lay.
pub fn without_local_paths(mut rule: String, roots: [Option<&Path>; 2]) -> String {
    for root in roots.into_iter().flatten() {
        if root.parent().is_some() && root != platform::home() {
            rule = rule.replace(&format!("{}/", root.display()), "./");
        }
    }
    platform::without_home(&rule)
}
