//! The confirmation page for an action on selected notes, and the handler that applies the action.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use maud::{Markup, html};
use serde::Deserialize;

use super::action::{self, ActionResult};
use super::layout::{PageContext, refused};
use super::notes::filters;
use super::{address, cards, project_field, proposal};
use crate::notes::edit::amend::StaleEdit;
use crate::notes::edit::bulk::{ActionOptions, BulkAction, MAX_MERGED};
use crate::notes::edit::locked::Editor;
use crate::notes::edit::successors::in_use_instead;
use crate::notes::index::card::Card;
use crate::notes::report::browse::criteria::Criteria;
use crate::notes::report::browse::facets;
use crate::sys::text;
use crate::ui::web::html::{form_buttons, form_value, hidden, prose};
use crate::ui::web::receipts::Undo;
use crate::ui::web::request::{HttpError, HttpRequest, HttpResult};

#[derive(Deserialize)]
struct ActionRequest {
    action: BulkAction,
    #[serde(default, rename = "id")]
    ids: Vec<String>,
    /// Whether to select every note that matches the criteria, instead of `ids`.
    #[serde(default)]
    all: bool,
    /// With `all`, the ids of the notes to leave out.
    #[serde(default)]
    except: Vec<String>,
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
    fn new(visit: &'a PageContext<'_>, asked: ActionRequest, criteria: Criteria) -> Self {
        let ids = HashSet::<_>::from_iter(&asked.ids);
        let mut cards = if asked.all {
            criteria.matches(&visit.library)
        } else {
            Vec::from_iter(
                visit
                    .library
                    .newest_first()
                    .filter(|card| ids.contains(&card.id.0)),
            )
        };
        cards.retain(|card| !asked.except.contains(&card.id.0));
        let selected = if asked.all { cards.len() } else { ids.len() };
        cards.retain(|card| asked.action.applies_to(card));
        if selected > 1 {
            let index = &visit.library.index;
            cards.retain(|card| asked.action.applies_among_others(index, card));
        }
        Self {
            unaffected: selected.saturating_sub(cards.len()),
            asked,
            criteria,
            cards,
        }
    }

    fn back(&self) -> &str {
        address::own_page_or(&self.asked.back, "notes")
    }

    /// Like [`Self::back`], but a list has the notes ticked again.
    fn back_to_selection(&self) -> String {
        match address::page(self.back()) {
            "notes" if self.asked.all => {
                let exceptions = self.asked.except.iter().map(|id| ("except", id.as_str()));
                address::with(
                    self.back(),
                    Vec::from_iter([("all", "true")].into_iter().chain(exceptions)),
                )
            }
            "notes" => address::with(
                self.back(),
                Vec::from_iter(self.asked.ids.iter().map(|id| ("id", id))),
            ),
            _ => self.back().to_owned(),
        }
    }

    /// Returns the reason why the action cannot be applied to this selection, if there is one.
    fn obstacle(&self, visit: &PageContext<'_>) -> Option<String> {
        let is_a_merge = self.asked.action == BulkAction::Merge;
        Some(match (self.cards.len(), &self.asked.ids[..]) {
            (0, _) if self.unaffected == 0 => {
                "No note is selected. Tick some, or tick “Select all”.".into()
            }
            (0, [id]) if !is_a_merge && !self.asked.all => match visit.library.card(id) {
                Some(card) => format!(
                    "{} is {} already.",
                    cards::quoted_name(visit, card),
                    state(card)
                ),
                None => "This note has gone.".into(),
            },
            (0, _) if self.asked.action == BulkAction::Restore => {
                "None of these notes was simply retired. A refused, reversed, merged or replaced note is restored by itself.".into()
            }
            (0, _) => {
                "This would change none of the selected notes. It may have been done already."
                    .into()
            }
            (1, _) if is_a_merge => "A merge needs at least two notes that are in use.".into(),
            (count, _) if is_a_merge && count > MAX_MERGED => {
                format!("No more than {MAX_MERGED} notes can be merged at once.")
            }
            _ => return None,
        })
    }
}

fn state(card: &Card) -> String {
    let standing = cards::standing_name(card.standing).to_lowercase();
    if card.pinned {
        format!("{standing} and pinned")
    } else {
        standing
    }
}

/// Returns a digest of the notes' versions, which changes when any of the notes does.
fn digest(visit: &PageContext<'_>, action: BulkAction, cards: &[&Card]) -> String {
    let index = &visit.library.index;
    let versions = cards.iter().map(|card| action.version(index, card));
    format!("{:x}", versions.fold(0, u64::wrapping_add))
}

