//! Where a note came from.

use std::path::PathBuf;

use crate::notes::file::front_matter::{HUB, IMPORT, MCP, OFFERED_BY, PERSON, TIDY};
use crate::notes::file::lesson::ProposalKind;
use crate::notes::file::note::Note;

pub enum Source {
    /// A writer learned the note from the session with this id.
    Session(String),
    Imported(PathBuf),
    /// The hub's member with this name offered the note.
    Member(String),
    /// An agent proposed the note through MCP.
    Agent,
    Tidy,
    /// The note is an edit that lost a conflict with another machine's.
    Conflict,
    Person,
    /// reflect or another program wrote the note.
    Unknown,
}

impl Source {
    pub fn of(note: &Note) -> Self {
        let front = &note.front;
        match front.writer.as_str() {
            _ if !front.replaces_rule.is_empty() => Self::Conflict,
            IMPORT => Self::Imported(front.source_path.clone().into()),
            HUB => {
                let name = note
                    .body()
                    .lines()
                    .find_map(|it| it.strip_prefix(OFFERED_BY));
                Self::Member(name.unwrap_or_default().trim_end_matches('.').to_owned())
            }
            MCP => Self::Agent,
            TIDY => Self::Tidy,
            PERSON => Self::Person,
            _ if !front.session_id.is_empty() => Self::Session(front.session_id.clone()),
            "" if !front.is_from_reflect() => Self::Person,
            "" => Self::Unknown,
            _ if front.kind() == ProposalKind::Note => Self::Unknown,
            // A writer answers with no session only when `notes tidy` asks it.
            _ => Self::Tidy,
        }
    }
}
