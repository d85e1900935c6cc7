//! The settings as `config show` and `config check` report them. All of it is scrubbed, since a
//! writer's command line may hold a key.

use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_with::{DisplayFromStr, serde_as};

use crate::app::App;
use crate::config::{DECLARATIONS, Declaration, Settings, Source};
use crate::scrub::Scrubber;

/// The result of validating the settings.
#[derive(Serialize)]
pub struct Validity {
    pub valid: bool,
    pub problems: Vec<String>,
    pub warnings: Vec<String>,
}

pub fn validity(app: &App) -> Validity {
    let scrubbed = |texts: &[String]| texts.iter().map(|text| app.scrubber.clean(text)).collect();
    Validity {
        valid: app.config.problems.is_empty(),
        problems: scrubbed(&app.config.problems),
        warnings: scrubbed(&app.config.warnings),
    }
}

/// One setting, with its value and the source of that value.
#[serde_as]
#[derive(Serialize)]
pub struct Setting<'a> {
    #[serde(skip)]
    pub topic: &'static str,
    #[serde(skip)]
    pub key: &'static str,
    pub value: Value,
    #[serde_as(as = "DisplayFromStr")]
    pub source: &'a Source,
    variable: &'static str,
}

/// Every setting. Serializes as a JSON object, keyed by the settings' keys.
pub struct AllSettings<'a>(pub Vec<Setting<'a>>);

impl Serialize for AllSettings<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.0.iter().map(|setting| (setting.key, setting)))
    }
}

pub fn value(settings: &Settings, scrubber: &Scrubber, declaration: &Declaration) -> Value {
    let mut value = (declaration.get)(settings);
    scrubber.clean_json(&mut value);
    value
}

pub fn all(app: &App) -> AllSettings<'_> {
    let mut settings = Vec::new();
    for declaration in DECLARATIONS {
        settings.push(Setting {
            topic: declaration.topic,
            key: declaration.key,
            value: value(app.settings(), &app.scrubber, declaration),
            source: app.config.source(declaration.key),
            variable: declaration.variable,
        });
    }
    AllSettings(settings)
}
