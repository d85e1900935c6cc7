//! What an erasure does to a JSON record, of any state file or of a hub.
//!
//! Numbers, times and keys of ours never change, so what was spent stays counted.

use serde_json::{Map, Value};

use super::notes;
use crate::ids;
use crate::session::erasures::{Erased, Names};
use crate::sys::{clock, text};

/// The keys whose value is one of our own words.
#[rustfmt::skip]
const WORD_KEYS: [&str; 21] = [
    "account", "action", "auth_source", "cause", "empty_reason", "event", "harness", "kind", "model", "outcome",
    "review", "scope", "severity", "stage", "state", "status", "subtype", "task", "trigger", "type", "writer",
];

/// The keys that find a transcript or identify a repository. Erasing a text there would lose a session, or
/// let it out of an `exclude` rule.
#[rustfmt::skip]
const PLACE_KEYS: [&str; 13] = [
    "cwd", "folder", "folders", "profile", "project_root", "repositories", "root", "transcript", "transcript_path",
    "former_remotes", "mark", "remote", "written_remote",
];

/// Whether a record is about an erased session, and so goes whole. A ledger row stays, for its cost.
pub fn must_go(record: &Value, erased: &Erased) -> bool {
    mentions(record, &erased.sessions) && !record.as_object().is_some_and(is_ledger_row)
}

/// Returns the JSON text after the erasure, or `None` if it is unchanged or is no JSON.
pub fn in_json(json: &str, erased: &Erased) -> Option<String> {
    let before: Value = serde_json::from_str(json).ok()?;
    let mut record = before.clone();
    erase_in(&mut record, "", erased);
    (record != before).then(|| record.to_string())
}

/// Erases in a value that stands under `key`.
pub fn erase_in(value: &mut Value, key: &str, erased: &Erased) {
    match value {
        Value::String(words) => *words = in_string(std::mem::take(words), key, erased),
        Value::Array(items) => {
            items.retain(|item| !must_go(item, erased) && !is_erased_note(item, erased));
            for item in items {
                erase_in(item, key, erased);
            }
        }
        Value::Object(fields) => erase_in_object(fields, erased),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

fn erase_in_object(fields: &mut Map<String, Value>, erased: &Erased) {
    // A hub's row has the ledger's row beside its origin.
    let row = fields
        .get("row")
        .and_then(Value::as_object)
        .unwrap_or(fields);
    if is_ledger_row(row) && is_erased_row(row, erased) {
        make_anonymous(fields);
    }
    // A session's record has the words of the rules that the session was given.
    if fields.contains_key("run_id") && fields.values().any(|field| mentions(field, &erased.notes))
    {
        fields.retain(|key, _| key != "contexts" && key != "guards");
    }
    // A breaker quotes the last failure of the sessions that it lists.
    if fields
        .get("failed")
        .is_some_and(|failed| mentions(failed, &erased.sessions))
        && let Some(detail) = fields.get_mut("fault").and_then(|it| it.get_mut("detail"))
    {
        *detail = "".into();
    }
    for (key, mut field) in std::mem::take(fields) {
        let is_ours = key
            .bytes()
            .all(|byte| byte.is_ascii_lowercase() || byte == b'_');
        let is_dropped = (!is_ours && erased.has_name_in(&key))
            || (field.is_object() && is_erased_note(&field, erased));
        if !is_dropped {
            erase_in(&mut field, &key, erased);
            let is_kept = is_ours || key.starts_with('/');
            fields.insert(
                if is_kept {
                    key
                } else {
                    in_string(key, "", erased)
                },
                field,
            );
        }
    }
}

fn in_string(words: String, key: &str, erased: &Erased) -> String {
    if is_our_word(&words, key) || clock::parse(&words).is_some() {
        return words;
    }
    // A writer's answer is JSON inside a string.
    if words.starts_with('{') && serde_json::from_str::<Map<String, Value>>(&words).is_ok() {
        return in_json(&words, erased).unwrap_or(words);
    }
    if PLACE_KEYS.contains(&key) {
        return if erased.has_name_in(&words) {
            String::new()
        } else {
            words
        };
    }
    if notes::ID_KEYS.contains(&key) || ids::is_generated_id(&words) {
        return notes::without_names(words, erased);
    }
    notes::in_text(&words, erased)
}

fn is_our_word(words: &str, key: &str) -> bool {
    WORD_KEYS.contains(&key) && text::is_plain_name(words)
}

/// Whether a value holds one of the names. A dialogue does not count, since it may speak of anything.
fn mentions(value: &Value, names: &Names) -> bool {
    match value {
        Value::String(words) => {
            (words.starts_with('/') || !words.contains(' ')) && names.are_in(words)
        }
        Value::Array(items) => items.iter().any(|item| mentions(item, names)),
        Value::Object(fields) => fields.iter().any(|(key, field)| {
            !field.as_str().is_some_and(|words| is_our_word(words, key)) && mentions(field, names)
        }),
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}

/// Whether a value is the id of an erased note, or a record of that note.
fn is_erased_note(value: &Value, erased: &Erased) -> bool {
    let names = [value, &value["id"], &value["file"]].into_iter();
    names
        .filter_map(Value::as_str)
        .any(|name| !name.contains(' ') && erased.notes.are_in(name))
}

fn is_ledger_row(fields: &Map<String, Value>) -> bool {
    fields.contains_key("outcome") && fields.contains_key("transcript")
}

fn is_erased_row(row: &Map<String, Value>, erased: &Erased) -> bool {
    let field = |key: &str| row.get(key).and_then(Value::as_str).unwrap_or_default();
    let is_of_project = |time| erased.has_project(&[field("project")], time);
    erased.sessions.has(field("session_id"))
        || erased.sessions.are_in(field("transcript"))
        || clock::parse(field("ts")).is_some_and(is_of_project)
}

/// Removes from a ledger row, or from a hub's row and its origin, all that says what it was for.
fn make_anonymous(fields: &mut Map<String, Value>) {
    let telling = [
        "detail",
        "notes",
        "project",
        "session",
        "session_id",
        "slice_hash",
    ];
    fields.retain(|key, _| !telling.contains(&key.as_str()));
    for (key, field) in fields {
        match field {
            Value::Object(inner) => make_anonymous(inner),
            Value::String(path) if key == "transcript" => path.clear(),
            _ => {}
        }
    }
}
