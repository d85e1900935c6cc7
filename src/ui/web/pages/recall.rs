//! The recall page: the notes that an agent would be given in a project, and those left out.

use anyhow::{Context, Result};
use maud::{Markup, html};
use serde::Deserialize;

use super::layout::{NavSection, PageContext};
use super::{address, cards, filter};
use crate::notes::report::browse::facets;
use crate::recall::preview::{self, RecallView};
use crate::session::harness;
use crate::sys::{platform, text};
use crate::ui::web::html::{empty, prose, text_area};
use crate::ui::web::request::{HttpRequest, HttpResult};
use crate::ui::wording::notes;

const TITLE: &str = "What the agent gets";
/// The most notes to list under each reason for leaving a note out, and the most reasons.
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
        h1 { (TITLE) }
        form.stack action="recall" {
            div.row {
                label {
                    "Project: its name, or the path of its folder"
                    input name="project" list="projects" value=(form.project) required autocomplete="off";
                }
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
            (filter::project_suggestions(&visit))
        }
        div #recalled data-live {
            @if form.project.trim().is_empty() {
                (project_chooser(&visit))
            } @else {
                @match look_up(&visit, &form) {
                    Ok(view) => (recalled(&view, &form)),
                    Err(error) => (visit.error_alert(&error)),
                }
            }
        }
    };
    visit.show(TITLE, &content)
}

fn project_chooser(visit: &PageContext<'_>) -> Markup {
    let projects = facets::project_choices(&visit.library);
    empty(
        "Choose a project",
        &html! {
            "You will see which notes a session there is given, and why the others are not. No session is affected."
            span.actions {
                @for project in projects.iter().take(PROJECTS) {
                    a.button href=(address::with("recall", [("project", project)])) { (text::shorten(project, 40)) }
                }
            }
        },
    )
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

fn recalled(view: &RecallView, form: &RecallForm) -> Markup {
    let moment = form.prompt().map_or("A new session", |_| "This prompt");
    let score = |score: Option<f32>| {
        html! {
            span.score { @if let Some(score) = score { (format!("{score:.2}")) } }
        }
    };
    html! {
        @if let Some(reason) = view.off_because {
            p.notice.warn { "The hooks give no notes at all, since " (prose(reason)) ". Otherwise:" }
        }
        section #given .card {
            h2 {
                (moment) " in " (platform::tilde(&view.project)) " is given "
                @if view.given.is_empty() { "no note" } @else { (text::counted(view.given.len(), "note")) }
            }
            ul.scored {
                @for note in &view.given {
                    li { (score(Some(note.score))) a href=(address::note(&note.id)) { (prose(&note.rule)) (note.remarks) } }
                }
            }
            @if let Some(text) = &view.text {
                details #exact { summary { "The exact text" } pre { (text) } }
            }
        }
        @for (reason, notes) in notes::cut_by_reason(&view.cut).iter().take(LISTED) {
            section.card.cut {
                h2 { "Cut, " (prose(reason)) }
                ul.scored {
                    @for note in notes.iter().take(LISTED) {
                        li { (score(note.score)) a href=(address::note(&note.id)) { (cards::title(&note.title)) } }
                    }
                    @if notes.len() > LISTED { li { (score(None)) "and " (notes.len() - LISTED) " more" } }
                }
            }
        }
    }
}
