//! Each agent's sessions can go to its own vendor, which has seen them already.

use anyhow::{Result, bail};
use toml_edit::{Array, value};

use super::change::{self, Change};
use crate::app::App;
use crate::config::{OWN_POLICY, Source, usual_spelling};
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
    let own_file = app.state.root.join(OWN_POLICY).display().to_string();
    match app.config.source("writer_for") {
        Source::Default => None,
        Source::Policy { origin, .. } if *origin == own_file => None,
        source => Some(source),
    }
}

/// The change that gives `drain.toml` these routes as its `writer_for`. All else in it is kept.
pub fn write(app: &App, routes: &[Route]) -> Result<Change> {
    if let Some(source) = stronger_source(app) {
        bail!("{source} chooses the writers, so `--own-writers` cannot; nothing was changed");
    }
    let file = app.state.root.join(OWN_POLICY);
    let mut policy = change::read_toml(&file)?;
    let mut pairs = Array::new();
    for (harness, writer) in routes {
        pairs.push(format!("{}={}", harness.name(), writer.name()));
    }
    policy.retain(|key, old| {
        let is_another_spelling = usual_spelling(key) == "writer_for";
        !is_another_spelling || (key == "writer_for" && old.is_value())
    });
    policy["writer_for"] = value(pairs);
    Change::write(&file, policy.to_string())
}
