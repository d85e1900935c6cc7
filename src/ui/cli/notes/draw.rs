//! Prints notes in lists, in review and after a change.

use anyhow::Result;
use console::{Alignment, measure_text_width, pad_str};

use crate::notes::edit::commands::ChangedNote;
use crate::notes::index::card::Standing;
use crate::notes::report::{GuardView, NoteList, NoteView};
use crate::notes::undo::Undone;
use crate::notes::undo::log::Actor;
use crate::sys::{platform, text};
use crate::ui::cli::screen::{self, Screen, Tone};
use crate::ui::wording::drain::relative;
use crate::ui::wording::notes::{self, headline};

/// The widest that the columns before a rule are padded to.
const COLUMN_CHARS: usize = 20;

pub fn warn_of_skipped(skipped: &[String]) {
    for problem in skipped {
        screen::warn(&format!("skipped {}", platform::without_home(problem)));
    }
}

/// Prints notes in full, as a search and `notes review` do.
pub fn list(screen: &mut Screen, list: &NoteList, if_empty: &str) -> Result<()> {
    list_with(screen, list, if_empty, |screen, notes| {
        for one in notes {
            note(screen, one);
        }
    })
}

/// Prints notes with `draw`, followed by what to do about those that wait for the user.
pub fn list_with(
    screen: &mut Screen,
    list: &NoteList,
    if_empty: &str,
    draw: fn(&mut Screen, &[NoteView]),
) -> Result<()> {
    warn_of_skipped(&list.skipped);
    screen.report(&list.notes, |screen, notes| {
        if notes.is_empty() {
            screen.line(if_empty);
        }
        draw(screen, notes);
        if notes.iter().any(|note| note.standing == Standing::Held) {
            screen.blank();
            screen.paragraph(
                "`notes review` goes through what is held. `notes accept ID` or `notes retire ID` \
                 decides on one.",
            );
        }
        if notes.iter().any(|note| note.lapsed) {
            screen.blank();
            screen.paragraph(notes::LAPSED_ADVICE);
        }
    })
}

/// Prints each changed note in its new state, labelled with `done`, such as "Pinned".
pub fn changes(screen: &mut Screen, done: &str, changed: &[ChangedNote]) -> Result<()> {
    screen.report(changed, |screen, changed| {
        for one in changed {
            change(screen, done, one);
        }
    })
}

pub fn change(screen: &mut Screen, done: &str, changed: &ChangedNote) {
    let view = &changed.note;
    let done = if view.standing == Standing::Applied {
        "Done"
    } else {
        done
    };
    screen.labelled(Tone::Good, &format!("{done}: "), headline(view));
    facts(screen, view);
    for id in &changed.retired {
        screen.toned(Tone::Faint, format!("  out of use: {id}"));
    }
}

/// Prints what `notes undo` has taken back.
pub fn undone(screen: &mut Screen, undone: &Undone) {
    let by = match undone.by {
        Actor::Command | Actor::Upkeep => "a command",
        Actor::Drain => "the drain",
        Actor::Hub => "a sync with the hub",
    };
    let done = format!("Took back what {by} did {}.", relative(undone.at));
    if undone.restored.is_empty() && undone.removed.is_empty() {
        return screen.paragraph(format!("{done} No note had to be changed."));
    }
    screen.toned(Tone::Good, done);
    lines(screen, &undone.restored);
    for note in &undone.removed {
        screen.labelled(Tone::Note, "Removed: ", notes::words(note));
    }
}

/// Prints one line for each note: its short id, its project, its rule and what else stands out. On a
/// terminal, the rule is cut to fit.
pub fn lines(screen: &mut Screen, listed: &[NoteView]) {
    let project =
        |note: &NoteView| text::shorten(&text::one_line(notes::project(note)), COLUMN_CHARS);
    let widest =
        |widths: &mut dyn Iterator<Item = usize>| widths.filter(|it| *it <= COLUMN_CHARS).max();
    let id_width = widest(&mut listed.iter().map(|note| measure_text_width(&note.short_id)));
    let project_width = widest(&mut listed.iter().map(|note| measure_text_width(&project(note))));
    for note in listed {
        let pad = |cell: &str, width: Option<usize>| {
            pad_str(cell, width.unwrap_or_default(), Alignment::Left, None).into_owned()
        };
        let id = text::one_line(&note.short_id);
        let start = format!(
            "{}  {}  ",
            pad(&id, id_width),
            pad(&project(note), project_width)
        );
        let mut flags = notes::flags(note).join(", ");
        if !flags.is_empty() {
            flags = format!("  ({flags})");
        }
        screen.cut_between(&start, notes::words(note), &flags);
    }
}

/// Prints that `count` of `what` wait for review, unless there are none.
pub fn held_count(screen: &mut Screen, count: usize, what: &str) {
    if count > 0 {
        let counted = text::counted(count, what);
        screen.line(format!("{counted} held; see `reflect-drain notes review`"));
    }
}

pub fn summary(screen: &mut Screen, note: &NoteView) {
    screen.paragraph(headline(note));
    facts(screen, note);
}

pub fn note(screen: &mut Screen, note: &NoteView) {
    summary(screen, note);
    if note.standing == Standing::Held {
        review_details(screen, note);
    }
}

/// Prints the lines under a note's headline: its rule, guard, id and metadata. The rule is
/// included, unless it is the headline, because it is what an agent is told.
fn facts(screen: &mut Screen, note: &NoteView) {
    if !note.rule.is_empty() && headline(note) != note.rule {
        screen.labelled(Tone::Faint, "  rule: ", &note.rule);
    }
    if let Some(view) = &note.guard {
        guard(screen, view);
        if let Some(counts) = note.events.filter(|_| note.standing == Standing::Live) {
            screen.labelled(Tone::Faint, "  so far: ", notes::guard_record(&counts));
        }
    }
    screen.toned(Tone::Faint, format!("  {}", note.id));
    screen.toned(Tone::Faint, format!("  {}", notes::facts(note).join(" · ")));
}

pub fn guard(screen: &mut Screen, guard: &GuardView) {
    screen.labelled(Tone::Faint, "  guard: ", notes::guard(guard));
}

/// Prints what the user needs to review a held note: the notes that it would change, and its
/// evidence.
fn review_details(screen: &mut Screen, note: &NoteView) {
    for (position, target) in note.targets.iter().enumerate() {
        let verb = notes::verb_for_target(note, position);
        screen.labelled(Tone::Faint, &format!("  {verb}: "), notes::target(target));
    }
    for (label, text) in notes::review_details(note) {
        screen.labelled(Tone::Faint, &format!("  {label}: "), text);
    }
}
