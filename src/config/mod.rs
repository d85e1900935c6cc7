//! Resolves settings: flag, then environment, then policy file, then the built-in default.
//! Nothing is read from the working directory.

mod budget;
pub mod choice;
pub mod commands;
mod edit;
mod names;
pub mod nested;
mod policy;
mod price;
mod reference;
mod settings;
mod table;
pub mod value;
mod writers;

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};

use crate::project::exclusion::ProjectGlob;
use crate::sys::platform;
pub use budget::Budget;
pub use choice::{Billing, HarnessKind, Review, WriterKind, nearest};
use commands::CommandLists;
pub use edit::with_setting;
use names::misspelt;
pub use names::{declaration_of, long_spelling, short_spelling};
use policy::{Assignment, Policy};
pub use policy::{CueLists, MAX_POLICY_BYTES, SecretRule};
pub use price::{Price, is_of_family};
pub use reference::schema;
pub use settings::{DECLARATIONS, Declaration, Settings};
pub use value::{Dollars, SearchModel, Share};
use value::{ParseResult, RawSetting};

/// The name of the default policy file, in the state folder.
const DEFAULT_POLICY_FILE: &str = "drain.toml";

/// The environment variable with the hub's URL. The URL holds a password, so it is not a setting:
/// no policy file has it, and nothing shows it.
pub const HUB_URL: &str = "REFLECT_DRAIN_HUB_URL";

/// The settings that are still taken from `drain.toml` when a preset or another policy is in use.
/// They decide where text goes, and what that costs.
const PRIVACY_KEYS: [&str; 6] = [
    "writer",
    "writer_for",
    "command",
    "codex_model",
    "prices",
    "exclude",
];

/// Where a setting's value came from.
#[derive(Clone, PartialEq)]
pub enum Source {
    Default,
    Policy { origin: String, line: usize },
    Variable(String),
    Flag(&'static str),
    Hub,
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("default"),
            Self::Policy { origin, line } => write!(f, "{origin}:{line}"),
            Self::Variable(name) => f.write_str(name),
            Self::Flag(flag) => f.write_str(flag),
            Self::Hub => f.write_str("the hub"),
        }
    }
}

/// The command-line flags that affect settings.
#[derive(Clone, Default)]
pub struct Flags {
    pub sandbox: Option<PathBuf>,
    pub policy: Option<String>,
    pub writer: Option<String>,
    pub dry_run: bool,
}

impl Flags {
    /// Returns the global flags as arguments, for a child process that must see the same settings
    /// from another working directory.
    pub fn global_arguments(&self) -> Vec<String> {
        let absolute = |path: &Path| platform::absolute(path).display().to_string();
        let mut arguments = Vec::new();
        if let Some(folder) = &self.sandbox {
            arguments.extend(["--sandbox".into(), absolute(folder)]);
        }
        if let Some(policy) = &self.policy {
            arguments.push("--policy".into());
            if Policy::is_preset(policy) {
                arguments.push(policy.clone());
            } else {
                arguments.push(absolute(policy.as_ref()));
            }
        }
        arguments
    }
}

/// The resolved settings, with their sources and problems. Loading never fails: a bad value keeps
/// its default and is listed in `problems`, so that the caller can still find the state folder and
/// record why it stopped.
#[derive(Default)]
pub struct Config {
    pub settings: Settings,
    pub flags: Flags,
    /// The hub's URL, from the variable [`HUB_URL`].
    pub hub_url: Option<String>,
    pub secrets: Vec<SecretRule>,
    pub cues: CueLists,
    /// The user's additions to the built-in lists.
    pub commands: CommandLists,
    pub problems: Vec<String>,
    /// Warnings about values that are valid but may not do what the user meant.
    pub warnings: Vec<String>,
    /// The path at which `drain.toml` was looked for. A `state_dir` in that file does not change
    /// it.
    pub default_policy_path: PathBuf,
    sources: BTreeMap<&'static str, Source>,
}

/// Returns the `exclude` rules in the text of a policy file, or none if the text cannot be parsed.
pub fn exclude_rules_in(file: &Path, text: &str) -> Vec<ProjectGlob> {
    let mut config = Config::default();
    config.apply_policy(Policy::parse(&file.display().to_string(), text).unwrap_or_default());
    config.settings.exclude
}

impl Config {
    pub fn load(flags: Flags) -> Self {
        let lossy = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let environment = std::env::vars_os()
            .map(|(name, value)| (lossy(name), lossy(value)))
            .collect();
        Self::load_with(flags, &environment)
    }

