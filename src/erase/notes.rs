//! What an erasure does to a note's text. Nothing here touches a file, so a hub's rows get the same.

use std::path::Path;

use crate::notes::file::history::{QUOTED_FROM_KEY, QUOTES_KEY, WORDINGS_KEY};
use crate::notes::file::note::{self, Note};
use crate::notes::file::set_keys::{self, Yaml};
use crate::project::Project;
use crate::scrub::erased;
use crate::session::erasures::{self, Erased};
use crate::sys::clock::{self, Time};

/// The keys whose values are our own words, times, or say which project a note is in. Erasing a text
/// there would damage the note, or let it out of an `exclude` rule.
#[rustfmt::skip]
const KEPT_KEYS: [&str; 29] = [
    "action", "by", "confidence", "confidence_num", "confirmed_confidence", "edited_by", "evidence_by", "kind",
    "learning_type", "proof_count", "retired_by", "scope", "status", "stepped_down", "type", "writer",
    "at", "created", "extracted_at", "retired_at", "until", "updated",
    "moved_from", "project_id", "project_mark", "project_old_remote", "project_remote", "project_root", "quoted_from",
];

/// The keys whose values identify a session or a call. A text that is part of one is there by chance.
#[rustfmt::skip]
pub(super) const ID_KEYS: [&str; 9] = [
    "attempt_id", "line_id", "repeated_in", "run_id", "said_in", "session", "session_id", "source_path", "source_sessions",
];

pub enum NoteFate {
    Unchanged,
    Deleted,
    Rewritten(String),
}

pub fn fate(path: &Path, text: &str, erased: &Erased) -> NoteFate {
    let mut new = text.to_owned();
    match Note::parse(path, text.to_owned()) {
        Ok(note) if must_go(&note, erased) => return NoteFate::Deleted,
        Ok(note) => new = without_erased_history(&note, erased).unwrap_or(new),
        // A damaged note does not say which of its words are the session's.
        Err(_) if erased.sessions.are_in(text) => return NoteFate::Deleted,
        Err(_) => {}
    }
    new = match note::split(&new) {
        Ok((Some(yaml), _)) => {
            let (front, body) = (&new[yaml.clone()], &new[yaml.end..]);
            [
                &new[..yaml.start],
                &in_yaml(front, erased),
                &in_text(body, erased),
            ]
            .concat()
        }
        _ => in_text(&new, erased),
    };
    if new == text {
        NoteFate::Unchanged
    } else {
        NoteFate::Rewritten(new)
    }
}

/// Returns the project that a note was learned in or is filed under, and when it was first taught.
pub(super) fn origin(note: &Note) -> Option<(Project, Time)> {
    let project = note.front.named_project()?;
    Some((
        project,
        clock::parse(&note.front.created).unwrap_or(Time::MIN_UTC),
    ))
}

/// Whether an erased session first taught the note, or the note is an erased project's.
pub(super) fn must_go(note: &Note, erased: &Erased) -> bool {
    erased.sessions.has(&note.front.session_id)
        || erased.notes.has(&note.front.id)
        || origin(note)
            .is_some_and(|(project, taught)| super::target::is_erased(erased, &project, taught))
}

/// Returns the text of a note that stays, without what erased sessions and notes have added to it.
fn without_erased_history(note: &Note, erased: &Erased) -> Option<String> {
    let front = &note.front;
    let is_kept = |name: &String| !erased.sessions.has(name) && !erased.notes.has(name);
    let mut quotes = front.later_quotes.clone();
    quotes.retain(|quote| is_kept(&quote.said_in) && is_kept(&quote.merged_from));
    let mut wordings = front.earlier_wordings.clone();
    wordings.retain(|wording| is_kept(&wording.merged_from));
    let mut lists = Vec::new();
    for (key, list) in [
        ("source_sessions", front.sessions()),
        ("repeated_in", front.repeated_in.clone()),
        ("merged_from", front.merged_from.clone()),
        ("moved_from", front.moved_from.clone()),
        (QUOTED_FROM_KEY, front.quoted_from.clone()),
    ] {
        let mut rest = list.clone();
        rest.retain(|name| is_kept(name) && !erased.has_project(&[name], note.taught_at()));
        if rest != list {
            lists.push((key, rest));
        }
    }

    let mut changes = Vec::from_iter(lists.iter().map(|(key, rest)| (*key, Yaml::Texts(rest))));
    if quotes.len() < front.later_quotes.len() {
        changes.push((QUOTES_KEY, Yaml::Quotes(&quotes)));
    }
    if wordings.len() < front.earlier_wordings.len() {
        changes.push((WORDINGS_KEY, Yaml::Wordings(&wordings)));
    }
    if erased.reversed.has(&front.id) && !front.retired_reason.is_empty() {
        changes.push(("retired_reason", Yaml::Text("")));
    }
    if changes.is_empty() {
        return None;
    }
    Some(set_keys::with_keys(note, &changes)?.text)
}

/// Erases in the values of front matter or of a sidecar, and leaves its keys.
pub fn in_yaml(yaml: &str, erased: &Erased) -> String {
    let mut new = String::new();
    for line in yaml.split_inclusive('\n') {
        let is_key = |key: &str| {
            key.bytes()
                .all(|byte| byte.is_ascii_lowercase() || byte == b'_')
        };
        let (start, value) = line.split_once(':').unwrap_or_default();
        match start.trim_start_matches([' ', '-']) {
            key if KEPT_KEYS.contains(&key) => new += line,
            key if ID_KEYS.contains(&key) => new += &without_names(line.to_owned(), erased),
            key if !key.is_empty() && is_key(key) => {
                new += &format!("{start}:{}", in_text(value, erased))
            }
            _ => new += &in_text(line, erased),
        }
    }
    new
}

/// Erases the texts, and the names of sessions and notes, in prose or in a path.
pub fn in_text(text: &str, erased: &Erased) -> String {
    let rest = erased::remove(&erased.texts, text);
    without_names(rest.unwrap_or_else(|| text.to_owned()), erased)
}

/// Erases only the names of sessions and notes.
pub(super) fn without_names(text: String, erased: &Erased) -> String {
    let mut new = text.clone();
    for word in erasures::words_of(&text) {
        if erased.sessions.has(word) || erased.notes.has(word) {
            new = new.replace(word, "erased");
        }
    }
    new
}
