//! Prints `notes stats`, and the note statistics that `status` and `notes show` include.

use super::draw;
use crate::notes::report::NoteView;
use crate::notes::report::stats::{NoteStats, Totals};
use crate::sys::text;
use crate::ui::cli::screen::{self, Screen, Tone};
use crate::ui::wording::drain::relative;
use crate::ui::wording::notes::{self, event_counts, guard_suggestion};

/// The most notes that `notes stats` prints. `--json` lists them all.
const LISTED: usize = 20;
const LISTED_IN_STATUS: usize = 2;

pub fn draw(screen: &mut Screen, stats: &NoteStats) {
    let Some(since) = stats.totals.since else {
        return screen.paragraph(
            "Nothing has happened to a note yet. A session is counted once it has been drained.",
        );
    };
    let sessions = text::counted(stats.totals.sessions, "session");
    let since = relative(since);
    screen.field("Counted", format!("{sessions}, the first {since}"));
    totals(screen, &stats.totals);
    for note in stats.notes.iter().take(LISTED) {
        screen.blank();
        draw::summary(screen, note);
        let counts = note.events.unwrap_or_default();
        let tone = if counts.repeated > 0 {
            Tone::Bad
        } else {
            Tone::Plain
        };
        screen.toned(tone, format!("  {}", event_counts(&counts)));
        if let Some(offer) = guard_suggestion(note) {
            screen.labelled(Tone::Note, "  ", offer);
        }
    }
    if stats.notes.len() > LISTED {
        screen.blank();
        let more = stats.notes.len() - LISTED;
        screen.line(format!("… and {more} more; --json lists them all"));
    }
}

pub fn draw_in_status(screen: &mut Screen, stats: &NoteStats) {
    if stats.totals.since.is_none() {
        return;
    }
    totals(screen, &stats.totals);
    for note in stats.notes.iter().take(LISTED_IN_STATUS) {
        let rule = text::shorten(&note.rule, 48);
        screen.field("Repeated", format!("{rule} (notes stats)"));
    }
}

pub fn print_note_stats(note: &NoteView) {
    let happened = event_counts(&note.events.unwrap_or_default());
    if !happened.is_empty() {
        screen::progress("");
        screen::progress(&format!("Sessions: {happened}"));
    }
    if let Some(guard) = &note.guard {
        let record = notes::guard_record(&note.events.unwrap_or_default());
        screen::progress(&format!("Guard: {} {record}", notes::guard(guard)));
    }
    if let Some(offer) = guard_suggestion(note) {
        screen::progress(&offer);
    }
}

fn totals(screen: &mut Screen, totals: &Totals) {
    for (label, line) in notes::totals(totals) {
        screen.field(label, line);
    }
}
