//! Extracts the user's own words from a Gemini user message. Gemini also uses that role for its own
//! nudges, hook output, whole files and tool results.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::session::transcript::authorship;
use crate::session::transcript::content::{self, Text};

pub const QUESTION_TOOL: &str = "ask_user";
pub const PLAN_TOOL: &str = "exit_plan_mode";

/// Prefixes of the messages that Gemini generates itself.
const INJECTED_PREFIXES: [&str; 10] = [
    "<session_context>",
    "System: ",
    "[System",
    "### [System",
    "Background execution update:",
    "I ran the following shell command:",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor",
    "- **Workspace Directories:**",
    "User has manually exited Plan Mode",
];
const NUDGE: &str = "Please continue.";
const SUMMARY_TAG: &str = "<state_snapshot>";

/// Prefixes of the messages that carry what the user typed while the agent worked.
const STEERING_OPENINGS: [&str; 2] = ["User steering update:", "User hints:"];

/// The marker before the contents of the files that a prompt names with `@`.
const FILES_FOLLOW: &str = "--- Content from referenced";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Part {
    function_response: Option<ToolResult>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolResult {
    name: String,
    response: Output,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Output {
    output: Text,
}

#[derive(Deserialize)]
struct GeminiAnswers {
    /// The answers, keyed by the number of the question.
    answers: BTreeMap<String, String>,
}

/// Returns the user's own words in a user message. `sent` is what the model received, and `shown`
/// is the prompt as it was typed, where the two differ.
pub fn user_words(sent: Option<&RawValue>, shown: Option<&RawValue>) -> Option<String> {
    let items: Vec<&RawValue> = content::optional(sent).unwrap_or_default();
    let mut results = Vec::new();
    for item in items {
        let part: Option<Part> = content::optional(Some(item));
        results.extend(part.and_then(|part| part.function_response));
    }
    let texts = content::texts(sent);
    let mut words: Vec<_> = texts.iter().filter_map(|text| steering_in(text)).collect();
    if !results.is_empty() || !words.is_empty() {
        words.extend(results.iter().filter_map(reply_in));
        return Some(words.join("\n")).filter(|words| !words.is_empty());
    }

    let whole = without_additions(&texts.join("\n"));
    if is_injected(&whole) {
        return None;
    }
    match shown {
        Some(_) => {
            authorship::user_part(&without_additions(&content::texts(shown).join("\n")), true)
        }
        None => authorship::user_part(&whole, false),
    }
}

/// Returns the part of a plain-text prompt that the user wrote.
pub fn typed_part(text: &str) -> Option<String> {
    let whole = without_additions(text);
    authorship::user_part(&whole, false).filter(|_| !is_injected(&whole))
}

fn is_injected(text: &str) -> bool {
    text == NUDGE
        || content::starts_with_any(text, &INJECTED_PREFIXES)
        || text.contains(SUMMARY_TAG)
}

fn steering_in(text: &str) -> Option<String> {
    if !content::starts_with_any(text, &STEERING_OPENINGS) {
        return None;
    }
    let (_, rest) = text.split_once("<user_input>")?;
    Some(rest.rsplit_once("</user_input>")?.0.trim().to_owned())
}

/// Returns the user's answers to the agent's questions, or the user's feedback on a refused plan.
fn reply_in(result: &ToolResult) -> Option<String> {
    let output = &result.response.output.0;
    match result.name.as_str() {
        QUESTION_TOOL => {
            let from_object = &output[output.find('{')?..];
            let mut values = serde_json::Deserializer::from_str(from_object).into_iter();
            let GeminiAnswers { answers } = values.next()?.ok()?;
            Some(Vec::from_iter(answers.into_values()).join("\n"))
        }
        PLAN_TOOL => {
            let (_, feedback) = output.split_once("User feedback:")?;
            Some(
                feedback
                    .rsplit_once("The plan is stored at:")?
                    .0
                    .trim()
                    .to_owned(),
            )
        }
        _ => None,
    }
}

/// Removes attached files and hook output from a prompt. Gemini escapes our own tag inside hook
/// output, so that tag cannot be relied on.
pub(super) fn without_additions(text: &str) -> String {
    let mut rest = text.split(FILES_FOLLOW).next().unwrap_or_default();
    let mut kept = String::new();
    while let Some((before, inside)) = rest.split_once("<hook_context>") {
        kept += before;
        rest = inside.split_once("</hook_context>").unwrap_or_default().1;
    }
    (kept + rest).trim().to_owned()
}
