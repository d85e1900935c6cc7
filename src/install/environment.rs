//! How the timer and the hooks call this binary, so that they see the settings that the user sees.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::app::App;
use crate::base::{Named, platform};
use crate::config::{DECLARATIONS, Harness, Source, short_spelling};

/// What is true of this shell now, and would be a trap if it stuck.
const PASSING: [&str; 4] = [
    "REFLECT_DISABLED",
    "REFLECT_NESTED",
    "REFLECT_DRAIN_DRY_RUN",
    "REFLECT_HARNESS",
];

/// Where the writer's requests go. Without them the timer would send text to another place.
const ROUTING: [&str; 8] = [
    "ANTHROPIC_BASE_URL",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "NODE_EXTRA_CA_CERTS",
    "OLLAMA_HOST",
];
const CREDENTIAL_WORDS: [&str; 7] = [
    "KEY",
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "AUTH",
    "DSN",
    "CREDENTIALS",
];

const SYSTEM_FOLDERS: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];

/// A hook inherits these from the agent, or has no use for them. It needs the rest, since the drain
/// that it starts must have the timer's writer, caps and exclusions.
const TIMER_ONLY: [&str; 3] = ["HOME", "PATH", "REFLECT_DRAIN_HARNESSES"];

pub struct Invocation {
    pub binary: PathBuf,
    /// The binary and its global flags.
    pub words: Vec<String>,
    pub environment: BTreeMap<String, String>,
}

impl Invocation {
    /// Also returns the names of the variables that were left out as possible credentials.
    pub fn current(app: &App, harnesses: &BTreeSet<Harness>) -> Result<(Self, Vec<String>)> {
        let binary = stable_path(env::current_exe().context("cannot find this binary")?);
        let program = binary
            .to_str()
            .context("the path of this binary is not UTF-8")?
            .to_owned();
        let (mut environment, withheld) = carried(app);
        environment.insert("HOME".into(), platform::home().display().to_string());
        environment.insert("PATH".into(), timer_path(app));
        if !harnesses
            .iter()
            .eq(BTreeSet::from_iter(&app.settings().harnesses))
        {
            environment.insert(
                "REFLECT_DRAIN_HARNESSES".into(),
                harnesses
                    .iter()
                    .map(|harness| harness.name())
                    .collect::<Vec<_>>()
                    .join(","),
            );
        }
        let words: Vec<_> = [program]
            .into_iter()
            .chain(app.config.flags.global_arguments())
            .collect();
        for text in words.iter().chain(environment.values()) {
            ensure!(
                !text.contains(char::is_control),
                "{text:?} holds a control character, which no timer can be given"
            );
        }
        Ok((
            Self {
                binary,
                words,
                environment,
            },
            withheld,
        ))
    }

    /// For `sh`, with every variable.
    pub fn for_timer(&self) -> String {
        self.shell(|_| true)
    }

    pub fn for_hook(&self) -> String {
        self.shell(|name| !TIMER_ONLY.contains(&name) && !is_harness_folder(name))
    }

    fn shell(&self, wanted: impl Fn(&str) -> bool) -> String {
        let quote = |text: &String| shlex::try_quote(text).unwrap_or_default().into_owned();
        let variables = self.environment.iter().filter(|(name, _)| wanted(name));
        let assignments = variables.map(|(name, value)| format!("{name}={}", quote(value)));
        assignments
            .chain(self.words.iter().map(quote))
            .collect::<Vec<_>>()
            .join(" ")
    }
}

/// A package manager's link on PATH outlives the versioned file that it points to.
fn stable_path(binary: PathBuf) -> PathBuf {
    let on_path = platform::find_program("reflect-drain", &platform::search_path());
    on_path
        .filter(|link| link.canonicalize().ok() == binary.canonicalize().ok())
        .unwrap_or(binary)
}

fn is_harness_folder(variable: &str) -> bool {
    Harness::ALL
        .iter()
        .any(|harness| harness.folder_variable() == variable)
}

fn carried(app: &App) -> (BTreeMap<String, String>, Vec<String>) {
    let (mut kept, mut withheld) = (BTreeMap::new(), Vec::new());
    for (name, value) in env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
    {
        let short = short_spelling(&name);
        let declared = DECLARATIONS
            .iter()
            .find(|declaration| declaration.variable == short);
        let is_folder = is_harness_folder(&name);
        let is_wanted = match declared {
            Some(declaration) => {
                *app.config.source(declaration.key) == Source::Variable(name.clone())
            }
            None => short.starts_with("REFLECT_") || is_folder || ROUTING.contains(&name.as_str()),
        };
        let is_name = name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !is_wanted || !is_name || value.is_empty() || PASSING.contains(&short.as_str()) {
            continue;
        }
        let path_setting = declared.filter(|declaration| declaration.is_folder());
        let assignment = format!("{name}={value}");
        let sounds_secret =
            declared.is_none() && name.split('_').any(|word| CREDENTIAL_WORDS.contains(&word));
        if let Some(declaration) = path_setting {
            kept.insert(
                short,
                (declaration.get)(app.settings())
                    .as_str()
                    .unwrap_or_default()
                    .to_owned(),
            );
        } else if sounds_secret || app.scrubber.clean(&assignment) != assignment {
            withheld.push(name);
        } else if is_folder {
            kept.insert(
                name,
                platform::absolute(value.as_ref()).display().to_string(),
            );
        } else {
            kept.insert(short, value);
        }
    }
    withheld.sort();
    (kept, withheld)
}

/// The folders of the programs that a drain runs, in this shell's order, then the system's.
fn timer_path(app: &App) -> String {
    let (search, settings) = (platform::search_path(), app.settings());
    let programs = [
        settings.writer.program(settings),
        settings.reflect_bin.as_deref(),
    ]
    .into_iter()
    .flatten();
    // `claude` from npm may be a script for `node`.
    let programs = programs.chain([
        &settings.claude_bin,
        "node",
        "plugly-reflect-memory",
        "reflect",
        "qmd",
    ]);
    let found: Vec<_> = programs
        .filter_map(|program| platform::find_program(program, &search))
        .collect();
    let is_needed = |folder: &&str| {
        found
            .iter()
            .any(|program| program.parent() == Some(folder.as_ref()))
    };
    let local = platform::home().join(".local/bin").display().to_string();
    let mut seen = BTreeSet::new();
    let folders = search
        .split(':')
        .filter(is_needed)
        .chain([local.as_str()])
        .chain(SYSTEM_FOLDERS);
    folders
        .filter(|folder| seen.insert(*folder))
        .collect::<Vec<_>>()
        .join(":")
}
