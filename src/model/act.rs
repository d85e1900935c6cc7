//! What a tool call does, as far as a guard can tell, whichever agent makes it.

use std::path::PathBuf;

use serde_json::Value;

/// In a patch, each of these is followed by a file that is written.
const PATCH_HEADINGS: [&str; 4] = [
    "*** Add File: ",
    "*** Update File: ",
    "*** Delete File: ",
    "*** Move to: ",
];

#[derive(Debug, PartialEq)]
pub enum Act {
    Shell(String),
    /// Puts `new` in the place of `old`. Either may begin or end inside a line.
    Edit {
        path: PathBuf,
        old: String,
        new: String,
    },
}

impl Act {
    pub fn replacing(path: &str, old: &str, new: &str) -> Self {
        Self::Edit {
            path: path.into(),
            old: old.into(),
            new: new.into(),
        }
    }

    /// What a tool does that we do not know. One with a `command` is taken to run that in a shell.
    pub fn of_other_tool(arguments: &Value) -> Vec<Self> {
        let Some(command) = arguments.get("command").or(arguments.get("cmd")) else {
            return Vec::new();
        };
        let mut line = command.as_str().unwrap_or_default().to_owned();
        // Some take the words, or the arguments, as a list.
        for list in [command, &arguments["args"]] {
            for word in list
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str)
            {
                line += &format!(" {}", shlex::try_quote(word).unwrap_or_default());
            }
        }
        Vec::from_iter((!line.is_empty()).then_some(Self::Shell(line)))
    }

    /// Applies the hunks of a diff.
    pub fn patching(path: &str, hunks: &str) -> Self {
        let added: Vec<_> = hunks
            .lines()
            .filter_map(|it| it.strip_prefix('+'))
            .collect();
        Self::replacing(path, "", &added.join("\n"))
    }

    /// The edits of a patch in the format of OpenAI's `apply_patch`.
    pub fn of_patch(patch: &str) -> Vec<Self> {
        let mut files: Vec<(&str, String)> = Vec::new();
        for line in patch.lines() {
            let mut headings = PATCH_HEADINGS.iter();
            if let Some(path) = headings.find_map(|heading| line.strip_prefix(heading)) {
                files.push((path.trim(), String::new()));
            } else if let Some((_, hunks)) = files.last_mut() {
                hunks.extend([line, "\n"]);
            }
        }
        let edits = files.iter();
        edits
            .map(|(path, hunks)| Self::patching(path, hunks))
            .collect()
    }
}
