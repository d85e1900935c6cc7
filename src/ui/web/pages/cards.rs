//! Renders the parts of a note that lists and other pages share.

use maud::{Markup, html};

use super::address;
use super::layout::PageContext;
use crate::ids::NoteId;
use crate::notes::index::card::{Card, Standing};
use crate::notes::report::NoteView;
use crate::notes::report::browse::snippet::SnippetSpan;
use crate::notes::report::browse::{ListedNote, editable};
use crate::sys::text;
use crate::ui::web::html::prose;
use crate::ui::wording::notes;

/// The most HTML for one item of a list, so that no page is over 300 KB.
pub const MAX_ITEM_BYTES: usize = 9000;
const TITLE_CHARS: usize = 200;
const WORD_CHARS: usize = 60;
const TAGS: usize = 8;
const TARGETS: usize = 6;
const DAMAGED: usize = 10;

/// Returns a stable HTML id for a note, by which the script finds the note again after a refresh.
pub fn element_id(id: &NoteId) -> String {
    format!("note-{}", text::digest(&id.0, 12))
}

/// Returns a note's display name, which is never empty: its headline, or else its title or id.
pub fn name(note: &NoteView) -> &str {
    match notes::headline(note) {
        "" if note.title.is_empty() => &note.id.0,
        "" => &note.title,
        headline => headline,
    }
}

pub fn link(card: &Card) -> Markup {
    html! { a href=(address::note(&card.id)) { (title(&card.title)) } }
}

pub fn title(title: &str) -> Markup {
    prose(&text::shorten(title, TITLE_CHARS))
}

/// Returns `shown`, a note's markup in a list, or only a link to the note if the markup is over
/// `MAX_ITEM_BYTES`.
pub fn link_if_too_long(card: &Card, shown: Markup) -> Markup {
    if shown.0.len() <= MAX_ITEM_BYTES {
        return shown;
    }
    html! {
        h2.headline { (link(card)) }
        p.faint { "It is too long for a list. Open it to read it." }
    }
}

pub fn summary(listed: &ListedNote) -> Markup {
    let note = &listed.note;
    let passage: String = listed.snippet.iter().map(|it| it.text.as_str()).collect();
    // If the search snippet is a whole line, show the highlighted snippet in place of that line.
    let line = |text: &str| {
        if text == passage {
            snippet(&listed.snippet)
        } else {
            prose(text)
        }
    };
    html! {
        h2.headline { a href=(address::note(&note.id)) { (line(name(note))) } }
        @if !note.rule.is_empty() && name(note) != note.rule { p { (line(&note.rule)) } }
        @if !["", name(note), &note.rule].contains(&passage.as_str()) {
            p.snippet { (snippet(&listed.snippet)) }
        }
        (facts(note, &listed.tags))
    }
}

fn snippet(pieces: &[SnippetSpan]) -> Markup {
    html! {
        @for piece in pieces {
            @if piece.is_match { mark { (piece.text) } } @else { (piece.text) }
        }
    }
}

pub fn facts(note: &NoteView, tags: &[String]) -> Markup {
    let standing = (note.standing != Standing::Live).then_some("all");
    html! {
        ul.facts {
            @for fact in notes::facts(note) { li { (text::shorten(&fact, WORD_CHARS)) } }
            @if note.guard.is_some() { li { "has a guard" } }
            @for tag in tags.iter().filter(|it| text::char_count(it) <= WORD_CHARS).take(TAGS) {
                @let fields = [("tag", Some(tag.as_str())), ("standing", standing)];
                li.tag { a href=(address::with("notes", fields)) { (tag) } }
            }
        }
    }
}

/// Renders the notes that a note would change, the calls that its guard stops, and its evidence.
pub fn review_details(note: &NoteView) -> Markup {
    html! {
        dl.fields {
            @for (position, target) in note.targets.iter().enumerate().take(TARGETS) {
                dt { (notes::verb_for_target(note, position)) }
                dd { a href=(address::note(&target.id)) { (prose(notes::target(target))) } }
            }
            @if note.targets.len() > TARGETS {
                dt { "and" }
                dd { (note.targets.len() - TARGETS) " more, which its file names" }
            }
            @if let Some(guard) = &note.guard {
                dt { "guard" }
                dd { (prose(&notes::guard(guard))) }
            }
            @for (label, ground) in notes::review_details(note) {
                dt { (text::shorten(label, WORD_CHARS)) }
                dd { (prose(&ground)) }
            }
        }
    }
}

/// Renders a warning that lists the files which cannot be read as notes.
pub fn damaged_files_notice(visit: &PageContext<'_>) -> Markup {
    let files = visit.library.index.broken();
    html! {
        @if !files.is_empty() {
            details #damaged .notice.warn {
                summary { (text::counted(files.len(), "file")) " cannot be read as a note" }
                ul {
                    @for file in files.iter().take(DAMAGED) {
                        li {
                            (visit.scrubbed(&file.problem))
                            @if visit.can_change {
                                @let key = editable::key_of(&file.path);
                                " " a href=(address::with("file", [("id", key)])) { "Mend it" }
                            }
                        }
                    }
                }
            }
        }
    }
}
