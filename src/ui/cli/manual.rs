//! The `completions` and `man` commands.

use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;

use super::{Cli, Context};
use crate::config::{DECLARATIONS, Declaration};

const CLOSING_SECTIONS: &str = r#".SH FILES
.TP
~/.reflect/drain.toml
Settings, under the keys above. A variable beats the file, and a flag beats both.
.TP
~/.reflect
The queue, the ledger, the logs and errors.json.
.TP
~/.learnings
The notes.
.SH "EXIT STATUS"
0 on success, 1 on failure and 2 for a usage error. A run exits 0 after a failure unless
\-\-strict is given, and a hook always exits 0.
"#;

#[derive(Args)]
#[command(after_help = "Example:\n  reflect-drain completions zsh > ~/.zfunc/_reflect-drain")]
pub struct CompletionsArgs {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn completions(arguments: &CompletionsArgs, context: &mut Context) {
    let mut script = Vec::new();
    clap_complete::generate(
        arguments.shell,
        &mut Cli::command(),
        "reflect-drain",
        &mut script,
    );
    context.screen.verbatim(&String::from_utf8_lossy(&script));
}

/// Prints the manual as one roff page, with a section for each command.
pub fn man(context: &mut Context) -> Result<()> {
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    let whole = Man::new(cli.clone());
    let mut opening = Vec::new();
    whole.render_title(&mut opening)?;
    whole.render_name_section(&mut opening)?;
    whole.render_synopsis_section(&mut opening)?;
    whole.render_description_section(&mut opening)?;
    whole.render_options_section(&mut opening)?;

    let mut page = String::from_utf8(opening)?;
    page += ".SH COMMANDS\n";
    for command in cli.get_subcommands() {
        page += &sections(command);
    }
    page += ".SH ENVIRONMENT\n";
    for declaration in DECLARATIONS {
        page += &variable_entry(declaration);
    }
    page += CLOSING_SECTIONS;
    context.screen.verbatim(&page);
    Ok(())
}

/// Returns a command's help as a roff section, or one section for each of its subcommands if it has
/// any. A hidden command gives an empty string.
fn sections(command: &clap::Command) -> String {
    if command.is_hide_set() {
        return String::new();
    }
    if command.has_subcommands() {
        return command.get_subcommands().map(sections).collect();
    }
    let hide_if_global = |argument: clap::Arg| {
        let is_hidden = argument.is_hide_set() || argument.is_global_set();
        argument.hide(is_hidden)
    };
    let mut plain = command.clone().mut_args(hide_if_global).term_width(70);
    let name = command.get_bin_name().unwrap_or_default();
    let mut section = format!(".SS \"{name}\"\n.nf\n");
    for line in plain.render_help().to_string().lines() {
        let line = line.replace('\\', "\\e").replace('-', "\\-");
        section += &format!("\\&{line}\n");
    }
    section + ".fi\n"
}

fn variable_entry(declaration: &Declaration) -> String {
    let Declaration {
        key,
        variable,
        help,
        ..
    } = declaration;
    let default = match declaration.default {
        "" => "none",
        default => default,
    };
    format!(".TP\n{variable} ({key}, default {default})\n{help}\n").replace('-', "\\-")
}
