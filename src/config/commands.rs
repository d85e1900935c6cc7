//! What guards know about programs: which have subcommands, and which run another command.
//! `policies/commands.toml` has the built-in lists, and says what each is for.

use serde::Deserialize;

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CommandLists {
    pub subcommands: Vec<String>,
    pub switches: Vec<String>,
    pub tasks: Vec<String>,
    pub plumbing: Vec<String>,
    pub wrappers: Vec<Wrapper>,
}

/// A command that runs the command which follows it, such as `sudo` or `uv run`.
#[derive(Clone, Deserialize)]
#[serde(from = "WrittenWrapper")]
pub struct Wrapper {
    pub command: String,
    pub value_options: Vec<String>,
    pub line_options: Vec<String>,
    pub idle_options: Vec<String>,
    pub operands: usize,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a wrapper is a command such as \"uv run\", or a table with `command` and any of \
                 `value_options`, `line_options`, `idle_options` and `operands`"
)]
enum WrittenWrapper {
    Command(String),
    Table {
        command: String,
        #[serde(default)]
        value_options: Vec<String>,
        #[serde(default)]
        line_options: Vec<String>,
        #[serde(default)]
        idle_options: Vec<String>,
        #[serde(default)]
        operands: usize,
    },
}

impl From<WrittenWrapper> for Wrapper {
    fn from(written: WrittenWrapper) -> Self {
        match written {
            WrittenWrapper::Command(command) => Self {
                command,
                value_options: Vec::new(),
                line_options: Vec::new(),
                idle_options: Vec::new(),
                operands: 0,
            },
            WrittenWrapper::Table {
                command,
                value_options,
                line_options,
                idle_options,
                operands,
            } => Self {
                command,
                value_options,
                line_options,
                idle_options,
                operands,
            },
        }
    }
}

impl CommandLists {
    /// Returns the built-in lists, each followed by the user's additions in `self`.
    pub fn with_built_in(&self) -> Self {
        let mut all: Self = toml::from_str(include_str!("../../policies/commands.toml"))
            .expect("the built-in commands parse");
        all.subcommands.extend_from_slice(&self.subcommands);
        all.switches.extend_from_slice(&self.switches);
        all.tasks.extend_from_slice(&self.tasks);
        all.plumbing.extend_from_slice(&self.plumbing);
        all.wrappers.extend_from_slice(&self.wrappers);
        all
    }
}
