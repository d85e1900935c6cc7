//! Resolves settings: flag, then environment, then policy file, then the built-in default.
//! Nothing is read from the working directory.

mod exclude;
mod policy;
mod reference;
mod settings;
mod value;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

pub use policy::{CueLists, SecretRule};
pub use reference::schema;
pub use settings::{DECLARATIONS, Declaration, Settings};
pub use value::{Billing, Dollars, Harness, Review, WriterKind, nearest};

use crate::base::{Named, platform, text};
use policy::{Assignment, Policy};
use value::Raw;

/// reflect 6 reads every `REFLECT_X` as `PLUGLY_REFLECT_MEMORY_X` too, and the long name wins.
pub fn long_spelling(variable: &str) -> Option<String> {
    variable.strip_prefix("REFLECT_").map(|rest| format!("PLUGLY_REFLECT_MEMORY_{rest}"))
}

pub fn short_spelling(variable: &str) -> String {
    variable
        .strip_prefix("PLUGLY_REFLECT_MEMORY_")
        .map_or_else(|| variable.to_owned(), |rest| format!("REFLECT_{rest}"))
}

#[derive(Clone, PartialEq)]
pub enum Source {
    Default,
    Policy { origin: String, line: usize },
    Variable(String),
    Flag(&'static str),
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("default"),
            Self::Policy { origin, line } => write!(f, "{origin}:{line}"),
            Self::Variable(name) => f.write_str(name),
            Self::Flag(flag) => f.write_str(flag),
        }
    }
}

/// What the command line says about settings.
#[derive(Clone, Default)]
pub struct Flags {
    pub sandbox: Option<PathBuf>,
    pub policy: Option<String>,
    pub writer: Option<WriterKind>,
    pub dry_run: bool,
}

impl Flags {
    /// The global flags again, for a child that must see the same settings from another folder.
    pub fn global_arguments(&self) -> Vec<String> {
        let absolute = |path: &std::path::Path| platform::absolute(path).display().to_string();
        let sandbox = self.sandbox.iter().flat_map(|folder| ["--sandbox".into(), absolute(folder)]);
        let policy =
            self.policy.iter().map(|name| if Policy::is_preset(name) { name.clone() } else { absolute(name.as_ref()) });
        sandbox.chain(policy.flat_map(|policy| ["--policy".into(), policy])).collect()
    }
}

/// Loading never fails: a bad value keeps its default and is listed in `problems`, so that the
/// caller can still find the state folder and record why it stopped.
pub struct Config {
    pub settings: Settings,
    pub flags: Flags,
    pub secrets: Vec<SecretRule>,
    pub cues: CueLists,
    pub problems: Vec<String>,
    sources: BTreeMap<&'static str, Source>,
}

impl Config {
    pub fn load(flags: Flags) -> Self {
        let lossy = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let environment = std::env::vars_os().map(|(name, value)| (lossy(name), lossy(value))).collect();
        Self::load_with(flags, &environment)
    }

    pub fn load_with(flags: Flags, environment: &BTreeMap<String, String>) -> Self {
        let mut config = Self::defaults(flags);
        config.apply_flags();
        config.apply_environment(environment);
        config.apply_policies();
        if config.settings.writer == WriterKind::Command && config.settings.command.0.is_empty() {
            config.problems.push("the `command` writer needs a program: set REFLECT_DRAIN_COMMAND or `command`".into());
        }
        if config.settings.timeout.is_zero() {
            config.problems.push(format!("{}: `timeout` must be above 0", config.source("timeout")));
        }
        config
    }

    pub fn defaults(flags: Flags) -> Self {
        Self {
            settings: Settings::default(),
            flags,
            secrets: Vec::new(),
            cues: CueLists::default(),
            problems: Vec::new(),
            sources: BTreeMap::new(),
        }
    }

    pub fn source(&self, key: &str) -> &Source {
        self.sources.get(key).unwrap_or(&Source::Default)
    }

    /// For commands that must not act on settings that are not what the user meant.
    pub fn require_valid(&self) -> anyhow::Result<()> {
        anyhow::ensure!(self.problems.is_empty(), "{}", self.problems.join("; "));
        Ok(())
    }

