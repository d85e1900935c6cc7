//! Routes each harness's sessions to its own vendor's writer, since that vendor has already seen
//! them.

use anyhow::{Context, Error, Result, bail};

use super::change::{self, PlannedChange};
use crate::config::{self, Config, HarnessKind, Settings, Source, WriterKind};
use crate::drain::writer::{self, Writer};
use crate::session::harness::Harness;

/// A harness and the writer that gets its sessions.
pub type Route = (&'static dyn Harness, &'static dyn Writer);

/// Returns a route to its own vendor's writer for each harness whose sessions now go to another
/// vendor. Proposes nothing if the writer uses no vendor's login, as with the user's own program.
pub fn candidates(settings: &Settings, harnesses: &[&'static dyn Harness]) -> Vec<Route> {
    let mut routes = Vec::new();
    for harness in harnesses {
        let name = harness.name();
        if settings.writer_for.get(name).is_none()
            && writer::of(settings.writer).properties().login.is_some()
            && writer::of(settings.writer).account() != name
            && let Some(own) = writer::all().find(|it| it.account() == name)
        {
            routes.push((*harness, own));
        }
    }
    routes
}

/// Returns the source of `writer_for`, if `drain.toml` could not override that source.
pub fn stronger_source(config: &Config) -> Option<&Source> {
    config.source_overriding(&config.default_policy_path, "writer_for")
}

/// Plans the change that sets `writer_for` in `drain.toml` to these routes. Everything else in the
/// file is kept.
pub fn write(config: &Config, routes: &[(HarnessKind, WriterKind)]) -> Result<PlannedChange> {
    if let Some(source) = stronger_source(config) {
        bail!("{source} chooses the writers, so `--own-writers` cannot; nothing was changed");
    }
    let mut pairs = Vec::new();
    for (harness, writer) in routes {
        let (harness, writer): (&str, &str) = (harness.into(), writer.into());
        pairs.push(format!("{harness}={writer}"));
    }
    let file = &config.default_policy_path;
    let old_text = change::read(file)?.unwrap_or_default();
    let declaration = config::declaration_of("writer_for").map_err(Error::msg)?;
    let new_text = config::with_setting(file, &old_text, declaration, &pairs.join(","))
        .context("nothing was changed")?;
    PlannedChange::write(file, new_text)
}
