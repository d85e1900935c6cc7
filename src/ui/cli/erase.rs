//! The `erase` command.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::{ArgGroup, Args};
use serde::Serialize;

use super::screen::{self, Screen, Tone};
use super::{Context, confirm};
use crate::erase::command::{self, Leftovers, Preview};
use crate::erase::target::Target;
use crate::sys::{platform, text};
use crate::ui::job_queue;

/// The most notes of each kind, and the most files, that are listed. `--json` lists them all.
const LISTED: usize = 20;

#[derive(Args)]
#[command(
    group = ArgGroup::new("target").required(true),
    after_help = "Examples:
  reflect-drain erase 'correct horse battery'
  reflect-drain erase --session d7db89ea
  reflect-drain erase --project ~/clients/acme"
)]
pub struct EraseArgs {
    /// A text of at least 6 letters or digits, such as a password
    #[arg(group = "target")]
    text: Option<String>,
    /// A session, by its id or the start of it, with the notes that it first taught
    #[arg(long, value_name = "ID", group = "target")]
    session: Option<String>,
    /// The project of this folder, with all its sessions and notes
    #[arg(long, value_name = "DIR", group = "target")]
    project: Option<PathBuf>,
    /// Erase without being asked
    #[arg(long, short)]
    yes: bool,
}

/// What `erase --json` prints. Without `erased`, it is only the preview.
#[derive(Serialize)]
struct EraseReport<'a> {
    erased: bool,
    #[serde(flatten)]
    preview: &'a Preview,
    #[serde(flatten)]
    leftovers: Option<&'a Leftovers>,
}

pub fn run(arguments: EraseArgs, context: &mut Context) -> Result<()> {
    let (app, screen) = (context.app(), &mut context.screen);
    let target = match (arguments.session, arguments.project) {
        (Some(id), _) => Target::Session(id),
        (_, Some(folder)) => Target::Project(folder),
        _ => Target::Text(arguments.text.unwrap_or_default()),
    };
    let preview = command::preview(&app, &target)?;
    let mut report = EraseReport {
        erased: false,
        preview: &preview,
        leftovers: None,
    };
    if !screen.is_json() {
        draw_preview(screen, &preview);
        screen.flush()?;
    }
    if !arguments.yes {
        if !confirm::can_ask() || screen.is_json() {
            screen.report(&report, |_, _| {})?;
            bail!("nothing was erased; add `--yes` to erase this");
        }
        if !confirm::ask("This cannot be undone. Erase?")? {
            screen.line("Nothing was erased.");
            return Ok(());
        }
    }
    let on_wait = || screen::progress("Waiting for a drain to end.");
    let leftovers = command::erase(&app, job_queue(&app), &preview, on_wait)?;
    (report.erased, report.leftovers) = (true, Some(&leftovers));
    screen.report(&report, |screen, _| {
        draw_result(screen, &target, &preview, &leftovers)
    })?;
    if let Some(error) = leftovers.hub_error {
        bail!("the hub still has it: {error}. The next run that reaches the hub erases it there");
    }
    Ok(())
}

fn draw_preview(screen: &mut Screen, preview: &Preview) {
    if let Some(root) = &preview.project {
        screen.toned(
            Tone::Strong,
            format!("The project in {}", platform::tilde(root)),
        );
    }
    for (label, rules) in [
        ("delete  ", &preview.deleted),
        ("  edit  ", &preview.edited),
    ] {
        for rule in rules.iter().take(LISTED) {
            screen.labelled(Tone::Note, label, rule);
        }
        if rules.len() > LISTED {
            screen.labelled(
                Tone::Note,
                label,
                format!("… and {} more", rules.len() - LISTED),
            );
        }
    }
    let mut words = format!(
        "This deletes {}, and edits {} and {}.",
        text::counted(preview.deleted.len(), "note"),
        text::counted(preview.edited.len(), "note"),
        text::counted(preview.state_files, "state file"),
    );
    if preview.finds_nothing() {
        words = "Nothing of it is stored on this machine, so check its spelling.".into();
    }
    if preview.sessions > 0 {
        words += &format!(
            " {} will never be learned from again.",
            text::counted(preview.sessions, "session")
        );
    }
    if preview.clears_undo_log {
        words += " `notes undo` forgets every change so far.";
    }
    if preview.has_hub {
        words += " It also erases on your hub, and so on your other machines.";
    }
    screen.paragraph(words);
    for rule in &preview.guards {
        screen.warning(format!(
            "the guard of this rule has the text, and will no longer match it: {rule}"
        ));
    }
}

fn draw_result(screen: &mut Screen, target: &Target, preview: &Preview, leftovers: &Leftovers) {
    screen.blank();
    let reaches_others = preview.has_hub && leftovers.hub_error.is_none();
    let done = if reaches_others {
        "Erased here and on the hub. Your other machines erase it at their next run."
    } else if preview.finds_nothing() {
        "Nothing had to be removed."
    } else {
        "Erased on this machine."
    };
    screen.toned(Tone::Good, done);
    let still_in = &leftovers.still_in;
    for file in still_in.iter().take(LISTED) {
        screen.warning(format!("it is still in {}", platform::tilde(file)));
    }
    if still_in.len() > LISTED {
        screen.warning(format!("and in {} more files", still_in.len() - LISTED));
    }
    if !still_in.is_empty() {
        screen.paragraph(
            "Your settings and files that are not ours are never edited, nor the keys, times, ids and folder names \
             that the state needs. `erase --project` removes a project's folder from it.",
        );
    }
    screen.paragraph(
        "It cannot reach your agent's transcripts, rules that you exported or that others took from you, backups and git history, or what the \
         model's provider has kept.",
    );
    match target {
        Target::Text(_) => screen
            .paragraph("Your shell's history may have it too. If it is a password, change it."),
        Target::Project(_) => screen.paragraph(
            "New sessions there are learned from, unless you run `reflect-drain exclude`.",
        ),
        Target::Session(_) => {}
    }
}
