//! The confirmation page for an action on selected notes, and the handler that applies the action.

use anyhow::{Result, ensure};
use axum::http::StatusCode;
use maud::{Markup, html};
use serde::Deserialize;

use super::flash::Done;
use super::layout::{Section, Visit};
use super::{address, cards, filter};
use crate::notes::edit::amend::Stale;
use crate::notes::edit::bulk::{Action, MAX_MERGED, Particulars};
use crate::notes::index::card::Card;
use crate::notes::report::browse::criteria::Criteria;
use crate::notes::report::browse::{facets, listed};
use crate::sys::text;
use crate::ui::web::html::exact;
use crate::ui::web::request::{Answer, Call, Failure};

const LISTED: usize = MAX_MERGED;

#[derive(Deserialize)]
struct Asked {
    action: Action,
    #[serde(default, rename = "id")]
    ids: Vec<String>,
    /// Whether to select every note that matches the criteria, instead of `ids`.
    #[serde(default)]
    all: bool,
    #[serde(default)]
    back: String,
    /// The digest of the notes when the user was shown them, to detect a change since then.
    seen: Option<String>,
}

/// The user's input on the confirmation page.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Typed {
    reason: String,
    /// The project to move the notes to.
    to: String,
    global: bool,
    /// The id of the note that a merge keeps.
    keep: String,
}

struct Selection<'a> {
    asked: Asked,
    criteria: Criteria,
    /// The selected notes that the action would change.
    cards: Vec<&'a Card>,
    /// The number of selected notes that the action does not apply to.
    others: usize,
}

impl<'a> Selection<'a> {
    fn new(visit: &'a Visit<'_>, asked: Asked, criteria: Criteria) -> Result<Self> {
        let (mut cards, selected) = if asked.all {
            let cards = criteria.matches(&visit.library)?.cards;
            let count = cards.len();
            (cards, count)
        } else {
            let cards = visit
                .library
                .newest_first()
                .filter(|card| asked.ids.contains(&card.id.0));
            (cards.collect(), asked.ids.len())
        };
        cards.retain(|card| asked.action.applies_to(card));
        if selected > 1 {
            cards.retain(|card| !asked.action.revives_a_proposal(card));
        }
        Ok(Self {
            others: selected.saturating_sub(cards.len()),
            asked,
            criteria,
            cards,
        })
    }

    fn back(&self) -> &str {
        address::own_or(&self.asked.back, "notes")
    }

    /// Returns the reason why the action cannot be applied to this selection, if there is one.
    fn obstacle(&self) -> Option<String> {
        let is_a_merge = self.asked.action == Action::Merge;
        Some(match self.cards.len() {
            0 if self.others == 0 => "No note is selected. Tick some, or tick “Select all”.".into(),
            0 => "This would change none of the selected notes. It may have been done already."
                .into(),
            1 if is_a_merge => "A merge needs at least two notes that are in use.".into(),
            count if is_a_merge && count > MAX_MERGED => {
                format!("No more than {MAX_MERGED} notes can be merged at once.")
            }
            _ => return None,
        })
    }
}

/// Returns a digest of the notes' versions, which changes when any of the notes does.
fn digest(visit: &Visit<'_>, action: Action, cards: &[&Card]) -> String {
    let index = &visit.library.index;
    let versions = cards.iter().map(|card| action.version(index, card));
    format!("{:x}", versions.fold(0, u64::wrapping_add))
}

pub fn verb(action: Action) -> &'static str {
    match action {
        Action::Accept => "Accept",
        Action::Refuse => "Refuse",
        Action::Pin => "Pin",
        Action::Unpin => "Unpin",
        Action::Move => "Move",
        Action::Merge => "Merge",
        Action::Retire => "Retire",
        Action::Restore => "Restore",
        Action::Unguard => "Unguard",
    }
}

fn effect(action: Action) -> &'static str {
    match action {
        Action::Accept => {
            "Agents are told these from now on, and what they propose is carried out."
        }
        Action::Refuse => "A refused note is kept among the retired, and can be restored.",
        Action::Pin => "A pinned note is the first to be given when a session starts.",
        Action::Unpin => "The notes stay in use, and are given by their rank.",
        Action::Move => "A note is given only in its own project, unless it is for every project.",
        Action::Merge => {
            "Choose the one to keep. It gains the proofs of the others, which go out of use."
        }
        Action::Retire => "No agent is told a retired note. It is kept, and can be restored.",
        Action::Restore => "Agents are told these again.",
        Action::Unguard => "The rule is still told, but no longer stops a call.",
    }
}

/// Renders a button that applies `action` to one note without confirmation, provided that the note
/// has not changed since it was shown.
pub fn button(visit: &Visit<'_>, action: Action, card: &Card) -> Markup {
    let key = match action {
        Action::Accept => Some("a"),
        Action::Refuse => Some("r"),
        _ => None,
    };
    html! {
        form method="post" action="confirm" {
            input type="hidden" name="id" value=(exact(&card.id.0));
            input type="hidden" name="seen" value=(digest(visit, action, &[card]));
            input type="hidden" name="back" value=(visit.here);
            button.primary[action == Action::Accept] name="action" value=(action) data-key=[key] {
                (verb(action))
            }
        }
    }
}

/// Renders a link to the confirmation page for `action` on one note.
pub fn link(visit: &Visit<'_>, action: Action, card: &Card) -> Markup {
    let fields = [
        ("action", &action.to_string()),
        ("id", &card.id.0),
        ("back", &visit.here),
    ];
    html! { a.button href=(address::with("confirm", fields)) { (verb(action)) "…" } }
}

