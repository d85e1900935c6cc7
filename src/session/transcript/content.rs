//! Message content, which every harness writes either as a string or as a list of blocks.

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::tally::SkipReason;

/// A JSON string that may be invalid Unicode, and so is read as bytes and converted lossily.
/// JavaScript can cut text between the two surrogates of an emoji.
#[derive(Default)]
pub struct Text(pub String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let bytes = serde_bytes::ByteBuf::deserialize(from)?.into_vec();
        Ok(Self(match String::from_utf8(bytes) {
            Ok(text) => text,
            Err(halved) => String::from_utf8_lossy(halved.as_bytes()).into_owned(),
        }))
    }
}

/// One block of a message's content, such as text, a tool call or a tool result.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ContentBlock<'a> {
    #[serde(rename = "type")]
    pub kind: String,
    pub text: Option<Text>,
    #[serde(borrow)]
    pub content: Option<&'a RawValue>,
    pub is_error: Option<bool>,
    /// The id of a tool call, or of the call that a tool result belongs to.
    #[serde(alias = "tool_use_id")]
    pub id: Option<String>,
    pub name: Option<String>,
    pub input: Option<&'a RawValue>,
}

/// Parses a record. The error is `UnknownRecord` for JSON of another shape, and `Damaged` for
/// invalid JSON.
pub fn parse<'a, T: Deserialize<'a>>(line: &'a str) -> Result<T, SkipReason> {
    serde_json::from_str(line).map_err(|error| {
        if error.is_data() {
            SkipReason::UnknownRecord
        } else {
            SkipReason::Damaged
        }
    })
}

/// Parses a field as a `T`. `None` if the field is absent or has another shape.
pub fn optional<'a, T: Deserialize<'a>>(field: Option<&'a RawValue>) -> Option<T> {
    serde_json::from_str(field?.get()).ok()
}

/// The blocks of a message's content. A plain string is one block of text.
pub fn blocks(content: Option<&RawValue>) -> Vec<ContentBlock<'_>> {
    if content.is_some_and(|content| content.get().starts_with('"')) {
        return vec![ContentBlock {
            kind: "text".into(),
            text: optional(content),
            ..ContentBlock::default()
        }];
    }
    let items: Vec<&RawValue> = optional(content).unwrap_or_default();
    items
        .into_iter()
        .filter_map(|item| optional(Some(item)))
        .collect()
}

/// Returns the text of each text block, leaving out thinking, tool calls and images.
pub fn texts(content: Option<&RawValue>) -> Vec<String> {
    blocks(content)
        .into_iter()
        .filter_map(ContentBlock::into_text)
        .collect()
}

/// Whether a message's content is missing, or has a block that is neither text nor of a known
/// non-text type.
pub fn is_unreadable(content: Option<&RawValue>) -> bool {
    const WITHOUT_WORDS: [&str; 8] = [
        "tool", "image", "audio", "document", "file", "skill", "mention", "function",
    ];
    match content.map(RawValue::get) {
        Some(written) if written.starts_with('"') => false,
        Some(written) if written.starts_with('[') => {
            let items: Vec<&RawValue> = optional(content).unwrap_or_default();
            items
                .into_iter()
                .any(|item| match optional::<ContentBlock>(Some(item)) {
                    Some(block)
                        if WITHOUT_WORDS
                            .iter()
                            .any(|it| block.kind.to_lowercase().contains(it)) =>
                    {
                        false
                    }
                    // Gemini's parts have no type. One without text is data or a tool's result.
                    Some(block) if block.kind.is_empty() => false,
                    Some(block) => block.into_text().is_none(),
                    None => true,
                })
        }
        _ => true,
    }
}

impl ContentBlock<'_> {
    pub fn into_text(self) -> Option<String> {
        let is_text = matches!(
            self.kind.as_str(),
            "text" | "Text" | "input_text" | "output_text" | ""
        );
        if is_text { Some(self.text?.0) } else { None }
    }
}

/// Whether `text` starts with one of `openings`, ignoring leading whitespace. Used to recognise
/// what a harness injects.
pub fn starts_with_any(text: &str, openings: &[&str]) -> bool {
    let text = text.trim_start();
    openings.iter().any(|opening| text.starts_with(opening))
}
