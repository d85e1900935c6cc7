//! Turns Claude Code's records into dialogue. The user role also carries tool output, summaries and
//! notices, and some of what the user says is not in a user message at all.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::records::{self, Author, ClaudeMessage, ClaudeRecord};
use super::sniffer::{ClaudeSniffer, by_type};
use super::{prompts, tools};
use crate::session::record::cursor::HarnessState;
use crate::session::transcript::content::{self, ContentBlock};
use crate::session::transcript::pairing::Unpaired;
use crate::session::transcript::questions::OpenQuestions;
use crate::session::transcript::reader::{self, Dialogue, Format, Reader};
use crate::session::transcript::tally::SkipReason;
use crate::session::transcript::{Turn, TurnPosition, Voice, authorship};
use crate::sys::text;

pub fn format(harness: &'static str) -> Format {
    Format {
        harness,
        folder_keys: &["\"cwd\":"],
        sniffer: |_| Box::new(ClaudeSniffer::new()),
        reader: |memory| Box::new(reader::restore_state::<ClaudeReader>(memory)),
        typed_part: prompts::typed_part,
        calls: records::calls,
        acts: tools::acts,
        call_signs: &["\"tool_use\""],
        branch_key: Some("\"gitBranch\""),
        is_mcp_tool: |name| name.starts_with("mcp__"),
    }
}

pub(super) const QUESTION_TOOL: &str = "AskUserQuestion";
const ANSWER_OPENINGS: [&str; 2] = ["User has answered", "Your questions have been answered"];

#[derive(Deserialize)]
struct QuestionToolResult {
    answers: Map<String, Value>,
    questions: Option<IgnoredAny>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct ClaudeReader {
    /// Messages that were queued while the agent worked, and may be written again on delivery.
    unpaired: Unpaired,
    #[serde(rename = "open_questions")]
    questions: OpenQuestions,
}

impl Reader for ClaudeReader {
    fn read(&mut self, record: &str, dialogue: &mut Dialogue<'_>) -> Result<(), SkipReason> {
        let record: ClaudeRecord = content::parse(record)?;
        let kind = match (&record.kind, &record.message) {
            (Some(kind), _) if by_type(kind).is_some() => kind,
            // The oldest records have no `type`, only their message's role.
            (
                None,
                Some(ClaudeMessage {
                    role: Some(role), ..
                }),
            ) => role,
            _ => return Err(SkipReason::UnknownRecord),
        };
        dialogue.record_session(record.session_id.as_deref(), record.cwd.as_deref());
        match (kind.as_str(), &record.message, &record.attachment) {
            ("user", Some(message), _) => self.read_user(&record, message, dialogue),
            ("assistant", Some(message), _) => self.read_assistant(&record, message, dialogue),
            ("user" | "assistant", None, _) => return Err(SkipReason::UnknownRecord),
            ("queue-operation", ..) => match record.operation.as_deref() {
                None | Some("enqueue") => self.read_enqueued(&record, dialogue),
                // The user moved their queued messages back into the editor.
                Some("popAll") => {
                    self.withdraw_queued(&content::texts(record.content).join("\n"), dialogue);
                }
                Some(_) => dialogue.skip(SkipReason::ToolsAndBookkeeping),
            },
            ("attachment", _, Some(queued)) if queued.kind.as_deref() == Some("queued_command") => {
                let author = match queued.command_mode.as_deref() {
                    None | Some("prompt") => record.author(queued.origin),
                    Some(_) => Author::Machine,
                };
                let texts = content::texts(queued.prompt);
                self.read_prompt(&record, &texts, author, TurnPosition::Within, dialogue);
            }
            _ => dialogue.skip(SkipReason::ToolsAndBookkeeping),
        }
        Ok(())
    }

    fn memory(&self) -> HarnessState {
        reader::save_state(self)
    }
}

impl ClaudeReader {
    fn read_user(
        &mut self,
        record: &ClaudeRecord<'_>,
        message: &ClaudeMessage<'_>,
        dialogue: &mut Dialogue<'_>,
    ) {
        let mut results = Vec::new();
        let mut texts = Vec::new();
        for block in content::blocks(message.content) {
            if block.kind == "tool_result" {
                results.push(block);
            } else {
                texts.extend(block.into_text());
            }
        }
        if results.is_empty() && content::is_unreadable(message.content) {
            dialogue.record_unreadable();
        }
        if !results.is_empty() {
            self.read_results(record, &results, dialogue);
        }
        if record.is_compact_summary == Some(true) {
            dialogue.skip(SkipReason::Summary);
        } else if !texts.is_empty() {
            // Text beside a tool's result starts no exchange, and parallel results share a parent.
            let mut place = TurnPosition::Within;
            if results.is_empty() {
                place = TurnPosition::Prompt {
                    parent: content::optional(record.parent_uuid),
                };
            }
            self.read_prompt(
                record,
                &texts,
                record.author(record.origin),
                place,
                dialogue,
            );
        }
    }

