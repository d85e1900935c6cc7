//! The user's edits to one note: pinning it, and changing its confidence, project or text.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::operations::Operations;
use crate::notes::file::front_matter::{Confidence, PERSON};
use crate::notes::file::history::{WORDINGS_KEY, Wording};
use crate::notes::file::lesson::{Lesson, ProposalKind, Scope};
use crate::notes::file::note::{self, Note};
use crate::notes::file::set_keys::Yaml::{self, Plain, Text, Texts, Wordings};
use crate::notes::file::{render, set_keys};
use crate::notes::guard::key::{self, GuardKey};
use crate::notes::index::card::Standing;
use crate::notes::named_files::{self, TRACKED_FILES_KEY};
use crate::project::Project;
use crate::project::checkout::Checkout;
use crate::scrub::Scrubber;
use crate::sys::clock::{self, Time};
use crate::sys::text;

/// New text for a note's fields, each one scrubbed line. A field that is `None` is left unchanged.
#[derive(Default, PartialEq)]
pub struct Rewording {
    pub rule: Option<String>,
    pub title: Option<String>,
    pub applies_when: Option<String>,
}

impl Rewording {
    /// Returns the rewording that gives a note the words of `lesson`.
    pub fn to(lesson: &Lesson) -> Self {
        Self {
            rule: Some(lesson.rule.clone()),
            title: Some(lesson.title.clone()),
            applies_when: text::non_empty(lesson.applies_when.clone()),
        }
    }
}

/// The error for an edit whose file has changed since the edit began.
#[derive(Debug)]
pub struct StaleEdit(pub PathBuf);

impl fmt::Display for StaleEdit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} has changed meanwhile", self.0.display())
    }
}

impl std::error::Error for StaleEdit {}

pub fn pin(notes: &mut Operations<'_>, note: &mut Note, is_pinned: bool) -> Result<()> {
    if note.front.is_pinned() == is_pinned {
        return Ok(());
    }
    notes.require_keys(note, &[("pinned", Plain(&is_pinned))])
}

/// Sets the note's confidence level. If `confidence_num` disagrees with the level it is set too,
/// since reflect's recall reads only the number.
#[cfg_attr(not(feature = "serve"), allow(dead_code))]
pub fn set_confidence(notes: &mut Operations<'_>, note: &mut Note, word: Confidence) -> Result<()> {
    let number = word.default_number();
    let mut changes = vec![("confidence", Plain(&word))];
    let old_number = note.front.lesson.confidence_num;
    if old_number.is_some_and(|old| Confidence::of_number(old) != word) {
        changes.push(("confidence_num", Plain(&number)));
    }
    notes.require_keys(note, &changes)
}

/// Fails unless the note can be filed under `project`, where `None` means global.
pub fn check_can_refile(note: &Note, project: Option<&Project>) -> Result<()> {
    if project.is_none() && note.front.kind() == ProposalKind::Exception {
        bail!(
            "{} is one project's exception to {}; retire that note, or add a global one",
            note.front.id,
            note.front.overrides
        );
    }
    Ok(())
}

/// Files the note under a project, or makes it global.
pub fn refile(
    notes: &mut Operations<'_>,
    note: &mut Note,
    project: Option<&Project>,
) -> Result<()> {
    let Some(project) = project else {
        return notes.require_keys(note, &[("scope", Plain(&Scope::Global))]);
    };
    let mut changes = vec![("scope", Plain(&Scope::Project))];
    // Clear the old project's keys, even if the new project has no values for them.
    if !note.front.project_remote.is_empty() || !note.front.project_mark.is_empty() {
        for key in ["project_remote", "project_old_remote", "project_mark"] {
            changes.push((key, Plain(&"null")));
        }
    }
    changes.extend(render::project_keys(project));
    let places = moved_from_after_refile(note, project);
    let rule = note.instruction_with(str::to_owned);
    let files = named_files::tracked(&rule, &Checkout::at_hand(Some(project)));
    if files != note.front.tracked_files {
        changes.push((TRACKED_FILES_KEY, Texts(&files)));
    }
    if places != note.front.moved_from {
        changes.push(("moved_from", Texts(&places)));
    }
    notes.require_keys(note, &changes)
}