pub fn show(call: &Call) -> Answer {
    let visit = Visit::to_change(call, Section::Notes)?;
    let selection = Selection::new(&visit, call.asked()?, call.asked()?)?;
    ask(&visit, &selection, &Typed::default(), None)
}

pub fn carry_out(call: &Call) -> Answer {
    let visit = Visit::to_change(call, Section::Notes)?;
    let selection = Selection::new(&visit, call.posted()?, call.posted()?)?;
    let typed: Typed = call.posted()?;
    let Selection { asked, cards, .. } = &selection;
    let seen = asked.seen.as_ref();
    if selection.obstacle().is_some() {
        let refusal = Failure::new(StatusCode::CONFLICT, "Nothing was done.");
        return ask(&visit, &selection, &typed, Some(&refusal));
    }
    if seen.is_some_and(|seen| *seen != digest(&visit, asked.action, cards)) {
        return ask_anew(call, &typed);
    }
    match act(&visit, &selection, &typed) {
        Ok(()) => Done::Notes(asked.action).lead_to(selection.back(), cards.len()),
        Err(error) if error.is::<Stale>() => ask_anew(call, &typed),
        Err(error) => ask(&visit, &selection, &typed, Some(&Failure::refused(error))),
    }
}

/// Shows the confirmation page again, with a conflict message, because the notes have changed since
/// the user saw them.
fn ask_anew(call: &Call, typed: &Typed) -> Answer {
    let visit = Visit::to_change(call, Section::Notes)?;
    let selection = Selection::new(&visit, call.posted()?, call.posted()?)?;
    let message = "Nothing was done, since the notes have changed. This is how they are now.";
    let refusal = Failure::new(StatusCode::CONFLICT, message);
    ask(&visit, &selection, typed, Some(&refusal))
}

fn act(visit: &Visit<'_>, selection: &Selection<'_>, typed: &Typed) -> Result<()> {
    let action = selection.asked.action;
    let mut cards = selection.cards.clone();
    let mut particulars = Particulars {
        reason: text::one_line(&typed.reason),
        project: None,
    };
    if action == Action::Move {
        particulars.project = facets::place(&visit.library, &typed.to, typed.global)?;
    }
    if action == Action::Merge {
        cards.sort_by_key(|card| card.id.0 != typed.keep);
        ensure!(cards[0].id.0 == typed.keep, "choose the note to keep");
    }
    action.carry_out(
        visit.app.editor(),
        &visit.library.index,
        &cards,
        &particulars,
    )
}

fn ask(
    visit: &Visit<'_>,
    selection: &Selection<'_>,
    typed: &Typed,
    refusal: Option<&Failure>,
) -> Answer {
    let Selection {
        asked,
        cards,
        others,
        ..
    } = selection;
    if let Some(obstacle) = selection.obstacle() {
        let content = html! { p { (obstacle) } a.button href=(selection.back()) { "Go back" } };
        return visit.show_form(verb(asked.action), &content, refusal);
    }
    let deed = format!(
        "{} {}",
        verb(asked.action),
        text::counted(cards.len(), "note")
    );
    let form = html! {
        form.stack method="post" action="confirm" {
            p.lead {
                @if asked.action.revives_a_proposal(cards[0]) {
                    "This is a proposal. Restoring it also does to other notes what it proposes."
                } @else {
                    (effect(asked.action))
                }
                @if *others > 0 { " It does not apply to " (others) " more of those that you selected." }
            }
            input type="hidden" name="action" value=(asked.action);
            input type="hidden" name="seen" value=(digest(visit, asked.action, cards));
            input type="hidden" name="back" value=(selection.back());
            @if asked.all {
                input type="hidden" name="all" value="true";
                (filter::hidden(&selection.criteria))
            } @else {
                @for card in cards { input type="hidden" name="id" value=(exact(&card.id.0)); }
            }
            @if asked.action == Action::Retire {
                label { "Why (optional)" input name="reason" value=(typed.reason) maxlength="600"; }
            }
            @if asked.action == Action::Move { (filter::place(visit, &typed.to, typed.global)) }
            div.actions {
                button.primary { (deed) }
                a.button href=(selection.back()) { "Cancel" }
            }
            (list(visit, selection, typed))
        }
    };
    visit.show_form(&format!("{deed}?"), &form, refusal)
}

fn list(visit: &Visit<'_>, selection: &Selection<'_>, typed: &Typed) -> Markup {
    let (action, all) = (selection.asked.action, &selection.cards);
    html! {
        div {
            @for (position, card) in all.iter().enumerate().take(LISTED) {
                @let listed = listed( &visit.app.scrubber, &visit.library, card, &[]);
                @let needs_grounds = matches!(action, Action::Accept | Action::Unguard)
                    || action.revives_a_proposal(card);
                article.card.choosable {
                    @if action == Action::Merge {
                        input type="radio" name="keep" value=(exact(&card.id.0))
                            checked[position == 0 || card.id.0 == typed.keep]
                            aria-label={ "Keep " (text::shorten(&card.title, 60)) };
                    }
                    @let whole = html! {
                        (cards::summary(&listed))
                        @if needs_grounds { (cards::grounds(&listed.note)) }
                    };
                    div { (cards::or_link(card, whole)) }
                }
            }
            @if all.len() > LISTED { p.lead { "and " (all.len() - LISTED) " more" } }
        }
    }
}