    pub fn load_with(flags: Flags, environment: &BTreeMap<String, String>) -> Self {
        let mut config = Self {
            flags,
            ..Self::default()
        };
        config.apply_flags();
        config.writer_overrides_routing();
        config.apply_environment(environment);
        config.writer_overrides_routing();
        config.apply_policies(environment);
        config.finish();
        config
    }

    /// Applies the implied settings and runs the checks that need every source to have been
    /// applied.
    fn finish(&mut self) {
        self.choose_command_if_given();
        for rule in &self.settings.exclude {
            self.warnings.extend(rule.warning());
        }
        for rule in &self.secrets {
            self.warnings.extend(rule.warning());
        }
        self.check_writers();
        let settings = &self.settings;
        for (key, span) in [
            ("timeout", settings.timeout),
            ("hub_timeout", settings.hub_timeout),
        ] {
            if span.is_zero() {
                let problem = format!("{}: `{key}` must be above 0", self.source(key));
                self.problems.push(problem);
            }
        }
    }

    pub fn source(&self, key: &str) -> &Source {
        self.sources.get(key).unwrap_or(&Source::Default)
    }

    /// Returns the source of `key`, if a line in `file` could not override that source.
    pub fn source_overriding(&self, file: &Path, key: &str) -> Option<&Source> {
        match self.source(key) {
            Source::Default => None,
            Source::Policy { origin, .. } if Path::new(origin) == file => None,
            source => Some(source),
        }
    }

    /// Sets `harnesses` to the harnesses that `install` hooks, unless the setting was given.
    pub fn default_to_hooked_harnesses(&mut self, hooked: Vec<HarnessKind>) {
        if !self.sources.contains_key("harnesses") {
            self.settings.harnesses = hooked;
            self.sources.insert("harnesses", Source::Flag("--harness"));
        }
    }

    /// Returns the policy file to edit: the file that `--policy` names, or else `drain.toml`.
    pub fn file_to_edit(&self) -> anyhow::Result<PathBuf> {
        match &self.flags.policy {
            Some(name) if Policy::is_preset(name) => {
                anyhow::bail!("`{name}` is a preset, and only a file can be changed")
            }
            Some(file) => Ok(file.into()),
            None => Ok(self.default_policy_path.clone()),
        }
    }

    /// Whether a writer started this process, directly or indirectly.
    pub fn is_nested(&self) -> bool {
        !self.settings.nested.is_empty()
    }

    /// Returns the source of the setting that switches everything off, if one does.
    pub fn kill_switch(&self) -> Option<&Source> {
        if self.settings.disabled {
            Some(self.source("disabled"))
        } else if self.is_nested() {
            Some(self.source("nested"))
        } else {
            None
        }
    }

    /// Whether the kill switch is in this process's own environment, and not in a file.
    pub fn is_disabled_by_variable(&self) -> bool {
        self.settings.disabled && matches!(self.source("disabled"), Source::Variable(_))
    }

    /// Fails if any setting has a problem. For commands that must not act on settings that the user
    /// did not mean.
    pub fn require_valid(&self) -> anyhow::Result<()> {
        anyhow::ensure!(self.problems.is_empty(), "{}", self.problems.join("; "));
        Ok(())
    }

    /// Sets `key` from `source`, or records a problem. Sources are applied strongest first, so a
    /// later value is validated and then discarded. Only `exclude` rules accumulate.
    pub fn assign(&mut self, key: &str, value: &RawSetting, source: Source) {
        let declaration = match declaration_of(key) {
            Ok(declaration) => declaration,
            Err(unknown) => {
                self.problems.push(format!("{source}: {unknown}"));
                return;
            }
        };
        if let Err(expected) = self.set(declaration, value, &source) {
            let refusal = declaration.invalid_value_message(value, &expected);
            self.problems.push(format!("{source}: {refusal}"));
        }
        self.sources.entry(declaration.key).or_insert(source);
    }

    fn set(
        &mut self,
        declaration: &Declaration,
        value: &RawSetting,
        source: &Source,
    ) -> ParseResult<()> {
        if let RawSetting::Text(text) = value
            && declaration.takes_as_folder(text)
            && matches!(source, Source::Policy { .. })
        {
            value::require_absolute_path(text)?;
        }
        if !self.sources.contains_key(declaration.key) {
            return (declaration.set)(&mut self.settings, value);
        }
        let mut weaker = self.settings.clone();
        (declaration.set)(&mut weaker, value)?;
        if declaration.key == "exclude" {
            self.settings.exclude.append(&mut weaker.exclude);
        }
        Ok(())
    }

