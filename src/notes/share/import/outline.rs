//! Prefixes each imported rule with its context: headings, labels, tags and lead-ins. Without those
//! a rule may mean the opposite. Doubtful context is kept, since the user reviews the result.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use pulldown_cmark::HeadingLevel;

use super::blocks::{self, MarkdownBlock, MarkdownBlockKind};
use super::{MAX_RULES, cues};
use crate::notes::learn::draft::MAX_RULE_CHARS;
use crate::scrub::tags::PRIVATE_PLACEHOLDER;
use crate::sys::text;

/// The most blocks that a file may have, which is far more than [`MAX_RULES`] rules need.
const MAX_BLOCKS: usize = 10 * MAX_RULES;
/// The length up to which a paragraph, in any language, may be a lead-in to what follows it.
const LEAD_IN_CHARS: usize = 80;

/// The rules extracted from a Markdown text, and the lines that were skipped.
pub struct ExtractedRules {
    pub rules: Vec<String>,
    /// The lines whose text ended up in no rule.
    pub left_out: Vec<String>,
}

/// A block on the context stack, whose text is prefixed to the rules that follow it.
struct ContextBlock {
    block: MarkdownBlock,
    /// Whether the block's text has gone into a rule.
    is_used: bool,
    /// Whether the block led into a tag or heading, which siblings may follow.
    has_parts: bool,
    /// Whether a list came directly after the block.
    has_its_own_list: bool,
}

#[derive(Default)]
struct Outline {
    context: Vec<ContextBlock>,
    rules: Vec<String>,
    used_lines: BTreeSet<usize>,
}

/// Extracts a rule for each list item, and for each run of paragraphs that introduces no list.
pub fn rules_in(markdown: &str) -> Result<ExtractedRules> {
    let blocks = blocks::of(markdown);
    ensure!(
        blocks.len() <= MAX_BLOCKS,
        "it has more than the limit of {MAX_RULES} rules; import a part at a time"
    );
    let mut outline = Outline::default();
    let mut blocks = blocks.into_iter().peekable();
    while let Some(block) = blocks.next() {
        outline.take(block, blocks.peek());
    }
    outline.end_run();

    let mut left_out = Vec::new();
    for (number, line) in markdown.lines().enumerate() {
        if !outline.used_lines.contains(&number) && line.contains(char::is_alphanumeric) {
            left_out.push(line.trim().to_owned());
        }
    }
    Ok(ExtractedRules {
        rules: outline.rules,
        left_out,
    })
}

impl MarkdownBlock {
    fn ends_with_colon(&self) -> bool {
        self.words
            .trim_end_matches(['*', '_'])
            .ends_with([':', '：'])
    }

    fn points_forward(&self) -> bool {
        self.ends_with_colon() || cues::points_forward(&self.words)
    }

    /// Whether the block is a complete sentence that does not introduce what follows.
    fn is_a_remark(&self) -> bool {
        self.words.ends_with(['.', '!', '。']) && !self.points_forward()
    }

    /// Whether the block is a heading or an opening tag, whose scope only a heading or a closing
    /// tag ends.
    fn is_heading_or_tag(&self) -> bool {
        matches!(
            self.kind,
            MarkdownBlockKind::Heading(_) | MarkdownBlockKind::Opening(_)
        )
    }

    /// Whether the block only imports other files with `@`, or is the placeholder of a private
    /// span.
    fn says_nothing(&self) -> bool {
        self.words.split(' ').all(|word| word.starts_with('@')) || self.words == PRIVATE_PLACEHOLDER
    }
}

impl Outline {
    fn take(&mut self, block: MarkdownBlock, next: Option<&MarkdownBlock>) {
        if !matches!(
            block.kind,
            MarkdownBlockKind::Item | MarkdownBlockKind::ItemLabel | MarkdownBlockKind::Data
        ) && self
            .top()
            .is_some_and(|top| top.block.kind == MarkdownBlockKind::ItemLabel)
        {
            self.end_run();
            self.context
                .retain(|over| over.block.kind != MarkdownBlockKind::ItemLabel);
        }
        match &block.kind {
            MarkdownBlockKind::Item | MarkdownBlockKind::Paragraph if block.says_nothing() => {
                return;
            }
            MarkdownBlockKind::Item => {
                if let Some(top) = self.context.last_mut() {
                    top.has_its_own_list = true;
                }
                return self.add_rule(&block);
            }
            // Code or a table is a rule only after a colon. Otherwise it is an example or a
            // description.
            MarkdownBlockKind::Data => {
                if self
                    .run()
                    .last()
                    .is_some_and(|it| it.block.ends_with_colon())
                {
                    self.add_rule(&block);
                }
                return;
            }
            MarkdownBlockKind::Closing(name) => return self.close(name, &block),
            MarkdownBlockKind::Heading(level) => self.before_heading(*level),
            MarkdownBlockKind::Opening(_) => self.before_part(false),
            MarkdownBlockKind::Label(_) => {
                self.before_part(self.peer_of(&block).is_some());
                self.end_peer_of(&block);
            }
            MarkdownBlockKind::ItemLabel => self.end_peer_of(&block),
            // A remark in the middle of a list does not end the list's context.
            MarkdownBlockKind::Paragraph
                if block.is_a_remark()
                    && next.is_some_and(|it| it.kind == MarkdownBlockKind::Item) =>
            {
                if self
                    .top()
                    .is_some_and(|top| top.is_used && top.is_paragraph() && top.block.is_a_remark())
                {
                    self.context.pop();
                }
            }
            MarkdownBlockKind::Paragraph => self.before_paragraph(),
        }
        if let Some(top) = self.context.last_mut() {
            top.has_parts |= block.is_heading_or_tag() && !top.is_used;
        }
        self.context.push(ContextBlock {
            block,
            has_parts: false,
            has_its_own_list: false,
            is_used: false,
        });
    }

