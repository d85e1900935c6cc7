//! Collects the pieces of dialogue for a slice, and keeps them under a size cap as they stream in.
//!
//! Over the cap, context is dropped first and the agent's causes next, oldest first. If that is not
//! enough, the middle is cut out: the start keeps a quarter of the room and the end the rest.

use std::collections::VecDeque;

use super::cut;
use crate::sys::clock::Time;
use crate::sys::text;

/// The room reserved for the line that says how much was left out.
const GAP_CHARS: usize = 50;

/// The shortest useful part of a truncated piece. A shorter part is dropped.
const MIN_CUT_CHARS: usize = 8;

const DROPPED_FIRST: [PieceRole; 5] = [
    PieceRole::Earlier,
    PieceRole::LastCall,
    PieceRole::Context,
    PieceRole::Cause,
    PieceRole::RefusedCall,
];

/// What a piece is, which decides its label and how early it is dropped.
#[derive(Clone, Copy, PartialEq)]
pub enum PieceRole {
    Person,
    /// The agent's whole turn, when the cascade is off.
    Agent,
    Cause,
    /// The end of the agent turn that the user answers, or the start and end of a plan.
    Context,
    /// The tool call that the user's next turn refuses.
    RefusedCall,
    /// The agent's last tool call before a turn of the user's.
    LastCall,
    /// The user's last turn before the cursor.
    Earlier,
}

/// Returns the first line of each of the user's turns in a rendered slice.
pub fn persons_turns(dialogue: &str) -> impl DoubleEndedIterator<Item = &str> {
    let lines = dialogue.lines();
    lines.filter_map(|line| line.strip_prefix(PieceRole::Person.label()))
}

impl PieceRole {
    fn label(self) -> &'static str {
        match self {
            Self::Person => "[person] ",
            Self::Agent | Self::Cause | Self::Context => "[agent] ",
            Self::RefusedCall => "[agent's call, refused] ",
            Self::LastCall => "[agent's last call] ",
            Self::Earlier => "[person, earlier] ",
        }
    }

    /// Returns the characters that rendering adds to a piece: the label and the newline.
    fn overhead(self) -> usize {
        self.label().len() + 1
    }
}

/// One labelled part of a slice: a turn, a part of one, or a tool call.
pub struct SlicePiece {
    pub role: PieceRole,
    pub text: String,
    /// The time of the turn that the piece comes from.
    pub at: Time,
    /// The piece's length as rendered, including the label and the newline.
    chars: usize,
}

impl SlicePiece {
    fn new(role: PieceRole, text: String, at: Time) -> Self {
        Self {
            role,
            at,
            chars: text::char_count(&text) + role.overhead(),
            text,
        }
    }

    /// Returns a piece with the same role and time, and `part` as its text.
    fn with_text(&self, part: String) -> Self {
        Self::new(self.role, part, self.at)
    }

    /// Returns how many characters of text fit in `room` with the label and an ellipsis. `None` if
    /// that is fewer than `MIN_CUT_CHARS`.
    fn part_fitting(&self, room: usize) -> Option<usize> {
        room.checked_sub(self.role.overhead() + 1)
            .filter(|chars| *chars >= MIN_CUT_CHARS)
    }
}

/// The pieces collected for a slice, trimmed to a cap on their characters.
#[derive(Default)]
pub struct SliceBuffer {
    cap: usize,
    /// The pieces before the gap. Set when the middle is first cut out, and unchanged after that.
    head: Option<Vec<SlicePiece>>,
    rest: VecDeque<SlicePiece>,
    chars: usize,
    pub dropped_pieces: u64,
    pub dropped_chars: usize,
}

