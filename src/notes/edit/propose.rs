//! A rule that an agent proposes by itself.

use anyhow::{Context, Result, ensure};

use super::locked::{Editor, with_locked_notes};
use super::own_words::validated_line;
use crate::ids;
use crate::notes::file::front_matter::MCP;
use crate::notes::file::lesson::{Lesson, Provenance};
use crate::notes::learn::draft::Draft;
use crate::notes::learn::offer::{self, HoldOutcome};
use crate::notes::learn::quote::Speaker;
use crate::project::Project;
use crate::project::exclusion::Exclusion;

/// Holds a rule that an agent has proposed, for the user to review.
pub fn propose(
    editor: Editor<'_>,
    exclusion: &Exclusion,
    project: &Project,
    rule: &str,
    applies_when: &str,
) -> Result<HoldOutcome> {
    ensure!(
        !exclusion.excludes_project(project),
        "the user has excluded this project, so no note is kept for it"
    );
    let mut lesson = Lesson::of_rule(&validated_line(editor.scrubber, rule, "rule")?);
    if !applies_when.trim().is_empty() {
        lesson.applies_when = validated_line(editor.scrubber, applies_when, "`applies_when`")?;
    }
    let provenance = Provenance::without_session(ids::new_id(), MCP, Some(project.clone()));
    let draft = Draft::without_session(&lesson, Speaker::Nobody, &provenance, editor.scrubber);
    let draft = draft.context("the rule has no words")?;
    with_locked_notes(editor, |locked| {
        offer::hold(&mut locked.notes, &draft, editor.config.settings.review)
    })
}
