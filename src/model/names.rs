//! Texts that name something, each with a type of its own so that two cannot be mixed up.

macro_rules! name {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub struct $name(pub String);

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

name! {
    /// Names a line of the queue by its exact bytes. Two copies of a line share it.
    LineId
}

name! {
    /// A harness as a file names it. It may be one that this build does not have.
    HarnessName
}

name! {
    /// A writer as a file names it. It may be one that this build does not have.
    WriterName
}

name! {
    /// Names one note in the knowledge base.
    NoteId
}

impl NoteId {
    /// Begins the id of every note that we or reflect wrote.
    pub const PREFIX: &str = "lrn-";

    /// The id of a new note whose file has this stem.
    pub fn of_stem(stem: &str) -> Self {
        Self(format!("{}{stem}", Self::PREFIX))
    }
}

/// A session's id is cut to this length wherever it is stored.
pub const SESSION_CHARS: usize = 200;
