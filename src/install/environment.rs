//! How the timer and the hooks call this binary, so that they see the settings that the user sees.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::config::{Config, DECLARATIONS, HUB_URL, Settings, Source, short_spelling};
use crate::drain::writer::{self, routing};
use crate::scrub::Scrubber;
use crate::session::harness::{self, Harness};
use crate::sys::{disk, platform};

/// Variables that apply only to the current shell, and would do harm if the timer or hooks kept
/// them.
const TRANSIENT_VARIABLES: [&str; 4] = [
    "REFLECT_DISABLED",
    "REFLECT_NESTED",
    "REFLECT_DRAIN_DRY_RUN",
    "REFLECT_HARNESS",
];

const CREDENTIAL_WORDS: [&str; 9] = [
    "HEADERS",
    "PASSPHRASE",
    "KEY",
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "AUTH",
    "DSN",
    "CREDENTIALS",
];

/// The programs that a drain may run besides its writer. A writer from npm may be a script for
/// `node`.
const HELPERS: [&str; 4] = ["node", "plugly-reflect-memory", "reflect", "qmd"];
const SYSTEM_FOLDERS: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];

/// Variables that are given only to the timer: a hook inherits them from the agent, or has no use
/// for them. A hook needs all the others, since the drain that it starts must have the timer's
/// writer, caps and exclusions.
const TIMER_ONLY: [&str; 3] = ["HOME", "PATH", "REFLECT_DRAIN_HARNESSES"];

/// The command line and environment with which the timer and the hooks run this binary.
#[derive(Clone)]
pub struct Invocation {
    pub binary: PathBuf,
    /// The binary and its global flags.
    pub words: Vec<String>,
    pub environment: BTreeMap<String, String>,
    /// The variables that were left out because they may hold a credential.
    pub withheld: Vec<String>,
}

