//! A pattern for a command: a program, and globs that its arguments must match in that order.

use serde::{Deserialize, Serialize};

use super::wrappers::base_name;

#[derive(Clone, Serialize, Deserialize)]
pub struct CommandPattern {
    pub written: String,
    pub program: String,
    globs: Vec<String>,
}

impl CommandPattern {
    /// The error says what is wrong with it.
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
        let mut words = words.iter();
        if words.next().is_none_or(|it| base_name(it) != self.program) {
            return false;
        }
        // Each glob takes up the arguments as far as its first match.
        let mut globs = self.globs.iter();
        globs.all(|glob| words.any(|argument| is_match(glob, argument)))
    }
}

fn outside_quotes(written: &str) -> String {
    let mut outside = String::new();
    let mut open_quote = None;
    let mut chars = written.chars();
    while let Some(c) = chars.next() {
        if c == '\\' && open_quote != Some('\'') {
            // What follows a backslash is text too.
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

fn is_match(glob: &str, argument: &str) -> bool {
    // An argument is no path, so `*` must pass a slash, and `!` is no negation.
    let as_text = |text: &str| format!(" {}", text.replace('/', "\0"));
    glob == argument || fast_glob::glob_match(as_text(glob), as_text(argument))
}
