//! Typed identifiers, so that the id of one kind of thing cannot be passed as another.

use crate::sys::clock;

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
    /// The id of a queue line, derived from its exact bytes. Two copies of a line have the same id.
    LineId
}

name! {
    /// A harness's name as stored in a file. This build may not have that harness.
    HarnessName
}

name! {
    /// A writer's name as stored in a file. This build may not have that writer.
    WriterName
}

name! {
    /// The id of a note.
    NoteId
}

impl NoteId {
    /// The prefix of the id of every note that we or reflect wrote.
    pub const PREFIX: &str = "lrn-";

    /// Returns the id of a new note whose file has this stem.
    pub fn of_stem(stem: &str) -> Self {
        Self(format!("{}{stem}", Self::PREFIX))
    }

    /// The hash that ends the id, if it has one.
    pub fn ending_hash(&self) -> Option<&str> {
        ending_hash(&self.0)
    }
}

/// Returns the six hex digits that end the id of a note that we or reflect named.
pub fn ending_hash(id: &str) -> Option<&str> {
    let (_, hash) = id.rsplit_once('-')?;
    (hash.len() == 6 && hash.bytes().all(|it| it.is_ascii_hexdigit())).then_some(hash)
}

/// The length to which a session's id is truncated wherever it is stored.
pub const SESSION_CHARS: usize = 200;

/// The timestamp format at the start of an id. A retired queue's age is parsed from it.
pub const ID_TIME_FORMAT: &str = "%Y%m%dT%H%M%S";

/// Returns a new unique id that sorts by time.
pub fn new_id() -> String {
    let time = clock::now().format(ID_TIME_FORMAT);
    format!("{time}-{:012x}", fastrand::u64(..1 << 48))
}

/// Whether a text has the form of a result of [`new_id`].
pub fn is_generated_id(text: &str) -> bool {
    text.split_once('-').is_some_and(|(time, random)| {
        random.len() == 12 && chrono::NaiveDateTime::parse_from_str(time, ID_TIME_FORMAT).is_ok()
    })
}