impl SliceBuffer {
    pub fn new(cap: usize) -> Self {
        Self {
            cap,
            ..Self::default()
        }
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.cap);
    }

    pub fn is_empty(&self) -> bool {
        self.head.is_none() && self.rest.is_empty()
    }

    /// Whether the turns that outrank context and causes have filled the cap by themselves.
    pub fn is_full(&self) -> bool {
        self.head.is_some()
    }

    pub fn push(&mut self, role: PieceRole, text: String, at: Time) {
        let piece = SlicePiece::new(role, text, at);
        self.chars += piece.chars;
        self.rest.push_back(piece);
        // Trimming in batches keeps the work linear and the memory flat.
        if self.chars > 2 * self.cap {
            self.fit();
        }
    }

    pub fn fit(&mut self) {
        if self.chars <= self.cap && self.dropped_chars == 0 {
            return;
        }
        let limit = self.cap.saturating_sub(GAP_CHARS);
        let before = self.chars;
        for role in DROPPED_FIRST {
            self.drop_oldest(role, limit);
        }
        if self.chars > limit && self.head.is_none() {
            self.head = Some(self.split_head(limit / 4));
        }
        self.cut_middle(limit);
        self.dropped_chars += before.saturating_sub(self.chars);
    }

    fn drop_oldest(&mut self, role: PieceRole, limit: usize) {
        self.rest.retain(|piece| {
            if piece.role != role || self.chars <= limit {
                return true;
            }
            self.chars -= piece.chars;
            self.dropped_pieces += 1;
            false
        });
    }

    fn split_head(&mut self, mut room: usize) -> Vec<SlicePiece> {
        let mut head = Vec::new();
        while let Some(piece) = self.rest.pop_front_if(|piece| piece.chars <= room) {
            room -= piece.chars;
            head.push(piece);
        }
        if let Some(next) = self.rest.front_mut()
            && let Some(chars) = next.part_fitting(room)
        {
            let (start, end) = next.text.split_at(cut::head(&next.text, chars).len());
            let start = next.with_text(format!("{start}…"));
            let end = next.with_text(format!("…{}", end.trim_start()));
            self.chars = self.chars + start.chars + end.chars - next.chars;
            *next = end;
            head.push(start);
        }
        head
    }

    fn cut_middle(&mut self, limit: usize) {
        while self.chars > limit
            && let Some(piece) = self.rest.pop_front()
        {
            self.chars -= piece.chars;
            self.dropped_pieces += 1;
            if let Some(chars) = piece.part_fitting(limit.saturating_sub(self.chars)) {
                let end = piece.with_text(format!("…{}", cut::tail(&piece.text, chars)));
                self.chars += end.chars;
                self.rest.push_front(end);
            }
        }
    }

    pub fn pieces(&self) -> impl Iterator<Item = &SlicePiece> {
        self.head.iter().flatten().chain(&self.rest)
    }

    pub fn render(&self) -> String {
        let line = |piece: &SlicePiece| format!("{}{}\n", piece.role.label(), piece.text);
        let mut rendered: String = self.head.iter().flatten().map(line).collect();
        if self.dropped_chars > 0 {
            rendered += &format!("… [bounded input: {} chars left out]\n", self.dropped_chars);
        }
        rendered.extend(self.rest.iter().map(line));
        rendered
    }
}

#[cfg(test)]
mod tests {
    use super::PieceRole::{Cause, Context, Person};
    use super::*;

    /// Returns a summary of what is kept under `cap`: each piece's letter, with `~` after a
    /// truncated piece and `|` for the gap. Each piece is 41 copies of one letter, so it takes 51
    /// characters for the user and 50 for the agent.
    fn kept(cap: usize, pieces: &[(PieceRole, char)]) -> String {
        let mut excerpt = SliceBuffer::new(cap);
        for (role, letter) in pieces {
            excerpt.push(*role, letter.to_string().repeat(41), Time::default());
        }
        excerpt.fit();
        let rendered = excerpt.render();
        assert!(text::char_count(&rendered) <= cap);
        let mut letters = String::new();
        for line in rendered.lines() {
            match line.chars().find(char::is_ascii_uppercase) {
                Some(letter) if line.contains('…') => letters.extend([letter, '~']),
                Some(letter) => letters.push(letter),
                None => letters.push('|'),
            }
        }
        letters
    }

    #[test]
    fn context_goes_first_then_causes_then_the_middle() {
        let mixed = [
            (Context, 'A'),
            (Person, 'B'),
            (Cause, 'C'),
            (Context, 'D'),
            (Person, 'E'),
        ];
        let turns: Vec<_> = ('A'..='J').map(|letter| (Person, letter)).collect();
        let cases: [(usize, &[_], &str); 6] = [
            (252, &mixed, "ABCDE"),
            (251, &mixed, "|BCE"),
            (201, &mixed, "|BE"),
            (510, &turns, "ABCDEFGHIJ"),
            (254, &turns, "A|HIJ"),
            (350, &turns, "AB~|F~GHIJ"),
        ];
        for (cap, pieces, expected) in cases {
            assert_eq!(kept(cap, pieces), expected, "cap {cap}");
        }
    }
}