    fn read_prompt(
        &mut self,
        record: &ClaudeRecord<'_>,
        texts: &[String],
        author: Author,
        place: TurnPosition,
        dialogue: &mut Dialogue<'_>,
    ) {
        for text in texts {
            dialogue.record_prompt(text);
        }
        if record.is_sidechain == Some(true) {
            return dialogue.skip(SkipReason::NotAPerson);
        }
        // This record replaces its queued copy, which lacks the message's author and position.
        if author == Author::Machine {
            self.withdraw_queued(&texts.join("\n"), dialogue);
            return dialogue.skip(SkipReason::Injected);
        }
        let words = prompts::user_words(texts, author == Author::Person, dialogue);
        if let Some(command) = texts
            .iter()
            .find_map(|text| prompts::command_as_typed(text))
        {
            self.withdraw_queued(&command, dialogue);
        } else if words.is_empty() {
            self.withdraw_queued(&texts.join("\n"), dialogue);
        } else {
            self.withdraw_queued(&words, dialogue);
        }
        if record.is_headless() {
            dialogue.record_headless();
        }
        for typed in texts
            .iter()
            .filter_map(|text| prompts::typed_for_harness(text))
        {
            dialogue.add_turn(record.turn(Voice::Aside, typed));
        }
        let unseen = self.unpaired.unseen_part(&words, false).to_owned();
        // The queued copy was sent in an earlier slice. A fork contains only this record, so this
        // record's id must be marked as seen too.
        if unseen.len() < words.len() {
            dialogue.add_turn(record.turn(Voice::Echo, words));
        }
        dialogue.add_turn(
            record
                .turn(prompts::voice_of(&unseen), unseen)
                .placed(place),
        );
    }

    fn withdraw_queued(&mut self, delivered: &str, dialogue: &mut Dialogue<'_>) {
        for text in dialogue.recent.withdraw_queued(delivered) {
            self.unpaired.unseen_part(&text, false);
            dialogue.skip(SkipReason::Duplicate);
        }
    }

    /// Reads a message that was queued while the agent was working. The transcript may have no
    /// other copy, so the message counts as a turn if it is plain text.
    fn read_enqueued(&mut self, record: &ClaudeRecord<'_>, dialogue: &mut Dialogue<'_>) {
        let texts = content::texts(record.content);
        for text in &texts {
            dialogue.record_prompt(text);
        }
        let words = prompts::user_words(&texts, false, dialogue);
        if words.is_empty() || prompts::is_bare_slash_command(&words) {
            return;
        }
        if authorship::is_data(&words) || record.author(record.origin) == Author::Machine {
            return dialogue.skip(SkipReason::Injected);
        }
        self.unpaired.remember(&words, true);
        let timestamp = record.timestamp();
        let origin = text::non_empty(timestamp.clone());
        dialogue.add_turn(
            Turn::new(prompts::voice_of(&words), words, &timestamp, origin)
                .placed(TurnPosition::Queued),
        );
    }

    fn read_assistant(
        &mut self,
        record: &ClaudeRecord<'_>,
        message: &ClaudeMessage<'_>,
        dialogue: &mut Dialogue<'_>,
    ) {
        dialogue.record_reply();
        if record.is_api_error_message == Some(true)
            || message.model.as_deref() == Some("<synthetic>")
        {
            return dialogue.skip(SkipReason::Injected);
        }
        let mut texts = Vec::new();
        for block in content::blocks(message.content) {
            if block.name.as_deref() == Some(QUESTION_TOOL)
                && let Some(call) = &block.id
            {
                self.questions.open(call);
            } else if block.kind == "tool_use" {
                dialogue.record_call();
            }
            texts.extend(block.into_text());
        }
        let voice = Voice::of_agent(record.is_sidechain == Some(true));
        dialogue.add_turn(record.turn(voice, texts.join("\n")));
    }

    /// Reads tool results. They hold the user's words if the user refused the tool call or answered
    /// the agent's question.
    fn read_results(
        &mut self,
        record: &ClaudeRecord<'_>,
        results: &[ContentBlock<'_>],
        dialogue: &mut Dialogue<'_>,
    ) {
        for result in results {
            if let Some(feedback) = record.refusal_feedback(result) {
                dialogue.record_refusal(result.id.as_deref());
                return dialogue.add_turn(record.turn(Voice::Person, feedback));
            }
            if record.is_bare_refusal(result) {
                dialogue.record_refusal(result.id.as_deref());
            }
            if let Some(answers) = self.answers(record, result) {
                for (question, answer) in answers {
                    let answer = match answer {
                        Value::String(text) => text,
                        other => other.to_string(),
                    };
                    dialogue.add_turn(record.turn(Voice::Agent, question));
                    dialogue.add_turn(record.turn(Voice::Person, answer));
                }
                return;
            }
        }
        dialogue.skip(SkipReason::ToolsAndBookkeeping);
    }

    /// Returns the user's answers by question, if this is a result of the question tool.
    fn answers(
        &mut self,
        record: &ClaudeRecord<'_>,
        result: &ContentBlock<'_>,
    ) -> Option<Map<String, Value>> {
        let was_asked = result
            .id
            .as_ref()
            .is_some_and(|call| self.questions.close(call));
        let details = record
            .tool_use_result
            .filter(|details| details.get().starts_with('{'));
        let answered: QuestionToolResult = content::optional(details)?;
        // The call may lie before the cursor and be missing from the reader's saved state.
        let has_the_tools_shape = answered.questions.is_some()
            && content::starts_with_any(
                &content::texts(result.content).join("\n"),
                &ANSWER_OPENINGS,
            );
        (was_asked || has_the_tools_shape).then_some(answered.answers)
    }
}