/// Returns the note's `moved_from` list (former roots and remotes) after a move to `project`. Its
/// text may still name those projects, so excluding one must keep the note off a hub.
fn moved_from_after_refile(note: &Note, project: &Project) -> Vec<String> {
    let front = &note.front;
    let root = front.project_folder().filter(|root| *root != project.root);
    let mut left = Vec::from_iter(root.map(|root| root.display().to_string()));
    if project.remote.as_ref() != Some(&front.project_remote) {
        left.extend(text::non_empty(front.project_remote.clone()));
    }
    left.retain(|place| !front.moved_from.contains(place));
    [front.moved_from.clone(), left].concat()
}

/// Changes the note's rule, title or `applies_when`, as the user's own edit.
pub fn reword(
    notes: &mut Operations<'_>,
    note: &Note,
    words: &Rewording,
    scrubber: &Scrubber,
) -> Result<()> {
    ensure!(
        words.rule.is_none() || note.front.has_rule(),
        "{} only changes other notes, and has no rule to edit",
        note.front.id
    );
    let now = clock::now();
    let edited = reworded(note, words, now, &checkout_of(note), scrubber)
        .and_then(|it| set_keys::with_keys(&it, &user_edit_keys(&clock::stamp(now))));
    let Some(edited) = edited else {
        bail!(
            "{} cannot be edited line by line; edit it as a whole",
            note.path.display()
        );
    };
    notes.write(&edited)
}

/// Returns a copy of the note with new words, or `None` if it cannot be edited line by line.
///
/// A new rule gives the note its title, unless `words` has one, and the old rule is kept as an earlier
/// wording. An insight or a body that only repeated the old rule is updated to match.
pub fn reworded(
    note: &Note,
    words: &Rewording,
    at: Time,
    checkout: &Checkout,
    scrubber: &Scrubber,
) -> Option<Note> {
    let old = &note.front.lesson;
    let mut title = words.title.clone();
    let mut text = note.text.clone();
    let wordings = wordings_with(note, note, at, scrubber);
    let files;
    let mut changes = Vec::new();
    if let Some(rule) = words.rule.as_ref().filter(|rule| **rule != old.rule) {
        changes.push(("rule", Text(rule)));
        changes.push((WORDINGS_KEY, Wordings(&wordings)));
        if old.key_insight == old.rule || old.key_insight == old.title {
            changes.push(("key_insight", Text(rule)));
        }
        title.get_or_insert(Lesson::of_rule(rule).title);
        text = with_rule_in_body(note, rule);
        files = named_files::after_rewording(note, rule, checkout);
        if files != note.front.tracked_files {
            changes.push((TRACKED_FILES_KEY, Texts(&files)));
        }
    }
    if let Some(title) = &title {
        changes.push(("title", Text(title)));
    }
    if let Some(applies_when) = &words.applies_when {
        changes.push(("applies_when", Text(applies_when)));
    }
    set_keys::with_keys(&Note::parse(&note.path, text).ok()?, &changes)
}

/// Records the tracked files in those notes of the project that have none recorded, such as
/// hand-written ones.
pub fn record_tracked_files(notes: &mut Operations<'_>, project: &Project) -> Result<()> {
    let (index, checkout) = (notes.index(), Checkout::at_hand(Some(project)));
    let mut found = Vec::new();
    for card in index.cards() {
        if card.standing == Standing::Live
            && card.root() == Some(&project.root)
            && !card.names_tracked_files()
        {
            let files = named_files::tracked(card.stated_rule().unwrap_or_default(), &checkout);
            if !files.is_empty() {
                found.push((index.read(card)?, files));
            }
        }
    }
    for (mut note, files) in found {
        notes.set_keys(&mut note, &[(TRACKED_FILES_KEY, Texts(&files))])?;
    }
    Ok(())
}

