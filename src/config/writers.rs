//! Routes each harness's sessions to a writer.

use super::{Config, Raw, Settings, Source};
use crate::drain::writer::Writer;

impl Settings {
    /// Returns the writer for a session of `harness`, which is `None` if the harness is unknown.
    pub fn writer_of(&self, harness: Option<&str>) -> &'static dyn Writer {
        let own = harness.and_then(|name| self.writer_for.get(name));
        own.copied().unwrap_or(self.writer)
    }

    /// Returns every writer that a run may call, with the `writer` setting first.
    pub fn all_writers(&self) -> Vec<&'static dyn Writer> {
        let mut writers = vec![self.writer];
        for (_, writer) in &self.writer_for.0 {
            if !writers.contains(writer) {
                writers.push(*writer);
            }
        }
        writers
    }

    /// Returns the writers that must work. The `writer` setting is left out if every harness that
    /// is read is routed to another writer.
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

    /// Returns the signature of each writer that a run may call. A hub identifies writers by
    /// signature.
    pub fn signatures(&self) -> Vec<String> {
        let writers = self.all_writers();
        writers.iter().map(|it| it.signature(self)).collect()
    }

    /// Prefixes `text` with the writer's account name, if several writers are in use.
    pub fn about(&self, writer: &'static dyn Writer, text: String) -> String {
        if self.all_writers().len() > 1 {
            format!("{}: {text}", writer.account())
        } else {
            text
        }
    }
}

impl Config {
    /// Stops weaker sources from setting `writer_for` once a source has chosen the writer. So
    /// `--writer rules` sends nothing, whatever a file says.
    pub(super) fn let_writer_take_all(&mut self) {
        let command = self.sources.get("command");
        let chosen_by_file = command.filter(|source| matches!(source, Source::Policy { .. }));
        if let Some(source) = self.sources.get("writer").or(chosen_by_file).cloned() {
            self.sources.entry("writer_for").or_insert(source);
        }
    }

    /// Selects the `command` writer if a policy file sets `command` and nothing sets `writer`,
    /// since the user cannot mean text to go to the default writer. A variable only gets a warning,
    /// since it may be set for runs that choose the writer with a flag.
    pub(super) fn choose_command_if_given(&mut self) {
        if self.settings.command.0.is_empty() || self.sources.contains_key("writer") {
            return;
        }
        let mut routed = self.settings.writer_for.0.iter();
        let is_for_one_agent = routed.any(|(_, writer)| writer.name() == "command");
        match self.source("command").clone() {
            source @ Source::Policy { .. } => {
                self.assign("writer", &Raw::Text("command".into()), source);
            }
            _ if is_for_one_agent => {}
            source => self.warnings.push(format!(
                "{source} has no effect until `writer` is `command`, so text goes to the default writer"
            )),
        }
    }

    /// Warns of a price that has no effect, and reports a problem if a writer lacks a required
    /// setting.
    pub(super) fn check_writers(&mut self) {
        for (writer, _) in &self.settings.prices.0 {
            if writer.is_free() {
                let (source, name) = (self.source("prices"), writer.name());
                let warning =
                    format!("{source}: `{name}` makes no call, so its price has no effect");
                self.warnings.push(warning);
            }
        }
        for writer in self.settings.all_writers() {
            let missing = writer.missing_setting(&self.settings);
            self.problems.extend(missing);
        }
    }
}
