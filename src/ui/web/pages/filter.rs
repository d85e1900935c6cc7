//! The search box and the filters that the list, timeline, superseded and graph pages share.

use maud::{Markup, html};
use strum::VariantArray;

use super::address;
use super::layout::PageContext;
use crate::notes::report::StandingFilter;
use crate::notes::report::browse::criteria::{Criteria, Scopes};
use crate::notes::report::browse::facets;
use crate::ui::web::html::{empty, suggestions};

const SCREENS: [(&str, &str); 4] = [
    ("notes", "List"),
    ("timeline", "Timeline"),
    ("superseded", "Superseded"),
    ("graph", "Graph"),
];

/// Renders the heading, tabs and filter form above the notes. `screen` is the page's relative URL.
pub fn head(visit: &PageContext<'_>, screen: &str, criteria: &Criteria) -> Markup {
    let tabs = SCREENS.map(|(screen, name)| (address::with(screen, criteria), name));
    html! {
        div.title {
            h1 { "Notes" }
            @if visit.can_change { a.button.primary href="add" { "Add a note" } }
        }
        (visit.tabs(&tabs))
        form.filter action=(screen) role="search" {
            label.words { "Search" input #search type="search" name="q" value=(criteria.words); }
            label { "Project" input name="project" list="projects" value=(criteria.project) placeholder="any"; }
            label { "Tag" input name="tag" list="tags" value=(criteria.tag) placeholder="any"; }
            label { "Scope" (choice("scope", Scopes::VARIANTS, criteria.scope)) }
            label { "Standing" (choice("standing", StandingFilter::VARIANTS, criteria.standing)) }
            button { "Show" }
            (project_suggestions(visit))
            (suggestions("tags", &facets::tags(&visit.library)))
        }
    }
}

/// Renders the project suggestions for an input with `list="projects"`.
pub fn project_suggestions(visit: &PageContext<'_>) -> Markup {
    suggestions("projects", &facets::project_choices(&visit.library))
}

/// Renders the form fields that choose a note's project, or make it global.
pub fn scope_fields(visit: &PageContext<'_>, project: &str, is_global: bool) -> Markup {
    html! {
        label {
            "Project: its name, or the path of its folder"
            input name="to" list="projects" value=(project) autocomplete="off";
        }
        label.tick { input type="checkbox" name="global" value="true" checked[is_global]; " For every project" }
        (project_suggestions(visit))
    }
}

fn choice<T: Copy + PartialEq + ToString>(name: &str, all: &[T], chosen: T) -> Markup {
    html! {
        select name=(name) {
            @for one in all {
                @let value = one.to_string();
                option value=(value) selected[*one == chosen] { (value.replace('-', " ")) }
            }
        }
    }
}

/// Renders `criteria` as hidden inputs, for a form that acts on all matching notes.
pub fn hidden_inputs(criteria: &Criteria) -> Markup {
    html! {
        input type="hidden" name="q" value=(criteria.words);
        input type="hidden" name="project" value=(criteria.project);
        input type="hidden" name="tag" value=(criteria.tag);
        input type="hidden" name="scope" value=(criteria.scope);
        input type="hidden" name="standing" value=(criteria.standing);
    }
}

/// Renders the placeholder for when no note matches, with a suggested next step.
pub fn no_matches(visit: &PageContext<'_>, screen: &str) -> Markup {
    if visit.library.index.cards().is_empty() {
        return empty(
            "No notes yet",
            &html! {
                "The drain writes one when you correct your agent, once " code { "reflect-drain install" }
                " has set it up. " code { "reflect-drain notes add" } " takes one in your own words."
            },
        );
    }
    empty(
        "No note matches",
        &html! {
            "Try fewer words or filters, or "
            a href=(address::with(screen, [("standing", StandingFilter::All)])) { "see all notes" }
            ", the held and the retired too."
        },
    )
}
