//! Routes each harness's sessions to a writer.

use super::{Config, RawSetting, Settings, Source, WriterKind};

impl Settings {
    /// Returns every writer that a run may call, with the `writer` setting first.
    pub fn writer_kinds(&self) -> Vec<WriterKind> {
        let mut writers = vec![self.writer];
        for (_, writer) in &self.writer_for.0 {
            if !writers.contains(writer) {
                writers.push(*writer);
            }
        }
        writers
    }
}

impl Config {
    /// Stops weaker sources from setting `writer_for` once a source has chosen the writer. So
    /// `--writer rules` sends nothing, whatever a file says.
    pub(super) fn writer_overrides_routing(&mut self) {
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
        let is_for_one_agent = routed.any(|(_, writer)| *writer == WriterKind::Command);
        match self.source("command").clone() {
            source @ Source::Policy { .. } => {
                self.assign("writer", &RawSetting::Text("command".into()), source);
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
        if self.settings.prices.get("rules").is_some() {
            let source = self.source("prices");
            let warning = format!("{source}: `rules` makes no call, so its price has no effect");
            self.warnings.push(warning);
        }
        let writers = self.settings.writer_kinds();
        if writers.contains(&WriterKind::Command) && self.settings.command.0.is_empty() {
            let problem =
                "the `command` writer needs a program: set REFLECT_DRAIN_COMMAND or `command`";
            self.problems.push(problem.into());
        }
    }
}