/// Returns the action's verb, and the words that say that it was done.
pub fn verbs(action: BulkAction) -> (&'static str, &'static str) {
    match action {
        BulkAction::Accept => ("Accept", "Accepted"),
        BulkAction::Refuse => ("Refuse", "Refused"),
        BulkAction::Pin => ("Pin", "Pinned"),
        BulkAction::Unpin => ("Unpin", "Unpinned"),
        BulkAction::Move => ("Move", "Moved"),
        BulkAction::Merge => ("Merge", "Merged"),
        BulkAction::Retire => ("Retire", "Retired"),
        BulkAction::Restore => ("Restore", "Restored"),
        BulkAction::Unguard => ("Unguard", "Took the guard off"),
    }
}

fn effect(action: BulkAction) -> &'static str {
    match action {
        BulkAction::Accept => {
            "Agents are told these from now on, and what they propose is carried out."
        }
        BulkAction::Refuse => "A refused note is kept, and can be restored.",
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

/// Names the first of some notes, and counts the others.
pub fn names(visit: &PageContext<'_>, notes: &[&Card]) -> String {
    match notes {
        [] => "no note".into(),
        [only] => cards::quoted_name(visit, only),
        [first, others @ ..] => {
            format!(
                "{} and {}",
                cards::quoted_name(visit, first),
                text::counted(others.len(), "other note")
            )
        }
    }
}

/// Renders a button that applies `action` to one note without confirmation, provided that the note
/// has not changed since it was shown. `back` is the page to show afterwards.
pub fn button(visit: &PageContext<'_>, action: BulkAction, card: &Card, back: &str) -> Markup {
    let key = match action {
        BulkAction::Accept => Some("a"),
        BulkAction::Refuse => Some("r"),
        _ => None,
    };
    let (verb, done) = verbs(action);
    visit.post_form("confirm", "", &html! {
        (hidden("id", &card.id.0))
        (hidden("seen", &digest(visit, action, &[card])))
        (hidden("back", back))
        button.primary[action == BulkAction::Accept] name="action" value=(action) data-key=[key] data-done=(done) {
            (verb)
        }
    })
}

/// Renders a link to the confirmation page for `action` on one note.
pub fn link(visit: &PageContext<'_>, action: BulkAction, card: &Card) -> Markup {
    let fields = [
        ("action", &action.to_string()),
        ("id", &card.id.0),
        ("back", &visit.current_url),
    ];
    let label = if action == BulkAction::Unguard {
        "Remove"
    } else {
        verbs(action).0
    };
    html! { a.button href=(address::with("confirm", fields)) { (label) "…" } }
}

pub fn show(call: &HttpRequest) -> HttpResult {
    let visit = PageContext::for_writing(call)?;
    let selection = SelectedNotes::new(&visit, call.parse_query()?, call.parse_query()?);
    show_confirmation(&visit, &selection, &ConfirmInput::default(), None)
}

pub fn carry_out(call: &HttpRequest) -> ActionResult {
    let visit = PageContext::for_writing(call)?;
    let mut selection = SelectedNotes::new(&visit, call.parse_form()?, call.parse_form()?);
    let typed: ConfirmInput = call.parse_form()?;
    if let Some(obstacle) = selection.obstacle(&visit) {
        return Err(HttpError::conflict(&obstacle));
    }
    let action = selection.asked.action;
    let seen = selection.asked.seen.as_ref();
    if seen.is_some_and(|seen| *seen != digest(&visit, action, &selection.cards)) {
        return reconfirm_after_change(call, &typed);
    }
    selection.cards.sort_by_key(|card| card.id.0 != typed.keep);
    let sentence = receipt_sentence(&visit, action, &selection.cards);
    let editor = visit.app.editor();
    match apply_action(&visit, editor, &selection, &typed) {
        Ok(()) => {
            let page = match action {
                BulkAction::Pin | BulkAction::Unpin => &selection.back_to_selection(),
                _ => selection.back(),
            };
            action::done(sentence, Some(Undo::Notes(editor.operation)), page)
        }
        Err(error) if error.is::<StaleEdit>() => reconfirm_after_change(call, &typed),
        Err(error) => refused(show_confirmation(
            &visit,
            &selection,
            &typed,
            Some(&HttpError::bad_request(error)),
        )),
    }
}

/// Says that the action was done to `notes`, of which a merge keeps the first.
fn receipt_sentence(visit: &PageContext<'_>, action: BulkAction, notes: &[&Card]) -> String {
    let done = verbs(action).1;
    match (action, notes) {
        (BulkAction::Merge, [kept, others @ ..]) => {
            format!(
                "{done} {} into {}.",
                names(visit, others),
                cards::quoted_name(visit, kept)
            )
        }
        (BulkAction::Restore, [only])
            if let Some(successor) = in_use_instead(&visit.library.index, only) =>
        {
            format!(
                "{done} {}, and retired {}.",
                names(visit, notes),
                cards::quoted_name(visit, successor)
            )
        }
        _ => format!("{done} {}.", names(visit, notes)),
    }
}

/// Shows the confirmation page again, with a conflict message, because the notes have changed since
/// the user saw them.
fn reconfirm_after_change(call: &HttpRequest, typed: &ConfirmInput) -> ActionResult {
    let visit = PageContext::for_writing(call)?;
    let selection = SelectedNotes::new(&visit, call.parse_form()?, call.parse_form()?);
    let message = "Nothing was done, since the notes have changed. This is how they are now.";
    refused(show_confirmation(
        &visit,
        &selection,
        typed,
        Some(&HttpError::conflict(message)),
    ))
}

fn apply_action(
    visit: &PageContext<'_>,
    editor: Editor<'_>,
    selection: &SelectedNotes<'_>,
    typed: &ConfirmInput,
) -> Result<()> {
    let (action, cards) = (selection.asked.action, &selection.cards);
    let mut options = ActionOptions {
        reason: text::one_line(&typed.reason),
        project: None,
    };
    if action == BulkAction::Move {
        options.project = facets::chosen_project(&visit.library, &typed.to, typed.global)?;
    }
    if action == BulkAction::Merge {
        ensure!(cards[0].id.0 == typed.keep, "choose the note to keep");
    }
    action.apply(editor, &visit.library.index, cards, &options)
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
        unaffected,
        ..
    } = selection;
    let (verb, cancel) = (verbs(asked.action).0, selection.back_to_selection());
    if let Some(obstacle) = selection.obstacle(visit) {
        let content =
            html! { p { (prose(&obstacle)) } div.actions { a.button href=(cancel) { "Go back" } } };
        return visit.show_form(verb, &content, refusal);
    }
    let deed = format!("{verb} {}", text::counted(cards.len(), "note"));
    let form = visit.post_form("confirm", "stack", &html! {
        p.faint {
            @if asked.action.restores_over_others(&visit.library.index, cards[0]) {
                "Restoring this note changes other notes too."
            } @else {
                (effect(asked.action))
            }
            @if *unaffected > 0 { " It does not apply to " (unaffected) " more of those that you selected." }
        }
        (hidden("action", &asked.action.to_string()))
        (hidden("seen", &digest(visit, asked.action, cards)))
        (hidden("back", selection.back()))
        @if asked.all {
            (hidden("all", "true"))
            (filters::hidden_inputs(&selection.criteria, &[]))
            @for id in &asked.except { (hidden("except", id)) }
        } @else {
            @for card in cards { (hidden("id", &card.id.0)) }
        }
        @if asked.action == BulkAction::Retire {
            label { "Why (optional)" input name="reason" value=(typed.reason) maxlength="600"; }
        }
        @if asked.action == BulkAction::Move { (project_field::or_global(visit, &typed.to, typed.global)) }
        (form_buttons(&deed, &cancel))
        (list(visit, selection, typed))
    });
    visit.show_form(&format!("{deed}?"), &form, refusal)
}

fn list(visit: &PageContext<'_>, selection: &SelectedNotes<'_>, typed: &ConfirmInput) -> Markup {
    let action = selection.asked.action;
    let page = visit.page_of(&selection.cards);
    let summary = |card: &Card| {
        html! {
            span { (prose(&cards::name(visit, card))) " " (cards::badges(card)) " " span.faint { (cards::project(card)) } }
        }
    };
    html! {
        div {
            @for (position, card) in page.items.iter().enumerate() {
                article.card {
                    @if action == BulkAction::Merge {
                        label.tick {
                            input type="radio" name="keep" value=(form_value(&card.id.0))
                                checked[position == 0 || card.id.0 == typed.keep];
                            (summary(card))
                        }
                    } @else if action.restores_over_others(&visit.library.index, card) {
                        (proposal::before_and_after(visit, card))
                    } @else if action == BulkAction::Accept {
                        (proposal::in_list(visit, card).unwrap_or_else(|| proposal::too_long(visit, card)))
                    } @else {
                        (summary(card))
                        @if let Some(guard) = card.guard().filter(|_| action == BulkAction::Unguard) {
                            p.guard { (cards::guard(visit, guard)) }
                        }
                    }
                }
            }
            (visit.pager(&page))
        }
    }
}
