use anyhow::Result;
use chrono::Local;
use clap::Args;

use super::Context;
use super::screen::{Screen, Tone};
use crate::base::platform;
use crate::views::explain::{self, Story};

/// Tell what became of one session, and what happens next
#[derive(Args)]
#[command(
    after_help = "Examples:\n  reflect-drain explain d7db89ea\n  reflect-drain explain ~/.claude/projects/shop/d7db89ea.jsonl"
)]
pub struct Arguments {
    /// A transcript, or a session id or its start
    #[arg(value_name = "PATH|SESSION")]
    name: String,
}

pub fn run(arguments: &Arguments, context: &mut Context) -> Result<()> {
    let story = explain::explain(&context.app(), &arguments.name)?;
    context.screen.report(&story, draw)
}

fn draw(screen: &mut Screen, story: &Story) {
    screen.toned(Tone::Strong, platform::tilde(&story.transcript));
    story
        .session
        .iter()
        .for_each(|session| screen.line(format!("session {session}")));
    if !story.events.is_empty() {
        screen.blank();
    }
    for event in &story.events {
        let at = event
            .at
            .map(|at| at.with_timezone(&Local).format("%b %d %H:%M").to_string())
            .unwrap_or_default();
        let joint = if event.what == "queued" || event.detail.is_empty() {
            ""
        } else {
            ":"
        };
        screen.labelled(
            Tone::Faint,
            &format!("{at:14}"),
            format!("{}{joint} {}", event.what, event.detail),
        );
    }
    screen.blank();
    for note in &story.notes {
        screen.labelled(
            Tone::Faint,
            &format!("{:14}", "Note"),
            format!("{} ({}) {}", note.title, note.standing, note.id),
        );
    }
    screen.labelled(
        Tone::Faint,
        &format!("{:14}", "Next"),
        platform::without_home(&story.next),
    );
}
