//! The recall page: the notes that an agent would be given in a project, and those left out.

use anyhow::{Context, Result};
use maud::{Markup, html};
use serde::Deserialize;

use super::layout::{NavSection, PageContext};
use super::{address, cards, project_field};
use crate::notes::report::browse::facets;
use crate::recall::preview::{self, CutNote, RecallView};
use crate::session::harness;
use crate::sys::{platform, text};
use crate::ui::web::html::{folded_list, prose, text_area};
use crate::ui::web::request::{HttpRequest, HttpResult};
use crate::ui::wording::notes;

const TITLE: &str = "What the agent gets";
/// The most notes to list under each reason for leaving a note out, and the most reasons, on one page.
const LISTED: usize = 10;
const PROJECTS: usize = 12;

#[derive(Default, Deserialize)]
#[serde(default)]
struct RecallForm {
    project: String,
    harness: Option<String>,
    prompt: String,
}

impl RecallForm {
    fn prompt(&self) -> Option<&str> {
        Some(self.prompt.trim()).filter(|it| !it.is_empty())
    }
}

pub fn show(call: &HttpRequest) -> HttpResult {
    let visit = PageContext::for_reading(call, NavSection::Recall)?;
    let form: RecallForm = call.parse_query()?;
    let content = html! {
        div.narrow {
            h1 { (TITLE) }
            p.faint { "See which notes a session is given, and why the others are not. No session is affected." }
            form.stack action="recall" {
                div.with-select {
                    (project_field::input(&visit, "project", &form.project))
                    label {
                        "Agent"
                        select name="harness" {
                            @for name in harness::ALL.iter().map(|it| it.name()) {
                                option selected[form.harness.as_deref() == Some(name)] { (name) }
                            }
                        }
                    }
                }
                label { "Prompt, or nothing for the start of a session" (text_area("prompt", 2, &form.prompt)) }
                div.actions { button.primary { "Show" } }
            }
            div #recalled data-live {
                @if form.project.trim().is_empty() {
                    (project_chooser(&visit))
                } @else {
                    @match look_up(&visit, &form) {
                        Ok(view) => (recalled(&visit, &view, &form)),
                        Err(error) => (visit.error_alert(&error)),
                    }
                }
            }
        }
    };
    visit.show(TITLE, &content)
}

fn project_chooser(visit: &PageContext<'_>) -> Markup {
    let links = Vec::from_iter(facets::project_choices(&visit.library).iter().map(|project| {
        html! { a.button href=(address::with("recall", [("project", project)])) { (text::shorten(project, 40)) } }
    }));
    html! {
        section.card.choices {
            h2 { "Choose a project" }
            @if links.is_empty() { p.faint { "No project has notes yet. Type the path of a folder above." } }
            (folded_list(PROJECTS, &links))
        }
    }
}

fn look_up(visit: &PageContext<'_>, form: &RecallForm) -> Result<RecallView> {
    let folder = facets::folder_of(&visit.library, &form.project)?;
    let name = form.harness.as_deref().unwrap_or(harness::ALL[0].name());
    let harness = harness::named(name).with_context(|| format!("no agent is called `{name}`"))?;
    preview::recall(
        visit.app,
        &visit.library.index,
        harness,
        &folder,
        form.prompt(),
    )
}

fn recalled(visit: &PageContext<'_>, view: &RecallView, form: &RecallForm) -> Markup {
    let moment = form.prompt().map_or("A new session", |_| "This prompt");
    let reasons = notes::cut_by_reason(&view.cut);
    let page = visit.part_of("reasons", LISTED, &reasons);
    html! {
        @if let Some(reason) = view.off_because {
            p.notice.warn { "The hooks give no notes at all, since " (visit.message(reason)) ". Otherwise:" }
        }
        section #given .card {
            h2 {
                (moment) " in " (platform::tilde(&view.project)) " is given "
                @if view.given.is_empty() { "no note" } @else { (text::counted(view.given.len(), "note")) }
            }
            @if form.prompt().is_some() {
                p.faint {
                    "This assumes a session that has no notes yet. A real one is not given again what it got "
                    a href=(address::without(&visit.current_url, &["prompt"])) { "at its start" } "."
                }
            }
            @if !view.given.is_empty() {
                p.faint {
                    "The number is " @if form.prompt().is_some() { "how well a note matches." } @else { "a note's rank. Pinned notes and your own come first whatever it is." }
                }
            }
            ul.scored {
                @for note in &view.given {
                    li {
                        (score(Some(note.score)))
                        span {
                            a href=(address::note(&note.id)) { (prose(&note.rule)) (note.remarks) } " "
                            @if let Some(card) = visit.library.index.get(&note.id) { (cards::badges(card)) }
                        }
                    }
                }
            }
            @if let Some(text) = &view.text {
                details #exact { summary { "The exact text" } pre { (text) } }
            }
        }
        div #reasons {
            @for (reason, notes) in page.items { (left_out(visit, reason, notes)) }
            (visit.pager(&page))
        }
    }
}

fn left_out(visit: &PageContext<'_>, reason: &str, notes: &[&CutNote]) -> Markup {
    let key = format!("cut-{}", text::digest(reason, 6));
    let page = visit.part_of(&key, LISTED, notes);
    html! {
        section.card id=(key) {
            h2 { "Left out, " (visit.message(reason)) }
            ul.scored {
                @for note in page.items { li { (score(note.score)) span { (cards::link_by_id(visit, &note.id)) } } }
            }
            (visit.pager(&page))
        }
    }
}

fn score(score: Option<f32>) -> Markup {
    html! { span.number title="Score" { @if let Some(score) = score { (format!("{score:.2}")) } } }
}
