//! Renders the parts of a note that lists and other pages share.

use maud::{Markup, html};
use strum::VariantArray;

use super::address;
use super::layout::PageContext;
use crate::guard::Guard;
use crate::ids::NoteId;
use crate::notes::index::card::{Card, Standing};
use crate::notes::report::GuardView;
use crate::notes::report::browse::criteria::Mark;
use crate::notes::report::browse::editable;
use crate::notes::report::browse::source::Source;
use crate::sys::{platform, text};
use crate::ui::web::html::prose;
use crate::ui::wording::notes;

const NAME_CHARS: usize = 300;
const QUOTED_NAME_CHARS: usize = 90;
const WORD_CHARS: usize = 60;
const DAMAGED_FILES: usize = 10;

/// Returns a stable HTML id for a note, by which the scripts and a link find it again.
pub fn element_id(id: &NoteId) -> String {
    format!("note-{}", text::digest(&id.0, 12))
}

/// Returns what a note tells the agent, scrubbed, or the title of a proposal that has no rule.
pub fn rule(visit: &PageContext<'_>, card: &Card) -> String {
    let scrubber = &visit.app.scrubber;
    let rule = card
        .has_rule
        .then(|| visit.library.index.instruction(card, scrubber).ok());
    rule.flatten()
        .and_then(text::non_empty)
        .unwrap_or_else(|| scrubber.clean(&card.title))
}

/// Returns the start of [`rule`], for a list.
pub fn name(visit: &PageContext<'_>, card: &Card) -> String {
    text::shorten(&rule(visit, card), NAME_CHARS)
}

pub fn quoted_name(visit: &PageContext<'_>, card: &Card) -> String {
    quoted(&rule(visit, card))
}

/// Returns the start of some words in quotation marks, for a sentence.
pub fn quoted(words: &str) -> String {
    format!(
        "“{}”",
        text::shorten(words.trim_end_matches('.'), QUOTED_NAME_CHARS)
    )
}

pub fn link(visit: &PageContext<'_>, card: &Card) -> Markup {
    html! { a href=(address::note(&card.id)) { (prose(&name(visit, card))) } }
}

/// Renders a link to the note with this id, with the badge of its standing.
pub fn link_by_id(visit: &PageContext<'_>, id: &NoteId) -> Markup {
    match visit.library.index.get(id) {
        Some(card) => html! { (link(visit, card)) " " (standing_badge(card.standing)) },
        None => html! { "a note that has gone" },
    }
}

pub fn project(card: &Card) -> String {
    match &card.project {
        Some(project) => text::shorten(&project.id, WORD_CHARS),
        None => "every project".into(),
    }
}

pub fn standing_name(standing: Standing) -> &'static str {
    match standing {
        Standing::Live => "In use",
        Standing::Held => "Held",
        Standing::Quarantined => "Quarantined",
        Standing::Candidate => "Candidate",
        Standing::Reversed => "Reversed",
        Standing::Retired => "Retired",
        Standing::Refused => "Refused",
        Standing::Merged => "Merged",
        Standing::Applied => "Carried out",
    }
}

/// Renders a badge for any standing but "in use".
pub fn standing_badge(standing: Standing) -> Markup {
    html! {
        @if standing != Standing::Live {
            span.badge.held[standing == Standing::Held].ended[standing.is_out_of_use()] { (standing_name(standing)) }
        }
    }
}

pub fn mark_name(mark: Mark) -> &'static str {
    match mark {
        Mark::Pinned => "Pinned",
        Mark::Guarded => "Guarded",
        Mark::Repeated => "Repeated",
        Mark::Finding => "Finding",
    }
}

pub fn mark_meaning(mark: Mark) -> &'static str {
    match mark {
        Mark::Pinned => "The first to be given when a session starts",
        Mark::Guarded => "Has a guard, which acts at the moment when the rule matters",
        Mark::Repeated => "You had to say it again",
        Mark::Finding => "Rests on the agent's words alone",
    }
}

pub fn badges(card: &Card) -> Markup {
    html! {
        @for mark in Mark::VARIANTS.iter().filter(|mark| mark.is_on(card)) {
            @let name = mark_name(*mark);
            span class={ "badge " (name.to_lowercase()) } title=(mark_meaning(*mark)) { (name) } " "
        }
        @if card.guard_flaw().is_some() { span.badge.bad { "Guard broken" } " " }
        (standing_badge(card.standing))
    }
}

/// Renders the sentence that says what a guard does.
pub fn guard(visit: &PageContext<'_>, guard: &Guard) -> Markup {
    prose(
        &visit
            .app
            .scrubber
            .clean(&notes::guard(&GuardView::of(guard))),
    )
}

/// Renders a phrase that says where a note came from.
pub fn source(visit: &PageContext<'_>, source: &Source) -> Markup {
    let clean = |words: &str| text::shorten(&visit.app.scrubber.clean(words), NAME_CHARS);
    html! {
        @match source {
            Source::Session(id) => { "Learned from " (session_link(id)) }
            Source::Imported(file) => { "Imported from " code { (clean(&platform::tilde(file))) } }
            Source::Member(name) => { "Offered by " b { (clean(name)) } " on your hub" }
            Source::Agent => "Proposed by an agent",
            Source::Tidy => { "Proposed by " code { "notes tidy" } }
            Source::Conflict => "Edited on two of your machines at once",
            Source::Person => "Written by hand",
            Source::Unknown => "Written by reflect or another program",
        }
    }
}

pub fn session_link(id: &str) -> Markup {
    html! { a href=(address::session(text::head(id, 200))) { "a session" } }
}

/// Renders a warning that lists the files which cannot be read as notes.
pub fn damaged_files_notice(visit: &PageContext<'_>) -> Markup {
    let files = visit.library.index.broken();
    let page = visit.part_of("damaged", DAMAGED_FILES, files);
    html! {
        @if !files.is_empty() {
            details #damaged .notice.warn data-live open[visit.field("damaged").is_some()] {
                summary { (text::counted(files.len(), "file")) " cannot be read as a note" }
                ul {
                    @for file in page.items {
                        li {
                            (visit.message(&file.problem))
                            @if visit.can_change {
                                @let key = editable::key_of(&file.path);
                                " " a href=(address::with("file", [("id", key)])) { "Mend it" }
                            }
                        }
                    }
                }
                (visit.pager(&page))
            }
        }
    }
}
