//! The `explain` command, which prints one session's history and what happens to it next.

use anyhow::Result;
use chrono::Local;
use clap::Args;

use super::Context;
use super::screen::{Screen, Tone};
use crate::drain::report::explain::{self, Explanation, SessionEvent};
use crate::sys::platform;
use crate::ui::wording::drain;

#[derive(Args)]
#[command(
    after_help = "Examples:\n  reflect-drain explain d7db89ea\n  reflect-drain explain ~/.claude/projects/shop/d7db89ea.jsonl"
)]
pub struct ExplainArgs {
    /// A transcript, or a session id or its start
    #[arg(value_name = "PATH|SESSION")]
    name: String,
}

pub fn run(arguments: &ExplainArgs, context: &mut Context) -> Result<()> {
    let story = explain::explain(&context.app_with_hub_refreshed(), &arguments.name)?;
    context.screen.report(&story, draw)
}

fn draw(screen: &mut Screen, story: &Explanation) {
    screen.toned(Tone::Strong, platform::tilde(&story.transcript));
    if let Some(session) = &story.session {
        screen.line(format!("session {session}"));
    }
    if !story.events.is_empty() {
        screen.blank();
    }
    for event in &story.events {
        draw_event(screen, event);
    }
    screen.blank();
    for note in &story.notes {
        screen.field(
            "Note",
            format!("{} ({}) {}", note.title, note.standing, note.id),
        );
    }
    screen.field("Next", platform::without_home(&story.next.to_string()));
}

fn draw_event(screen: &mut Screen, event: &SessionEvent) {
    let when = match event.at {
        Some(at) => at.with_timezone(&Local).format("%b %d %H:%M").to_string(),
        None => String::new(),
    };
    screen.field(&when, drain::event(event));
}
