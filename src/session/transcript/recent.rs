//! Buffers the latest turns, since a later record can remove a turn: a queued message is delivered,
//! or the user undoes what they said.

use std::collections::{HashSet, VecDeque};

use super::{Turn, TurnPosition, Voice};

/// The buffer's size limit: more than all the dialogue of nearly any session, yet small enough to
/// keep memory use flat.
const MAX_BYTES: usize = 1 << 20;

/// A buffer of the latest turns, which later records can still remove or undo.
#[derive(Default)]
pub struct RecentTurns {
    turns: VecDeque<Turn>,
    bytes: usize,
    /// The number of buffered turns that are queued copies. With `parents`, the parent ids of the
    /// buffered prompts, it avoids a search for the many records that remove nothing.
    queued: usize,
    parents: HashSet<String>,
}

impl RecentTurns {
    pub(super) fn push(&mut self, turn: Turn) {
        self.bytes += size_of::<Turn>() + turn.text.len();
        match &turn.place {
            TurnPosition::Queued => self.queued += 1,
            TurnPosition::Prompt {
                parent: Some(parent),
            } => _ = self.parents.insert(parent.clone()),
            TurnPosition::Prompt { parent: None } | TurnPosition::Within => {}
        }
        self.turns.push_back(turn);
    }

    fn remove(&mut self, index: usize) -> Option<Turn> {
        let turn = self.turns.remove(index)?;
        self.bytes -= size_of::<Turn>() + turn.text.len();
        match &turn.place {
            TurnPosition::Queued => self.queued -= 1,
            TurnPosition::Prompt {
                parent: Some(parent),
            } => _ = self.parents.remove(parent),
            TurnPosition::Prompt { parent: None } | TurnPosition::Within => {}
        }
        Some(turn)
    }

    /// Removes and returns the oldest turn, if the buffer is over its size limit.
    pub(super) fn pop_overflow(&mut self) -> Option<Turn> {
        if self.bytes > MAX_BYTES {
            self.remove(0)
        } else {
            None
        }
    }

    pub(super) fn into_turns(self) -> VecDeque<Turn> {
        self.turns
    }

    /// Removes the queued copies whose lines are in `delivered`, and returns their texts.
    pub fn withdraw_queued(&mut self, delivered: &str) -> Vec<String> {
        let mut withdrawn = Vec::new();
        if self.queued == 0 {
            return withdrawn;
        }
        let mut unmatched = format!("\n{}\n", delivered.trim());
        let mut index = 0;
        while let Some(turn) = self.turns.get(index) {
            if turn.place == TurnPosition::Queued
                && let Some(at) = unmatched.find(&format!("\n{}\n", turn.text))
            {
                unmatched.replace_range(at..=at + turn.text.len(), "");
                withdrawn.extend(self.remove(index).map(|turn| turn.text));
            } else {
                index += 1;
            }
        }
        withdrawn
    }

    /// Removes the last turn, if it has this text.
    pub fn withdraw_last(&mut self, text: &str) {
        if self.turns.back().is_some_and(|last| last.text == text) {
            self.remove(self.turns.len() - 1);
        }
    }

    /// Undoes the last `count` prompts, and the turns that followed them.
    pub fn undo_prompts(&mut self, count: usize) {
        let mut left = count;
        for index in (0..self.turns.len()).rev() {
            if left == 0 {
                break;
            }
            let turn = &self.turns[index];
            if matches!(turn.place, TurnPosition::Prompt { .. }) && turn.voice != Voice::Undone {
                left -= 1;
            }
            self.undo(index);
        }
    }

    /// Undoes an earlier prompt with the same parent record as `prompt`, and the turns that
    /// followed it. The user has rewound to that point and said something else.
    pub(super) fn undo_sibling_of(&mut self, prompt: &Turn) {
        let TurnPosition::Prompt {
            parent: Some(parent),
        } = &prompt.place
        else {
            return;
        };
        if !self.parents.contains(parent) {
            return;
        }
        if let Some(start) = self
            .turns
            .iter()
            .rposition(|turn| turn.place == prompt.place)
            && self.turns[start].origin != prompt.origin
        {
            for index in (start..self.turns.len()).rev() {
                self.undo(index);
            }
        }
    }

    fn undo(&mut self, index: usize) {
        match self.turns[index].voice {
            Voice::Person | Voice::Plan | Voice::Aside | Voice::Undone => {
                self.turns[index].voice = Voice::Undone;
            }
            Voice::Agent | Voice::Subagent | Voice::Echo => _ = self.remove(index),
            Voice::EndOfImport => {}
        }
    }
}