impl Invocation {
    /// Builds the invocation of this binary with the current shell's settings.
    pub fn current(
        config: &Config,
        scrubber: &Scrubber,
        harnesses: &[&'static dyn Harness],
    ) -> Result<Self> {
        let binary = stable_path(env::current_exe().context("cannot find this binary")?);
        let program = binary
            .to_str()
            .context("the path of this binary is not UTF-8")?;
        let mut words = vec![program.to_owned()];
        words.extend(config.flags.global_arguments());
        let mut invocation = Self {
            binary,
            words,
            environment: BTreeMap::new(),
            withheld: Vec::new(),
        };

        for (name, value) in env::vars_os() {
            if let (Some(name), Some(value)) = (name.to_str(), value.to_str()) {
                invocation.copy_variable(name, value, config, scrubber);
            }
        }
        invocation.withheld.sort();
        let environment = &mut invocation.environment;
        environment.insert("HOME".into(), platform::home().display().to_string());
        environment.insert("PATH".into(), timer_path(&config.settings));
        let names: BTreeSet<_> = harnesses.iter().map(|harness| harness.name()).collect();
        if names != config.settings.harnesses.iter().map(<&str>::from).collect() {
            environment.insert(
                "REFLECT_DRAIN_HARNESSES".into(),
                Vec::from_iter(names).join(","),
            );
        }

        for text in invocation
            .words
            .iter()
            .chain(invocation.environment.values())
        {
            ensure!(
                !text.contains(char::is_control),
                "{text:?} holds a control character, which no timer can be given"
            );
        }
        Ok(invocation)
    }

    /// Copies one of this shell's variables into the invocation, if the timer needs it and it is
    /// not a credential.
    fn copy_variable(&mut self, name: &str, value: &str, config: &Config, scrubber: &Scrubber) {
        let short = short_spelling(name);
        let declared = DECLARATIONS
            .iter()
            .find(|declaration| declaration.variable == short);
        let is_needed = match declared {
            Some(setting) => *config.source(setting.key) == Source::Variable(name.to_owned()),
            None => {
                short.starts_with("REFLECT_")
                    || is_harness_folder(name)
                    || routing::is_routing(name)
            }
        };
        let is_shell_name = name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !is_needed
            || !is_shell_name
            || value.is_empty()
            || TRANSIENT_VARIABLES.contains(&short.as_str())
        {
            return;
        }

        let assignment = format!("{name}={value}");
        // A boolean or the path of a file is not a credential, whatever the variable is called.
        let is_harmless = ["0", "1", "true", "false"].contains(&value)
            || (value.starts_with('/') && Path::new(value).is_file());
        let sounds_secret = declared.is_none()
            && !is_harmless
            && name.split('_').any(|word| CREDENTIAL_WORDS.contains(&word));
        // The timer runs in another folder, so it is given absolute paths.
        let value = if let Some(setting) = declared
            && setting.is_folder()
        {
            let resolved = (setting.get)(&config.settings);
            resolved.as_str().unwrap_or_default().to_owned()
        } else if sounds_secret || short == HUB_URL || scrubber.clean(&assignment) != assignment {
            self.withheld.push(name.to_owned());
            return;
        } else if is_harness_folder(name) {
            platform::absolute(value.as_ref()).display().to_string()
        } else {
            value.to_owned()
        };
        self.environment.insert(short, value);
    }

    /// Returns this invocation with the bare name `reflect-drain`, to be found on PATH, as its
    /// program.
    pub(super) fn by_name(&self) -> Self {
        let mut other = self.clone();
        other.words[0] = "reflect-drain".into();
        other
    }

    /// Returns this invocation with the provider variables from `variables`, which are another
    /// profile's, in place of this shell's.
    pub(super) fn with_provider_of(&self, variables: &BTreeMap<String, String>) -> Self {
        let mut other = self.clone();
        other
            .environment
            .retain(|name, _| !routing::chooses_provider(name));
        let mut provider = variables.clone();
        provider.retain(|name, _| routing::chooses_provider(name));
        other.environment.append(&mut provider);
        other
    }

    /// Returns the timer's command line for `sh`, with `NAME=value` in front for each variable that
    /// was captured. Unlike a hook's command line, it includes HOME, PATH and the harnesses'
    /// folders.
    pub fn for_timer(&self) -> String {
        self.for_shell(self.variables())
    }

    pub fn for_hook(&self) -> String {
        self.for_shell(self.hook_variables())
    }

    fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        let variables = self.environment.iter();
        variables.map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Returns the variables that a hook's command must set, since it does not inherit them from
    /// the agent.
    pub fn hook_variables(&self) -> impl Iterator<Item = (&str, &str)> {
        let is_given = |name| TIMER_ONLY.contains(&name) || is_harness_folder(name);
        self.variables().filter(move |(name, _)| !is_given(name))
    }

    fn for_shell<'a>(&self, variables: impl Iterator<Item = (&'a str, &'a str)>) -> String {
        let quote = |text: &str| shlex::try_quote(text).unwrap_or_default().into_owned();
        let mut parts = Vec::new();
        for (name, value) in variables {
            parts.push(format!("{name}={}", quote(value)));
        }
        parts.extend(self.words.iter().map(|word| quote(word)));
        parts.join(" ")
    }
}

/// Returns the link to `binary` on PATH, or else `binary` itself. A package manager's link outlives
/// the versioned file that it points to.
fn stable_path(binary: PathBuf) -> PathBuf {
    match platform::find_program("reflect-drain", &platform::search_path()) {
        Some(link) if disk::is_same_file(&link, &binary) => link,
        _ => binary,
    }
}

/// Keeps only the variables that choose a profile or a provider.
pub(super) fn login_variables(mut variables: BTreeMap<String, String>) -> BTreeMap<String, String> {
    variables.retain(|name, _| is_harness_folder(name) || routing::chooses_provider(name));
    variables
}

fn is_harness_folder(variable: &str) -> bool {
    harness::ALL
        .iter()
        .any(|harness| harness.folder_variable() == variable)
}

/// Builds the timer's PATH: the folders of the programs that a drain may run, in this shell's
/// order, then `~/.local/bin` and the system's folders.
fn timer_path(settings: &Settings) -> String {
    let search = platform::search_path();
    let mut programs = HELPERS.to_vec();
    programs.extend(settings.reflect_bin.as_deref());
    programs.extend(writer::all().filter_map(|writer| writer.program(settings)));
    let found: Vec<_> = programs
        .iter()
        .filter_map(|program| platform::find_program(program, &search))
        .collect();

    let local = platform::home().join(".local/bin").display().to_string();
    let mut folders: Vec<&str> = search.split(':').collect();
    folders.retain(|folder| {
        found
            .iter()
            .any(|program| program.parent() == Some(Path::new(folder)))
    });
    folders.push(&local);
    folders.extend(SYSTEM_FOLDERS);
    let mut seen = HashSet::new();
    folders.retain(|folder| seen.insert(*folder));
    folders.join(":")
}
