//! The texts that a note's embedding vector is computed from.

use crate::notes::file::note::Note;
use crate::notes::search::meaning;
use crate::sys::text;

/// A hash of a `Gist`. It keys the cached vector, which so survives other changes to the note.
pub type GistKey = u64;

/// The texts to embed for a note: its content, followed by its `applies_when` if it has one.
pub struct Gist(pub Vec<String>);

impl Gist {
    /// Returns the note's texts to embed, or `None` if the search model cannot embed them.
    pub fn of(note: &Note) -> Option<Self> {
        let lesson = &note.front.lesson;
        let rule = note.instruction_with(str::to_owned);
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
