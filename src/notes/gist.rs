//! The texts that a note's vector is made of.

use super::note::Note;
use crate::base::text;
use crate::meaning;

/// Names a gist by its words, so a vector outlives every other change to its note.
pub type GistKey = u64;

/// What the note says, and then when it applies, if it says that.
pub struct Gist(pub Vec<String>);

impl Gist {
    /// `None` if the model would make nothing of it.
    pub fn of(note: &Note) -> Option<Self> {
        let lesson = &note.front.lesson;
        let rule = note.instruction_through(str::to_owned);
        let tags = lesson.tags.join(", ");
        let says = format!("{}. {rule} {} {tags}", lesson.title, lesson.key_insight);
        if !meaning::understands(&says) {
            return None;
        }
        let mut texts = vec![says];
        if meaning::understands(&lesson.applies_when) {
            texts.push(lesson.applies_when.clone());
        }
        Some(Self(texts))
    }

    pub fn key(&self) -> GistKey {
        text::digest_number(self.0.join("\n"))
    }
}
