//! The confirmation page for an action on selected notes, and the handler that applies the action.

use anyhow::{Result, ensure};
use maud::{Markup, html};
use serde::Deserialize;

use super::flash::CompletedAction;
use super::layout::PageContext;
use super::{address, cards, filter};
use crate::notes::edit::amend::StaleEdit;
use crate::notes::edit::bulk::{ActionOptions, BulkAction, MAX_MERGED};
use crate::notes::index::card::Card;
use crate::notes::report::browse::criteria::Criteria;
use crate::notes::report::browse::{facets, listed};
use crate::sys::text;
use crate::ui::web::html::{form_buttons, form_value};
use crate::ui::web::request::{HttpError, HttpRequest, HttpResult};

const LISTED: usize = MAX_MERGED;

#[derive(Deserialize)]
struct ActionRequest {
    action: BulkAction,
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
struct ConfirmInput {
    reason: String,
    /// The project to move the notes to.
    to: String,
    global: bool,
    /// The id of the note that a merge keeps.
    keep: String,
}

struct SelectedNotes<'a> {
    asked: ActionRequest,
    criteria: Criteria,
    /// The selected notes that the action would change.
    cards: Vec<&'a Card>,
    /// The number of selected notes that the action does not apply to.
    unaffected: usize,
}

impl<'a> SelectedNotes<'a> {
    fn new(visit: &'a PageContext<'_>, asked: ActionRequest, criteria: Criteria) -> Result<Self> {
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
            let index = &visit.library.index;
            cards.retain(|card| asked.action.applies_among_others(index, card));
        }
        Ok(Self {
            unaffected: selected.saturating_sub(cards.len()),
            asked,
            criteria,
            cards,
        })
    }

    fn back(&self) -> &str {
        address::own_page_or(&self.asked.back, "notes")
    }

    /// Returns the reason why the action cannot be applied to this selection, if there is one.
    fn obstacle(&self) -> Option<String> {
        let is_a_merge = self.asked.action == BulkAction::Merge;
        Some(match self.cards.len() {
            0 if self.unaffected == 0 => {
                "No note is selected. Tick some, or tick “Select all”.".into()
            }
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
fn digest(visit: &PageContext<'_>, action: BulkAction, cards: &[&Card]) -> String {
    let index = &visit.library.index;
    let versions = cards.iter().map(|card| action.version(index, card));
    format!("{:x}", versions.fold(0, u64::wrapping_add))
}

pub fn verb(action: BulkAction) -> &'static str {
    match action {
        BulkAction::Accept => "Accept",
        BulkAction::Refuse => "Refuse",
        BulkAction::Pin => "Pin",
        BulkAction::Unpin => "Unpin",
        BulkAction::Move => "Move",
        BulkAction::Merge => "Merge",
        BulkAction::Retire => "Retire",
        BulkAction::Restore => "Restore",
        BulkAction::Unguard => "Unguard",
    }
}

fn effect(action: BulkAction) -> &'static str {
    match action {
        BulkAction::Accept => {
            "Agents are told these from now on, and what they propose is carried out."
        }
        BulkAction::Refuse => "A refused note is kept among the retired, and can be restored.",
        BulkAction::Pin => "A pinned note is the first to be given when a session starts.",
        BulkAction::Unpin => "The notes stay in use, and are given by their rank.",
        BulkAction::Move => {
            "A note is given only in its own project, unless it is for every project."
        }
        BulkAction::Merge => {
            "Choose the one to keep. It gains the proofs of the others, which go out of use."
        }
        BulkAction::Retire => "No agent is told a retired note. It is kept, and can be restored.",
        BulkAction::Restore => "Agents are told these again.",
        BulkAction::Unguard => "The rule is still told, but no longer stops a call.",
    }
}

/// Renders a button that applies `action` to one note without confirmation, provided that the note
/// has not changed since it was shown.
pub fn button(visit: &PageContext<'_>, action: BulkAction, card: &Card) -> Markup {
    let key = match action {
        BulkAction::Accept => Some("a"),
        BulkAction::Refuse => Some("r"),
        _ => None,
    };
    html! {
        form method="post" action="confirm" {
            input type="hidden" name="id" value=(form_value(&card.id.0));
            input type="hidden" name="seen" value=(digest(visit, action, &[card]));
            input type="hidden" name="back" value=(visit.current_url);
            button.primary[action == BulkAction::Accept] name="action" value=(action) data-key=[key] {
                (verb(action))
            }
        }
    }
}

/// Renders a link to the confirmation page for `action` on one note.
pub fn link(visit: &PageContext<'_>, action: BulkAction, card: &Card) -> Markup {
    let fields = [
        ("action", &action.to_string()),
        ("id", &card.id.0),
        ("back", &visit.current_url),
    ];
    html! { a.button href=(address::with("confirm", fields)) { (verb(action)) "…" } }
}

pub fn show(call: &HttpRequest) -> HttpResult {
    let visit = PageContext::for_writing(call)?;
    let selection = SelectedNotes::new(&visit, call.parse_query()?, call.parse_query()?)?;
    show_confirmation(&visit, &selection, &ConfirmInput::default(), None)
}

pub fn carry_out(call: &HttpRequest) -> HttpResult {
    let visit = PageContext::for_writing(call)?;
    let selection = SelectedNotes::new(&visit, call.parse_form()?, call.parse_form()?)?;
    let typed: ConfirmInput = call.parse_form()?;
    let SelectedNotes { asked, cards, .. } = &selection;
    let seen = asked.seen.as_ref();
    let refuse = |refusal| show_confirmation(&visit, &selection, &typed, Some(&refusal));
    if selection.obstacle().is_some() {
        return refuse(HttpError::conflict("Nothing was done."));
    }
    if seen.is_some_and(|seen| *seen != digest(&visit, asked.action, cards)) {
        return reconfirm_after_change(call, &typed);
    }
    match apply_action(&visit, &selection, &typed) {
        Ok(()) => CompletedAction::Notes(asked.action).redirect_to(selection.back(), cards.len()),
        Err(error) if error.is::<StaleEdit>() => reconfirm_after_change(call, &typed),
        Err(error) => refuse(HttpError::bad_request(error)),
    }
}

/// Shows the confirmation page again, with a conflict message, because the notes have changed since
/// the user saw them.
fn reconfirm_after_change(call: &HttpRequest, typed: &ConfirmInput) -> HttpResult {
    let visit = PageContext::for_writing(call)?;
    let selection = SelectedNotes::new(&visit, call.parse_form()?, call.parse_form()?)?;
    let message = "Nothing was done, since the notes have changed. This is how they are now.";
    let refusal = HttpError::conflict(message);
    show_confirmation(&visit, &selection, typed, Some(&refusal))
}

fn apply_action(
    visit: &PageContext<'_>,
    selection: &SelectedNotes<'_>,
    typed: &ConfirmInput,
) -> Result<()> {
    let action = selection.asked.action;
    let mut cards = selection.cards.clone();
    let mut particulars = ActionOptions {
        reason: text::one_line(&typed.reason),
        project: None,
    };
    if action == BulkAction::Move {
        particulars.project = facets::chosen_project(&visit.library, &typed.to, typed.global)?;
    }
    if action == BulkAction::Merge {
        cards.sort_by_key(|card| card.id.0 != typed.keep);
        ensure!(cards[0].id.0 == typed.keep, "choose the note to keep");
    }
    action.apply(
        visit.app.editor(),
        &visit.library.index,
        &cards,
        &particulars,
    )
}

fn show_confirmation(
    visit: &PageContext<'_>,
    selection: &SelectedNotes<'_>,
    typed: &ConfirmInput,
    refusal: Option<&HttpError>,
) -> HttpResult {
    let SelectedNotes {
        asked,
        cards,
        unaffected: others,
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
                (filter::hidden_inputs(&selection.criteria))
            } @else {
                @for card in cards { input type="hidden" name="id" value=(form_value(&card.id.0)); }
            }
            @if asked.action == BulkAction::Retire {
                label { "Why (optional)" input name="reason" value=(typed.reason) maxlength="600"; }
            }
            @if asked.action == BulkAction::Move { (filter::scope_fields(visit, &typed.to, typed.global)) }
            (form_buttons(&deed, selection.back()))
            (list(visit, selection, typed))
        }
    };
    visit.show_form(&format!("{deed}?"), &form, refusal)
}

fn list(visit: &PageContext<'_>, selection: &SelectedNotes<'_>, typed: &ConfirmInput) -> Markup {
    let (action, all) = (selection.asked.action, &selection.cards);
    html! {
        div {
            @for (position, card) in all.iter().enumerate().take(LISTED) {
                @let listed = listed(&visit.app.scrubber, &visit.library, card, &[]);
                @let needs_grounds = matches!(action, BulkAction::Accept | BulkAction::Unguard)
                    || action.revives_a_proposal(card);
                article.card.choosable {
                    @if action == BulkAction::Merge {
                        input type="radio" name="keep" value=(form_value(&card.id.0))
                            checked[position == 0 || card.id.0 == typed.keep]
                            aria-label={ "Keep " (text::shorten(&card.title, 60)) };
                    }
                    @let whole = html! {
                        (cards::summary(&listed))
                        @if needs_grounds { (cards::review_details(&listed.note)) }
                    };
                    div { (cards::link_if_too_long(card, whole)) }
                }
            }
            @if all.len() > LISTED { p.lead { "and " (all.len() - LISTED) " more" } }
        }
    }
}
