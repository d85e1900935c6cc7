//! The `notes review` command, which steps through the held notes at a terminal and reads one key
//! press for each.

use std::io::{self, IsTerminal};

use anyhow::Result;
use console::{Key, Term};

use super::{draw, editor};
use crate::app::App;
use crate::notes::edit::commands;
use crate::notes::index::card::Standing;
use crate::notes::named_files::Checkouts;
use crate::notes::report::{self, Filter};
use crate::sys::{platform, text};
use crate::ui::cli::screen::{Screen, Tone};
use crate::ui::wording::notes::LAPSED_ADVICE;

pub const NONE_HELD: &str = "No note waits for review.";
const KEYS: &str = "[a]ccept  [r]efuse  [e]dit  [s]kip  [q]uit";

#[derive(Clone, Copy, PartialEq)]
enum ReviewChoice {
    Accept,
    Refuse,
    Edit,
    Skip,
    Quit,
}

pub fn run(
    app: &App,
    screen: &mut Screen,
    filter: &Filter,
    checkouts: &mut Checkouts,
) -> Result<()> {
    let mut held = report::list(&app.notebook, &app.scrubber, filter, checkouts)?;
    let is_attended = io::stdin().is_terminal() && console::user_attended();
    if held.notes.iter().all(|note| note.lapsed) || screen.is_json() || !is_attended {
        return draw::list(screen, &held, NONE_HELD);
    }
    draw::warn_of_skipped(&held.skipped);
    let lapsed = Vec::from_iter(held.notes.extract_if(.., |note| note.lapsed));
    let mut choices = Vec::new();
    for (position, note) in held.notes.iter().enumerate() {
        screen.toned(
            Tone::Strong,
            format!("{} of {}", position + 1, held.notes.len()),
        );
        let choice = review_note(app, screen, &note.path.to_string_lossy())?;
        screen.blank();
        if choice == ReviewChoice::Quit {
            break;
        }
        choices.push(choice);
    }
    let count = |wanted| choices.iter().filter(|choice| **choice == wanted).count();
    let (accepted, refused) = (count(ReviewChoice::Accept), count(ReviewChoice::Refuse));
    let left = text::counted(held.notes.len() - accepted - refused, "note");
    screen.line(format!(
        "{accepted} accepted, {refused} refused, {left} left."
    ));
    if !lapsed.is_empty() {
        screen.blank();
        draw::lines(screen, &lapsed);
        screen.paragraph(LAPSED_ADVICE);
    }
    Ok(())
}

/// Shows one held note and handles key presses until the user accepts, refuses or skips it, or
/// quits.
fn review_note(app: &App, screen: &mut Screen, path: &str) -> Result<ReviewChoice> {
    let names = [path.to_owned()];
    loop {
        // A run or another terminal may have accepted or retired the note in the meantime.
        match report::show(&app.notebook, &app.scrubber, path) {
            Ok(note) if note.standing == Standing::Held => draw::note(screen, &note),
            _ => {
                screen.line("It is no longer held.");
                return Ok(ReviewChoice::Skip);
            }
        }
        screen.toned(Tone::Note, KEYS);
        screen.flush()?;
        let choice = read_choice()?;
        let done = match choice {
            ReviewChoice::Skip | ReviewChoice::Quit => return Ok(choice),
            ReviewChoice::Accept => commands::accept(app.editor(), &names).map(|_| "Accepted."),
            ReviewChoice::Refuse => {
                commands::retire(app.editor(), &names, commands::RETIRED_BY_HAND)
                    .map(|_| "Refused.")
            }
            ReviewChoice::Edit => editor::edit(app, path).map(|_| ""),
        };
        match done {
            Ok(said) => screen.toned(Tone::Good, said),
            Err(error) => {
                let error = app.scrubber.clean(&format!("{error:#}"));
                screen.labelled(Tone::Bad, "Not done: ", platform::without_home(&error));
                continue;
            }
        }
        if choice != ReviewChoice::Edit {
            return Ok(choice);
        }
    }
}

fn read_choice() -> Result<ReviewChoice> {
    loop {
        return Ok(match Term::stdout().read_key_raw()? {
            Key::Char('a' | 'A') => ReviewChoice::Accept,
            Key::Char('r' | 'R') => ReviewChoice::Refuse,
            Key::Char('e' | 'E') => ReviewChoice::Edit,
            Key::Char('s' | 'S' | ' ') => ReviewChoice::Skip,
            Key::Char('q' | 'Q' | '\u{4}') | Key::Escape | Key::CtrlC => ReviewChoice::Quit,
            _ => continue,
        });
    }
}
