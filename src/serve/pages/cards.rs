//! How a note looks wherever it is listed.

use maud::{Markup, html};

use super::address;
use super::frame::Visit;
use crate::base::text;
use crate::model::names::NoteId;
use crate::notes::card::{Card, Standing};
use crate::serve::html::prose;
use crate::views::browse::snippet::Piece;
use crate::views::browse::{self, Listed};
use crate::views::notes::NoteView;
use crate::views::wording::notes as wording;

/// For one item of a list, so that no page is over 300 KB.
pub const MAX_ITEM_BYTES: usize = 9000;
const TITLE_CHARS: usize = 200;
const WORD_CHARS: usize = 60;
const TAGS: usize = 8;
const TARGETS: usize = 6;
const DAMAGED: usize = 10;

/// Lets the script find a note's place again in a page that was drawn anew.
pub fn element_id(id: &NoteId) -> String {
    format!("note-{}", text::digest(&id.0, 12))
}

/// What a note is called, which is never nothing.
pub fn name(note: &NoteView) -> &str {
    match wording::headline(note) {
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

/// What a list shows of a note, or only a link to it if that is too long.
pub fn or_link(card: &Card, shown: Markup) -> Markup {
    if shown.0.len() <= MAX_ITEM_BYTES {
        return shown;
    }
    html! {
        h2.headline { (link(card)) }
        p.faint { "It is too long for a list. Open it to read it." }
    }
}

pub fn summary(listed: &Listed) -> Markup {
    let note = &listed.note;
    let passage: String = listed.snippet.iter().map(|it| it.text.as_str()).collect();
    // A snippet that is all of a line is shown in that line's place.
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

fn snippet(pieces: &[Piece]) -> Markup {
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
            @for fact in wording::facts(note) { li { (text::shorten(&fact, WORD_CHARS)) } }
            @if note.guard.is_some() { li { "has a guard" } }
            @for tag in tags.iter().filter(|it| text::char_count(it) <= WORD_CHARS).take(TAGS) {
                @let fields = [("tag", Some(tag.as_str())), ("standing", standing)];
                li.tag { a href=(address::with("notes", fields)) { (tag) } }
            }
        }
    }
}

/// What a note does to others, what its guard stops, and what speaks for it.
pub fn grounds(note: &NoteView) -> Markup {
    html! {
        dl.fields {
            @for (position, target) in note.targets.iter().enumerate().take(TARGETS) {
                dt { (wording::verb_for_target(note, position)) }
                dd { a href=(address::note(&target.id)) { (prose(wording::target(target))) } }
            }
            @if note.targets.len() > TARGETS {
                dt { "and" }
                dd { (note.targets.len() - TARGETS) " more, which its file names" }
            }
            @for (verb, calls) in note.guard.iter().flat_map(wording::guard) {
                dt { (verb) }
                dd { (prose(&calls)) }
            }
            @for (label, ground) in wording::grounds(note) {
                dt { (text::shorten(label, WORD_CHARS)) }
                dd { (prose(&ground)) }
            }
        }
    }
}

/// The files that should be notes and are not.
pub fn damaged(visit: &Visit<'_>) -> Markup {
    let files = visit.library.index.broken();
    html! {
        @if !files.is_empty() {
            details #damaged .notice.warn {
                summary { (text::counted(files.len(), "file")) " cannot be read as a note" }
                ul {
                    @for file in files.iter().take(DAMAGED) {
                        li {
                            (prose(&visit.call.cleaned(&file.problem)))
                            @if visit.can_change {
                                @let key = browse::editable::key_of(&file.path);
                                " " a href=(address::with("file", [("id", key)])) { "Mend it" }
                            }
                        }
                    }
                }
            }
        }
    }
}
