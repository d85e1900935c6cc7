//! Renders what a held note proposes: the rules before and after, and the grounds for the change.

use maud::{Markup, html};

use super::layout::PageContext;
use super::{address, cards};
use crate::notes::file::lesson::ProposalKind;
use crate::notes::file::note::Note;
use crate::notes::index::card::Card;
use crate::notes::learn::quote::Speaker;
use crate::notes::learn::trust::DistrustReason;
use crate::notes::report::browse::proposal::{self, RuleState};
use crate::notes::report::browse::source::Source;
use crate::sys::text;
use crate::ui::web::html::{day_element, folded_list, prose};

const SHOWN_RULES: usize = 6;
/// The most of a quote or a reason to show. The note's own page has the rest.
const GROUND_CHARS: usize = 400;
/// The most HTML for one proposal in a list, so that no page is over 300 KB.
const MAX_BYTES: usize = 9000;

/// Returns the CSS class and the heading for a held note.
pub fn kind(card: &Card) -> (&'static str, &'static str) {
    match card.links().kind {
        ProposalKind::Note if card.guard().is_some() => ("guarding", "New rule with a guard"),
        ProposalKind::Note => ("adding", "New rule"),
        ProposalKind::Guard => ("guarding", "Guard for a rule"),
        ProposalKind::Rewording => ("changing", "New words for a rule"),
        ProposalKind::Merge => ("changing", "Merges rules"),
        ProposalKind::Exception => ("removing", "Exception to a rule"),
        ProposalKind::Reversal if card.has_rule => ("removing", "Reverses a rule"),
        ProposalKind::Reversal | ProposalKind::Contradiction | ProposalKind::DeadPath => {
            ("removing", "Takes a rule out of use")
        }
    }
}

/// Renders a proposal for a list, or `None` if it is too long for one.
pub fn in_list(visit: &PageContext<'_>, card: &Card) -> Option<Markup> {
    // The note may have been moved since it was listed.
    let note = visit.library.index.read(card).ok();
    let (class, heading) = kind(card);
    let whole = html! {
        div.origin {
            h2 { a class={ "kind " (class) } href=(address::note(&card.id)) { (heading) } }
            p {
                @if let Some(note) = &note { (cards::source(visit, &Source::of(note))) " · " }
                "for " (cards::project(card)) " · " (day_element(card.created))
            }
        }
        (before_and_after(visit, card))
        @if let Some(note) = &note { (grounds(visit, note, true)) }
    };
    (whole.0.len() <= MAX_BYTES).then_some(whole)
}

/// Renders what stands in a list for a proposal that is too long for it.
pub fn too_long(visit: &PageContext<'_>, card: &Card) -> Markup {
    html! {
        h2 { (cards::link(visit, card)) }
        p.faint { "It is too long for a list. Open it to read it." }
    }
}

pub fn before_and_after(visit: &PageContext<'_>, card: &Card) -> Markup {
    let change = proposal::before_and_after(&visit.library.index, card);
    let side = |states: &[RuleState<'_>]| {
        let rules = Vec::from_iter(states.iter().map(|state| rule(visit, card, state)));
        folded_list(SHOWN_RULES, &rules)
    };
    html! {
        dl.change {
            div.before.nothing[change.before.is_empty()] {
                dt { "Before" }
                dd {
                    @if !change.before.is_empty() { (side(&change.before)) }
                    @if change.missing > 0 {
                        (text::counted(change.missing, "note")) " that can no longer be found"
                    } @else if change.before.is_empty() {
                        "No rule"
                    }
                }
            }
            div.after.nothing[change.after.is_empty()] {
                dt { "After" }
                dd { @if change.after.is_empty() { "No rule: agents are no longer told it" } @else { (side(&change.after)) } }
            }
        }
    }
}

fn rule(visit: &PageContext<'_>, held: &Card, state: &RuleState<'_>) -> Markup {
    let card = state.card;
    let words = prose(&cards::rule(visit, card));
    let is_exception = held.links().kind == ProposalKind::Exception;
    html! {
        @if card.id == held.id {
            (words)
            @if is_exception { " " span.faint { "Only in " (cards::project(held)) "; other projects keep the rule." } }
        } @else {
            a href=(address::note(&card.id)) { (words) } " " (cards::badges(card))
        }
        @if let Some(guard) = &state.guard {
            p.guard { span.badge.guarded { "Guard" } " " (cards::guard(visit, guard)) }
        }
    }
}

/// Returns who said a quote, from the value of `evidence_by`.
pub fn speaker(by: &str) -> &'static str {
    match by.parse() {
        Ok(Speaker::Person) => "You said",
        Ok(Speaker::Agent) => "The agent said",
        Ok(Speaker::Nobody) | Err(_) => "Unchecked quote",
    }
}

/// Renders why the note was proposed, and why it is held.
pub fn grounds(visit: &PageContext<'_>, note: &Note, with_quote: bool) -> Markup {
    let front = &note.front;
    let clean = |words: &str| text::shorten(&visit.app.scrubber.clean(words), GROUND_CHARS);
    html! {
        dl.fields {
            @if with_quote && !front.lesson.evidence.is_empty() {
                dt { (speaker(&front.evidence_by)) } dd { q { (prose(&clean(&front.lesson.evidence))) } }
            }
            @for (label, words) in [
                ("Applies when", &front.lesson.applies_when),
                ("Reason", &front.reason),
                ("Held because", &front.held_because),
            ] {
                // The note's source already says why such a note is held.
                @if !words.is_empty() && *words != DistrustReason::NoSession.to_string() { dt { (label) } dd { (prose(&clean(words))) } }
            }
        }
    }
}
