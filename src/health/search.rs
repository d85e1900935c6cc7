//! The check of how notes are matched: by words, or by meaning too.

use super::CheckContext;
use crate::config::SearchModel;
use crate::notes::index::Index;
use crate::notes::search::meaning::{NAME, vectors};
use crate::store::errors::condition::Condition;
use crate::store::errors::observation::Observation;
use crate::sys::text;

pub fn search(context: &CheckContext<'_>) -> Vec<Observation> {
    let app = context.app;
    let setting = &app.settings().search_model;
    if *setting == SearchModel::Off {
        return vec![Observation::healthy(
            "by words alone; `search_model` is off",
        )];
    }
    if app.notebook.model_folder(app.settings()).is_none() {
        return vec![Observation::healthy(
            "by words alone; `model fetch` adds matching by meaning",
        )];
    }
    if let Some(error) = vectors::model_error(app.settings(), &app.notebook) {
        let state = format!("by words alone, since {error:#}");
        let fix = match setting {
            SearchModel::Folder(_) => {
                "correct `search_model`, or fill its folder with reflect-drain model fetch"
            }
            _ => "reflect-drain model fetch",
        };
        return vec![
            Observation::new(Condition::ModelUnusable, state)
                .likely("The model is used only if its files are exactly as they were published.")
                .fix(fix),
        ];
    }

    let vectors = context.index().map(Index::vectors).unwrap_or_default();
    let mut lacking = 0;
    for card in context.index().into_iter().flat_map(Index::cards) {
        lacking += usize::from(card.gist_key.is_some_and(|key| !vectors.contains_key(&key)));
    }
    let mut state = format!("by words and by meaning, with {NAME}");
    if lacking > 0 {
        let notes = text::counted(lacking, "note");
        state += &format!("; {notes} by words alone until `notes reindex` or a drain");
    }
    vec![Observation::healthy(state)]
}
