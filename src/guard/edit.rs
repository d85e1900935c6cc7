//! A guard's edit patterns: a glob for the edited file, and a regex for the text that is added.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::literal::Extractor;
use serde::{Deserialize, Serialize};

use super::observe::Places;
use crate::project::git;
use crate::sys::{disk, platform};

const MAX_REGEX_BYTES: usize = 1 << 20;

/// The largest file that is read for the lines around an edit. For a larger file, or one with more
/// than `MAX_OCCURRENCES` occurrences of the old text, only the replacement itself is matched.
const MAX_FILE_BYTES: u64 = 8 << 20;
const MAX_OCCURRENCES: usize = 1000;

/// One text replacement that a tool call would make in a file.
pub struct FileEdit<'a> {
    pub target: EditedFile,
    old: &'a str,
    new: &'a str,
    added: OnceCell<String>,
}

impl<'a> FileEdit<'a> {
    pub fn new(target: EditedFile, old: &'a str, new: &'a str) -> Self {
        Self {
            target,
            old,
            new,
            added: OnceCell::new(),
        }
    }

    /// Returns the whole lines that the edit adds or changes. Reads the file for the parts of those
    /// lines that lie outside the replacement.
    pub fn added(&self) -> &str {
        self.added.get_or_init(|| {
            let mut content = String::new();
            if !self.old.is_empty()
                && let Ok(Some(bytes)) = disk::read(&self.target.path, MAX_FILE_BYTES)
            {
                content = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
            }
            changed_lines(&content, &self.old.replace("\r\n", "\n"), self.new)
        })
    }
}

/// Returns the lines that `content` gains when each `old` is replaced by `new`. Lines that are in
/// both are only context, and are left out. If `old` is not found, `old` and `new` are treated as
/// whole lines.
fn changed_lines(content: &str, old: &str, new: &str) -> String {
    let (mut before, mut after) = (old, new.to_owned());
    if !old.is_empty() && (1..=MAX_OCCURRENCES).contains(&content.matches(old).count()) {
        (before, after) = (content, content.replace(old, new));
    }
    let mut unmatched = HashMap::<&str, usize>::new();
    for line in before.lines() {
        *unmatched.entry(line).or_default() += 1;
    }
    let mut added = Vec::new();
    for line in after.lines() {
        match unmatched.get_mut(line) {
            Some(copies @ 1..) => *copies -= 1,
            _ => added.push(line),
        }
    }
    added.join("\n")
}

/// The file that an edit writes, with each form of its path that a glob may match.
pub struct EditedFile {
    pub path: PathBuf,
    absolute: String,
    /// The path from the top of the session's project, if the file is below that.
    in_session: Option<String>,
    /// The path from the top of the file's own working tree, if that is another one.
    in_checkout: OnceCell<Option<String>>,
}

impl EditedFile {
    /// Resolves `path` against `folder`, the agent's working folder.
    pub fn new(path: &Path, folder: &Path, session_top: &Path) -> Self {
        let path = platform::without_dots(&folder.join(path));
        Self {
            absolute: path.to_string_lossy().into_owned(),
            in_session: path_below(session_top, &path),
            in_checkout: OnceCell::new(),
            path,
        }
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    fn in_checkout(&self) -> Option<&String> {
        let find = || {
            let below = path_below(git::checkout_around(self.folder())?, &self.path);
            below.filter(|below| Some(below) != self.in_session.as_ref())
        };
        self.in_checkout.get_or_init(find).as_ref()
    }

    /// Whether the file is in the session's project or in any working tree.
    pub fn is_in_a_project(&self) -> bool {
        self.in_session.is_some() || self.in_checkout().is_some()
    }

    pub fn name(&self) -> &str {
        let relative = self.in_session.as_ref().or_else(|| self.in_checkout());
        relative.unwrap_or(&self.absolute)
    }
}

fn path_below(top: &Path, path: &Path) -> Option<String> {
    Some(path.strip_prefix(top).ok()?.to_string_lossy().into_owned())
}

/// A validated glob for the files whose edits a guard matches.
#[derive(Clone, Serialize, Deserialize)]
pub struct PathPattern {
    pub written: String,
    glob: String,
}

impl PathPattern {
    /// Validates a path glob. As in `.gitignore`, a name with no inner slash matches at any depth.
    pub fn new(written: &str) -> Result<Self, String> {
        if written.starts_with('!') {
            return Err("a glob cannot be negated".into());
        }
        fast_glob::validate(written).map_err(|error| error.to_string())?;
        let name = written.trim_end_matches('/');
        let glob = if name == "." {
            "**".to_owned()
        } else if name.contains('/') {
            name.trim_start_matches("./").to_owned()
        } else {
            format!("**/{name}")
        };
        Ok(Self {
            written: written.to_owned(),
            glob,
        })
    }

