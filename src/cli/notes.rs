use anyhow::Result;
use clap::Subcommand;

use super::Context;
use super::screen::{self, Screen, Tone};
use crate::base::{clock, platform, text};
use crate::notes::card::Standing;
use crate::ops::notes::Moved;
use crate::views::notes::{Evidence, Filter, NoteList, NoteView, Standings};
use crate::{ops, views};

/// Read and look after the notes
#[derive(Subcommand)]
#[command(after_help = "Example:\n  reflect-drain notes search migrations")]
pub enum Command {
    /// List the notes in use, newest first
    #[command(after_help = "Example:\n  reflect-drain notes list --review")]
    List {
        /// List those that wait for you instead
        #[arg(long, conflicts_with = "all")]
        review: bool,
        /// List held and retired notes too
        #[arg(long)]
        all: bool,
    },
    /// Print a note's file
    #[command(after_help = "Example:\n  reflect-drain notes show 5a5479")]
    Show {
        /// An id, or a part that only one id holds
        id: String,
    },
    /// Find notes in use, best first
    #[command(after_help = "Example:\n  reflect-drain notes search integer cents")]
    Search {
        /// Words in any language
        #[arg(required = true)]
        words: Vec<String>,
        /// The most notes to show
        #[arg(long, value_name = "N", default_value_t = 10)]
        limit: usize,
        /// Search held and retired notes too
        #[arg(long)]
        all: bool,
    },
    /// Put held or retired notes into use
    #[command(after_help = "Example:\n  reflect-drain notes accept 5a5479")]
    Accept {
        /// Ids, or parts of them
        #[arg(value_name = "ID", required = true)]
        ids: Vec<String>,
    },
    /// Take notes out of use; they are not learned again
    #[command(
        after_help = "Example:\n  reflect-drain notes retire 5a5479 --reason 'we moved to pnpm'"
    )]
    Retire {
        /// Ids, or parts of them
        #[arg(value_name = "ID", required = true)]
        ids: Vec<String>,
        /// Kept in the note
        #[arg(long, default_value = "retired by hand")]
        reason: String,
    },
}

pub fn run(command: Command, context: &mut Context) -> Result<()> {
    let app = context.app();
    let screen = &mut context.screen;
    match command {
        Command::List { review: true, .. } => {
            let held = views::notes::list(
                &app,
                &Filter {
                    standings: Standings::Held,
                    project: None,
                },
            )?;
            report_list(screen, &held, "No note waits for review.")
        }
        Command::List { all, .. } => {
            let listed = views::notes::list(&app, &filter(all))?;
            report_list(screen, &listed, "No notes yet.")
        }
        Command::Search { words, limit, all } => {
            let found = views::notes::search(&app, &words.join(" "), limit, &filter(all))?;
            report_list(screen, &found, "No note matches.")
        }
        Command::Show { id } => {
            let note = views::notes::show(&app, &id)?;
            screen.report(&note, |screen, note| {
                screen.verbatim(note.text.as_deref().unwrap_or_default())
            })
        }
        Command::Accept { ids } => report_moves(screen, "In use", ops::notes::accept(&app, &ids)?),
        Command::Retire { ids, reason } => {
            report_moves(screen, "Retired", ops::notes::retire(&app, &ids, &reason)?)
        }
    }
}

fn filter(all: bool) -> Filter {
    Filter {
        standings: if all {
            Standings::All
        } else {
            Standings::InUse
        },
        project: None,
    }
}

fn report_moves(screen: &mut Screen, label: &str, moved: Vec<Moved>) -> Result<()> {
    screen.report(&moved, |screen, moved| {
        for note in moved {
            screen.line(format!("{label}: {}", platform::tilde(&note.path)));
        }
    })
}

fn report_list(screen: &mut Screen, list: &NoteList, if_empty: &str) -> Result<()> {
    for problem in &list.skipped {
        screen::warn(&format!("skipped {}", platform::without_home(problem)));
    }
    screen.report(&list.notes, |screen, notes| {
        if notes.is_empty() {
            screen.line(if_empty);
        }
        for note in notes {
            draw(screen, note);
        }
        if notes.iter().any(|note| note.standing == Standing::Held) {
            screen.blank();
            screen.line(
                "`notes show ID` prints one; `notes accept ID` or `notes retire ID` decides.",
            );
        }
    })
}

fn draw(screen: &mut Screen, note: &NoteView) {
    let mut facts = vec![
        note.project_id.clone().unwrap_or_else(|| "global".into()),
        text::counted(note.proof_count, "proof"),
        clock::relative(note.updated, clock::now()),
    ];
    if note.speculative {
        facts.push("speculative".into());
    }
    if note.standing != Standing::Live {
        facts.push(note.standing.to_string());
    }
    screen.paragraph(&note.title);
    screen.toned(Tone::Faint, format!("  {}", note.id));
    screen.toned(Tone::Faint, format!("  {}", facts.join(" · ")));
    if let Some(Evidence { quote, by }) = &note.evidence {
        let quote = if quote.is_empty() {
            "no quote".into()
        } else {
            format!("“{quote}”")
        };
        screen.labelled(Tone::Faint, &format!("  {by}: "), quote);
    }
}
