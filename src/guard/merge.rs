//! Joins two guards into one, and splits one into parts that can be armed separately.

use super::patterns::{GuardAction, Patterns};
use super::{Author, BadGuard, Guard};

impl Guard {
    /// Returns this guard with the triggers and the conditions of `other` added, and the stricter of
    /// the two actions.
    pub fn merged(&self, other: &Self) -> Result<Self, BadGuard> {
        let (own, more) = (self.patterns(), other.patterns());
        let mut both = own.clone();
        both.add(&more);
        if own.is_for_edits() && more.is_for_edits() {
            // An empty list matches every file or every text, so it is the wider one.
            if own.path.is_empty() || more.path.is_empty() {
                both.path.clear();
            }
            if own.text.is_empty() || more.text.is_empty() {
                both.text.clear();
            }
            let has_paths = |it: &Patterns| it.path.len() == both.path.len();
            let has_texts = |it: &Patterns| it.text.len() == both.text.len();
            // Otherwise one guard's text would be looked for in the other's files.
            let is_exact =
                (has_paths(&own) || has_texts(&more)) && (has_paths(&more) || has_texts(&own));
            if !is_exact {
                return Err(BadGuard::new(
                    "one guard cannot be for two kinds of file, with other text for each",
                ));
            }
        }
        let mut merged = Self::new(&both, self.action.max(other.action))?;
        if self.action == GuardAction::Block && merged.is_narrower_than(self) {
            return Err(BadGuard::new("it would make a block weaker"));
        }
        if self.author != Author::Person && other.author != Author::Person {
            let stricter = if other.action > self.action {
                other
            } else {
                self
            };
            merged.author = stricter.author;
        }
        Ok(merged)
    }

    /// Whether this guard, which has all the patterns of `old`, has a condition that lets a call pass
    /// which `old` fires at.
    pub fn is_narrower_than(&self, old: &Self) -> bool {
        self.exceptions.len() > old.exceptions.len()
            || self.unless_edited.len() > old.unless_edited.len()
            || (old.branches.is_empty() && !self.branches.is_empty())
            || (old.edited.is_empty() && !self.edited.is_empty())
            || (old.unless_ran.is_empty() && !self.unless_ran.is_empty())
    }

    /// Splits the triggers: one part for each program or tool, one for the edits and one for `finish`.
    /// Each part is a guard with no conditions, except for the `edited` that `finish` needs.
    pub fn triggers(&self) -> Vec<Self> {
        let nothing = Self {
            commands: Vec::new(),
            paths: Vec::new(),
            texts: Vec::new(),
            tools: Vec::new(),
            finish: false,
            exceptions: Vec::new(),
            branches: Vec::new(),
            edited: Vec::new(),
            unless_ran: Vec::new(),
            unless_edited: Vec::new(),
            ..*self
        };
        let mut parts: Vec<Self> = Vec::new();
        for pattern in &self.commands {
            let is_its = |part: &&mut Self| part.commands[0].names() == pattern.names();
            match parts.iter_mut().find(is_its) {
                Some(part) => part.commands.push(pattern.clone()),
                None => parts.push(Self {
                    commands: vec![pattern.clone()],
                    ..nothing.clone()
                }),
            }
        }
        for pattern in &self.tools {
            parts.push(Self {
                tools: vec![pattern.clone()],
                ..nothing.clone()
            });
        }
        if self.is_for_edits() {
            parts.push(Self {
                paths: self.paths.clone(),
                texts: self.texts.clone(),
                ..nothing.clone()
            });
        }
        if self.finish {
            parts.push(Self {
                finish: true,
                edited: self.edited.clone(),
                ..nothing
            });
        }
        parts
    }

    /// Returns this guard with only the triggers of `parts`, or `None` if there are no parts.
    pub fn with_triggers_of<'a>(&self, parts: impl Iterator<Item = &'a Self>) -> Option<Self> {
        let mut chosen = Self {
            commands: Vec::new(),
            paths: Vec::new(),
            texts: Vec::new(),
            tools: Vec::new(),
            finish: false,
            ..self.clone()
        };
        for part in parts {
            chosen.commands.extend_from_slice(&part.commands);
            chosen.paths.extend_from_slice(&part.paths);
            chosen.texts.extend_from_slice(&part.texts);
            chosen.tools.extend_from_slice(&part.tools);
            chosen.finish |= part.finish;
        }
        // An exception may have been only for a trigger that is left out.
        let is_for_calls = !chosen.commands.is_empty() || !chosen.tools.is_empty();
        let is_for_files = chosen.is_for_edits() || !chosen.edited.is_empty();
        chosen.exceptions.retain(|it| {
            (is_for_calls && it.call.is_some()) || (is_for_files && it.file.is_some())
        });
        chosen.patterns().has_trigger().then_some(chosen)
    }
}