    pub fn is_absolute(&self) -> bool {
        self.glob.starts_with(['/', '~'])
    }

    /// Whether the file matches. A relative glob matches only inside a project where its note applies.
    pub fn matches(&self, file: &EditedFile, places: &dyn Places) -> bool {
        if self.is_absolute() {
            let glob = platform::expand_home(&self.glob);
            return is_at_or_below(&glob.to_string_lossy(), &file.absolute)
                && (places.applies_in_session() || places.applies_in(file.folder()));
        }
        if let Some(path) = &file.in_session
            && is_at_or_below(&self.glob, path)
            && places.applies_in_session()
        {
            return true;
        }
        let is_match = match (file.in_checkout(), &file.in_session) {
            (Some(path), _) => is_at_or_below(&self.glob, path),
            (None, Some(_)) => false,
            // A relative glob must not match the folders above a project, so a file outside any
            // project is matched by its name alone.
            (None, None) => {
                let name = file.absolute.rsplit('/').next().unwrap_or_default();
                self.glob.starts_with("**/") && is_at_or_below(&self.glob, name)
            }
        };
        is_match && places.applies_in(file.folder())
    }
}

/// Whether the glob matches `path` or any folder above it. Some frameworks put brackets into file
/// names, so the glob is also compared as plain text.
fn is_at_or_below(glob: &str, path: &str) -> bool {
    // Most globs are `**/NAME`, and it is quicker to match NAME against each name in the path.
    // A `!` at the start of NAME would then negate it, so a name with `!` takes the general way.
    if let Some(name) = glob.strip_prefix("**/")
        && !name.contains(['/', '!'])
    {
        let mut names = path.split('/');
        return names.any(|it| it == name || fast_glob::glob_match(name, it));
    }
    let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
    let mut places = folders.chain([path]);
    places.any(|place| place == glob || fast_glob::glob_match(glob, place))
}

/// A validated regex for the text that an edit adds. It is compiled on first use.
#[derive(Clone, Serialize, Deserialize)]
pub struct TextPattern {
    pub written: String,
    /// Literal prefixes, one of which begins every match. A hook has no time to compile hundreds of
    /// regexes, so it compiles only those whose prefix occurs in the text.
    openings: Option<Vec<Vec<u8>>>,
    #[serde(skip)]
    regex: OnceLock<Option<Regex>>,
}

impl TextPattern {
    pub fn new(written: &str) -> Result<Self, String> {
        // The last line of a regex error names the problem. The other lines show its position.
        let fault = |error: &dyn std::error::Error| {
            let message = error.to_string();
            let last = message.lines().last().unwrap_or_default();
            last.trim_start_matches("error: ").to_owned()
        };
        let syntax = regex_syntax::parse(written).map_err(|error| {
            format!(
                "{} in this regex, where `(` is written `\\(`",
                fault(&error)
            )
        })?;
        compile(written).map_err(|error| fault(&error))?;
        let mut openings = Extractor::new().extract(&syntax);
        openings.optimize_for_prefix_by_preference();
        let openings = openings.literals();
        Ok(Self {
            written: written.to_owned(),
            openings: openings.map(|all| all.iter().map(|it| it.as_bytes().into()).collect()),
            regex: OnceLock::new(),
        })
    }

    /// Returns the line in which the first match begins.
    pub fn matching_line<'a>(&self, added: &'a str) -> Option<&'a str> {
        let is_in = |opening: &Vec<u8>| memchr::memmem::find(added.as_bytes(), opening).is_some();
        if let Some(openings) = &self.openings
            && !openings.iter().any(is_in)
        {
            return None;
        }
        let regex = self.regex.get_or_init(|| compile(&self.written).ok());
        let start = regex.as_ref()?.find(added)?.start();
        let line_start = added[..start].rfind('\n').map_or(0, |it| it + 1);
        added[line_start..].split('\n').next()
    }
}

fn compile(pattern: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(pattern)
        .multi_line(true)
        .size_limit(MAX_REGEX_BYTES)
        .build()
}
