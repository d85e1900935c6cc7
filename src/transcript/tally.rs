//! Counts what was read of a transcript, and what was left out and why.

use std::collections::BTreeMap;

use serde::Serialize;

/// Why something in a transcript did not reach the writer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LeftOut {
    ToolsAndBookkeeping,
    UnknownRecord,
    /// A message in the user's role whose words are in a shape that we do not know.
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
pub struct Tally {
    pub bytes_read: u64,
    pub records: u64,
    pub left_out: BTreeMap<LeftOut, u64>,
    /// Records that some format knew.
    #[serde(skip)]
    pub(super) known: u64,
    /// Messages in the role of the user or the agent, whoever wrote them.
    #[serde(skip)]
    pub(super) messages: u64,
    /// Those of them in the role of the user.
    #[serde(skip)]
    pub(super) prompts: u64,
    /// Records that no format knew and that may hold something that was said.
    #[serde(skip)]
    pub(super) unknown_with_words: u64,
    /// Whether a program started the session.
    #[serde(skip)]
    pub headless: bool,
    /// Whether the person refused a call, with or without a word.
    #[serde(skip)]
    pub has_refusal: bool,
    /// Whether this is a writer's own session.
    #[serde(skip)]
    pub own_run: bool,
}

impl Tally {
    pub fn leave_out(&mut self, reason: LeftOut, count: u64) {
        if count > 0 {
            *self.left_out.entry(reason).or_default() += count;
        }
    }

    pub fn count(&self, reason: LeftOut) -> u64 {
        self.left_out.get(&reason).copied().unwrap_or(0)
    }

    /// Whether the file is of a format that we do not have. A type such as `system` is common to
    /// many, so a few known records prove nothing.
    pub fn is_foreign(&self) -> bool {
        self.messages == 0 && self.records > 2 * self.known
    }

    /// Whether no prompt was found in a whole session, though it has lines that could not be read.
    pub fn has_lost_its_prompts(&self) -> bool {
        let unread = [
            LeftOut::Damaged,
            LeftOut::InvalidUtf8,
            LeftOut::UnknownRecord,
        ];
        self.prompts == 0
            && self.messages > 0
            && unread.iter().any(|reason| self.count(*reason) > 0)
    }

    /// Whether a harness that we know seems to write the person's words in a record that we do not.
    pub fn has_renamed_dialogue(&self) -> bool {
        self.prompts == 0 && self.unknown_with_words > 0
    }
}