    fn top(&self) -> Option<&ContextBlock> {
        self.context.last()
    }

    /// The paragraphs and labels since the last rule, heading or tag.
    fn run(&self) -> &[ContextBlock] {
        let is_before = |over: &ContextBlock| over.is_used || over.block.is_heading_or_tag();
        let start = self
            .context
            .iter()
            .rposition(is_before)
            .map_or(0, |at| at + 1);
        &self.context[start..]
    }

    fn add_rule(&mut self, block: &MarkdownBlock) {
        let mut rule = String::new();
        for ContextBlock { block, .. } in &self.context {
            let has_its_mark =
                block.words.ends_with(['.', '!', '?', '。']) || block.ends_with_colon();
            rule += &block.words;
            rule += if has_its_mark { " " } else { ": " };
        }
        rule += &block.words;
        // One more than the limit is enough for the file to be refused.
        let fits = text::char_count(&rule) <= MAX_RULE_CHARS && self.rules.len() <= MAX_RULES;
        for over in &mut self.context {
            over.is_used = true;
            if fits {
                self.used_lines.extend(over.block.lines.clone());
            }
        }
        if fits {
            self.used_lines.extend(block.lines.clone());
            self.rules.push(rule);
        }
    }

    /// Turns the pending run of paragraphs and labels into a rule, since it has introduced nothing.
    fn end_run(&mut self) {
        let start = self.context.len() - self.run().len();
        while self
            .run()
            .last()
            .is_some_and(|it| it.block.ends_with_colon())
        {
            self.context.pop();
        }
        if self.context.len() > start
            && let Some(last) = self.context.pop()
        {
            self.add_rule(&last.block);
        }
        while self.context.len() > start && self.top().is_some_and(ContextBlock::is_paragraph) {
            self.context.pop();
        }
    }

    /// Updates the context stack before a subheading, a tag or a label. `has_sibling` says that a
    /// part of the same kind has just ended.
    fn before_part(&mut self, has_sibling: bool) {
        if self
            .top()
            .is_some_and(|top| top.is_used && top.is_paragraph() && !top.has_parts)
        {
            self.context.pop();
            return;
        }
        let run = self.run();
        let is_short = |over: &ContextBlock| text::char_count(&over.block.words) <= LEAD_IN_CHARS;
        let leads_in = match run.last() {
            Some(last) if has_sibling => !last.is_paragraph() || last.block.ends_with_colon(),
            _ => run.iter().all(is_short) || run.iter().any(|it| it.block.points_forward()),
        };
        if !leads_in {
            self.end_run();
        }
    }

    fn before_heading(&mut self, level: HeadingLevel) {
        let is_tag = |over: &ContextBlock| matches!(over.block.kind, MarkdownBlockKind::Opening(_));
        let start = self.context.iter().rposition(is_tag).map_or(0, |at| at + 1);
        let is_ended = |over: &ContextBlock| matches!(over.block.kind, MarkdownBlockKind::Heading(its) if its >= level);
        if let Some(at) = self.context[start..].iter().position(is_ended) {
            self.end_run();
            self.context.truncate(start + at);
        } else {
            self.before_part(false);
            while self
                .top()
                .is_some_and(|top| top.is_used && !top.block.is_heading_or_tag())
            {
                self.context.pop();
            }
        }
    }

    /// Updates the context stack before a paragraph, which ends the lead-in of the previous list.
    /// Two lead-ins in a row end two.
    fn before_paragraph(&mut self) {
        let run = self.run();
        if run
            .iter()
            .all(|it| it.is_paragraph() && it.block.ends_with_colon())
            && let Some(at) = (self.context.len() - run.len()).checked_sub(1)
            && self.context[at].is_used
            && self.context[at].is_a_lead_in()
        {
            self.context.remove(at);
        }
    }

    /// Returns the stack position of the last label of the same style, if rules have followed it. A
    /// label without rules stays as context for the next one.
    fn peer_of(&self, label: &MarkdownBlock) -> Option<usize> {
        for (at, over) in self.context.iter().enumerate().rev() {
            if over.block.is_heading_or_tag() {
                break;
            }
            if over.block.kind == label.kind && (over.is_used || self.has_paragraph_after(at)) {
                return Some(at);
            }
        }
        None
    }

    fn has_paragraph_after(&self, at: usize) -> bool {
        let last = self.context[at..].last();
        last.is_some_and(|it| it.is_paragraph() && !it.block.points_forward())
    }

    fn end_peer_of(&mut self, label: &MarkdownBlock) {
        if let Some(at) = self.peer_of(label) {
            let end = self.context.len() - self.run().len();
            self.context.drain(at..end.max(at));
        }
    }

    fn close(&mut self, name: &str, block: &MarkdownBlock) {
        self.end_run();
        let is_it = |over: &ContextBlock| matches!(&over.block.kind, MarkdownBlockKind::Opening(its) if its == name);
        if let Some(at) = self.context.iter().rposition(is_it) {
            if self.context[at].is_used {
                self.used_lines.extend(block.lines.clone());
            }
            self.context.truncate(at);
        }
    }
}

impl ContextBlock {
    /// Whether this block's scope ends at the paragraph after its list. A label that only names a
    /// subject covers that paragraph too.
    fn is_a_lead_in(&self) -> bool {
        match self.block.kind {
            MarkdownBlockKind::Label(_) => {
                self.has_its_own_list
                    && (self.block.points_forward() || cues::is_a_ban(&self.block.words))
            }
            _ => self.is_paragraph(),
        }
    }

    fn is_paragraph(&self) -> bool {
        self.block.kind == MarkdownBlockKind::Paragraph
    }
}
