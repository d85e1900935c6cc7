//! The top-level help, with the commands grouped by task. clap itself can only show them as one
//! list.

use std::fmt::Write;

use clap::{Command, CommandFactory};

use super::Cli;

const GROUPS: [(&str, &[&str]); 6] = [
    (
        "Every day",
        &["install", "learn", "status", "notes", "serve"],
    ),
    (
        "Stay in control",
        &[
            "config",
            "guards",
            "exclude",
            "erase",
            "pause",
            "resume",
            "uninstall",
        ],
    ),
    (
        "Find out why",
        &[
            "doctor", "errors", "explain", "recall", "slice", "cost", "timeline",
        ],
    ),
    ("Work the queue by hand", &["run", "sweep", "queue"]),
    ("Extras", &["model", "hub"]),
    (
        "For agents, timers and shells",
        &["hook", "mcp", "watch", "completions", "man"],
    ),
];

/// Returns the clap command with the grouped help template. It is built only when help is asked
/// for.
pub fn with_groups() -> Command {
    let cli = Cli::command();
    let styles = cli.get_styles();
    let (header, literal) = (styles.get_header(), styles.get_literal());
    let mut template = String::from("{about-with-newline}\n{usage-heading} {usage}\n\n");
    for (heading, names) in GROUPS {
        let _ = writeln!(template, "{header}{heading}:{header:#}");
        for name in names {
            let about = cli.find_subcommand(name).and_then(Command::get_about);
            let about = about.cloned().unwrap_or_default();
            let _ = writeln!(template, "  {literal}{name:13}{literal:#}{about}");
        }
        template.push('\n');
    }
    template += "{all-args}{after-help}";
    cli.help_template(template)
        .mut_subcommands(|command| command.hide(true))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_in_one_group() {
        let mut grouped = GROUPS.map(|(_, names)| names).concat();
        let cli = Cli::command();
        let shown = cli.get_subcommands().filter(|it| !it.is_hide_set());
        let mut commands: Vec<_> = shown.map(Command::get_name).collect();
        grouped.sort_unstable();
        commands.sort_unstable();
        assert_eq!(grouped, commands);
    }
}
