//! Views for browsing the notes: filtered lists, what a held note proposes, and each note's history.

pub mod criteria;
pub mod editable;
pub mod facets;
pub mod graph;
pub mod history;
pub mod library;
pub mod lineage;
pub mod proposal;
pub mod snippet;
pub mod source;
