//! Resolves the settings to writers: which one gets whose sessions.

use super::{Writer, of};
use crate::config::{Config, Settings};
use crate::store::installation::{self, Installation};
use crate::sys::document::Document;

/// Returns the writer for a session of `harness`, which is `None` if the harness is unknown.
pub fn for_harness(settings: &Settings, harness: Option<&str>) -> &'static dyn Writer {
    let own = harness.and_then(|name| settings.writer_for.get(name));
    of(own.copied().unwrap_or(settings.writer))
}

/// Returns every writer that a run may call, with the `writer` setting first.
pub fn configured(settings: &Settings) -> Vec<&'static dyn Writer> {
    settings.writer_kinds().into_iter().map(of).collect()
}

/// Returns the writers that must work. The `writer` setting is left out if every harness that
/// is read is routed to another writer.
pub fn needed(settings: &Settings) -> Vec<&'static dyn Writer> {
    let mut writers = configured(settings);
    let routes = &settings.writer_for.0;
    let is_routed = |harness| routes.iter().any(|(routed, _)| routed == harness);
    let has_no_sessions = !settings.harnesses.is_empty()
        && settings.harnesses.iter().all(is_routed)
        && routes.iter().all(|(_, writer)| *writer != settings.writer);
    if has_no_sessions {
        writers.remove(0);
    }
    writers
}

/// Returns the signature of each writer that a run may call. A hub identifies writers by
/// signature.
pub fn signatures(settings: &Settings) -> Vec<String> {
    let writers = configured(settings);
    writers.iter().map(|it| it.signature(settings)).collect()
}

/// Prefixes `text` with the writer's account name, if several writers are in use.
pub fn with_account(settings: &Settings, writer: &'static dyn Writer, text: String) -> String {
    if settings.writer_kinds().len() > 1 {
        format!("{}: {text}", writer.account())
    } else {
        text
    }
}

/// Returns the writer for work that belongs to no session, such as tidying the notes.
pub fn for_own_work(config: &Config, file: &Document<Installation>) -> &'static dyn Writer {
    let settings = Settings {
        // `install --harness` sets the list of harnesses only in the timer's environment.
        harnesses: installation::timer_settings(config, file).harnesses,
        ..config.settings.clone()
    };
    let first = needed(&settings).first().copied();
    first.unwrap_or(of(settings.writer))
}
