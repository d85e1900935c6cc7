//! Which notes may be sent to an agent, and the text that it is given for each.

use super::index::card::{Card, Standing};
use super::index::database::{Database, NoteSelection};
use crate::ids::NoteId;
use crate::project::Project;
use crate::project::checkout::Checkout;
use crate::project::exclusion::Exclusion;
use crate::sys::text;

/// The longest rule that is given in full. A longer rule would crowd the others out.
pub const LONGEST_RULE_CHARS: usize = 4000;

/// Returns a note's rule for an agent, or a pointer to the note if the rule is too long.
pub fn or_pointer(rule: String, id: &NoteId) -> String {
    if text::char_count(&rule) > LONGEST_RULE_CHARS {
        return pointer_to(id);
    }
    rule
}

/// Returns the text that replaces an overlong rule and says how to read it. The rule is not
/// truncated, since a part of it may say the opposite of the whole.
pub fn pointer_to(id: &NoteId) -> String {
    let id = text::one_line(&id.0);
    let id = shlex::try_quote(&id).unwrap_or_default();
    format!("A long rule applies too. Read it with `reflect-drain notes show {id}`")
}

/// Returns what an agent in `checkout` is told after a note's rule about files that have gone: nothing,
/// or a remark. The error has the files, if the note is not to be given there.
pub fn remark_on_files(card: &Card, checkout: &Checkout) -> Result<String, Vec<String>> {
    let gone = card.gone_files(checkout);
    if gone.is_empty() {
        Ok(String::new())
    } else if card.lapses_with_its_files() {
        Err(gone)
    } else {
        Ok(format!(
            " (this checkout has no {})",
            text::one_line(&gone.join(" and no "))
        ))
    }
}

/// Returns all that is said after a rule where findings have no heading of their own, or `None` if the
/// note is not to be given in `checkout`.
pub fn remarks(card: &Card, checkout: &Checkout) -> Option<String> {
    let mut remarks = remark_on_files(card, checkout).ok()?;
    if card.is_finding {
        remarks += " (a finding of the agent, not the user's rule)";
    }
    Some(remarks)
}

/// Selects the notes with this standing whose rules apply in a project and may be sent to a model.
/// An excluded project's notes may not be sent.
pub fn sendable(
    database: &Database,
    project: Option<&Project>,
    standing: Standing,
    exclusion: &Exclusion,
) -> NoteSelection {
    let project = project.filter(|project| !exclusion.excludes_project(project));
    database.select(project, |group| {
        let filed = group.project.as_ref();
        group.standing == standing
            && group.has_rule
            && !filed.is_some_and(|filed| filed.is_excluded(exclusion))
    })
}
