//! The check of how notes are matched: by words, or by meaning too.

use super::Subject;
use super::observation::Observation;
use crate::base::text;
use crate::meaning::NAME;
use crate::model::condition::Condition;
use crate::notes::index::Index;
use crate::recall::vectors::VectorFile;

pub fn search(subject: &Subject<'_>) -> Vec<Observation> {
    let app = subject.app;
    let Some(folder) = app.model_folder() else {
        return vec![Observation::well("by words alone; no model is in use")];
    };
    let file = VectorFile::open(&app.state.notes_vectors).unwrap_or(None);
    if let Err(error) = folder.check(file.as_ref().map(VectorFile::model_stamp)) {
        let state = format!("by words alone, since {error:#}");
        return vec![
            Observation::new(Condition::ModelUnusable, state)
                .likely("The model is used only if its files are exactly as they were published.")
                .fix("reflect-drain model fetch"),
        ];
    }

    let vectors = file.and_then(|file| file.load().ok()).unwrap_or_default();
    let mut lacking = 0;
    for card in Index::peek(&app.notebook).iter().flat_map(Index::cards) {
        lacking += usize::from(card.gist_key.is_some_and(|key| vectors.get(key).is_none()));
    }
    let mut state = format!("by words and by meaning, with {NAME}");
    if lacking > 0 {
        let notes = text::counted(lacking, "note");
        state += &format!("; {notes} by words alone until `notes reindex` or a drain");
    }
    vec![Observation::well(state)]
}
