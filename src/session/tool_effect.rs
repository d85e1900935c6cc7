//! The effects of a tool call that a guard can match, in one form for all harnesses.

use std::path::PathBuf;

use serde_json::Value;

/// The line prefixes in an `apply_patch` patch that are followed by the path of a changed file.
const PATCH_HEADINGS: [&str; 4] = [
    "*** Add File: ",
    "*** Update File: ",
    "*** Delete File: ",
    "*** Move to: ",
];

/// A tool call, with the commands and edits that it would perform.
pub struct ToolUse {
    pub name: String,
    pub arguments: Value,
    pub effects: Vec<ToolEffect>,
}

impl ToolUse {
    /// Creates a call of no particular tool that has this one effect.
    pub fn with_effect(effect: ToolEffect) -> Self {
        Self {
            name: String::new(),
            arguments: Value::Null,
            effects: vec![effect],
        }
    }

    /// Returns the shell line that the call runs, if it runs one.
    pub fn shell_line(&self) -> Option<&str> {
        match &self.effects[..] {
            [ToolEffect::Shell(line)] => Some(line),
            _ => None,
        }
    }

    /// Whether any string, number or boolean in the arguments, at any depth, passes `test`.
    pub fn has_value(&self, test: &dyn Fn(&str) -> bool) -> bool {
        has_value(&self.arguments, test)
    }
}

fn has_value(value: &Value, test: &dyn Fn(&str) -> bool) -> bool {
    match value {
        Value::Null => false,
        Value::String(text) => test(text),
        Value::Bool(_) | Value::Number(_) => test(&value.to_string()),
        Value::Array(items) => items.iter().any(|item| has_value(item, test)),
        Value::Object(fields) => fields.values().any(|field| has_value(field, test)),
    }
}

/// One effect of a tool call: a shell command or a file edit.
#[derive(Debug, PartialEq)]
pub enum ToolEffect {
    Shell(String),
    /// An edit that replaces `old` with `new`. Either text may begin or end inside a line.
    Edit {
        path: PathBuf,
        old: String,
        new: String,
    },
}

impl ToolEffect {
    pub fn replacing(path: &str, old: &str, new: &str) -> Self {
        Self::Edit {
            path: path.into(),
            old: old.into(),
            new: new.into(),
        }
    }

    /// Returns the effects of an unknown tool. A tool with a `command` or `cmd` argument is assumed
    /// to run it in a shell.
    pub fn of_unknown_tool(arguments: &Value) -> Vec<Self> {
        let Some(command) = arguments.get("command").or(arguments.get("cmd")) else {
            return Vec::new();
        };
        let mut line = command.as_str().unwrap_or_default().to_owned();
        // Some tools take the command's words, or its arguments, as a list.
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

    /// Returns the edit that the hunks of a diff make. Only the added lines are kept.
    pub fn patching(path: &str, hunks: &str) -> Self {
        let added: Vec<_> = hunks
            .lines()
            .filter_map(|it| it.strip_prefix('+'))
            .collect();
        Self::replacing(path, "", &added.join("\n"))
    }

    /// Returns the edits of a patch in the format of OpenAI's `apply_patch`.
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