    fn apply_flags(&mut self) {
        if let Some(folder) = self.flags.sandbox.as_deref().map(platform::absolute) {
            self.settings.state_dir = folder.join("state");
            self.settings.global_learnings_path = folder.join("learnings");
            for key in ["state_dir", "global_learnings_path"] {
                self.sources.insert(key, Source::Flag("--sandbox"));
            }
        }
        if let Some(writer) = self.flags.writer.clone() {
            let source = Source::Flag("--writer");
            self.assign("writer", &RawSetting::Text(writer), source);
        }
        if self.flags.dry_run {
            let source = Source::Flag("--dry-run");
            self.assign("dry_run", &RawSetting::Text("on".into()), source);
        }
    }

    fn apply_environment(&mut self, environment: &BTreeMap<String, String>) {
        for (name, value) in environment {
            let short = short_spelling(name);
            let shadowed = long_spelling(name).is_some_and(|long| environment.contains_key(&long));
            if shadowed || value.trim().is_empty() {
                continue;
            }
            if short == HUB_URL {
                // A sandbox must not send its notes to the real hub.
                self.hub_url = self.flags.sandbox.is_none().then(|| value.clone());
            } else if let Some(declaration) =
                DECLARATIONS.iter().find(|known| known.variable == short)
            {
                let source = Source::Variable(name.clone());
                self.assign(declaration.key, &RawSetting::Text(value.clone()), source);
            } else if let Some(meant) = misspelt(&short) {
                let problem = format!("{name}: unknown variable; did you mean {meant}?");
                self.problems.push(problem);
            }
        }
    }

    /// Applies the policy files. The first is applied in full. The others supply only their privacy
    /// rules, which trying a preset or a sandbox must not undo.
    fn apply_policies(&mut self, environment: &BTreeMap<String, String>) {
        self.default_policy_path = self.settings.state_dir.join(DEFAULT_POLICY_FILE);
        let mut folders = vec![self.settings.state_dir.clone()];
        if self.flags.sandbox.is_some() {
            let mut outside = Self::default();
            outside.apply_environment(environment);
            folders.push(outside.settings.state_dir);
            folders.dedup();
        }
        let mut policies = Vec::new();
        if let Some(chosen) = &self.flags.policy {
            policies.push(Policy::named(chosen));
        }
        for folder in folders {
            let own = Policy::from_file(&folder.join(DEFAULT_POLICY_FILE));
            policies.push(own.map(Option::unwrap_or_default));
        }
        for (position, policy) in policies.into_iter().enumerate() {
            match policy {
                Ok(policy) if position == 0 => self.apply_policy(policy),
                Ok(policy) => self.apply_privacy_rules(policy),
                Err(error) => {
                    self.problems.push(format!("{error:#}"));
                    if position == 0 {
                        let chosen = self.flags.policy.as_ref().map(PathBuf::from);
                        self.apply_policy(Policy::salvaged(
                            chosen.as_ref().unwrap_or(&self.default_policy_path),
                        ));
                    }
                }
            }
            self.writer_overrides_routing();
        }
    }

    /// Applies only the parts of a policy that decide where text may go: its writer settings, its
    /// secret rules and its exclusions.
    fn apply_privacy_rules(&mut self, mut policy: Policy) {
        let is_kept = |assignment: &mut Assignment| PRIVACY_KEYS.contains(&assignment.key.as_str());
        for Assignment { key, value, source } in policy.assignments.extract_if(.., is_kept) {
            self.assign(&key, &value, source);
        }
        let mut other = Self::default();
        other.apply_policy(policy);
        self.problems.append(&mut other.problems);
        self.secrets.append(&mut other.secrets);
    }

    fn apply_policy(&mut self, policy: Policy) {
        let mut keys = HashSet::new();
        for Assignment { key, value, source } in policy.assignments {
            if !keys.insert(key.clone()) && key != "exclude" {
                self.warnings.push(format!(
                    "{source}: `{key}` is set twice, in two spellings, and this line has no effect"
                ));
            }
            self.assign(&key, &value, source);
        }
        self.secrets.extend(policy.secrets);
        self.cues = policy.cues;
        self.commands = policy.commands;
    }
}

impl Source {
    /// Says that the setting with this source has switched everything off.
    pub fn switched_off_message(&self) -> String {
        format!("switched off by {self}")
    }
}
