//! The notes that an agentic run wrote as files, as if it had answered with them.

use std::path::Path;

use super::note::{Front, Note};
use crate::writer::answer::{Action, Learning};

pub fn as_actions(folder: &Path) -> Vec<Action> {
    let files = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    let files = files.filter(|file| {
        file.file_type().is_file() && file.path().extension().is_some_and(|end| end == "md")
    });
    let learning = |note: Note| {
        let confidence_num = Some(note.front.confidence());
        let body = note.body().to_owned();
        let Front {
            title,
            rule,
            key_insight,
            problem,
            root_cause,
            fix,
            category,
            tags,
            entities,
            scope,
            evidence,
            ..
        } = note.front;
        let causal_relations = Vec::new();
        Learning {
            title,
            category,
            key_insight,
            problem,
            root_cause,
            fix,
            rule,
            body,
            evidence,
            scope,
            confidence_num,
            tags,
            entities,
            causal_relations,
        }
    };
    files
        .filter_map(|file| Note::read(file.path()).ok())
        .map(|note| Action::Create(Box::new(learning(note))))
        .collect()
}
