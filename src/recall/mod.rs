//! The way back to the agent: which notes it is given, and when.

pub mod known;
pub mod search;

use crate::base::project::Project;
use crate::config::Settings;
use crate::notes::card::Standing;
use crate::notes::catalog::{Catalog, Selection};

/// The rules with this standing that apply in a project and may be sent to a model. An excluded
/// project's may not.
pub fn sendable(
    catalog: &Catalog,
    project: Option<&Project>,
    standing: Standing,
    settings: &Settings,
) -> Selection {
    let project = project.filter(|project| !settings.excludes(&project.root));
    catalog.select(project, |group| {
        let filed = group.project.as_ref();
        group.standing == standing
            && group.has_rule
            && !filed.is_some_and(|filed| filed.is_excluded(settings))
    })
}
