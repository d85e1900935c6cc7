//! Asks the installed Codex for its features, models and login. No model is called.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};
use strum::Display;

use super::DEFAULT_FAMILY;
use super::provider::Provider;
use super::restrictions::{TOOL_FEATURES, WASTEFUL_FEATURES};
use crate::config::{Billing, Settings, is_of_family};
use crate::drain::writer::{Checkup, RunProgram};
use crate::sys::child::{Exit, Finished};
use crate::sys::text;

/// The features and model with which the installed Codex can make a call without tools.
pub struct CodexCapabilities {
    /// The features to switch off.
    pub features: Vec<&'static str>,
    pub model: String,
    /// The model's entry in the catalogue. It is handed back to Codex, so all of it is kept.
    pub entry: Map<String, Value>,
}

#[derive(Deserialize)]
struct Catalogue {
    models: Vec<Map<String, Value>>,
}

impl CodexCapabilities {
    pub fn probe(settings: &Settings, provider: &Provider, ask: &RunProgram<'_>) -> Result<Self> {
        let features = features_to_disable(&stdout_of(ask, &["features", "list"])?)?;
        let catalogue: Catalogue = serde_json::from_str(&stdout_of(ask, &["debug", "models"])?)
            .context("codex's catalogue of models has an unknown shape")?;
        let name_of = |entry: &Map<String, Value>| Some(entry.get("slug")?.as_str()?.to_owned());
        let first = catalogue.models.first();
        // The catalogue lists the newest model first.
        let mut names = catalogue.models.iter().filter_map(name_of);
        let listed = names.find(|name| is_of_family(name, DEFAULT_FAMILY));
        let chosen = settings.codex_model.clone().or(provider.model.clone());
        let model = chosen.or(listed).or(first.and_then(name_of));
        let model = model.context("codex's catalogue names no model")?;
        // Another provider's model is not in the catalogue, so it uses a copy of the first entry.
        let mut models = catalogue.models.iter();
        let entry = models.find(|entry| name_of(entry).as_ref() == Some(&model));
        Ok(Self {
            features,
            model,
            entry: entry.or(first).cloned().unwrap_or_default(),
        })
    }
}

fn stdout_of(ask: &RunProgram<'_>, arguments: &[&str]) -> Result<String> {
    let (finished, printed) = ask(arguments);
    if finished.exit != Exit::Code(0) {
        bail!(
            "`codex {}` failed: {}",
            arguments.join(" "),
            failure_reason(&finished)
        );
    }
    Ok(printed)
}

/// Returns why a run of `codex` failed. The warnings that Codex prints before its error are
/// unrelated, and are left out.
pub fn failure_reason(finished: &Finished) -> String {
    match &finished.exit {
        Exit::NotStarted(reason) => reason.clone(),
        Exit::TimedOut => "it did not answer in time".into(),
        _ => {
            let lines = finished.stderr.lines();
            let errors: Vec<_> = lines.filter(|line| !line.starts_with("WARNING")).collect();
            text::one_line(&errors.join(" "))
        }
    }
}

/// Returns the features to disable, or fails if a tool feature has no switch. Each line of
/// `listing` is a feature's name and stage. Codex accepts a flag for a `removed` feature, but
/// ignores it.
fn features_to_disable(listing: &str) -> Result<Vec<&'static str>> {
    let has_switch = |feature: &str| {
        listing.lines().any(|line| {
            let mut words = line.split_whitespace();
            words.next() == Some(feature) && words.next() != Some("removed")
        })
    };
    for feature in TOOL_FEATURES {
        ensure!(
            has_switch(feature),
            "this codex has no switch for `{feature}`, so its tools cannot be removed"
        );
    }
    let mut features = Vec::from(TOOL_FEATURES);
    features.extend(WASTEFUL_FEATURES.into_iter().filter(|it| has_switch(it)));
    Ok(features)
}

/// Who pays for a call, as the ledger names it.
#[derive(Clone, Copy, PartialEq, Display)]
#[strum(serialize_all = "snake_case")]
pub enum LoggedIn {
    Login,
    ApiKey,
    /// The user's own provider, which needs no OpenAI login.
    Provider,
}

/// The error for a Codex that has no login that may be used.
#[derive(Debug)]
pub struct NoLogin(&'static str);

impl fmt::Display for NoLogin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.0)
    }
}

impl std::error::Error for NoLogin {}

/// Checks how Codex is logged in. Without a login, Codex would still send the prompt, only to be
/// refused.
pub fn login(
    settings: &Settings,
    provider: &Provider,
    ask: &RunProgram<'_>,
) -> Result<LoggedIn, NoLogin> {
    if !provider.needs_login {
        return Ok(LoggedIn::Provider);
    }
    let (finished, printed) = ask(&["login", "status"]);
    if finished.exit != Exit::Code(0) {
        Err(NoLogin("codex is not logged in"))
    } else if !(printed + &finished.stderr).contains("API key") {
        Ok(LoggedIn::Login)
    } else if settings.billing == Billing::Auto {
        Ok(LoggedIn::ApiKey)
    } else {
        Err(NoLogin(
            "codex is logged in with an API key, and `billing` is subscription",
        ))
    }
}

/// Runs the probes that a call would run. Only a call can show that a login has expired.
pub fn check(settings: &Settings, ask: &RunProgram<'_>) -> Checkup {
    let version = match stdout_of(ask, &["--version"]) {
        Ok(printed) => text::shorten(&text::one_line(&printed), 40),
        Err(error) => {
            return Checkup::DoesNotStart {
                state: error.to_string(),
                fix: "reinstall codex".into(),
            };
        }
    };
    let asked = Provider::of_profile(&super::own_folder())
        .and_then(|it| Ok((CodexCapabilities::probe(settings, &it, ask)?, it)));
    let (offer, provider) = match asked {
        Ok(asked) => asked,
        Err(error) => {
            return Checkup::Unusable {
                state: format!("{version}: {error:#}"),
                fix: "put that right, upgrade reflect-drain, or choose another writer".into(),
            };
        }
    };
    let billed = match login(settings, &provider, ask) {
        Ok(LoggedIn::Login) => "logged in; the subscription",
        Ok(LoggedIn::ApiKey) => "logged in; an API key",
        Ok(LoggedIn::Provider) => "your own provider",
        Err(reason) => {
            return Checkup::LoggedOut {
                state: reason.to_string(),
            };
        }
    };
    Checkup::Ready {
        state: format!("{version}, model {}, {billed} is billed", offer.model),
    }
}
