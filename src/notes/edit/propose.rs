//! A rule that an agent proposes by itself.

use anyhow::{Context, Result, ensure};

use super::locked::at_desk;
use super::own_words::line;
use crate::ids;
use crate::notes::edit::locked::Editor;
use crate::notes::file::lesson::{Lesson, Provenance};
use crate::notes::learn::draft::{Change, Draft};
use crate::notes::learn::offer::{self, Holding};
use crate::notes::learn::quote::{Said, Speaker};
use crate::project::Project;
use crate::project::exclusion::Exclusion;

/// Holds a rule that an agent has proposed, for the user to review.
pub fn propose(
    editor: Editor<'_>,
    exclusion: &Exclusion,
    project: &Project,
    rule: &str,
    applies_when: &str,
) -> Result<Holding> {
    ensure!(
        !exclusion.has_project(project),
        "the user has excluded this project, so no note is kept for it"
    );
    let mut lesson = Lesson::of_rule(&line(editor.scrubber, rule, "rule")?);
    if !applies_when.trim().is_empty() {
        lesson.applies_when = line(editor.scrubber, applies_when, "`applies_when`")?;
    }
    let provenance = Provenance::without_session(ids::new_id(), "mcp", Some(project.clone()));
    let said = Said::on_reading(Speaker::Nobody, &provenance);
    let draft = Draft::new(
        &lesson,
        said,
        Change::default(),
        &provenance,
        editor.scrubber,
    );
    let draft = draft.context("the rule has no words")?;
    at_desk(editor, |desk| {
        offer::hold(&mut desk.notes, &draft, editor.config.settings.review)
    })
}
