//! The form for a note's guard. A guard is tried on past sessions before it can be saved.

use anyhow::{Result, anyhow, ensure};
use maud::{Markup, html};
use serde::Deserialize;

use crate::drain::report::sessions::words::{WordReader, Words};
use crate::guard::Guard;
use crate::guard::patterns::{GuardAction, Patterns};
use crate::notes::edit::amend::StaleEdit;
use crate::notes::file::lesson::ProposalKind;
use crate::notes::guard::{guard_commands, listing, replay};
use crate::notes::index::card::Card;
use crate::sys::feature::Feature;
use crate::sys::text;
use crate::ui::web::html::{hidden, prose, time_element};
use crate::ui::web::pages::action::{self, ActionResult};
use crate::ui::web::pages::layout::{PageContext, refused};
use crate::ui::web::pages::{address, cards};
use crate::ui::web::receipts::Undo;
use crate::ui::web::request::{HttpError, HttpRequest, HttpResult};

const CALLS: usize = 10;

/// A list of patterns as the form asks for it: its key, its label and an example.
type Question = (&'static str, &'static str, &'static str);

const MOMENTS: [Question; 4] = [
    ("command", "Run a command like", "git commit"),
    ("path", "Edit a file like", "db/schema.sql"),
    (
        "text",
        "Write text that matches this regular expression",
        r"console\.log",
    ),
    ("tool", "Call another tool", "mcp__github__merge*"),
];

const CONDITIONS: [Question; 5] = [
    ("edited", "It has edited a file like", "*.rs"),
    (
        "unless_ran",
        "It has not run this (since that edit)",
        "cargo test",
    ),
    (
        "unless_edited",
        "It has edited no file like",
        "db/migrate/**",
    ),
    ("branch", "It is on the branch", "main"),
    ("except", "The command or file is not like", "*.md"),
];

const ACTIONS: [(GuardAction, &str, &str); 3] = [
    (
        GuardAction::Mention,
        "Mention",
        "Let it go ahead, and show it the rule.",
    ),
    (
        GuardAction::Remind,
        "Remind",
        "Stop it and show it the rule. If it tries again, it passes.",
    ),
    (GuardAction::Block, "Block", "Stop it every time."),
];

#[derive(Default, Deserialize)]
#[serde(default)]
struct GuardForm {
    id: String,
    back: String,
    /// The stamp of the guard that the note had when the user began. Empty if it had none.
    old: String,
    /// The stamp of the guard that was last tried on past sessions.
    tried: String,
    /// `None` until the form has been sent.
    action: Option<GuardAction>,
    finish: bool,
    #[serde(skip)]
    patterns: Patterns,
}

impl GuardForm {
    /// Adds the patterns that the form's text areas hold, one to a line.
    fn with_patterns(mut self, visit: &PageContext<'_>) -> Result<Self> {
        self.patterns.finish = self.finish;
        for (key, ..) in MOMENTS.iter().chain(&CONDITIONS) {
            let typed = visit.field(key).unwrap_or_default();
            let lines = Vec::from_iter(typed.lines().map(str::trim).filter(|it| !it.is_empty()));
            self.patterns
                .read_key(key, &lines.into())
                .map_err(|problem| anyhow!(problem))?;
        }
        Ok(self)
    }

    /// Validates the guard, with messages in the form's own words where it can.
    fn guard(&self, visit: &PageContext<'_>, card: &Card) -> Result<Guard> {
        Feature::Guards.require()?;
        let (patterns, action) = (&self.patterns, self.action.unwrap_or_default());
        let can_have_one = card.is_a_rule() || card.links().kind == ProposalKind::Guard;
        ensure!(
            can_have_one && card.standing.is_live_or_held(),
            "Only a rule that is in use or held can have a guard."
        );
        ensure!(
            patterns.has_trigger(),
            "Say when the guard is to act: fill in one of the first fields."
        );
        if patterns.finish {
            ensure!(
                !patterns.conditions.edited.is_empty(),
                "For the end of a turn, fill in “It has edited a file like”. Otherwise the agent would be sent back at every turn."
            );
            ensure!(
                action != GuardAction::Block,
                "The end of a turn cannot be blocked, or the agent could never stop."
            );
        }
        Ok(Guard::new_without_secrets(
            patterns,
            action,
            &visit.app.scrubber,
        )?)
    }
}

fn stamp_of(card: &Card) -> String {
    card.guard().map(Guard::stamp).unwrap_or_default()
}

pub fn show(call: &HttpRequest) -> HttpResult {
    let visit = PageContext::for_writing(call)?;
    let mut form = call.parse_query::<GuardForm>()?.with_patterns(&visit)?;
    let card = visit.card(&form.id)?;
    if form.action.is_some() {
        return draw_with_trial(&visit, &form, card, None);
    }
    form.old = stamp_of(card);
    form.patterns = card.guard().map(Guard::patterns).unwrap_or_default();
    form.action = card.guard().map(|guard| guard.action);
    draw(&visit, &form, card, None, None)
}

pub fn save(call: &HttpRequest) -> ActionResult {
    let visit = PageContext::for_writing(call)?;
    let mut form = call.parse_form::<GuardForm>()?.with_patterns(&visit)?;
    let (card, editor) = (visit.card(&form.id)?, visit.app.editor());
    let guard = form.guard(&visit, card).ok();
    let Some(guard) = guard.filter(|guard| guard.stamp() == form.tried) else {
        let message = "Not saved yet: you have changed the guard since it was tried. This is what it would do now.";
        return refused(draw_with_trial(
            &visit,
            &form,
            card,
            Some(HttpError::conflict(message)),
        ));
    };
    if let Err(error) = guard_commands::replace(editor, &card.file, &form.old, &guard) {
        if error.is::<StaleEdit>() {
            form.old = stamp_of(card);
        }
        let refusal = super::refusal(
            error,
            "Its present guard, if it has one, stands above the form. Save again to put yours in its place.",
        );
        return refused(draw_with_trial(&visit, &form, card, Some(refusal)));
    }
    let sentence = format!("Saved the guard of {}.", cards::quoted_name(&visit, card));
    action::done(
        sentence,
        Some(Undo::Notes(editor.operation)),
        &super::back_or_note(&form.back, &form.id),
    )
}

fn draw_with_trial(
    visit: &PageContext<'_>,
    form: &GuardForm,
    card: &Card,
    refusal: Option<HttpError>,
) -> HttpResult {
    match form.guard(visit, card) {
        Ok(guard) => draw(
            visit,
            form,
            card,
            Some(trial(visit, card, &guard)?),
            refusal.as_ref(),
        ),
        Err(error) => draw(
            visit,
            form,
            card,
            None,
            Some(&HttpError::bad_request(error)),
        ),
    }
}

/// Renders the warning that guards do nothing at present, if that is so.
pub fn inactive_notice(visit: &PageContext<'_>) -> Markup {
    html! {
        @if let Some(reason) = listing::why_inactive(&visit.app.config, &visit.app.state.installation) {
            p.notice.warn { "No guard stops anything for now: " (visit.message(&reason)) "." }
        }
    }
}

fn draw(
    visit: &PageContext<'_>,
    form: &GuardForm,
    card: &Card,
    trial: Option<Markup>,
    refusal: Option<&HttpError>,
) -> HttpResult {
    let back = super::back_or_note(&form.back, &form.id);
    // A proposed guard has no rule of its own.
    let target = card.links().targets.first().filter(|_| !card.has_rule);
    let guarded = target
        .and_then(|id| visit.library.index.get(id))
        .unwrap_or(card);
    let content = html! {
        p.rule { (prose(&cards::rule(visit, guarded))) }
        @if let Some(guard) = card.guard() { p.guard { span.badge.guarded { "Now" } " " (cards::guard(visit, guard)) } }
        (inactive_notice(visit))
        form.stack action="guard#trial" {
            (visit.one_time_key())
            (hidden("id", &form.id))
            (hidden("back", &form.back))
            (hidden("old", &form.old))
            fieldset {
                legend { "When the agent is about to do any of these" }
                p.faint { "Write one to a line. A star stands for any text." }
                div.pairs { @for question in MOMENTS { (patterns_field(&form.patterns, question)) } }
                label.tick { input type="checkbox" name="finish" value="true" checked[form.patterns.finish]; " End its turn" }
            }
            fieldset {
                legend { "But only if all of these hold (optional)" }
                div.pairs { @for question in CONDITIONS { (patterns_field(&form.patterns, question)) } }
            }
            fieldset {
                legend { "Then" }
                @for (action, name, meaning) in ACTIONS {
                    label.tick {
                        input type="radio" name="action" value=(action) checked[form.action.unwrap_or_default() == action];
                        span { b { (name) "." } " " (meaning) }
                    }
                }
            }
            @if let Some(trial) = &trial { (trial) }
            div.actions {
                @if trial.is_some() {
                    button.primary formmethod="post" formaction="guard" { "Save the guard" }
                    button { "Try it again" }
                } @else {
                    button.primary { "Try it on past sessions" }
                }
                a.button href=(back) { "Cancel" }
            }
        }
    };
    visit.show_form("Guard a rule", &content, refusal)
}

fn patterns_field(patterns: &Patterns, (key, label, example): Question) -> Markup {
    let lists = patterns.lists();
    let lines = lists
        .iter()
        .find(|(its, _)| *its == key)
        .map_or(&[][..], |(_, lines)| lines);
    html! {
        label {
            (label)
            textarea.code name=(key) rows=(lines.len().max(1)) spellcheck="false" autocapitalize="off"
                placeholder={ "e.g. " (example) } { (lines.join("\n")) }
        }
    }
}

/// Renders what the guard would have done in the latest sessions.
fn trial(visit: &PageContext<'_>, card: &Card, guard: &Guard) -> Result<Markup> {
    let app = visit.app;
    let reader = WordReader::new(app, &visit.call.site.openings)?;
    let is_withheld = |transcript: &_| matches!(reader.opening(transcript), Words::Withheld);
    let replay = replay::of_draft(
        app.matcher(),
        &visit.library.index,
        &app.state.installation,
        (guard, card),
        is_withheld,
    );
    let result = &replay.guards[0];
    let page = visit.part_of("trial", CALLS, &result.newest);
    let verb = if guard.interrupts() {
        "stopped the agent"
    } else {
        "shown the rule"
    };
    let latest = text::counted(replay.sessions, "session");
    Ok(html! {
        section #trial .card tabindex="-1" {
            (hidden("tried", &guard.stamp()))
            h2 { "What it would have done" }
            p.guard { (cards::guard(visit, guard)) }
            @if replay.sessions == 0 {
                p { "There is no past session on this machine to try it on." }
            } @else if result.calls == 0 {
                p { "Nothing: it matches no call in your latest " (latest) "." }
            } @else {
                p {
                    "It would have " (verb) " " b { (text::counted(result.fired, "time")) } ", in " (result.sessions)
                    " of your latest " (latest) ". It matches " (text::counted(result.calls, "call")) ":"
                }
                ul.plain {
                    @for call in page.items {
                        li {
                            code { (call.what) } " "
                            span.faint {
                                "in " a href=(address::session(&call.transcript.to_string_lossy())) {
                                    @if call.project.is_empty() { "a session" } @else { (call.project) }
                                }
                                @if let Some(at) = call.at { ", " (time_element(at)) }
                            }
                        }
                    }
                }
                (visit.pager(&page))
            }
        }
    })
}
