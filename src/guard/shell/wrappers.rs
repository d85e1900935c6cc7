//! Finds the command that a wrapper program, such as `sudo`, `env` or `sh -c`, runs.

use super::base_name;

/// What a wrapper runs: another command, a shell line, or nothing.
pub enum Wrapped<'a> {
    Command(&'a [String]),
    Line(&'a str),
    Nothing,
}

struct Wrapper {
    program: &'static str,
    /// The short options that take a value.
    short_value_options: &'static str,
    long_value_options: &'static [&'static str],
    /// The short options that make the wrapper run no command.
    no_command_options: &'static str,
    /// How many positional arguments of the wrapper's own come before the command.
    operands: usize,
}

const PLAIN: Wrapper = Wrapper {
    program: "",
    short_value_options: "",
    long_value_options: &[],
    no_command_options: "",
    operands: 0,
};

#[rustfmt::skip]
const WRAPPERS: [Wrapper; 9] = [
    Wrapper { program: "sudo", short_value_options: "CDghpRrTtUu", no_command_options: "elv",
              long_value_options: &["chdir", "chroot", "close-from", "command-timeout", "group", "host", "prompt", "role", "type", "user"], ..PLAIN },
    Wrapper { program: "env", short_value_options: "aCPu", long_value_options: &["argv0", "chdir", "unset"], ..PLAIN },
    Wrapper { program: "timeout", short_value_options: "ks", long_value_options: &["kill-after", "signal"], operands: 1, ..PLAIN },
    Wrapper { program: "time", short_value_options: "fo", long_value_options: &["format", "output"], ..PLAIN },
    Wrapper { program: "xargs", short_value_options: "adEIJLnPRSs",
              long_value_options: &["arg-file", "delimiter", "max-args", "max-chars", "max-procs", "process-slot-var"], ..PLAIN },
    Wrapper { program: "nice", short_value_options: "n", long_value_options: &["adjustment"], ..PLAIN },
    Wrapper { program: "nohup", ..PLAIN },
    Wrapper { program: "exec", short_value_options: "a", ..PLAIN },
    Wrapper { program: "command", no_command_options: "vV", ..PLAIN },
];

const SHELLS: [&str; 5] = ["sh", "bash", "zsh", "dash", "ksh"];

pub fn wrapped(words: &[String]) -> Wrapped<'_> {
    let Some((program, arguments)) = words.split_first() else {
        return Wrapped::Nothing;
    };
    let program = base_name(program);
    if SHELLS.contains(&program) {
        return script(arguments).map_or(Wrapped::Nothing, Wrapped::Line);
    }
    let wrapper = WRAPPERS.iter().find(|wrapper| wrapper.program == program);
    let command = wrapper.and_then(|wrapper| wrapper.command(arguments));
    command.map_or(Wrapped::Nothing, Wrapped::Command)
}

impl Wrapper {
    fn command<'a>(&self, arguments: &'a [String]) -> Option<&'a [String]> {
        let mut rest = arguments;
        while let Some(option) = rest.first()?.strip_prefix('-') {
            rest = &rest[1..];
            let value_follows = match option.strip_prefix('-') {
                Some("") => break,
                Some(name) => self.long_value_options.contains(&name),
                None => self.value_follows(option)?,
            };
            if value_follows {
                rest = rest.get(1..)?;
            }
        }
        rest = rest.get(self.operands..)?;
        // `env` and `sudo` take variables before the command.
        let program = rest.iter().position(|word| !word.contains('='))?;
        Some(&rest[program..])
    }

    /// Whether a cluster of short options, such as `-Eu`, takes the next argument as its value.
    /// `None` if one of the options makes the wrapper run no command.
    fn value_follows(&self, cluster: &str) -> Option<bool> {
        for (position, letter) in cluster.char_indices() {
            if self.no_command_options.contains(letter) {
                return None;
            }
            if self.short_value_options.contains(letter) {
                return Some(position + 1 == cluster.len());
            }
        }
        Some(false)
    }
}

/// The line that a shell is given with `-c`.
fn script(arguments: &[String]) -> Option<&str> {
    let mut has_c = false;
    let mut words = arguments.iter();
    loop {
        let word = words.next()?;
        if !word.starts_with(['-', '+']) {
            return has_c.then_some(word);
        }
        let is_cluster = !word.starts_with("--");
        has_c |= is_cluster && word.contains('c');
        if (is_cluster && word.ends_with(['o', 'O'])) || word == "--rcfile" {
            words.next();
        }
    }
}
