//! The form fields that name a project.

use maud::{Markup, html};

use super::layout::PageContext;
use crate::notes::report::browse::facets;
use crate::ui::web::html::suggestions;

/// Renders an input for a project's name or folder, with suggestions.
pub fn input(visit: &PageContext<'_>, name: &str, project: &str) -> Markup {
    html! {
        label {
            "Project: its name, or the path of its folder"
            input name=(name) list="projects" value=(project) autocomplete="off";
            (suggestions("projects", &facets::project_choices(&visit.library)))
        }
    }
}

/// Renders the fields that choose a note's project, or make it global.
pub fn or_global(visit: &PageContext<'_>, project: &str, is_global: bool) -> Markup {
    html! {
        (input(visit, "to", project))
        label.tick { input type="checkbox" name="global" value="true" checked[is_global]; " For every project" }
    }
}
