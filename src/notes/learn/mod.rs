//! From a writer's answer to changes in the notes: the trust table, quotes and duplicate detection.

pub mod draft;
pub mod known;
pub mod mentions;
pub mod offer;
pub mod originals;
pub mod prescribed;
pub mod prompt;
pub mod quote;
pub mod revise;
pub mod similarity;
mod spelling;
pub mod trust;
pub mod words;
