//! Each agent's sessions can go to its own vendor, which has seen them already.

use anyhow::{Context, Error, Result, bail};

use super::change::{self, Change};
use crate::app::App;
use crate::config::{self, Source};
use crate::harness::Harness;
use crate::writer::{self, Writer};

pub type Route = (&'static dyn Harness, &'static dyn Writer);

/// Each of these agents whose sessions go to another vendor, with its own vendor's writer. Text
/// that stays with a program of the user's own is left there.
pub fn candidates(app: &App, harnesses: &[&'static dyn Harness]) -> Vec<Route> {
    let settings = app.settings();
    let mut routes = Vec::new();
    for harness in harnesses {
        let name = harness.name();
        if settings.writer_for.get(name).is_none()
            && settings.writer.traits().login.is_some()
            && settings.writer.account() != name
            && let Some(own) = writer::ALL.iter().find(|it| it.account() == name)
        {
            routes.push((*harness, *own));
        }
    }
    routes
}

/// The source that `drain.toml` could not overrule, if there is one.
pub fn stronger_source(app: &App) -> Option<&Source> {
    app.config
        .stronger_than(&app.config.own_policy, "writer_for")
}

/// The change that gives `drain.toml` these routes as its `writer_for`. All else in it is kept.
pub fn write(app: &App, routes: &[Route]) -> Result<Change> {
    if let Some(source) = stronger_source(app) {
        bail!("{source} chooses the writers, so `--own-writers` cannot; nothing was changed");
    }
    let mut pairs = Vec::new();
    for (harness, writer) in routes {
        pairs.push(format!("{}={}", harness.name(), writer.name()));
    }
    let file = &app.config.own_policy;
    let old_text = change::read(file)?.unwrap_or_default();
    let declaration = config::declaration_of("writer_for").map_err(Error::msg)?;
    let new_text = config::with_setting(file, &old_text, declaration, &pairs.join(","))
        .context("nothing was changed")?;
    Change::write(file, new_text)
}
