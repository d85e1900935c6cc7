use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use serde::Serialize;

use super::Context;
use super::screen::{self, Screen, Tone};
use crate::base::clock::{self, Time};
use crate::base::{platform, text};
use crate::notes::index::{Card, Index, Standing};
use crate::notes::shelf;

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

#[derive(Serialize)]
struct Listed {
    id: String,
    title: String,
    standing: Standing,
    /// `None` for a global note.
    project_id: Option<String>,
    proof_count: u64,
    confidence: f64,
    speculative: bool,
    updated: Option<Time>,
    path: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    /// The quote that a held note rests on, and who said it.
    #[serde(skip_serializing_if = "Option::is_none")]
    evidence: Option<Evidence>,
}

#[derive(Serialize)]
struct Evidence {
    quote: String,
    by: String,
}

fn listed(index: &Index, card: &Card) -> Listed {
    let held = (card.standing == Standing::Held)
        .then(|| index.read(card).ok())
        .flatten();
    Listed {
        evidence: held.map(|note| Evidence {
            quote: note.front.evidence,
            by: note.front.evidence_by,
        }),
        id: card.id.clone(),
        title: card.title.clone(),
        standing: card.standing,
        project_id: Some(card.project_id.clone()).filter(|id| !id.is_empty()),
        proof_count: card.proofs,
        confidence: card.confidence,
        speculative: card.speculative,
        updated: Time::from_timestamp(card.updated, 0),
        path: index.path(card),
        score: None,
        text: None,
    }
}

pub fn run(command: Command, context: &mut Context) -> Result<()> {
    let (app, screen) = (context.app(), &mut context.screen);
    let moved = |screen: &mut Screen, verb: &str, moved: Result<Vec<shelf::Moved>>| {
        screen.report(&moved?, |screen, moved| {
            moved
                .iter()
                .for_each(|note| screen.line(format!("{verb}: {}", platform::tilde(&note.path))))
        })
    };
    let index = match &command {
        Command::Accept { ids } => {
            return moved(screen, "In use", shelf::accept(&app, ids));
        }
        Command::Retire { ids, reason } => {
            return moved(screen, "Retired", shelf::retire(&app, ids, reason));
        }
        _ => Index::open(&app)?,
    };
    let (found, none): (Vec<_>, _) = match command {
        Command::Show { id } => {
            let card = index.find(&id)?;
            let note = Listed {
                text: Some(index.read(card)?.text),
                ..listed(&index, card)
            };
            return screen.report(&note, |screen, note| {
                screen.verbatim(note.text.as_deref().unwrap_or_default())
            });
        }
        Command::Search { words, limit, all } => {
            let hits = index.search(&words.join(" "), limit, |card| {
                all || card.standing == Standing::Live
            });
            (
                hits.iter()
                    .map(|hit| Listed {
                        score: Some(hit.score),
                        ..listed(&index, hit.card)
                    })
                    .collect(),
                "No note matches.",
            )
        }
        Command::List { review: true, .. } => (
            newest_first(&index, |card| card.standing == Standing::Held),
            "No note waits for review.",
        ),
        list => (
            newest_first(&index, |card| {
                matches!(list, Command::List { all: true, .. }) || card.standing == Standing::Live
            }),
            "No notes yet.",
        ),
    };
    index
        .broken
        .iter()
        .for_each(|problem| screen::warn(&format!("skipped {}", platform::without_home(problem))));
    index.save();
    screen.report(&found, |screen, found| {
        if found.is_empty() {
            screen.line(none)
        } else {
            draw(screen, found)
        }
    })
}

fn newest_first(index: &Index, wanted: impl Fn(&Card) -> bool) -> Vec<Listed> {
    let mut cards: Vec<_> = index.cards.iter().filter(|card| wanted(card)).collect();
    cards.sort_by_key(|card| (std::cmp::Reverse(card.updated), &card.file));
    cards.into_iter().map(|card| listed(index, card)).collect()
}

fn draw(screen: &mut Screen, notes: &[Listed]) {
    for note in notes {
        let facts = [
            Some(note.project_id.clone().unwrap_or_else(|| "global".into())),
            Some(text::counted(note.proof_count, "proof")),
            note.updated.map(|time| clock::relative(time, clock::now())),
            note.speculative.then(|| "speculative".into()),
            (note.standing != Standing::Live).then(|| note.standing.to_string()),
        ];
        screen.paragraph(&note.title);
        screen.toned(Tone::Faint, format!("  {}", note.id));
        screen.toned(
            Tone::Faint,
            format!(
                "  {}",
                facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
            ),
        );
        if let Some(Evidence { quote, by }) = &note.evidence {
            screen.labelled(
                Tone::Faint,
                &format!("  {by}: "),
                if quote.is_empty() {
                    "no quote".into()
                } else {
                    format!("“{quote}”")
                },
            );
        }
    }
    if notes.iter().any(|note| note.standing == Standing::Held) {
        screen.blank();
        screen.line("`notes show ID` prints one; `notes accept ID` or `notes retire ID` decides.");
    }
}
