//! Our commands inside an agent: how each harness spells them, and which files define them.

use std::path::{Path, PathBuf};

use strum::{Display, EnumString, VariantArray};

use super::rules_file;
use crate::sys::platform;

/// The name of our plugin, which an agent may put before a command's name.
pub const PLUGIN_NAME: &str = "reflect-drain";
/// The start of the line that marks a command's file as ours. The command's name follows.
pub(super) const MARKER: &str = "reflect-drain command: ";
/// Stands for a command's name in the paths of [`CommandSettings`].
const NAME: &str = "NAME";

#[derive(Clone, Copy, Debug, PartialEq, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum CommandName {
    Remember,
    Rules,
    Forget,
}

impl CommandName {
    /// The text of the command's skill, as the plugin has it.
    pub(super) fn skill(self) -> &'static str {
        match self {
            Self::Remember => include_str!("../../../plugin/skills/remember/SKILL.md"),
            Self::Rules => include_str!("../../../plugin/skills/rules/SKILL.md"),
            Self::Forget => include_str!("../../../plugin/skills/forget/SKILL.md"),
        }
    }

    /// The path and the text of the command's skill, in a profile's folder.
    pub(super) fn as_skill(self) -> (String, String) {
        (format!("skills/{self}/SKILL.md"), self.skill().into())
    }
}

/// One of our commands, as the user typed it.
#[derive(Debug, PartialEq)]
pub struct TypedCommand {
    pub name: CommandName,
    /// What stood before the name, such as `/` or `$reflect-drain:`.
    pub prefix: String,
    pub words: String,
}

impl TypedCommand {
    /// Parses a prompt that starts with `/NAME`, `$NAME`, or either with the plugin's name.
    pub fn parse(prompt: &str) -> Option<Self> {
        let prompt = prompt.trim();
        let (first, words) = prompt
            .split_once(char::is_whitespace)
            .unwrap_or((prompt, ""));
        let spelt = first.strip_prefix(['/', '$'])?;
        let name = match spelt.split_once(':') {
            Some((PLUGIN_NAME, name)) => name,
            _ => spelt,
        };
        Some(Self {
            name: name.parse().ok()?,
            prefix: first[..first.len() - name.len()].to_owned(),
            words: words.trim().to_owned(),
        })
    }
}

/// Where a harness looks for commands, and what its prompt hook gets of them.
pub struct CommandSettings {
    /// Returns the paths in a profile's folder, and the texts, of the files that make a command. The
    /// first is the one that defines it.
    pub files: fn(CommandName) -> Vec<(String, String)>,
    /// Every path that may define a command, in a profile's folder (`project_paths`: in a project's, in one
    /// above it or in the home folder).
    pub profile_paths: &'static [&'static str],
    pub project_paths: &'static [&'static str],
    /// Whether a skill is called as `$NAME`.
    pub calls_skills_by_dollar: bool,
    /// Returns the folders of the profile's other plugins whose commands need no prefix.
    pub plugin_folders: fn(&Path) -> Vec<PathBuf>,
    /// Returns the command that a prompt was made from, if the harness has replaced it by our file's text.
    pub expanded: fn(&str) -> Option<TypedCommand>,
}

/// Whose command an agent runs for a name with no plugin's prefix.
#[derive(PartialEq)]
pub enum CommandOwner {
    Nobody,
    Us,
    /// The command in this file.
    Another(PathBuf),
}

pub fn is_ours(file: &Path) -> bool {
    rules_file::text_of(file).contains(MARKER)
}

impl CommandSettings {
    /// Returns our command in a prompt, unless the agent has another of that name.
    pub fn find(
        &self,
        prompt: &str,
        profile: &Path,
        folder: Option<&Path>,
    ) -> Option<TypedCommand> {
        if let Some(command) = (self.expanded)(prompt) {
            return Some(command);
        }
        let command = TypedCommand::parse(prompt)?;
        let is_ours = match command.prefix.as_str() {
            "/" => !matches!(
                self.owner(command.name, profile, folder),
                CommandOwner::Another(_)
            ),
            // Without our skill, `$rules` is as likely to be a variable.
            "$" => {
                self.calls_skills_by_dollar
                    && self.owner(command.name, profile, folder) == CommandOwner::Us
            }
            _ => true,
        };
        is_ours.then_some(command)
    }

    pub fn owner(&self, name: CommandName, profile: &Path, folder: Option<&Path>) -> CommandOwner {
        let existing = |folder: &Path, paths: &[&str]| -> Vec<PathBuf> {
            let files = paths
                .iter()
                .map(|path| folder.join(path.replace(NAME, &name.to_string())));
            files
                .filter(|file| file.symlink_metadata().is_ok())
                .collect()
        };
        let mut files = existing(profile, self.profile_paths);
        files.extend(existing(&platform::home(), self.project_paths));
        for above in folder.iter().flat_map(|folder| folder.ancestors()) {
            files.extend(existing(above, self.project_paths));
        }
        // A plugin's command gets the bare name only if nothing else has it.
        if files.is_empty() {
            for plugin in (self.plugin_folders)(profile) {
                files.extend(existing(&plugin, self.profile_paths));
            }
        }
        match files.iter().find(|file| !is_ours(file)) {
            Some(file) => CommandOwner::Another(file.clone()),
            None if files.is_empty() => CommandOwner::Nobody,
            None => CommandOwner::Us,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::CommandName::*;
    use super::*;

    #[test]
    fn only_a_prompt_that_starts_with_a_whole_name_is_a_command() {
        for (prompt, expected) in [
            ("/remember Use `a b`", Some((Remember, "/", "Use `a b`"))),
            (" /Rules\r\n", Some((Rules, "/", ""))),
            ("/forget\n tabs ", Some((Forget, "/", "tabs"))),
            (
                "$reflect-drain:forget tabs",
                Some((Forget, "$reflect-drain:", "tabs")),
            ),
            ("/other:remember tabs", None),
            ("/rules/style.md is wrong", None),
            ("/remembered", None),
            ("please /remember tabs", None),
            ("remember tabs", None),
        ] {
            let parsed = TypedCommand::parse(prompt);
            let parts = parsed.as_ref().map(|it| (it.name, &*it.prefix, &*it.words));
            assert_eq!(parts, expected, "{prompt}");
        }
    }
}
