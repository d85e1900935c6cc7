//! A project's rules as one managed block of a file that its team commits.

pub mod block;
mod markdown;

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
