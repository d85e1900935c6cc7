//! The `notes review` command, which steps through the held notes at a terminal and reads one key
//! press for each.

use std::io::{self, IsTerminal};
use std::slice;

use anyhow::Result;
use console::{Key, Term};

use super::{draw, editor};
use crate::app::App;
use crate::notes::edit::commands;
use crate::notes::index::card::Standing;
use crate::notes::report::{self, Filter};
use crate::sys::{platform, text};
use crate::ui::cli::screen::{Screen, Tone};

pub const NONE_HELD: &str = "No note waits for review.";
const KEYS: &str = "[a]ccept  [r]efuse  [e]dit  [s]kip  [q]uit";

#[derive(Clone, Copy, PartialEq)]
enum Choice {
    Accept,
    Refuse,
    Edit,
    Skip,
    Quit,
}

pub fn run(app: &App, screen: &mut Screen, filter: &Filter) -> Result<()> {
    let held = report::list(&app.notebook, &app.scrubber, filter)?;
    let is_attended = io::stdin().is_terminal() && console::user_attended();
    if held.notes.is_empty() || screen.is_json() || !is_attended {
        return draw::list(screen, &held, NONE_HELD);
    }
    draw::warn_of(&held.skipped);
    let mut choices = Vec::new();
    for (position, note) in held.notes.iter().enumerate() {
        screen.toned(
            Tone::Strong,
            format!("{} of {}", position + 1, held.notes.len()),
        );
        let choice = decide(app, screen, &note.path.to_string_lossy())?;
        screen.blank();
        if choice == Choice::Quit {
            break;
        }
        choices.push(choice);
    }
    let count = |wanted| choices.iter().filter(|choice| **choice == wanted).count();
    let (accepted, refused) = (count(Choice::Accept), count(Choice::Refuse));
    let left = text::counted(held.notes.len() - accepted - refused, "note");
    screen.line(format!(
        "{accepted} accepted, {refused} refused, {left} left."
    ));
    Ok(())
}

/// Shows one held note and handles key presses until the user accepts, refuses or skips it, or
/// quits.
fn decide(app: &App, screen: &mut Screen, path: &str) -> Result<Choice> {
    let name = path.to_owned();
    loop {
        // A run or another terminal may have accepted or retired the note in the meantime.
        match report::show(&app.notebook, &app.scrubber, path) {
            Ok(note) if note.standing == Standing::Held => draw::note(screen, &note),
            _ => {
                screen.line("It is no longer held.");
                return Ok(Choice::Skip);
            }
        }
        screen.toned(Tone::Note, KEYS);
        screen.flush()?;
        let choice = read_choice()?;
        let done = match choice {
            Choice::Skip | Choice::Quit => return Ok(choice),
            Choice::Accept => {
                commands::accept(app.editor(), slice::from_ref(&name)).map(|_| "Accepted.")
            }
            Choice::Refuse => {
                commands::retire(app.editor(), slice::from_ref(&name), commands::REFUSED)
                    .map(|_| "Refused.")
            }
            Choice::Edit => editor::edit(app, path).map(|_| ""),
        };
        match done {
            Ok(said) => screen.toned(Tone::Good, said),
            Err(error) => {
                let error = app.scrubber.clean(&format!("{error:#}"));
                screen.labelled(Tone::Bad, "Not done: ", platform::without_home(&error));
                continue;
            }
        }
        if choice != Choice::Edit {
            return Ok(choice);
        }
    }
}

fn read_choice() -> Result<Choice> {
    loop {
        return Ok(match Term::stdout().read_key_raw()? {
            Key::Char('a' | 'A') => Choice::Accept,
            Key::Char('r' | 'R') => Choice::Refuse,
            Key::Char('e' | 'E') => Choice::Edit,
            Key::Char('s' | 'S' | ' ') => Choice::Skip,
            Key::Char('q' | 'Q' | '\u{4}') | Key::Escape | Key::CtrlC => Choice::Quit,
            _ => continue,
        });
    }
}
