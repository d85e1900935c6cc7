//! A guard's command pattern: a program name, and globs that its arguments must match in order.

use serde::{Deserialize, Serialize};

use super::shell::base_name;

const MAX_JOINED_IN_A_CALL: usize = 6;
const MAX_JOINED_IN_A_PATTERN: usize = 3;

/// A parsed command pattern, such as `git push --force*`.
#[derive(Clone, Serialize, Deserialize)]
pub struct CommandPattern {
    pub written: String,
    pub program: String,
    globs: Vec<String>,
}

impl CommandPattern {
    /// Parses and validates a command pattern. The error says what is wrong with the pattern.
    pub fn new(written: &str) -> Result<Self, String> {
        if let Some(operator) = outside_quotes(written)
            .chars()
            .find(|c| ";|&<>#".contains(*c))
        {
            return Err(format!(
                "it must be one command; put a `{operator}` that is text in quotes"
            ));
        }
        let words = shlex::split(written).ok_or("a quote is not closed")?;
        let (program, globs) = words.split_first().ok_or("it names no program")?;
        let program = base_name(program);
        let is_in_a_name = |c: char| c.is_alphanumeric() || "._+-".contains(c);
        if program.is_empty() || program.starts_with('-') || !program.chars().all(is_in_a_name) {
            return Err("it must begin with the plain name of one program".into());
        }
        for glob in globs {
            if glob.ends_with(',') {
                return Err(
                    "no space may follow a comma; write `{a,b}`, or several patterns".into(),
                );
            }
            fast_glob::validate(glob).map_err(|error| error.to_string())?;
        }
        Ok(Self {
            written: written.to_owned(),
            program: program.to_owned(),
            globs: globs.to_vec(),
        })
    }

    pub fn matches(&self, words: &[String]) -> bool {
        let Some((program, arguments)) = words.split_first() else {
            return false;
        };
        if base_name(program) != self.program {
            return false;
        }
        // Each glob consumes the arguments up to its first match.
        let mut rest = arguments;
        for glob in &self.globs {
            if has_joined_options(arguments, glob) {
                continue;
            }
            let Some(found) = rest.iter().position(|argument| {
                glob_matches_argument(glob, argument) || has_option(argument, glob)
            }) else {
                return false;
            };
            // An argument of joined options, such as `-uf`, may match the next glob too.
            let is_used_up = glob_matches_argument(glob, &rest[found]);
            rest = &rest[found + usize::from(is_used_up)..];
        }
        true
    }
}

/// Returns the letters of a word of joined short options, such as `-uf`. A word with more than
/// `most` letters is taken for a long option and gives `None`.
fn option_letters(word: &str, most: usize) -> Option<&str> {
    let letters = word.strip_prefix('-')?;
    let is_plain = letters.bytes().all(|byte| byte.is_ascii_alphanumeric());
    (is_plain && letters.len() <= most).then_some(letters)
}

/// Whether the glob matches one of the short options that are joined in the argument.
fn has_option(argument: &str, glob: &str) -> bool {
    let mut letters = option_letters(argument, MAX_JOINED_IN_A_CALL)
        .unwrap_or_default()
        .chars();
    letters.any(|letter| glob_matches_argument(glob, &format!("-{letter}")))
}

/// Whether the glob is a word of joined options, such as `-rf`, and the arguments include all of
/// those options in any order.
fn has_joined_options(arguments: &[String], glob: &str) -> bool {
    let Some(wanted) = option_letters(glob, MAX_JOINED_IN_A_PATTERN).filter(|it| it.len() > 1)
    else {
        return false;
    };
    let given = String::from_iter(
        arguments
            .iter()
            .filter_map(|it| option_letters(it, MAX_JOINED_IN_A_CALL)),
    );
    wanted.chars().all(|letter| given.contains(letter))
}

fn outside_quotes(written: &str) -> String {
    let mut outside = String::new();
    let mut open_quote = None;
    let mut chars = written.chars();
    while let Some(c) = chars.next() {
        if c == '\\' && open_quote != Some('\'') {
            // A character escaped by a backslash counts as quoted.
            chars.next();
            continue;
        }
        match open_quote {
            Some(quote) if c == quote => open_quote = None,
            Some(_) => {}
            None if c == '\'' || c == '"' => open_quote = Some(c),
            None => outside.push(c),
        }
    }
    outside
}

fn glob_matches_argument(glob: &str, argument: &str) -> bool {
    // An argument is not a path, so `*` must match slashes and a leading `!` must not negate.
    let as_text = |text: &str| format!(" {}", text.replace('/', "\0"));
    glob == argument || fast_glob::glob_match(as_text(glob), as_text(argument))
}
