//! A pattern for a command or a tool call: a name, and globs for the arguments.

use serde::{Deserialize, Serialize};

use super::braces;
use super::shell::{SimpleCommand, program_name};
use crate::session::tool_effect::ToolUse;

const MAX_JOINED_IN_A_CALL: usize = 6;
const MAX_JOINED_IN_A_PATTERN: usize = 3;

/// A parsed pattern, such as `git push --force*` or `{go test,make check}`.
#[derive(Clone, Serialize, Deserialize)]
pub struct CallPattern {
    pub written: String,
    /// The pattern matches if any of these does.
    alternatives: Vec<Alternative>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Alternative {
    /// The name of a program or a tool, in which a `*` may stand.
    name: String,
    globs: Vec<String>,
}

impl CallPattern {
    /// Parses and validates a pattern. The error says what is wrong with the pattern.
    pub fn new(written: &str) -> Result<Self, String> {
        for (_, c) in braces::outside_quotes(written) {
            if ";|&<>#".contains(c) {
                return Err(format!(
                    "it must be one command; put a `{c}` that is text in quotes"
                ));
            }
        }
        let mut alternatives = Vec::new();
        for expanded in braces::expand(written)? {
            alternatives.push(Alternative::new(&expanded)?);
        }
        Ok(Self {
            written: written.to_owned(),
            alternatives,
        })
    }

    /// The names of the programs or tools that the pattern is for.
    pub fn names(&self) -> Vec<&str> {
        self.alternatives.iter().map(|it| &*it.name).collect()
    }

    pub fn matches_command(&self, command: &SimpleCommand) -> bool {
        let mut alternatives = self.alternatives.iter();
        alternatives.any(|it| it.matches_command(command))
    }

    /// Whether the tool has the pattern's name, and each glob matches the value of some argument.
    pub fn matches_tool(&self, tool: &ToolUse) -> bool {
        let has_value = |glob: &String| tool.has_value(&|value| glob_matches(glob, value));
        let mut alternatives = self.alternatives.iter();
        alternatives.any(|it| it.has_name(&tool.name) && it.globs.iter().all(has_value))
    }
}

impl Alternative {
    fn new(written: &str) -> Result<Self, String> {
        let words = shlex::split(written).ok_or("a quote is not closed")?;
        let (name, globs) = words.split_first().ok_or("it names no program")?;
        let name = program_name(name);
        let is_in_a_name = |c: char| c.is_alphanumeric() || "._+-*".contains(c);
        let is_too_wide = name.contains('*') && name.matches(char::is_alphanumeric).count() < 2;
        if name.is_empty()
            || name.starts_with('-')
            || is_too_wide
            || !name.chars().all(is_in_a_name)
        {
            return Err("it must begin with the plain name of a program or a tool".into());
        }
        for glob in globs {
            if glob.ends_with(',') {
                return Err("write alternatives as `{a,b}`, or as several patterns".into());
            }
            fast_glob::validate(glob).map_err(|error| error.to_string())?;
        }
        Ok(Self {
            name: name.to_owned(),
            globs: globs.to_vec(),
        })
    }

    fn has_name(&self, name: &str) -> bool {
        self.name == name || (self.name.contains('*') && glob_matches(&self.name, name))
    }

    fn matches_command(&self, command: &SimpleCommand) -> bool {
        if !self.has_name(&command.program) {
            return false;
        }
        let arguments = command.arguments();
        if let Some(places) = &command.subcommand_places
            && let Some((first, others)) = self.globs.split_first()
            && is_plain_word(first)
        {
            return places.iter().any(|&place| {
                glob_matches(first, &arguments[place])
                    && matches_in_order(others, arguments, place + 1)
            });
        }
        matches_in_order(&self.globs, arguments, 0)
    }
}

/// Whether a glob is a word such as `push`, or a choice of such words: no option and no wildcard.
fn is_plain_word(glob: &str) -> bool {
    let mut choices = glob.split(['{', ',', '}']);
    !glob.contains(['*', '?', '[']) && !choices.any(|it| it.starts_with(['-', '+']))
}

/// Whether the globs match in order, among the arguments from position `start` on.
fn matches_in_order(globs: &[String], arguments: &[String], start: usize) -> bool {
    // Each glob consumes the arguments up to its first match.
    let mut rest = &arguments[start..];
    for glob in globs {
        if has_joined_options(arguments, glob) {
            continue;
        }
        let Some(found) = rest
            .iter()
            .position(|argument| glob_matches(glob, argument) || has_option(argument, glob))
        else {
            return false;
        };
        // An argument of joined options, such as `-uf`, may match the next glob too.
        let is_used_up = glob_matches(glob, &rest[found]);
        rest = &rest[found + usize::from(is_used_up)..];
    }
    true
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
    letters.any(|letter| glob_matches(glob, &format!("-{letter}")))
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

/// Matches a glob against text that is not a path, so `*` matches slashes and a leading `!` does not
/// negate.
pub fn glob_matches(glob: &str, text: &str) -> bool {
    let as_text = |text: &str| format!(" {}", text.replace('/', "\0"));
    glob == text
        || (glob.contains(['*', '?', '[', '{', '\\'])
            && fast_glob::glob_match(as_text(glob), as_text(text)))
}