/// Returns the checkout in which the user changes a note.
fn checkout_of(note: &Note) -> Checkout {
    Checkout::at_hand(note.front.project().as_ref())
}

/// Returns the earlier wordings of `note`, with the wording of its version `before` added.
fn wordings_with(note: &Note, before: &Note, at: Time, scrubber: &Scrubber) -> Vec<Wording> {
    let mut wordings = note.front.earlier_wordings.clone();
    wordings.push(Wording::of(before, at, scrubber));
    wordings
}

/// Returns the note's text with `rule` in place of the body's copy of the old rule. That copy is how
/// a hand edit is told from ours, so a note of ours that had no rule gains one.
fn with_rule_in_body(note: &Note, rule: &str) -> String {
    let old = &note.front.lesson;
    let new = Lesson {
        rule: rule.to_owned(),
        ..old.clone()
    };
    let (front, body) = note.text.split_at(note.body_start);
    let new_solution = render::solution(&new);
    let Some(copy) = note.rule_in_body() else {
        if note.front.writer.is_empty() || note.has_hand_edited_rule() {
            return note.text.clone();
        }
        return format!("{front}\n{new_solution}{}", body.trim_start());
    };
    let mut text = front.to_owned();
    for line in body.split_inclusive('\n') {
        match new_solution.lines().nth(1) {
            Some(new_copy) if line.trim_end() == copy => text += &line.replacen(copy, new_copy, 1),
            _ => text += line,
        }
    }
    text
}

/// Replaces a note's whole file. Fails if `text` is not a valid note, or if the file's content is
/// no longer `before`.
pub fn rewrite(
    notes: &mut Operations<'_>,
    path: &Path,
    before: &str,
    text: String,
    scrubber: &Scrubber,
) -> Result<()> {
    if !note::read_text(path).is_ok_and(|current| current == before) {
        bail!(StaleEdit(path.to_owned()));
    }
    let note = Note::parse_and_validate(path, text, notes.root())?;
    if let GuardKey::Broken(flaw) = GuardKey::of(&note) {
        bail!("{}: {flaw}", path.display());
    }
    if let Some(flaw) = key::misplaced(&note) {
        bail!("{}: {flaw}", path.display());
    }
    let old = Note::parse(path, before.to_owned()).ok();
    let had_a_project = old.as_ref().is_some_and(|it| it.front.project().is_some());
    ensure!(
        !had_a_project
            || note.front.project_name().is_some()
            || note.front.lesson.scope == Scope::Global,
        "the note has lost its project and would apply in all; keep its `project_` lines, or write `scope: global`"
    );
    // A file without front matter already counts as the user's, so no keys are added to it.
    if note.yaml.is_none() {
        return notes.write(&note);
    }
    let now = clock::now();
    let (time, title) = (
        clock::stamp(now),
        Lesson::of_rule(&note.front.lesson.rule).title,
    );
    let (wordings, files);
    let mut changes = Vec::from(user_edit_keys(&time));
    if let Some(old) = old.filter(|old| old.rule_key() != note.rule_key()) {
        wordings = wordings_with(&note, &old, now, scrubber);
        changes.push((WORDINGS_KEY, Wordings(&wordings)));
        let rule = note.instruction_with(str::to_owned);
        files = named_files::after_rewording(&note, &rule, &checkout_of(&note));
        if files != note.front.tracked_files {
            changes.push((TRACKED_FILES_KEY, Texts(&files)));
        }
        if old.title() == note.title() && !title.is_empty() {
            changes.push(("title", Text(&title)));
        }
    }
    let signed = set_keys::with_keys(&note, &changes);
    notes.write(&signed.unwrap_or(note))
}

/// The front matter keys that record that the user edited a note, and when.
fn user_edit_keys<'a>(time: &'a impl fmt::Display) -> [(&'static str, Yaml<'a>); 2] {
    [("updated", Plain(time)), ("edited_by", Plain(&PERSON))]
}
