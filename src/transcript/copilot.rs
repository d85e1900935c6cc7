//! Copilot CLI. A user message with a `source` or an `agentId` was written by no person.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::{LeftOut, Reading, Voice, content};

pub const QUESTION_TOOL: &str = "ask_user";
const FEEDBACK_FOLLOWS: &str = "feedback:";
const MAX_OPEN_QUESTIONS: usize = 16;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record<'a> {
    #[serde(rename = "type")]
    kind: String,
    #[serde(borrow)]
    data: Data<'a>,
    id: Option<String>,
    timestamp: Option<String>,
    agent_id: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Data<'a> {
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    source: Option<&'a RawValue>,
    session_id: Option<String>,
    cwd: Option<String>,
    context: Option<Box<Data<'a>>>,
    parent_tool_call_id: Option<IgnoredAny>,
    tool_requests: Option<Vec<ToolRequest<'a>>>,
    tool_call_id: Option<String>,
    result: Option<Box<Data<'a>>>,
    error: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ToolRequest<'a> {
    tool_call_id: String,
    name: String,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Question {
    #[serde(alias = "message")]
    question: String,
}

#[derive(Deserialize)]
struct ToolError {
    code: String,
    message: String,
}

pub fn read(line: &str, reading: &mut Reading<'_>) -> Result<(), LeftOut> {
    let record: Record = content::parse(line)?;
    let data = &record.data;
    let folder = data
        .context
        .as_ref()
        .map_or(&data.cwd, |context| &context.cwd);
    reading.see_session(data.session_id.as_deref(), folder.as_deref());
    let delegated = record.agent_id.is_some() || data.parent_tool_call_id.is_some();
    let text = content::texts(data.content).join("\n");
    match record.kind.as_str() {
        "user.message" => {
            reading.see_prompt(&text);
            match data.source {
                _ if delegated => reading.skip(LeftOut::NotAPerson),
                Some(source) if source.get() != "\"user\"" => reading.skip(LeftOut::Injected),
                _ => record.say(Voice::Person, text, reading),
            }
        }
        "assistant.message" => {
            reading.tally.messages += 1;
            record.say(
                if delegated {
                    Voice::Subagent
                } else {
                    Voice::Agent
                },
                text,
                reading,
            );
            record.read_questions(reading);
        }
        "tool.execution_complete" => match record.persons_reply(reading) {
            Some(reply) => record.say(Voice::Person, reply, reading),
            None => reading.skip(LeftOut::ToolsAndBookkeeping),
        },
        _ => reading.skip(LeftOut::ToolsAndBookkeeping),
    }
    Ok(())
}

impl Record<'_> {
    fn say(&self, voice: Voice, text: String, reading: &mut Reading<'_>) {
        let timestamp = self.timestamp.as_deref().unwrap_or_default();
        reading.say(
            voice,
            text,
            timestamp,
            self.id.as_ref().map(|id| format!("{id} {timestamp}")),
        );
    }

    fn read_questions(&self, reading: &mut Reading<'_>) {
        for request in self
            .data
            .tool_requests
            .iter()
            .flatten()
            .filter(|request| request.name == QUESTION_TOOL)
        {
            if reading.state.questions.len() >= MAX_OPEN_QUESTIONS {
                reading.state.questions.remove(0);
            }
            reading.state.questions.push(request.tool_call_id.clone());
            if let Some(Question { question }) = content::optional(request.arguments) {
                self.say(Voice::Agent, question, reading);
            }
        }
    }

    /// The answer to a question, or what the person said when refusing a tool.
    fn persons_reply(&self, reading: &mut Reading<'_>) -> Option<String> {
        let questions = &mut reading.state.questions;
        if let Some(index) = questions
            .iter()
            .position(|id| Some(id) == self.data.tool_call_id.as_ref())
        {
            questions.remove(index);
            return Some(content::texts(self.data.result.as_ref()?.content).join("\n"));
        }
        let error = content::optional::<ToolError>(self.data.error)?;
        let refused = matches!(error.code.as_str(), "denied" | "rejected");
        error
            .message
            .split_once(FEEDBACK_FOLLOWS)
            .filter(|_| refused)
            .map(|(_, feedback)| feedback.trim().to_owned())
    }
}
