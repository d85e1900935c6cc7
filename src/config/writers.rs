//! Which writer gets whose sessions.

use super::Settings;
use crate::writer::Writer;

impl Settings {
    /// The writer of a session of this agent, or of one whose agent is not known.
    pub fn writer_of(&self, harness: Option<&str>) -> &'static dyn Writer {
        let own = harness.and_then(|name| self.writer_for.get(name));
        own.copied().unwrap_or(self.writer)
    }

    /// Every writer that a run may call, `writer` first.
    pub fn all_writers(&self) -> Vec<&'static dyn Writer> {
        let mut writers = vec![self.writer];
        for (_, writer) in &self.writer_for.0 {
            if !writers.contains(writer) {
                writers.push(*writer);
            }
        }
        writers
    }

    /// Those that must work. `writer` need not, if each agent that is read has another.
    pub fn needed_writers(&self) -> Vec<&'static dyn Writer> {
        let mut writers = self.all_writers();
        let is_routed = |name| self.writer_for.get(name).is_some();
        let has_no_sessions = !self.harnesses.is_empty()
            && self.harnesses.iter().all(|it| is_routed(it.name()))
            && self.writer_for.0.iter().all(|(_, it)| *it != self.writer);
        if has_no_sessions {
            writers.remove(0);
        }
        writers
    }

    /// What a hub calls each of them.
    pub fn signatures(&self) -> Vec<String> {
        let writers = self.all_writers();
        writers.iter().map(|it| it.signature(self)).collect()
    }

    /// `text` about a writer, with its name in front if there are several.
    pub fn about(&self, writer: &'static dyn Writer, text: String) -> String {
        if self.all_writers().len() > 1 {
            format!("{}: {text}", writer.account())
        } else {
            text
        }
    }
}
