//! Prints notes in lists, in review and after a change.

use anyhow::Result;

use crate::notes::edit::commands::ChangedNote;
use crate::notes::index::card::Standing;
use crate::notes::report::{GuardView, NoteList, NoteView};
use crate::sys::{platform, text};
use crate::ui::cli::screen::{self, Screen, Tone};
use crate::ui::wording::notes::{self, headline};

pub fn warn_of_skipped(skipped: &[String]) {
    for problem in skipped {
        screen::warn(&format!("skipped {}", platform::without_home(problem)));
    }
}

pub fn list(screen: &mut Screen, list: &NoteList, if_empty: &str) -> Result<()> {
    warn_of_skipped(&list.skipped);
    screen.report(&list.notes, |screen, notes| {
        if notes.is_empty() {
            screen.line(if_empty);
        }
        for one in notes {
            note(screen, one);
        }
        if notes.iter().any(|note| note.standing == Standing::Held) {
            screen.blank();
            screen.paragraph(
                "`notes review` goes through what is held. `notes accept ID` or `notes retire ID` \
                 decides on one.",
            );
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
