use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;

use super::{Cli, Context};
use crate::config::{DECLARATIONS, Declaration};

const CLOSING: &str = r#".SH FILES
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

/// Print a shell's completion script
#[derive(Args)]
#[command(after_help = "Example:\n  reflect-drain completions zsh > ~/.zfunc/_reflect-drain")]
pub struct Completions {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn completions(arguments: &Completions, context: &mut Context) {
    let mut script = Vec::new();
    clap_complete::generate(
        arguments.shell,
        &mut Cli::command(),
        "reflect-drain",
        &mut script,
    );
    context.screen.verbatim(&String::from_utf8_lossy(&script));
}

/// One page, with a section for each command.
pub fn man(context: &mut Context) -> Result<()> {
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    let (mut page, whole) = (Vec::new(), Man::new(cli.clone()));
    whole.render_title(&mut page)?;
    whole.render_name_section(&mut page)?;
    whole.render_synopsis_section(&mut page)?;
    whole.render_description_section(&mut page)?;
    whole.render_options_section(&mut page)?;
    page.extend(b".SH COMMANDS\n");
    let leaves = cli
        .get_subcommands()
        .filter(|command| !command.is_hide_set())
        .flat_map(|command| match command.has_subcommands() {
            true => command.get_subcommands().collect(),
            false => vec![command],
        });
    for command in leaves {
        let mut plain = command
            .clone()
            .mut_args(|argument| {
                if argument.is_global_set() {
                    argument.hide(true)
                } else {
                    argument
                }
            })
            .term_width(70);
        let help = plain
            .render_help()
            .to_string()
            .replace('\\', "\\e")
            .replace('-', "\\-");
        let lines: String = help.lines().map(|line| format!("\\&{line}\n")).collect();
        page.extend(
            format!(
                ".SS \"{}\"\n.nf\n{lines}.fi\n",
                command.get_bin_name().unwrap_or_default()
            )
            .bytes(),
        );
    }
    page.extend(b".SH ENVIRONMENT\n");
    for Declaration {
        key,
        variable,
        default,
        help,
        ..
    } in DECLARATIONS
    {
        let default = if default.is_empty() { "none" } else { default };
        page.extend(
            format!(".TP\n{variable} ({key}, default {default})\n{help}\n")
                .replace('-', "\\-")
                .bytes(),
        );
    }
    page.extend(CLOSING.bytes());
    context.screen.verbatim(&String::from_utf8_lossy(&page));
    Ok(())
}