    /// Sources are applied strongest first; a weaker one is checked and then discarded.
    fn assign(&mut self, key: &str, value: &Raw, source: Source) {
        let Some(declaration) = DECLARATIONS.iter().find(|declaration| declaration.key == key) else {
            let bare = key.trim_start_matches("reflect_").trim_start_matches("drain_");
            let keys = DECLARATIONS.iter().map(|declaration| declaration.key).chain(["secret", "cues"]);
            let closest = nearest(bare, keys).map(|(_, key)| key).unwrap_or_default();
            return self.problems.push(format!("{source}: unknown key `{key}`; did you mean `{closest}`?"));
        };
        let overridden = self.sources.contains_key(key);
        let target = if overridden { &mut self.settings.clone() } else { &mut self.settings };
        if let Err(expected) = (declaration.set)(target, value) {
            let written = match value {
                Raw::Text(text) => text.clone(),
                Raw::List(items) => items.join(", "),
            };
            let written = text::shorten(&text::one_line(&written), 200);
            self.problems.push(format!("{source}: `{written}` is not valid for `{key}`: {expected}"));
        }
        self.sources.entry(declaration.key).or_insert(source);
    }

    fn apply_flags(&mut self) {
        if let Some(folder) = self.flags.sandbox.as_deref().map(platform::absolute) {
            self.settings.state_dir = folder.join("state");
            self.settings.global_learnings_path = folder.join("learnings");
            self.sources.extend(["state_dir", "global_learnings_path"].map(|key| (key, Source::Flag("--sandbox"))));
        }
        if let Some(writer) = self.flags.writer {
            self.assign("writer", &Raw::Text(writer.name().into()), Source::Flag("--writer"));
        }
        if self.flags.dry_run {
            self.assign("dry_run", &Raw::Text("on".into()), Source::Flag("--dry-run"));
        }
    }

    fn apply_environment(&mut self, environment: &BTreeMap<String, String>) {
        for (name, value) in environment {
            let short = short_spelling(name);
            let shadowed = long_spelling(name).is_some_and(|long| environment.contains_key(&long));
            if shadowed || value.trim().is_empty() {
                continue;
            }
            match DECLARATIONS.iter().find(|declaration| declaration.variable == short) {
                Some(declaration) => {
                    self.assign(declaration.key, &Raw::Text(value.clone()), Source::Variable(name.clone()))
                }
                None if short.starts_with("REFLECT_DRAIN_") => self.report_misspelt(name, &short),
                None => {}
            }
        }
    }

    /// Only a near miss counts, since reflect has variables of its own under the same prefix.
    fn report_misspelt(&mut self, name: &str, short: &str) {
        if let Some((..=2, meant)) = nearest(short, DECLARATIONS.iter().map(|declaration| declaration.variable)) {
            self.problems.push(format!("{name}: unknown variable; did you mean {meant}?"));
        }
    }

    fn apply_policies(&mut self) {
        let own = Policy::from_file(&self.settings.state_dir.join("drain.toml")).map(Option::unwrap_or_default);
        let mut own = self.or_report(own);
        self.secrets = std::mem::take(&mut own.secrets);
        let Some(name) = self.flags.policy.clone() else { return self.apply_policy(own) };

        // `--policy` replaces drain.toml, but trying a preset must not undo a privacy rule.
        let mut kept = Self::defaults(Flags::default());
        kept.apply_policy(own);
        self.problems.append(&mut kept.problems);
        let chosen = self.or_report(Policy::named(&name));
        self.apply_policy(chosen);
        if !kept.settings.exclude.is_empty() {
            self.sources.insert("exclude", kept.source("exclude").clone());
            self.settings.exclude.append(&mut kept.settings.exclude);
        }
    }

    fn apply_policy(&mut self, policy: Policy) {
        for Assignment { key, value, source } in policy.assignments {
            self.assign(&key, &value, source);
        }
        self.secrets.extend(policy.secrets);
        self.cues = policy.cues;
    }

    fn or_report(&mut self, policy: anyhow::Result<Policy>) -> Policy {
        policy.unwrap_or_else(|error| {
            self.problems.push(format!("{error:#}"));
            Policy::default()
        })
    }
}
