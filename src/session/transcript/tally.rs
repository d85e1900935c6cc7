//! Counts what was read of a transcript, and what was left out and why.

use std::collections::BTreeMap;

use serde::Serialize;

/// Why something in a transcript did not reach the writer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SkipReason {
    ToolsAndBookkeeping,
    UnknownRecord,
    /// A message in the user's role whose content is in an unknown format.
    #[serde(rename = "unreadable_message")]
    Unreadable,
    #[serde(rename = "damaged_line")]
    Damaged,
    InvalidUtf8,
    #[serde(rename = "line_too_long")]
    TooLong,
    #[serde(rename = "unfinished_last_line")]
    Unfinished,
    #[serde(rename = "injected_context")]
    Injected,
    Summary,
    #[serde(rename = "written_by_another_agent")]
    NotAPerson,
    Duplicate,
    Undone,
    AlreadyLearned,
    #[serde(rename = "private_span")]
    Private,
    #[serde(rename = "acknowledgement")]
    Filler,
    #[serde(rename = "agent_text_without_a_cue")]
    AgentText,
    #[serde(rename = "middle_of_long_paste")]
    Clipped,
    OverCap,
}

#[derive(Default, Serialize)]
pub struct ReadTally {
    pub bytes_read: u64,
    pub records: u64,
    pub left_out: BTreeMap<SkipReason, u64>,
    /// The number of records that some format recognised.
    #[serde(skip)]
    pub(super) known: u64,
    /// The number of messages in the user's or the agent's role, whoever wrote them.
    #[serde(skip)]
    pub(super) messages: u64,
    /// The number of messages in the user's role.
    #[serde(skip)]
    pub(super) prompts: u64,
    /// The number of unrecognised records that may hold dialogue.
    #[serde(skip)]
    pub(super) unknown_with_words: u64,
    /// Whether a program started the session.
    #[serde(skip)]
    pub headless: bool,
    /// Whether the user refused a tool call, with or without giving a reason.
    #[serde(skip)]
    pub has_refusal: bool,
    /// Whether this is a writer's own session.
    #[serde(skip)]
    pub own_run: bool,
}

impl ReadTally {
    pub fn leave_out(&mut self, reason: SkipReason, count: u64) {
        if count > 0 {
            *self.left_out.entry(reason).or_default() += count;
        }
    }

    pub fn count(&self, reason: SkipReason) -> u64 {
        self.left_out.get(&reason).copied().unwrap_or(0)
    }

    /// Whether the file is in an unsupported format. A type such as `system` is common to many
    /// formats, so a few recognised records prove nothing.
    pub fn is_unknown_format(&self) -> bool {
        self.messages == 0 && self.records > 2 * self.known
    }

    /// Whether no prompt was found in a whole session, though it has lines that could not be read.
    pub fn has_lost_its_prompts(&self) -> bool {
        let unread = [
            SkipReason::Damaged,
            SkipReason::InvalidUtf8,
            SkipReason::UnknownRecord,
        ];
        self.prompts == 0
            && self.messages > 0
            && unread.iter().any(|reason| self.count(*reason) > 0)
    }

    /// Whether a supported harness seems to write the user's words in a record type that is
    /// unknown.
    pub fn has_renamed_dialogue(&self) -> bool {
        self.prompts == 0 && self.unknown_with_words > 0
    }
}
